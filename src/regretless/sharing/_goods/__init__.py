"""Divide indivisible goods or chores."""

from regretless.sharing._goods.answers import Division, MaximinShares
from regretless.sharing._goods.online import OnlineDivider
from regretless.sharing._goods.points import Points
from regretless.sharing._goods.question import divide, maximin_shares
from regretless.sharing._goods.tables import read_points

__all__ = [
    "Division",
    "MaximinShares",
    "OnlineDivider",
    "Points",
    "divide",
    "maximin_shares",
    "read_points",
]
