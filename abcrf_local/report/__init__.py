"""The HTML report, its figures and the result files."""
