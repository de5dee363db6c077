"""The interfaces of model and prior plugins, and their look-up by name."""
