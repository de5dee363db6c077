"""How true genotypes become the calls or reads of a data file."""
