"""A game tree as its source describes it, and the limits on its size and its chance moves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import Any

from regretless._core.errors import InputError
from regretless._io.options import flag
from regretless._numerics.arrays import Indices32
from regretless._numerics.exact import Numbers

CHANCE = -1
"""The owner of a chance move."""
NONE = -1
"""Stands for no node, move, information set or outcome."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeDraft:
    """Nodes in depth-first order. Each has one child per action, which fixes the tree's shape.

    Information sets and outcomes are numbered from 0 in any order, and some may go unused.
    Chance nodes have information sets too; nodes with the same distribution can share one.
    """

    players: Sequence[str]
    infoset: Indices32
    """Per node; `NONE` at a leaf."""
    outcome: Indices32
    """Per node, a row of `outcomes` or `NONE`. Outcomes add up along the path to a leaf."""
    outcomes: Numbers
    """A column per player."""
    owners: Sequence[int]
    """Per information set, a player from 0 or `CHANCE`."""
    names: Sequence[str]
    actions: Sequence[tuple[str, ...]]
    chances: Mapping[int, Sequence[Fraction]]
    """Per information set of chance, weights that are 0 or more. They are divided by their sum."""
    title: str = ""
    node_names: Mapping[int, str] = field(default_factory=dict)
    outcome_names: Mapping[int, str] = field(default_factory=dict)
    origin: Any = None
    """The `Origin` of a tree from OpenSpiel, with which policies are exchanged."""


MAX_NODES = 50_000_000
"""The default limit for files and built-in games."""
MAX_WALKED_NODES = 5_000_000
"""The default limit where the size shows only by playing the game through."""
RAISE_THE_LIMIT = f"If that size is intended, raise {flag('max-nodes')}."

_SLACK = Fraction(1, 10_000)


class TooLarge(InputError):
    """A tree has more nodes than its limit."""

    instead: Callable[[], Any] | None = None
    """Builds the same game as a range game, if it is one."""


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Validate a size."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number that is {least} or more, not {value!r}.")
    return int(value)


def node_limit(max_nodes: object) -> int:
    """Validate the option `max_nodes`."""
    return whole_number(flag("max-nodes"), max_nodes)


def require_nodes(game: str, nodes: int, max_nodes: int) -> None:
    """Refuse a game that has at least this many nodes, if they are too many."""
    if nodes > node_limit(max_nodes):
        count = f"{nodes:,}" if nodes < 10**15 else "over 10^15"
        raise TooLarge(
            f"{game} has {count} nodes, more than the limit of {max_nodes:,}. {RAISE_THE_LIMIT}"
        )


def chance_fault(weights: Sequence[Fraction]) -> str | None:
    """Say why these are not the probabilities of a chance move, even allowing for rounding."""
    if min(weights, default=0) < 0:
        return f"the probability {_shown(min(weights))} is negative. Make it 0 or more."
    total = sum(weights, Fraction(0))
    if abs(total - 1) > _SLACK:
        return (
            f"the probabilities add up to {_shown(total)}, not 1. "
            "Correct them; fractions such as 1/3 are exact."
        )
    return None


def _shown(value: Fraction) -> str:
    return f"{Decimal(value.numerator) / value.denominator:.6g}"
