"""Accounts, teams, roles, signing in, API tokens and the inbox."""
