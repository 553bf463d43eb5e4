"""Where bytes come in: files stored by hash, the guarded HTTP client, encryption and child processes."""
