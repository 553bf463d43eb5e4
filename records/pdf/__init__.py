"""The PDF record of a revision."""
