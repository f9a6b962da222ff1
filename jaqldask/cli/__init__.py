"""The command line and the interactive shell."""

from jaqldask.cli.command import main

__all__ = ["main"]
