"""Any number of players: Newton's method on smoothed complementarity, and the logit path.

Both work on `Derivatives`: each action's expected payoff and its slopes, for many profiles at once.

The curve of logit responses (after Turocy 2005) leads to a Nash equilibrium in almost every game.
Symmetries and ties can make it branch, so later attempts start from a random mix instead of the
even one.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless._numerics.newton import descend, follow, random_scales
from regretless.games._strategic import StrategicGame

Profile = tuple[Floats, ...]
"""Weights on each player's actions. They need not be normalised."""

Proposal = Profile | tuple[Numbers, ...]
"""A profile in floats, or in fractions from a method that works exactly."""


MOST_ACTIONS = 5000
"""Beyond this many actions in all, the square matrices of slopes would take gigabytes."""


class Derivatives:
    """A table per player. Profiles are rows: all players' mixes end to end."""

    def __init__(self, tables: Iterable[Floats]) -> None:
        self._tables = []
        for player, table in enumerate(tables):
            checkpoint()
            self.shape: tuple[int, ...] = table.shape
            self._tables.append(np.ascontiguousarray(np.moveaxis(table, player, -1)))
        edges = [0, *accumulate(self.shape)]
        self.size = edges[-1]
        self.starts = np.array(edges[:-1])
        self.parts = [slice(*pair) for pair in pairwise(edges)]
        self.owner = np.repeat(np.arange(len(self.shape)), self.shape)
        self.constraints = np.eye(len(self.shape))[:, self.owner]
        self.bounds = np.ones(len(self.shape))

    @staticmethod
    def of(game: StrategicGame) -> "Derivatives":
        """Rescale each player's payoffs to [0, 1]."""
        return Derivatives(table.unit() for table in game._tables)

    def split(self, profile: Floats) -> Profile:
        """Cut one row into the players' mixes."""
        return tuple(profile[part] for part in self.parts)

    def totals(self, rows: Floats) -> Floats:
        """Sum over each player's actions."""
        return np.add.reduceat(rows, self.starts, axis=-1)

    def normalised(self, weights: Floats) -> Floats:
        """Scale each player's positive weights to add up to 1."""
        return weights / self.totals(weights)[..., self.owner]

    def levels(self, profiles: Floats, values: Floats) -> Floats:
        """Return each player's expected payoff."""
        return self.totals(profiles * values)

    def at(self, profiles: Floats) -> tuple[Floats, Floats]:
        """Return the actions' values, and `slopes[k, a, b]`: the change in a's with b's weight."""
        count = len(profiles)
        values = np.empty((count, self.size))
        slopes = np.zeros((count, self.size, self.size))
        for player, own in enumerate(self.parts):
            checkpoint()
            others = [part for part in self.parts if part != own]
            # Peel off one opponent at a time, so the work shrinks geometrically.
            tails = _joint_weights([profiles[:, part] for part in others[1:]], count)
            rest = self._tables[player].reshape(1, -1)
            for part, tail in zip(others, tails, strict=False):
                block = rest.reshape(len(rest), part.stop - part.start, tail.shape[1], -1)
                if len(rest) == 1:
                    slopes[:, own, part] = (tail @ block[0]).transpose(1, 2, 0)
                    rest = profiles[:, part] @ block.reshape(block.shape[1], -1)
                else:
                    slopes[:, own, part] = (tail[:, None, None] @ block)[:, :, 0].swapaxes(1, 2)
                    rest = (profiles[:, None, part] @ block.reshape(*block.shape[:2], -1))[:, 0]
            values[:, own] = rest
        return values, slopes


def _joint_weights(mixes: list[Floats], count: int) -> list[Floats]:
    """Return the joint distribution of `mixes[k:]` for each k, the empty one last."""
    joint = [np.ones((count, 1))]
    for mix in reversed(mixes):
        joint.append((mix[:, :, None] * joint[-1][:, None, :]).reshape(count, -1))
    return joint[::-1]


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


_ATTEMPTS = 20
_STEPS = 5000
_FIRST_FINISH = 30.0
_LAST_RATIONALITY = 1e12


def logit(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Yield points of the curve as rationality doubles, each also finished by Newton's method."""
    derivatives = Derivatives.of(game)
    size = derivatives.size
    for attempt in range(_ATTEMPTS):
        prior = np.log(derivatives.normalised(1 + min(attempt, 1) * 3 * rng.random(size)))
        start = np.concatenate([prior, np.zeros(len(game.shape) + 1)])
        due = _FIRST_FINISH
        for point in follow(partial(logit_equations, derivatives, prior), start, _STEPS):
            if not -1 < (rationality := point[-1]) < _LAST_RATIONALITY:
                break
            if rationality >= due:
                due, profile = 2 * rationality, np.exp(point[:size])
                yield finish(derivatives, profile, 1 / rationality)
                yield derivatives.split(profile)


def logit_equations(game: Derivatives, prior: Floats, point: Floats) -> tuple[Floats, Floats]:
    """The unknowns are log-probabilities, one normaliser per player, and the rationality."""
    size, actions = game.size, np.arange(game.size)
    logs, normalisers, rationality = point[:size], point[size:-1], point[-1]
    x = np.exp(np.minimum(logs, 3.0))
    (values,), (slopes,) = game.at(x[None])
    jacobian = np.zeros((point.size - 1, point.size))
    jacobian[:size, :size] = np.eye(size) - rationality * slopes * x
    jacobian[actions, size + game.owner] = 1.0
    jacobian[:size, -1] = -values
    jacobian[size + game.owner, actions] = x
    response = logs - prior - rationality * values + normalisers[game.owner]
    return np.concatenate([response, game.totals(x) - 1]), jacobian
