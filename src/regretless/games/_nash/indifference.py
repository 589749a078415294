"""Recompute a two-player equilibrium from the actions it uses, in floats or in fractions.

A player's mix is fixed by the opponent being indifferent among best replies.
"""

from collections.abc import Callable, Iterator
from functools import wraps

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.exact import Numbers, from_fractions
from regretless._numerics.exact_solve import solve_exactly
from regretless._numerics.linear import cubic
from regretless.games._nash.methods.newton import Profile
from regretless.games._strategic import StrategicGame

Proposer = Callable[[StrategicGame, np.random.Generator], Iterator[Profile]]

_USED = 1e-11
_TIGHT = 1e-9
_INDEPENDENT = 1e-9


def resolve(game: StrategicGame, profile: Profile) -> Profile:
    """Remove the error that pivoting, or treating the game as zero-sum, left in a profile."""
    mixes = []
    for player in (0, 1):
        used, replies = _equations(game, profile, player)
        system = _bordered(game._tables[1 - player].unit(_index(player, used, replies)))
        mix = np.zeros(game.shape[player])
        mix[used] = _least_squares(system)[:-1]
        mixes.append(mix)
    return tuple(mixes)


def with_true_payoffs(propose: Proposer) -> Proposer:
    """Adapt a zero-sum method, which reads one table, to games that are zero-sum up to rounding."""

    @wraps(propose)
    def adapted(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
        table = game._tables[0]
        scale = table.unit_map[1]
        for x, y in propose(game, rng):
            yield x, y
            upper, lower = scale * (table.centred @ y), scale * (x @ table.centred)
            if x.any() and y.any() and upper.max() / y.sum() - lower.min() / x.sum() <= _TIGHT:
                yield resolve(game, (x, y))

    return adapted


def resolve_exactly(game: StrategicGame, profile: Profile) -> tuple[Numbers, ...] | None:
    """Return the fractions that a vertex found in floats stands for, if they are determined."""
    mixes = []
    for player in (0, 1):
        used, replies = _equations(game, profile, player)
        if replies.size != used.size:
            return None
        payoffs, _ = game._tables[1 - player].integers(_index(player, used, replies))
        system = _bordered(payoffs - payoffs.min())
        if (solution := solve_exactly(system, [0] * used.size + [1])) is None:
            return None
        mix = np.zeros(game.shape[player], dtype=object)
        mix[used] = solution[:-1]
        if min(mix) < 0:
            return None
        mixes.append(from_fractions(mix))
    return tuple(mixes)


def _index(player: int, used: Indices, replies: Indices) -> tuple[Indices, Indices]:
    """Select the opponent's payoffs with a row per reply and a column per used action."""
    return (replies[:, None], used[None, :]) if player else (used[None, :], replies[:, None])


def _bordered(payoffs: Floats) -> Floats:
    """Add the unknown payoff of the replies, and the equation that weights add up to 1."""
    system = np.zeros((payoffs.shape[0] + 1, payoffs.shape[1] + 1), dtype=payoffs.dtype)
    system[:-1, :-1], system[:-1, -1], system[-1, :-1] = payoffs, -1, 1
    return system


def _least_squares(system: Floats) -> Floats:
    target = np.zeros(len(system))
    target[-1] = 1.0
    return np.asarray(cubic(len(system), lambda: np.linalg.lstsq(system, target))[0], np.float64)


def _equations(game: StrategicGame, profile: Profile, player: int) -> tuple[Indices, Indices]:
    """Return the player's used actions, and up to as many best replies that pin them down."""
    own, other = (profile[i] / profile[i].sum() for i in (player, 1 - player))
    used, needed = np.flatnonzero(own > _USED), np.flatnonzero(other > _USED)
    payoffs = game._tables[1 - player].unit(_index(player, used, np.arange(other.size)))
    values = payoffs @ own[used]
    tight = np.setdiff1d(np.flatnonzero(values >= values.max() - _TIGHT), needed)
    replies = np.concatenate([needed, tight[np.argsort(-values[tight])]])
    if replies.size <= used.size:
        return used, replies
    return used, replies[_independent_rows(payoffs[replies] + 1.0)]


def _independent_rows(rows: Floats) -> list[int]:
    """Keep each row that is independent of those kept before it (Gram-Schmidt)."""
    basis = np.zeros((rows.shape[1], rows.shape[1]))
    kept: list[int] = []
    for position, row in enumerate(rows):
        checkpoint()
        so_far = basis[: len(kept)]
        rest = row - (so_far @ row) @ so_far
        rest -= (so_far @ rest) @ so_far
        if (length := np.linalg.norm(rest)) > _INDEPENDENT:
            basis[len(kept)] = rest / length
            kept.append(position)
            if len(kept) == len(basis):
                break
    return kept
