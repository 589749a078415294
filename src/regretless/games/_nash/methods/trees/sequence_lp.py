"""Two-player zero-sum trees as one linear program (Koller, Megiddo and von Stengel 1996).

A large tree is first solved on the moves that a short run of CFR uses. Each player's pruned program
keeps all the opponent's moves, so its plan is safe in the whole tree. It is optimal if no move that
it needs was left out; otherwise the checker refuses it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from regretless._core.clock import wait_for
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.highs import Bounds, minimise
from regretless.games._nash.methods.trees.cfr import DCFR, PCFR_PLUS
from regretless.games._nash.methods.trees.sequence_form import SequenceForm, sequence_form
from regretless.games._nash.methods.trees.subgames import Task
from regretless.games._nash.methods.trees.sweeps import Iteration


def plan_constraints(form: SequenceForm, player: int) -> Any:
    """Return the sparse matrix that says a plan is one: `matrix @ plan = (0, ..., 0, 1)`.

    Columns are the player's sequences and rows the information sets, with the empty ones last.
    """
    from scipy.sparse import coo_array

    first, end = form.tree.decisions.first_infoset[player : player + 2]
    span, sets = form.span(player), np.arange(end - first)
    moves = span.stop - span.start
    rows = np.concatenate(
        [np.repeat(sets, form.tree.decisions.sizes[first:end]), [sets.size], sets]
    )
    columns = np.append(
        np.arange(moves + 1), np.minimum(form.before[first:end] - span.start, moves)
    )
    return coo_array((np.repeat([1.0, -1.0], [moves + 1, sets.size]), (rows, columns)))


def payoff_matrix(form: SequenceForm, player: int, other: int, terms: Floats) -> Any:
    """Add up a number per leaf into a sparse matrix over two players' sequences."""
    from scipy.sparse import coo_array

    spans = form.span(player), form.span(other)
    shape = [span.stop - span.start + 1 for span in spans]
    places = tuple(
        np.minimum(form.sequences[i] - span.start, size - 1)
        for i, span, size in zip((player, other), spans, shape, strict=True)
    )
    return coo_array((terms, places), shape=(shape[0], shape[1]))


def minimax_program(
    form: SequenceForm, player: int = 1, kept: Flags | None = None
) -> tuple[Floats, Any, Bounds, Bounds]:
    """The unknowns are this player's plan, then the other's best value at each set.

    `kept` says which of this player's moves may be used.
    """
    from scipy import sparse

    other = 1 - player
    first, second = plan_constraints(form, other), plan_constraints(form, player)
    terms = form.terms(other)
    terms /= np.abs(terms).max() or 1.0
    payoffs = payoff_matrix(form, other, player, terms)
    if kept is not None:
        payoffs, second = (part.tocsc()[:, np.append(kept, True)] for part in (payoffs, second))
    (values, rows), (rules, plans) = first.shape, second.shape
    matrix = sparse.block_array([[-payoffs, first.T], [second, None]])
    root = np.eye(1, rules, rules - 1)[0]
    bounds = np.append(np.zeros(rows), root), np.append(np.full(rows, np.inf), root)
    cost = np.eye(1, plans + values, plans + values - 1)[0]
    free = np.append(np.zeros(plans), np.full(values, -np.inf)), np.full(cost.size, np.inf)
    return cost, matrix, bounds, free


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
