"""Parameter posteriors."""
