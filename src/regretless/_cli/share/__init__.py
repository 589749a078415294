"""`regretless share`."""

from regretless._cli.share.command import share

__all__ = ["share"]
