"""Reference tables and observations, in memory and in files."""
