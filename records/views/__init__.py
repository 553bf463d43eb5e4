"""The auditors' pages and downloads."""
