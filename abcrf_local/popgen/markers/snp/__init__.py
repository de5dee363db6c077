"""Unlinked SNPs, called in individuals or read from pools."""
