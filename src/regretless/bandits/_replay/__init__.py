"""Try policies on a log of past decisions."""

from regretless.bandits._replay.replay import Replay

__all__ = ["Replay"]
