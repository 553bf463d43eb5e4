"""Running an installation: its servers, health, metrics and backups."""
