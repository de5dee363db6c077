"""Which rows of an imported table are not independent of each other.

A held-out row whose twin is among the training rows is predicted too well, and the probabilities
calibrated on it are far too certain. So twins form a cluster, which goes by its first row.
"""
