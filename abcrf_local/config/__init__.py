"""The YAML config: its keys, expressions and priors, and the plugins that it names."""
