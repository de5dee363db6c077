"""From a reference table to posterior probabilities and parameter estimates."""
