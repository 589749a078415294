"""Find what a list of equilibria lacks."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from regretless._core.certificate import Finding
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.exact import Numbers
from regretless.games._equilibrium import Equilibrium
from regretless.games._nash.lists import all_nash, pure_nash
from regretless.games._strategic import StrategicGame

UNDECIDED = Finding("A limit stopped the search for other equilibria, so the list may lack some.")
_SAME = 1e-7
_MOST_NAMED = 20


def missing_equilibria(
    game: StrategicGame,
    profiles: Sequence[Sequence[Numbers]],
    radii: Sequence[Sequence[Floats]],
    time_limit: float | None,
) -> tuple[Finding, ...]:
    """Name extreme equilibria that have no profile of their own, to within its radii."""
    known = all_nash(game, time_limit=time_limit).solution
    shape = len(profiles), sum(game.shape)
    listed = np.reshape([np.concatenate([own.floats for own in one]) for one in profiles], shape)
    slack = np.reshape(list(map(np.concatenate, radii)), shape) + _SAME
    near = [
        np.flatnonzero((np.abs(listed - np.concatenate(one.strategies)) <= slack).all(axis=1))
        for one in known
    ]
    missing = (known[i] for i in _unmatched(near, len(profiles)))
    return _described(game, missing, known.complete)


def _unmatched(near: Sequence[Indices], n_profiles: int) -> list[int]:
    """Equilibria can be nearly equal, but a profile stands for only one of those near it."""
    profiles = np.concatenate([np.empty(0, np.int64), *near])
    if np.unique(profiles).size == profiles.size:
        return [i for i, own in enumerate(near) if not own.size]
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    starts = np.cumsum([0, *map(len, near)])
    graph = csr_array((np.ones(profiles.size), profiles, starts), (len(near), n_profiles))
    return [int(i) for i in np.flatnonzero(maximum_bipartite_matching(graph, "column") < 0)]


def missing_pure(
    game: StrategicGame, profiles: Sequence[Sequence[Numbers]], time_limit: float | None
) -> tuple[Finding, ...]:
    """Name pure equilibria that are not among the profiles."""
    known = pure_nash(game, time_limit=time_limit).solution
    listed = {tuple(int(own.floats.argmax()) for own in profile) for profile in profiles}
    missing = (known[i] for i, cell in enumerate(known.profiles) if tuple(cell) not in listed)
    return _described(game, missing, known.complete)


def _described(
    game: StrategicGame, missing: Iterable[Equilibrium], complete: bool
) -> tuple[Finding, ...]:
    def describe(equilibrium: Equilibrium) -> Finding:
        mixes = (
            f"{player}: " + ", ".join(f'"{names[a]}" {mix[a]:.4g}' for a in np.flatnonzero(mix))
            for player, names, mix in zip(
                game._player_names, game._action_names, equilibrium.strategies, strict=True
            )
        )
        return Finding(f"The list lacks this equilibrium: {'; '.join(mixes)}.")

    return tuple(map(describe, islice(missing, _MOST_NAMED))) or (() if complete else (UNDECIDED,))
