"""Which rows of a table are not independent of each other.

A held-out row whose twin is among the training rows is predicted too well, and the probabilities
calibrated on it are far too certain. Rows are one cluster if they repeat each other's statistics,
share a draw of the parameters, or are far more alike than other neighbours. Ties that chance
explains, as among a few discrete statistics, are left alone.
"""
