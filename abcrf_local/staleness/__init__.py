"""Whether a table, a fit or an observation still matches what it was made from."""
