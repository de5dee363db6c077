"""Microsatellites."""
