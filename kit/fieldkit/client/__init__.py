"""Calling a Readygate server from a pipeline."""
