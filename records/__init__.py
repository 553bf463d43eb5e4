"""The PDF record, audit packs, the auditors' pages and the daily integrity check."""
