"""The built-in simulators that know nothing of genetics."""
