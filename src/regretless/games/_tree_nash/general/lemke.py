"""Lemke's method on the sequence form, for parts in which two players move.

After Koller, Megiddo and von Stengel (1996), with the path from a prior of von Stengel, van den
Elzen and Talman (2002).
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from regretless.games._tree_nash.general.exact_lemke import pivot_exactly, solve_support
from regretless.games._tree_nash.general.sparse_lemke import path_ends
from regretless.games._tree_nash.general.subgames import fits, solve_by_parts
from regretless.games._tree_nash.task import Proposal, Task
from regretless.games._trees.parts import Part, Vector

MOST_MOVES = 10_000

_SMALL_MOVES = 80
_EXACT_FALLBACK_MOVES = 400
_MOST_EXACT_MOVES = 3000
_TINY_NODES = 300


def lemke_suits(task: Task) -> bool:
    """Whether no part has more than two movers, or too many moves."""
    return fits(task.tree, MOST_MOVES, movers=2)


def lemke(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield a subgame-perfect equilibrium, in fractions if they are needed or cost little."""
    if not lemke_suits(task):
        return
    if task.exact or (task.tree.infoset.size <= _TINY_NODES and fits(task.tree, _SMALL_MOVES)):
        yield from solve_by_parts(task, partial(_in_fractions, rng=rng), exact=True)
    else:
        yield from solve_by_parts(task, partial(_in_floats, rng=rng))


def solve_with(
    search: Callable[[Part, np.random.Generator], Iterator[Vector]],
    task: Task,
    rng: np.random.Generator,
) -> Iterator[Proposal]:
    """Solve a tree with another search. Among more players, parts with two movers still pivot."""

    def either(part: Part) -> Iterator[Vector]:
        pivot = len(part.movers) == 2 < len(task.tree.payoffs)
        return (_in_floats if pivot else search)(part, rng)

    return solve_by_parts(task, either)


def _in_floats(part: Part, rng: np.random.Generator) -> Iterator[Vector]:
    """Yield the ends of paths: in floats where that is quicker, exactly where that is feasible."""
    if part.size > _SMALL_MOVES:
        yield from (behaviour for behaviour, _ in path_ends(part, rng))
    if part.size <= _EXACT_FALLBACK_MOVES:
        yield pivot_exactly(part)


def _in_fractions(part: Part, rng: np.random.Generator) -> Iterator[Vector]:
    if part.size > _SMALL_MOVES:
        yield from filter(None, (solve_support(part, basis) for _, basis in path_ends(part, rng)))
    if part.size <= _MOST_EXACT_MOVES:
        yield pivot_exactly(part)
