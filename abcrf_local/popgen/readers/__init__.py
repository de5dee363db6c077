"""Readers of genotype files. They parse and check; the filters decide what is used."""
