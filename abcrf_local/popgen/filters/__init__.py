"""Which sites and individuals of a genotype file are used."""
