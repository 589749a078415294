"""Any number of players: Newton's method on smoothed complementarity, from random starts."""

from collections.abc import Iterator

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.complementarity import descend, random_scales
from regretless.games._nash.derivatives import Derivatives
from regretless.games._nash.proposal import Profile
from regretless.games._strategic import StrategicGame

_STARTS = 3
_RESTARTS = 40


def newton(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Yield the best point of each batch of starts."""
    derivatives = Derivatives.of(game)
    even = derivatives.normalised(np.ones(derivatives.size))
    # With many actions a start seldom converges, and tracing a path is the better use of time.
    restarts = int(np.clip(_RESTARTS * (10 / max(game.shape)) ** 2, 1, _RESTARTS))
    for restart in range(restarts):
        starts = derivatives.normalised(rng.exponential(size=(_STARTS, derivatives.size)))
        scales = random_scales(rng, _STARTS, restart)
        smoothing, reach = np.minimum(even, 0.1) * scales[0], np.minimum(even, 0.15)
        steps = 30 + 2 * max(game.shape)
        found = descend(derivatives, starts, smoothing, reach, 1.5 * scales[1], steps)
        yield derivatives.split(found)


def finish(derivatives: Derivatives, profile: Floats, distance: float) -> Profile:
    """Converge to an equilibrium that is expected within about `distance` of a profile."""
    smoothing = np.full((1, profile.size), distance / 10)
    return derivatives.split(descend(derivatives, profile[None], smoothing, 0.2, 1.0, steps=25))
