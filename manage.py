#!/usr/bin/env python
"""The same as `readygate manage`."""

import sys

from fieldkit.cli import main

if __name__ == "__main__":
    if sys.argv[1:2] != ["manage"]:  # it is there already when runserver restarts itself
        sys.argv.insert(1, "manage")
    main()
