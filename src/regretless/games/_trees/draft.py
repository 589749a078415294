"""A game tree as its source describes it, before it is linked and analysed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from regretless._numerics.arrays import Indices32
from regretless._numerics.exact import Numbers

CHANCE = -1
"""The owner of a chance move."""
NONE = -1
"""Stands for no node, move, information set or outcome."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Draft:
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
