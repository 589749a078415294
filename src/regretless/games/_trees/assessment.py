"""Trembles, and the beliefs and action values that follow from them (Kreps and Wilson 1982)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from regretless._numerics.arrays import Floats, Indices, frozen
from regretless._numerics.exact import Numbers
from regretless.games._trees.tree import Decisions

HIGHEST_ORDER = 1 << 20


@dataclass(frozen=True, eq=False)
class Trembles:
    """Play in which a move has probability `weight * epsilon ** order`, as epsilon falls to 0.

    Every weight is positive. The moves of order 0 are those that are played in the limit.
    """

    weights: Numbers
    orders: Indices

    @classmethod
    def even(cls, profile: Numbers) -> "Trembles":
        """Make every mistake equally likely."""
        unplayed = ~(profile.floats > 0)
        return cls(profile.rearranged(lambda own: _put(own, unplayed, 1)), unplayed.astype(int))

    @property
    def limit(self) -> Numbers:
        """The weights of the moves that are played, and 0 for the others."""
        return self.weights.rearranged(lambda own: _put(own, self.orders > 0, 0))


def _put(array: Any, where: Any, value: int) -> Any:
    return np.where(where, value, array if array.dtype.kind == "f" else array.astype(object))


@dataclass(frozen=True, eq=False)
class Assessment:
    """What the checker found at every information set, under the beliefs of some trembles."""

    sequential: bool
    trembles: Trembles
    beliefs: Sequence[Floats]
    """Per information set, a probability per node."""
    action_values: Floats
    """Per move."""

    def to_dict(self, decisions: Decisions) -> dict[str, Any]:
        """Return JSON-ready data, by player and information set."""
        return {
            "sequential": self.sequential,
            "beliefs": list(map(list, decisions.by_player([own.tolist() for own in self.beliefs]))),
            "action_values": decisions.nested(self.action_values.tolist()),
            "trembles": {
                "weights": decisions.nested(self.trembles.weights.floats.tolist()),
                "orders": decisions.nested(self.trembles.orders.tolist()),
            },
        }

    @classmethod
    def from_dict(cls, data: Any, decisions: Decisions) -> "Assessment":
        """Read what `to_dict` wrote. A fault raises `LookupError`, `TypeError` or `ValueError`."""
        beliefs = [frozen(np.array(mix, float)) for own in data["beliefs"] for mix in own]
        if len(beliefs) != len(decisions.labels) or not all(mix.ndim == 1 for mix in beliefs):
            raise ValueError("an information set lacks its beliefs")
        values = frozen(_per_move(data["action_values"], decisions))
        return cls(data["sequential"] is True, read_trembles(data, decisions), beliefs, values)


def read_trembles(data: Any, decisions: Decisions) -> Trembles:
    """Read the trembles of a saved solution, with the errors of `from_dict`."""
    weights, orders = (_per_move(data["trembles"][key], decisions) for key in ("weights", "orders"))
    whole = (orders >= 0) & (orders <= HIGHEST_ORDER) & (orders == np.round(orders))
    if not (whole & (weights > 0) & (weights < np.inf)).all():
        raise ValueError("trembles need positive weights and whole orders")
    return Trembles(Numbers(weights), orders.astype(np.int64))


def _per_move(nested: Any, decisions: Decisions) -> Floats:
    sets = [mix for own in nested for mix in own]
    if list(map(len, sets)) != decisions.sizes.tolist():
        raise ValueError("an information set lacks a number for each action")
    return np.array([float(number) for mix in sets for number in mix])


def split(flat: Floats, sizes: Indices) -> list[Floats]:
    """Cut an array into views of these sizes."""
    return [flat[a:b] for a, b in pairwise([0, *np.cumsum(sizes).tolist()])]
