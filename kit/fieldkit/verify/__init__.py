"""Checking a record or an audit pack offline."""
