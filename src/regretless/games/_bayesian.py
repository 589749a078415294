"""A Bayesian game as a tree: chance deals the types, then each moves knowing only their own."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.labels import quoted
from regretless._numerics.exact import Labels, Numbers, as_numbers
from regretless.games._payoffs import LARGEST_PAYOFF
from regretless.games._strategic import _labels
from regretless.games._trees.draft import (
    CHANCE,
    MAX_NODES,
    NONE,
    TreeDraft,
    chance_fault,
    require_nodes,
)
from regretless.games._trees.game import ExtensiveGame


def bayesian_game(
    payoffs: Iterable[Any],
    prior: Any,
    *,
    players: Iterable[str] | None = None,
    types: Iterable[Iterable[str]] | None = None,
    actions: Iterable[Iterable[str]] | None = None,
    title: str = "",
    max_nodes: int = MAX_NODES,
) -> ExtensiveGame:
    """Make the game in which each player learns only their own type, and then all move at once.

    It is a tree with an information set per type, so `nash` finds a Bayes-Nash equilibrium.
    Regret is measured before the types are dealt: each type's counts by its probability.

    Parameters
    ----------
    payoffs
        One array per player, with an axis for each player's type and then one for each player's
        action: `payoffs[i][s, t, a, b]`. An axis of types can have length 1 if the payoff does
        not depend on it. A mapping supplies the players' names.
    prior
        The joint probabilities of the types, with an axis per player. They may be correlated.
    players, types, actions
        The players' names, and a list of names per player for the other two.
    title
        A name for the game.
    max_nodes
        The largest tree to build.

    Examples
    --------
    >>> from regretless.games import nash
    >>> seller = [[[[3, 1], [0, 0]]], [[[-1, -1], [0, 0]]]]
    >>> buyer = [[[[1, 0], [0, 0]]], [[[-2, 0], [0, 0]]]]
    >>> game = bayesian_game(
    ...     {"Seller": seller, "Buyer": buyer},
    ...     prior=[["1/4"], ["3/4"]],
    ...     types=[["good", "bad"], ["any"]],
    ...     actions=[["offer", "keep"], ["buy", "pass"]],
    ... )
    >>> nash(game).solution.probabilities("bad")
    {'offer': 0.0, 'keep': 1.0}
    """
    if isinstance(payoffs, Mapping):
        players, payoffs = payoffs.keys() if players is None else players, payoffs.values()
    if isinstance(payoffs, str) or not np.iterable(payoffs) or not (arrays := list(payoffs)):
        raise InputError("payoffs must be a list with one array per player.")
    count = len(arrays)
    default = [f"Player {i + 1}" for i in range(count)]
    names = _labels(default if players is None else players, count, "players")
    chances = _prior(prior, count)
    kinds = chances.floats.shape
    tables = [_table(own, name, kinds) for own, name in zip(arrays, names, strict=True)]
    if len(shapes := {own.floats.shape[count:] for own in tables}) > 1:
        raise InputError(f"The arrays differ in their numbers of actions: {sorted(shapes)}.")
    (shape,) = shapes
    kind_names = _names(types, kinds, names, "types")
    action_names = _names(actions, shape, names, "actions")
    weights = chances.fractions()
    _require_possible(weights > 0, names, kind_names)
    dealt = np.nonzero(weights > 0)
    subtree = sum(math.prod(shape[:depth]) for depth in range(count + 1))
    require_nodes("The Bayesian game", 1 + dealt[0].size * subtree, max_nodes)
    columns = [own.rearranged(lambda a: np.broadcast_to(a, kinds + shape)[dealt]) for own in tables]
    draft = bayesian_draft(
        names,
        kind_names,
        [[own] * size for own, size in zip(action_names, kinds, strict=True)],
        {deal: weights[deal] for deal in zip(*(axis.tolist() for axis in dealt), strict=True)},
        side_by_side(columns),
        str(title),
    )
    return ExtensiveGame._from_draft(draft)


def _prior(prior: Any, count: int) -> Numbers:
    chances = as_numbers(prior, "prior")
    if chances.floats.ndim != count:
        raise InputError(
            f"prior has shape {chances.floats.shape}, but needs an axis for each of the {count} "
            "players' types. For independent types, pass the outer product of their chances."
        )
    if not np.isfinite(chances.floats).all():
        raise InputError("prior holds NaN or infinity. Give probabilities.")
    if fault := chance_fault(chances.fractions().ravel().tolist()):
        raise InputError(f"prior: {fault}")
    return chances


def _table(array: Any, player: str, kinds: tuple[int, ...]) -> Numbers:
    name = f"The payoffs of {quoted(player)}"
    numbers = as_numbers(array, name)
    shape = numbers.floats.shape
    fits = all(found in (1, size) for found, size in zip(shape, kinds, strict=False))
    if len(shape) != 2 * len(kinds) or not fits or 0 in shape:
        raise InputError(
            f"{name} have shape {shape}. They need the prior's axes {kinds}, each of which may "
            "be 1 instead, and then an axis for each player's actions."
        )
    if (bad := np.argwhere(~(np.abs(numbers.floats) <= LARGEST_PAYOFF))).size:
        raise InputError(
            f"{name}, entry {bad[0].tolist()}: found {numbers.floats[tuple(bad[0])]}. "
            "Every payoff must be a number between -1e290 and 1e290."
        )
    return numbers


def _names(given: Any, sizes: Sequence[int], players: Labels, what: str) -> list[Labels]:
    if given is None:
        given = [range(1, size + 1) for size in sizes]
    if not np.iterable(given) or len(given := list(given)) != len(sizes):
        raise InputError(f"{what} needs one list of names for each of the {len(sizes)} players.")
    return [
        distinct(_labels(own, size, f"{what} of {quoted(player)}"))
        for own, size, player in zip(given, sizes, players, strict=True)
    ]


def _require_possible(possible: Any, players: Labels, types: Sequence[Labels]) -> None:
    for axis, (player, own) in enumerate(zip(players, types, strict=True)):
        occurs = np.moveaxis(possible, axis, 0).reshape(len(own), -1).any(axis=1)
        if not occurs.all():
            raise InputError(
                f"prior: the type {quoted(own[occurs.argmin()])} of {quoted(player)} has "
                "probability 0, so it has no beliefs to act on. Remove it or give it a chance."
            )


def bayesian_draft(
    players: Sequence[str],
    types: Sequence[Sequence[str]],
    actions: Sequence[Sequence[tuple[str, ...]]],
    prior: Mapping[tuple[int, ...], Fraction],
    outcomes: Numbers,
    title: str = "",
) -> TreeDraft:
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
    return TreeDraft(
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
