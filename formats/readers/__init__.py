"""One module a format. Each has `read(file: Incoming)`, which gives None for a file that is not its own."""
