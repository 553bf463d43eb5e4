"""One module a subcommand. Each defines a click `command`, and imports Django, if at all, only when it runs."""
