"""The Numba coalescent for SNPs, a batch of genealogies at a time."""
