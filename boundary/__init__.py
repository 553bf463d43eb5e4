"""Where bytes come in: files stored by hash, and the guarded HTTP client."""
