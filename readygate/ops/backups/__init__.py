"""Saving and restoring a backup that SQLite and PostgreSQL can both read."""
