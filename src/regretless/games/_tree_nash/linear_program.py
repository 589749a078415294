"""Two-player zero-sum trees as one linear program (Koller, Megiddo and von Stengel 1996)."""

from typing import Any

import numpy as np

from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.highs import Bounds
from regretless.games._tree_nash.sequence_form import SequenceForm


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
