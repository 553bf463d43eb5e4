"""Extracting what a watched document says, apart from its noise. No Django."""
