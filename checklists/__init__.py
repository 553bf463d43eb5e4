"""The checklist file, its checks and the decision rule. Pure functions, no Django."""
