"""Template tags of the attach widget."""
