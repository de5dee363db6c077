"""Readers of genotype files. They parse and check; which loci are used is decided by the caller."""
