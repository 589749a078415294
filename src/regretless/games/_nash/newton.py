"""Any number of players: Newton's method on smoothed complementarity, from random starts.

At an equilibrium each action's weight, or else its shortfall from the best reply, is zero. The
smoothing of Chen and Harker (1993) asks instead that their product be `smoothing ** 2`, and is
driven to zero as the steps settle. Several starts advance together, in the same array operations.
"""

from collections.abc import Iterator

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.linear import solve
from regretless.games._nash.derivatives import Derivatives
from regretless.games._nash.proposal import Profile
from regretless.games._strategic import StrategicGame

_STARTS = 3
_RESTARTS = 40
_CONVERGED = 1e-13
_RIDGE = 1e-12


def newton(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Yield the best point of each batch of starts."""
    derivatives = Derivatives(game)
    even = derivatives.normalised(np.ones(derivatives.size))
    # With many actions a start seldom converges, and tracing a path is the better use of time.
    restarts = int(np.clip(_RESTARTS * (10 / max(game.shape)) ** 2, 1, _RESTARTS))
    for restart in range(restarts):
        starts = derivatives.normalised(rng.exponential(size=(_STARTS, derivatives.size)))
        # No one scale suits every game, so later restarts vary it more.
        variety = np.exp(rng.normal(size=(2, _STARTS, 1)) * min(0.2 + restart / 4, 1.0))
        smoothing, reach = np.minimum(even, 0.1) * variety[0], np.minimum(even, 0.15)
        steps = 30 + 2 * max(game.shape)
        yield descend(derivatives, starts, smoothing, reach, 1.5 * variety[1], steps)


def finish(derivatives: Derivatives, profile: Floats, distance: float) -> Profile:
    """Converge to an equilibrium that is expected within about `distance` of a profile."""
    smoothing = np.full((1, profile.size), distance / 10)
    return descend(derivatives, profile[None], smoothing, 0.2, 1.0, steps=25)


def descend(
    game: Derivatives,
    x: Floats,
    smoothing: Floats,
    reach: Floats | float,
    weight: Floats | float,
    steps: int,
) -> Profile:
    """Step from every row of `x`, moving no weight by more than `reach`; return the best point.

    `weight` is the exchange rate between shortfall in payoff and probability.
    """
    values, slopes = game.at(x)
    level = game.totals(x * values) + smoothing.mean(axis=1, keepdims=True)
    best, least = x[0], np.inf
    for _ in range(steps):
        shortfall = weight * (level[:, game.owner] - values)
        errors = np.abs(np.minimum(x, shortfall)).max(axis=1)
        if errors.min() < least:
            leader = errors.argmin()
            best, least = _rounded_off(x[leader], shortfall[leader]), errors[leader]
        if least < _CONVERGED:
            break
        if (move := _direction(game, x, shortfall, slopes, smoothing, weight)) is None:
            break
        length = (np.abs(move[:, : game.size]) / reach).max(axis=1, keepdims=True)
        move /= np.maximum(length, 1.0)
        x, level = x + move[:, : game.size], level + move[:, game.size :]
        smoothing = smoothing * np.where(length < 1, np.clip(length, 0.01, 0.6), 0.93) + 1e-17
        values, slopes = game.at(x)
    return game.split(best)


def _rounded_off(x: Floats, shortfall: Floats) -> Floats:
    """Give exactly no weight to actions that smoothing alone keeps in play."""
    return np.where((x < 1e-11) & (shortfall > x), 0.0, x)


def _direction(
    game: Derivatives,
    x: Floats,
    shortfall: Floats,
    slopes: Floats,
    smoothing: Floats,
    weight: Floats | float,
) -> Floats | None:
    size, actions = game.size, np.arange(game.size)
    root = np.hypot(x - shortfall, 2 * smoothing)
    by_weight = (1 - (x - shortfall) / root) / 2
    by_shortfall = (1 - by_weight) * weight
    order = size + len(game.shape)
    jacobian = np.zeros((len(x), order, order))
    np.multiply(slopes, -by_shortfall[:, :, None], out=jacobian[:, :size, :size])
    jacobian[:, actions, actions] = by_weight + _RIDGE
    jacobian[:, actions, size + game.owner] = by_shortfall
    jacobian[:, size + game.owner, actions] = 1.0
    residual = np.concatenate([(root - x - shortfall) / 2, 1 - game.totals(x)], axis=1)
    move = solve(jacobian, residual[:, :, None])
    return None if move is None else move[:, :, 0]
