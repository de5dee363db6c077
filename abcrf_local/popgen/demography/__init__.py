"""Populations and their events, from the config or a Demes file."""
