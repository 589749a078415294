"""Zero-sum games: Newton's method on Shapley's equation, with steps that cannot fail between."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Flags, Floats, Indices
from regretless._numerics.jit import kernel, subroutine
from regretless._numerics.lanes import as_matrix
from regretless._numerics.linear import cubic
from regretless.games._stochastic.model import Task
from regretless.games._stochastic.values import Proposal, best_response, evaluated, outlook

_PROGRESS = 0.4
_MOST_SWEEPS = 64
_SLACK = 1e-14
_LEAST_PIVOT = 1e-7


def policy_iteration(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Solve each state's matrix game, evaluate those strategies, and repeat.

    That is Newton's method, which can cycle. Whenever it stalls, it starts again from `secured`,
    the most that the first player has been shown to guarantee, with more of Shapley's sweeps
    before each step. The strategy that is greedy for those values guarantees more (the step of
    Hoffman and Karp), so they converge at least as fast as value iteration.
    """
    profile, values = np.zeros(len(task.game._mixes)), np.zeros(len(task.game.states))
    secured, least, sweeps = np.full(values.size, -np.inf), np.inf, 1
    _solve_states.expect(20 * task.game._payoffs.shape[1])
    while True:
        restarted = values is secured
        for _ in range(sweeps):
            before, values = values, _sweep(task, values, profile)
        residual = np.ptp(values - before)
        yield (proposal := evaluated(task, profile))
        values = proposal.values[0]
        if not residual < _PROGRESS * least:
            values = np.maximum(secured, best_response(task, proposal.profile, 1, 0, values))
            if restarted and not (values - secured).max() > 16 * ROUNDOFF * np.abs(values).max():
                return
            secured, sweeps = values, min(4 * sweeps, _MOST_SWEEPS)
        least = min(least, residual)


def _sweep(task: Task, values: Floats, profile: Floats) -> Floats:
    """Return the value of each state's matrix game, and leave its solution in `profile`."""
    game, worth, state = task.game, np.empty(values.size), 0
    arrays = outlook(task, 0, values), game._starts, game._edges, profile, worth
    actions = 2 * int(game._sizes.max())
    cells = int(np.diff(game._starts).max()) + actions + 1
    room = np.empty(cells), np.empty(actions, np.int64), np.empty(actions, bool)
    while state < worth.size:
        state = cubic(game._sizes.max(), partial(_solve_states, state, *arrays, room))
    return worth


Room = tuple[Floats, Indices, Flags]
"""For the largest state's tableau, variables and supports."""


@kernel(small=5000)
def _solve_states(
    work: int,
    state: int,
    cells: Floats,
    starts: Indices,
    edges: Indices,
    x: Floats,
    worth: Floats,
    room: Room,
) -> int:
    """Replace the mixes in `x` by optimal ones from this state on. Return the next state to do."""
    while state < len(worth) and work > 0:
        first, middle, end = edges[2 * state], edges[2 * state + 1], edges[2 * state + 2]
        table = as_matrix(cells[starts[state] :], middle - first, end - middle)
        worth[state] = _solve_matrix(table, x[first:middle], x[middle:end], room)
        work -= 50 + table.size * min(table.shape)
        state += 1
    return state


@subroutine
def _solve_matrix(table: Floats, x: Floats, y: Floats, room: Room) -> float:
    """Overwrite both players' mixes, starting from their supports, and return the value."""
    m, n = table.shape
    floor, ceiling, safest, tightest = -np.inf, np.inf, 0, 0
    for i in range(m):
        least = np.inf
        for j in range(n):
            least = min(least, table[i, j])
        if least > floor:
            floor, safest = least, i
    for j in range(n):
        most = -np.inf
        for i in range(m):
            most = max(most, table[i, j])
        if most < ceiling:
            ceiling, tightest = most, j
    rows, columns, gap = room[2][:m], room[2][m : m + n], ceiling - floor
    for i in range(m + n):
        room[2][i] = (x[i] if i < m else y[i - m]) > 0
    x[:] = y[:] = 0.0
    if gap <= 4 * ROUNDOFF * abs(floor) + 1e-200:
        x[safest] = y[tightest] = 1.0
        return float(floor)
    tableau, basic, free = as_matrix(room[0], m + 1, n + 1), room[1][:m], room[1][m : m + n]
    for _ in range(2):
        # Maximise sum(y) with A y <= 1. This scaling puts the value of A between 1 and 2, however
        # large the payoffs that are avoided.
        for i in range(m):
            for j in range(n):
                tableau[i, j] = (table[i, j] - floor) / gap + 1
            tableau[i, n], basic[i] = 1.0, n + i
        for j in range(n):
            tableau[m, j], free[j] = -1.0, j
        tableau[m, n] = 0.0
        if _enter(tableau, basic, free, rows, columns):
            break
        rows[:] = False
    _optimise(tableau, basic, free)
    for i in range(m):
        if basic[i] < n and tableau[i, n] > _SLACK / 100:
            y[basic[i]] = tableau[i, n]
    for j in range(n):
        if free[j] >= n and tableau[m, j] > _SLACK / 100:
            x[free[j] - n] = tableau[m, j]
    return float(floor + gap * (1 / max(float(tableau[m, n]), 0.5) - 1))


@subroutine
def _enter(tableau: Floats, basic: Indices, free: Indices, rows: Flags, columns: Flags) -> bool:
    """Pivot on these rows and columns as far as is stable. Say whether that is feasible."""
    for i in range(len(rows)):
        best, size = -1, _LEAST_PIVOT
        for j in range(len(columns) if rows[i] else 0):
            if columns[j] and abs(tableau[i, j]) > size:
                best, size = j, abs(tableau[i, j])
        if best >= 0:
            columns[best] = False
            _pivot(tableau, basic, free, i, best)
    least = 0.0
    for i in range(len(rows)):
        least = min(least, tableau[i, -1])
    return least >= -_SLACK


@subroutine
def _optimise(tableau: Floats, basic: Indices, free: Indices) -> None:
    """The simplex method, with the ratio test of Harris (1973), which avoids tiny pivots."""
    m, n = len(basic), len(free)
    for _ in range(50 * (m + n)):
        j = 0
        for other in range(n):
            if tableau[m, other] < tableau[m, j]:
                j = other
        if not tableau[m, j] < -_SLACK:
            return
        reach, row, size = np.inf, -1, 0.0
        for i in range(m):
            if tableau[i, j] > 0:
                reach = min(reach, (max(tableau[i, n], 0.0) + _SLACK) / tableau[i, j])
        for i in range(m):
            if tableau[i, j] > size and tableau[i, n] <= reach * tableau[i, j]:
                row, size = i, tableau[i, j]
        if row < 0:
            return
        tableau[row, n] = max(tableau[row, n], 0.0)
        _pivot(tableau, basic, free, row, j)


@subroutine
def _pivot(tableau: Floats, basic: Indices, free: Indices, row: int, column: int) -> None:
    pivot, tableau[row, column] = tableau[row, column], 1.0
    for j in range(tableau.shape[1]):
        tableau[row, j] /= pivot
    for i in range(tableau.shape[0]):
        if i != row:
            factor, tableau[i, column] = tableau[i, column], 0.0
            for j in range(tableau.shape[1]):
                tableau[i, j] -= factor * tableau[row, j]
    basic[row], free[column] = free[column], basic[row]
