"""Learning where the observation could have come from, and what the rows there say."""
