"""The kit's subcommands, one a module. Each defines a click `command`."""
