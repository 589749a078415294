"""`regretless divide`."""

from regretless._cli.divide.command import divide

__all__ = ["divide"]
