"""Any number of players: solve each part's reduced table, and play that mix move by move."""

import math
from collections.abc import Iterator

import numpy as np

from regretless._core.question import choose
from regretless._numerics.exact import Numbers
from regretless.games._nash.methods.tables import METHODS
from regretless.games._strategic import StrategicGame
from regretless.games._tree_nash.general.derivatives import affordable
from regretless.games._tree_nash.general.lemke import solve_with
from regretless.games._tree_nash.general.subgames import from_weights, weighted_payoffs
from regretless.games._tree_nash.task import Proposal, Task
from regretless.games._trees.parts import Part, Vector
from regretless.games._trees.reduced import (
    MAX_CELLS,
    count_strategies,
    pure_strategies,
    tabulate,
)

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
