"""A Bayesian game as a tree: chance deals the types, then each moves knowing only their own."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import accumulate

import numpy as np

from regretless._numerics.exact import Numbers
from regretless.games._trees.draft import CHANCE, NONE, Draft


def bayesian_draft(
    players: Sequence[str],
    types: Sequence[Sequence[str]],
    actions: Sequence[Sequence[tuple[str, ...]]],
    prior: Mapping[tuple[int, ...], Fraction],
    outcomes: Numbers,
    title: str = "",
) -> Draft:
    """Give each type an information set of its own name.

    `actions` has the choices of each type of each player. `outcomes` has a column per player,
    and for each key of `prior` in turn a row per combination of actions, as in nested loops.
    """
    first = list(accumulate(map(len, types), initial=0))
    nodes = [np.full(1, first[-1], np.int32)]
    for dealt in prior:
        below = np.full(1, NONE, np.int32)
        for player, own in reversed(list(enumerate(dealt))):
            copies = np.tile(below, len(actions[player][own]))
            below = np.append(np.int32(first[player] + own), copies)
        nodes.append(below)
    infoset = np.concatenate(nodes)
    leaves = infoset == NONE
    deals = (", ".join(own[t] for own, t in zip(types, dealt, strict=True)) for dealt in prior)
    return Draft(
        players=players,
        infoset=infoset,
        outcome=np.where(leaves, np.cumsum(leaves, dtype=np.int32) - 1, np.int32(NONE)),
        outcomes=outcomes,
        owners=[*(player for player, own in enumerate(types) for _ in own), CHANCE],
        names=[*(name for own in types for name in own), "types"],
        actions=[*(choices for own in actions for choices in own), tuple(deals)],
        chances={first[-1]: list(prior.values())},
        title=title,
    )


def side_by_side(columns: Sequence[Numbers]) -> Numbers:
    """Make a column of each player's payoffs, and keep their exact values."""
    floats = np.stack([own.floats.ravel() for own in columns], axis=1)
    if all(own.source is None for own in columns):
        return Numbers(floats)
    return Numbers(floats, np.stack([own.fractions().ravel() for own in columns], axis=1))
