"""Solve the minimax program: in a large tree, first on the moves that a short run of CFR uses.

Each player's pruned program keeps all the opponent's moves, so its plan is safe in the whole tree.
It is optimal if no move that it needs was left out; otherwise the checker refuses it.
"""

from collections.abc import Iterator

import numpy as np

from regretless._core.clock import wait_for
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.highs import minimise
from regretless.games._tree_nash.cfr import DCFR, PCFR_PLUS
from regretless.games._tree_nash.iteration import Iteration
from regretless.games._tree_nash.linear_program import minimax_program
from regretless.games._tree_nash.sequence_form import SequenceForm, sequence_form
from regretless.games._tree_nash.task import Task

SLOW_PROGRAM_NODES = 100_000

_ROUNDS = ((500, 1e-2), (1000, 1e-4))
"""More iterations to run, and the least probability of a move that is then kept."""
_LARGEST_SHARE = 0.3
"""With more of the moves kept, the two programs cost as much as the whole one."""


def sequence_lp(task: Task, rng: np.random.Generator) -> Iterator[Floats]:
    """Find the second player's plan that holds the first to the least; the first's is the dual."""
    form = sequence_form(task.tree)
    if task.tree.infoset.size > SLOW_PROGRAM_NODES:
        yield from _pruned(form)
    program = wait_for(lambda: minimax_program(form))
    first = form.span(0).stop
    for interior_point in (False, True):
        if (optimum := minimise(*program, interior_point=interior_point)) is not None:
            yield np.append(optimum.dual[:first], optimum.primal[: form.empty - first])


def _pruned(form: SequenceForm) -> Iterator[Floats]:
    tree, run = form.tree, Iteration(form.tree)
    for iterations, least in _ROUNDS:
        run.advance(DCFR if tree.chance.floats.size else PCFR_PLUS, iterations)
        played = tree.decisions.normalised(run.answer()) >= least
        kept = form.plan(played.astype(np.float64))[:-1] > 0
        if kept.mean() > _LARGEST_SHARE:
            return
        first, second = (_safest_plan(form, player, kept) for player in (0, 1))
        if first is not None and second is not None:
            yield np.append(first, second)


def _safest_plan(form: SequenceForm, player: int, kept: Flags) -> Floats | None:
    own = kept[form.span(player)]
    if (optimum := minimise(*wait_for(lambda: minimax_program(form, player, own)))) is None:
        return None
    plan = np.zeros(own.size)
    plan[own] = optimum.primal[: np.count_nonzero(own)]
    return plan
