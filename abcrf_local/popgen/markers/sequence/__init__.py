"""Unlinked loci of sequence from a VCF, with infinite sites and recombination."""
