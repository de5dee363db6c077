"""`explore`: a posterior over whole histories, with no scenario written."""
