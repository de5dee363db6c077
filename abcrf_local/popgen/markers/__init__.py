"""A module per type of marker: its design, its simulation and its statistics."""
