"""Observed statistics, and the files that hold them."""
