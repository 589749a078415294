"""Two-player zero-sum trees as one linear program (Koller, Megiddo and von Stengel 1996)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from regretless._core.clock import wait_for
from regretless._numerics.arrays import Floats
from regretless._numerics.highs import Bounds, minimise
from regretless.games._tree_nash.sequence_form import SequenceForm, sequence_form
from regretless.games._tree_nash.task import Task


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


def minimax_program(form: SequenceForm) -> tuple[Floats, Any, Bounds, Bounds]:
    """The unknowns are the second player's plan, then the first's best value at each set."""
    from scipy import sparse

    first, second = plan_constraints(form, 0), plan_constraints(form, 1)
    (values, rows), (rules, plans) = first.shape, second.shape
    terms = form.terms(0)
    terms /= np.abs(terms).max() or 1.0
    matrix = sparse.block_array([[-payoff_matrix(form, 0, 1, terms), first.T], [second, None]])
    root = np.eye(1, rules, rules - 1)[0]
    bounds = np.append(np.zeros(rows), root), np.append(np.full(rows, np.inf), root)
    cost = np.eye(1, plans + values, plans + values - 1)[0]
    free = np.append(np.zeros(plans), np.full(values, -np.inf)), np.full(cost.size, np.inf)
    return cost, matrix, bounds, free


def sequence_lp(task: Task, rng: np.random.Generator) -> Iterator[Floats]:
    """Find the second player's plan that holds the first to the least; the first's is the dual."""
    form = sequence_form(task.tree)
    program = wait_for(lambda: minimax_program(form))
    first = form.span(0).stop
    for interior_point in (False, True):
        if (optimum := minimise(*program, interior_point=interior_point)) is not None:
            yield np.append(optimum.dual[:first], optimum.primal[: form.empty - first])
