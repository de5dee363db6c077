"""Summary statistics, computed alike on observed and simulated genotypes."""
