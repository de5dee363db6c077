"""The built-in model plugins."""
