"""A stable split of a game whose values can only be sampled."""

from regretless.sharing._expected.question import expected_core

__all__ = ["expected_core"]
