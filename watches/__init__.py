"""Sources, their fetching and their versions. Knows nothing of decisions."""
