"""The demo: a made-up vendor, and a team whose decisions rest on it."""
