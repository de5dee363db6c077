"""Splitting a run among jobs, and merging their tables."""
