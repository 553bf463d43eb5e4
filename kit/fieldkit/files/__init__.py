"""Opening and validating an incoming file, within limits of size and nesting."""
