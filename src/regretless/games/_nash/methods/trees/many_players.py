"""Parts with any number of players: Newton's method, the logit path, and the reduced table.

Newton's method works on what each move pays in the sequence form, and its derivatives.
"""

import math
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.question import choose
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless._numerics.newton import descend, polish, random_scales
from regretless.games._nash.methods.tables import METHODS
from regretless.games._nash.methods.trees import agent_logit
from regretless.games._nash.methods.trees.lemke import solve_with
from regretless.games._nash.methods.trees.subgames import (
    Proposal,
    Task,
    at_random,
    fits,
    from_weights,
    weighted_payoffs,
)
from regretless.games._strategic import StrategicGame
from regretless.games._trees.conversions import (
    MAX_CELLS,
    count_strategies,
    pure_strategies,
    tabulate,
)
from regretless.games._trees.parts import Part, Vector
from regretless.games._trees.tree import Tree

MOST_MOVES = 600
"""Each step of a method that uses slopes solves a dense system of about this order."""

_MOST_TERMS = 30_000_000


def affordable(tree: Tree) -> bool:
    """Whether the parts are small enough. Slopes take a term per leaf and triple of movers."""
    return fits(tree, MOST_MOVES, movers=int((_MOST_TERMS / tree.infoset.size) ** (1 / 3)) or 1)


class Derivatives:
    """A part with several movers in the sequence form. Profiles are rows with a weight per move.

    Attributes
    ----------
    constraints, bounds
        The weights at each set add up to that of the sequence before it.
    """

    def __init__(self, part: Part) -> None:
        self.part, self.size = part, part.size
        flow = np.zeros((len(part.spans), self.size + 1))
        for infoset, (span, prior) in enumerate(zip(part.spans, part.priors, strict=True)):
            flow[infoset, span], flow[infoset, prior] = 1.0, -1.0
        self.constraints, self.bounds = flow[:, :-1], -flow[:, -1]
        # Leaves that only chance tells apart are merged.
        leaves, merged = np.unique(np.array(part.sequences), axis=0, return_inverse=True)
        payoffs = np.array([np.bincount(merged, row) for row in weighted_payoffs(part)])
        sequences, movers = leaves.T % (self.size + 1), range(len(part.movers))
        pairs = np.array(list(permutations(movers, 2)))
        rest = np.array([[k for k in movers if k not in pair] for pair in pairs.tolist()], np.int64)
        self._payoffs, self._others = payoffs[pairs[:, 0]], sequences[rest.T]
        self._cells = (sequences[pairs[:, 0]] * (self.size + 1) + sequences[pairs[:, 1]]).ravel()

    def at(self, profiles: Floats) -> tuple[Floats, Floats]:
        """Return the moves' payoffs, and `slopes[k, a, b]`: the change in a's with b's weight."""
        checkpoint()
        order = self.size + 1
        plans = np.column_stack([profiles, np.ones(len(profiles))])
        terms = self._payoffs * plans[:, self._others].prod(axis=1)
        cells = [np.bincount(self._cells, own.ravel(), order * order) for own in terms]
        slopes = np.array(cells, np.float64).reshape(-1, order, order)[:, :-1]
        # A payoff is linear in each opponent's weights, so each opponent's slopes give it once.
        values = (slopes @ plans[:, :, None])[:, :, 0] / (len(self.part.movers) - 1)
        return values, slopes[:, :, :-1]

    def levels(self, profiles: Floats, values: Floats) -> Floats:
        """Return what each set is worth under best play from there on."""
        part, worth = self.part, np.column_stack([values, np.zeros(len(values))])
        levels = np.empty((len(values), len(part.spans)))
        for infoset, span in reversed(list(enumerate(part.spans))):
            levels[:, infoset] = worth[:, span.start : span.stop].max(axis=1)
            worth[:, part.priors[infoset]] += levels[:, infoset]
        return levels


_STARTS = 3
_RESTARTS = 40
_NEWTON_STEPS = 60


def suits(task: Task) -> bool:
    """Whether floats will do and the parts are small."""
    return not task.exact and affordable(task.tree)


def newton(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield a profile made of the best point found in each part."""
    if affordable(task.tree):
        yield from solve_with(_restarts, task, rng)


def _restarts(part: Part, rng: np.random.Generator) -> Iterator[Vector]:
    derivatives = Derivatives(part)
    for restart in range(int(np.clip(_RESTARTS * (100 / part.size) ** 2, 2, _RESTARTS))):
        starts = np.array([part.plan(at_random(part, rng))[:-1] for _ in range(_STARTS)])
        scales = random_scales(rng, _STARTS, restart)
        weights = descend(
            derivatives, starts, 0.1 * scales[0], 0.15, 1.5 * scales[1], _NEWTON_STEPS
        )
        yield from_weights(part, polish(derivatives, weights).tolist())


def logit(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield a profile made of the best point found in each part."""
    if affordable(task.tree):
        yield from solve_with(agent_logit.limits, task, rng)


_MOST_STRATEGIES = 300
"""In all. With more, the table methods can spend half a minute on the ties of one part."""


def reduced_table_suits(task: Task) -> bool:
    """Whether floats will do and the parts are small. Their tables are counted when needed."""
    return not task.exact and affordable(task.tree)


def reduced_table(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield a profile made of the best point found in each part, if all their tables are small."""
    if affordable(task.tree):
        yield from solve_with(_through_table, task, rng)


def _through_table(part: Part, rng: np.random.Generator) -> Iterator[Vector]:
    movers = range(len(part.movers))
    counts = [_count(part, mover) for mover in movers]
    if math.prod(counts) > MAX_CELLS or sum(counts) > _MOST_STRATEGIES:
        return
    strategies = [list(pure_strategies(part, mover)) for mover in movers]
    table = StrategicGame(tabulate(part, strategies, weighted_payoffs(part).T))
    for method in choose(METHODS, "auto", table):
        for profile in method.run(table, rng):
            weights = np.zeros(part.size)
            for own, mix in zip(strategies, profile, strict=True):
                floats = np.asarray(mix.floats if isinstance(mix, Numbers) else mix)
                for position in np.flatnonzero(floats > 0):
                    weights[list(own[position])] += floats[position]
            yield from_weights(part, weights.tolist())


def _count(part: Part, mover: int) -> float:
    own = slice(part.owners.index(mover), len(part.owners) - part.owners[::-1].index(mover))
    return count_strategies(part.spans[own], part.priors[own])[0]
