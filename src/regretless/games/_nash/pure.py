"""Look for an equilibrium in which nobody mixes."""

from collections.abc import Iterator

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Indices
from regretless.games._nash.proposal import Profile
from regretless.games._strategic import StrategicGame

_TRIED = 20


def pure(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Yield cells in which every player's action is a best reply."""
    for cell in stable_cells(game)[:_TRIED]:
        actions = np.unravel_index(cell, game.shape)
        yield tuple(1.0 * (np.arange(n) == a) for n, a in zip(game.shape, actions, strict=True))


def stable_cells(game: StrategicGame) -> Indices:
    """Return the flat indices of the cells from which no player gains, in floating point.

    Rounding can turn a difference into a tie but never reverses it, so every pure equilibrium
    is among them.
    """
    stable = np.ones(game.shape, dtype=bool)
    for player, table in enumerate(game._tables):
        checkpoint()
        best = np.max if table.sign > 0 else np.min
        stable &= table.centred == best(table.centred, axis=player, keepdims=True)
    return np.flatnonzero(stable)
