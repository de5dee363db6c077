"""Demography, coalescent engines, genotype readers and summary statistics."""
