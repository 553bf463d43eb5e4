"""Audit packs."""
