"""`regretless solve` and `verify` with `--concept stackelberg`."""

from regretless._cli.concepts.stackelberg.commands import solve, verify

__all__ = ["solve", "verify"]
