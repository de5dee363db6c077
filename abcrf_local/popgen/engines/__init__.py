"""Coalescent engines: our own in Numba, and msprime."""
