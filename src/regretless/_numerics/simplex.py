"""A dense simplex method: steepest edge (Goldfarb and Reid 1977) on a condensed tableau.

Row i of the tableau reads `basic[i] = last column - row @ nonbasic`, and the last row is the
objective in the same form. The negated transpose is the tableau of the dual problem, so one
primal kernel serves for both. Each pass prices with the true costs and takes ratios with a
positive, randomly perturbed stand-in for the right-hand side. That breaks ties, which would
otherwise stall the method, and needs no feasible start; the pass on the dual then restores the
true right-hand side.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from regretless._numerics.arrays import Floats, Indices, Matrix
from regretless._numerics.jit import interpreted_as, kernel, subroutine
from regretless._numerics.linear import cubic, solve

SMALL_CELLS = 50_000

_OPTIMAL, _UNBOUNDED, _PAUSED = 0, 1, 2
_FEASIBLE = 1e-12
_PIVOT = 1e-9
_ILL_CONDITIONED = 1e4
_PERTURBATIONS = (1e-7, 1e-7, 1e-9, 1e-9, 1e-11, 1e-11, 1e-13, 1e-13)
_PIVOTS_PER_VARIABLE = 20


Basis = tuple[Indices, Indices]
"""The tight rows and the basic columns, which are equally many."""


@dataclass(frozen=True)
class Vertex:
    """An optimal basic solution."""

    primal: Floats
    dual: Floats
    basis: Basis


def maximise(
    tableau: Floats, rng: np.random.Generator, *, start: Basis | None = None, part_of: int = 0
) -> Vertex | None:
    """Maximise `c @ z` subject to `A @ z <= b` and `z >= 0`, given as `[[A, b], [-c, 0]]`.

    The tableau is overwritten. None means infeasible, unbounded or lost to rounding.
    `part_of` is the size of a larger problem, if this program is one of many solved for it.
    """
    _pivot.expect(part_of)
    m, n = tableau.shape[0] - 1, tableau.shape[1] - 1
    basic, nonbasic = np.arange(n, n + m), np.arange(n)
    if start is not None and cubic(start[0].size, partial(_exchange, tableau, *start)):
        basic[start[0]], nonbasic[start[1]] = start[1], n + start[0]
    flipped = False
    for size in _PERTURBATIONS:
        if not _optimise(tableau, basic, nonbasic, size, rng):
            return None
        if tableau[:-1, -1].min(initial=0) >= -_FEASIBLE:
            break
        tableau = np.ascontiguousarray(tableau.T)
        tableau[:-1, :-1] *= -1
        basic, nonbasic, flipped = nonbasic, basic, not flipped
    if flipped:
        tableau, basic, nonbasic = tableau.T, nonbasic, basic
    values, prices = np.zeros(n + m), np.zeros(n + m)
    values[basic], prices[nonbasic] = tableau[:-1, -1], tableau[-1, :-1]
    return Vertex(values[:n], prices[n:], (nonbasic[nonbasic >= n] - n, basic[basic < n]))


def _exchange(tableau: Floats, rows: Indices, columns: Indices) -> bool:
    """Make many pivots at once, unless their block is nearly singular."""
    identity = np.eye(rows.size)
    inverse = solve(tableau[np.ix_(rows, columns)], identity)
    if inverse is None or np.abs(inverse).max(initial=0) > _ILL_CONDITIONED:
        return False
    new, factors = inverse @ tableau[rows], tableau[:, columns]
    new[:, columns], factors[rows] = inverse, -identity
    tableau[rows] = tableau[:, columns] = 0.0
    tableau -= factors @ new
    return True


def _optimise(
    tableau: Floats, basic: Indices, nonbasic: Indices, size: float, rng: np.random.Generator
) -> bool:
    stand_in = np.abs(tableau[:-1, -1]) + size * (1 + rng.random(basic.size))
    norms = np.einsum("ij,ij->j", tableau[:-1], tableau[:-1])
    pivot_row = np.empty(tableau.shape[1])
    allowed = _PIVOTS_PER_VARIABLE * sum(tableau.shape)
    status = _PAUSED
    while status == _PAUSED and allowed > 0:
        status, made = _pivot(tableau, stand_in, norms, pivot_row, basic, nonbasic)
        allowed -= made
    return status == _OPTIMAL


def _eliminate_with_numpy(
    tableau: Floats, row: int, column: int, new: Floats, norms: Floats
) -> None:
    factors = tableau[:, column].copy()
    factors[row] = -1.0
    tableau[row] = tableau[:, column] = 0.0
    tableau -= np.outer(factors, new)
    np.square(tableau[:-1]).sum(axis=0, out=norms)


@interpreted_as(_eliminate_with_numpy)
def _eliminate(tableau: Floats, row: int, column: int, new: Floats, norms: Floats) -> None:
    """Exchange two variables, and measure the new edges in the same pass over memory."""
    rows, width = tableau.shape
    for j in range(width):
        tableau[row, j] = norms[j] = 0.0
    tableau[row, column] = -1.0
    for i in range(0, rows - 2, 2):  # Two at a time, which saves traffic to `new` and `norms`.
        upper, lower = tableau[i], tableau[i + 1]
        first, second = upper[column], lower[column]
        upper[column] = lower[column] = 0.0
        for j in range(width):
            a, b = upper[j] - first * new[j], lower[j] - second * new[j]
            upper[j], lower[j], norms[j] = a, b, norms[j] + a * a + b * b
    for i in range(rows - 2 + rows % 2, rows):
        line = tableau[i]
        factor, line[column] = line[column], 0.0
        weight = 1.0 if i < rows - 1 else 0.0
        for j in range(width):
            line[j] -= factor * new[j]
            norms[j] += weight * (line[j] * line[j])


@subroutine
def _entering_column(costs: Floats, norms: Floats) -> int:
    chosen, steepest = -1, 0.0
    for j in range(costs.size - 1):
        if -costs[j] * abs(costs[j]) > steepest * (1.0 + norms[j]) and costs[j] < -_FEASIBLE:
            chosen, steepest = j, costs[j] * costs[j] / (1.0 + norms[j])
    return chosen


@subroutine
def _leaving_row(tableau: Floats, column: int, stand_in: Floats) -> int:
    """Among the rows that block almost first, take the largest pivot (Harris 1973)."""
    step = np.inf
    for i in range(stand_in.size):
        entry = tableau[i, column]
        if stand_in[i] + _FEASIBLE < step * entry and entry > _PIVOT:  # The rarer test first.
            step = (stand_in[i] + _FEASIBLE) / entry
    chosen, largest = -1, _PIVOT
    for i in range(stand_in.size):
        entry = tableau[i, column]
        if stand_in[i] <= step * entry and entry > largest:
            chosen, largest = i, entry
    return chosen


@kernel(small=SMALL_CELLS)
def _pivot(
    work: int,
    tableau: Matrix[Floats],
    stand_in: Floats,
    norms: Floats,
    pivot_row: Floats,
    basic: Indices,
    nonbasic: Indices,
) -> tuple[int, int]:
    """Take primal steps; return the status and their number."""
    steps = work // tableau.size + 1
    for made in range(steps):
        column = _entering_column(tableau[-1], norms)
        if column < 0:
            return _OPTIMAL, made
        row = _leaving_row(tableau, column, stand_in)
        if row < 0:
            return _UNBOUNDED, made
        inverse = 1.0 / tableau[row, column]
        step = stand_in[row] * inverse
        for i in range(stand_in.size):
            rest = stand_in[i] - step * tableau[i, column]
            stand_in[i] = rest if rest > 0.0 else 0.0
        stand_in[row] = step
        for j in range(pivot_row.size):
            pivot_row[j] = tableau[row, j] * inverse
        pivot_row[column] = inverse
        _eliminate(tableau, row, column, pivot_row, norms)
        basic[row], nonbasic[column] = nonbasic[column], basic[row]
    return _PAUSED, steps
