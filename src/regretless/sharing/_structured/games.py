"""The public games. Their audit takes a solver, so checkers see only their bases."""

from typing import Any

import numpy as np

from regretless._core.certificate import Audit
from regretless.sharing._structured.audit import audit
from regretless.sharing._structured.problems import Estate, Runway, Structured, Vote


class _Auditing(Structured):
    def _audit(self, shares: Any, question: str, tol: float | None, rounding: Any) -> Audit | None:
        """Judge shares, in the players' order, if the structure answers the question."""
        return audit(self, np.asarray(shares, dtype=float), question, tol, rounding)


class WeightedVoting(Vote, _Auditing):
    """A vote that passes when the weights in favour reach the quota.

    A coalition is worth 1 if it can pass a vote, so `shapley` gives the Shapley-Shubik index and
    `banzhaf` the Banzhaf index.

    Parameters
    ----------
    weights
        By name, or in a list. Decimals and fractions count exactly as written.
    quota
        The least weight that wins, in the weights' units.

    Examples
    --------
    >>> from regretless.sharing import shapley
    >>> shapley(WeightedVoting({"A": 49, "B": 49, "C": 2}, quota=51)).solution
    Split(A: 0.333333, B: 0.333333, C: 0.333333; no stable split exists)
    """


class Bankruptcy(Estate, _Auditing):
    """An estate that is too small for the claims on it.

    A coalition is worth what is left once everyone else is paid in full. `nucleolus` then gives
    the Talmud's rule, and `shapley` the average over all orders of paying claims as they arrive.

    Examples
    --------
    >>> from regretless.sharing import nucleolus
    >>> nucleolus(Bankruptcy({"A": 100, "B": 200, "C": 300}, estate=200)).solution
    Split(A: 50, B: 75, C: 75; stable)
    """


class Airport(Runway, _Auditing):
    """A facility that costs what its most demanding user needs, such as a runway or a ditch.

    Parameters
    ----------
    costs
        What would serve each player alone. By name, or in a list.
    counts
        How many users each name stands for, by name or in the same order. Every user is then a
        player, and a share is the fee for one of them.

    Examples
    --------
    >>> from regretless.sharing import shapley
    >>> shapley(Airport({"small": 120, "large": 200}, counts=[4, 2])).solution
    Split(small: 20, large: 60; stable)
    """
