"""The HTTP API under /api/v1/. Like the pages, it holds no rules: it calls the domain functions."""
