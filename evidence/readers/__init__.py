"""Readers of result files, one a format. No Django. `registry.py` lists them."""
