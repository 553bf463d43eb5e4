"""Tool definitions: a reader for each vendor's format, and the analysis of their schemas."""
