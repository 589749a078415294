"""Find the equilibria that a list leaves out."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from regretless._core.certificate import Finding
from regretless._core.errors import InputError
from regretless._numerics.exact import Numbers
from regretless.games._all_nash import all_nash
from regretless.games._equilibrium import Equilibrium
from regretless.games._strategic import StrategicGame

_SAME = 1e-7
_MOST_NAMED = 20


def missing_equilibria(
    game: StrategicGame, profiles: Sequence[Sequence[Numbers]], radius: float
) -> tuple[Finding, ...]:
    """Name extreme equilibria that no profile matches to within `radius`."""
    known = all_nash(game).solution
    listed = np.array([np.concatenate([own.floats for own in profile]) for profile in profiles])
    listed = listed.reshape(len(profiles), sum(game.shape))
    missing = unlisted(
        game,
        (
            equilibrium
            for equilibrium in known
            if not (np.abs(listed - np.concatenate(equilibrium.strategies)) <= radius + _SAME)
            .all(axis=1)
            .any()
        ),
    )
    if not (missing or known.complete):
        raise InputError(
            "The game is too large to list all equilibria. Check the listed ones only."
        )
    return missing


def unlisted(game: StrategicGame, equilibria: Iterable[Equilibrium]) -> tuple[Finding, ...]:
    """Describe the first few of some equilibria that an answer should have held."""

    def describe(equilibrium: Equilibrium) -> Finding:
        mixes = (
            f"{player}: " + ", ".join(f'"{names[a]}" {mix[a]:.4g}' for a in np.flatnonzero(mix))
            for player, names, mix in zip(
                game._player_names, game._action_names, equilibrium.strategies, strict=True
            )
        )
        return Finding(f"The list lacks this equilibrium: {'; '.join(mixes)}.")

    return tuple(map(describe, islice(equilibria, _MOST_NAMED)))
