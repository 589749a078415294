"""`regretless plan`."""

from regretless._cli.plan.command import plan

__all__ = ["plan"]
