"""Typed documents, their readers and content extraction. No Django."""
