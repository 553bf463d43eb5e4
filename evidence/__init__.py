"""Stored files and links, and what was read in them."""
