"""`focus`: rounds of simulations near one observation."""
