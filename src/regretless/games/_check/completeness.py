"""Find the equilibria that a list leaves out."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from regretless._core.certificate import Finding
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.games._all_nash import all_nash
from regretless.games._equilibrium import Equilibrium
from regretless.games._pure_nash import pure_nash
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
    """Name extreme equilibria that no profile matches to within its radii."""
    known = all_nash(game, time_limit=time_limit).solution
    shape = len(profiles), sum(game.shape)
    listed = np.reshape([np.concatenate([own.floats for own in one]) for one in profiles], shape)
    slack = np.reshape(list(map(np.concatenate, radii)), shape) + _SAME

    def is_missing(equilibrium: Equilibrium) -> bool:
        near = np.abs(listed - np.concatenate(equilibrium.strategies)) <= slack
        return not near.all(axis=1).any()

    return _described(game, filter(is_missing, known), known.complete)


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
