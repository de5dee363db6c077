"""From a config to a reference table."""
