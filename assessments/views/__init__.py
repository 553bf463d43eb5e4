"""The pages of assessments. The rules are in the modules that they call."""
