#!/usr/bin/env python
from readygate.commands.manage import command

if __name__ == "__main__":
    command()
