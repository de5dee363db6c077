"""The `coalescent` simulator: demography, markers, engines, genotype files and statistics."""
