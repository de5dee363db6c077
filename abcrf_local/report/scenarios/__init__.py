"""Drawings of demographic scenarios."""
