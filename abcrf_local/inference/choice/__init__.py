"""Model choice: local forests, and the probabilities that they give."""
