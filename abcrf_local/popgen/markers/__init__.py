"""A package for each type of marker, with its options, reading, simulation and statistics."""
