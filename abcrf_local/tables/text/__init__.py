"""Cells, numbers and names in the text files that users bring and take away."""
