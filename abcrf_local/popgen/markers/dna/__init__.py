"""Aligned DNA sequences, with finite sites and without recombination."""
