"""Random forests on arrays; nothing here knows of files or genetics."""
