"""Lemke and Howson's (1964) path in floating point, restarted from other labels when it is long.

Most games have a short path from some label (Codenotti, De Rossi and Pagan 2008), so paths are
cut off at a cap that doubles from round to round. No tableau is kept: only the columns of the
basis inverse that differ from unit vectors, so a pivot costs the number of actions times the
size of the support. Ties are broken by a second, random right-hand side, which is a symbolic
perturbation; the cap ends any path that rounding sends round in a circle.

Side 0 is the row player's polytope, `B.T @ x <= 1`, and side 1 the column player's, `A @ y <= 1`.
Within a side, variables are its player's actions followed by one slack per opposing action.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.jit import kernel, subroutine
from regretless.games._nash.indifference import resolve
from regretless.games._nash.methods.newton import Profile
from regretless.games._strategic import StrategicGame

_FIRST_CAP = 10
_ROUNDS = 22
_FAILED_ENDS = 20
_PIVOT = 1e-9
_TIE = 1e-12
_SMALL_CELLS = 30_000

_ENDED, _EXHAUSTED, _PAUSED = 0, 1, 2
# Entries of the walk's state.
_PATH, _PIVOTS, _SIDE, _ENTERING = range(4)


class _Side(NamedTuple):
    payoffs: Floats  # The opponent's, flat.
    action_stride: int
    row_stride: int
    worst: float
    scale: float
    actions: int
    tie_breaker: Floats
    columns: Floats  # Two right-hand sides, then the basis inverse for each nonbasic slack.
    slacks: Indices  # Entry 0 counts the columns in use; entry k > 1 is column k's slack.
    basis: Indices
    entering: Floats


def lemke_howson(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Yield the end of each path that is finished within its cap."""
    sides = _side(game, 0, rng), _side(game, 1, rng)
    labels = np.arange(sum(game.shape))
    ends = 0
    for round_ in range(_ROUNDS):
        walk = np.zeros(4, np.int64)
        while (status := _walk(sides, labels, _FIRST_CAP << round_, walk)) != _EXHAUSTED:
            x, y = map(_weights, sides)
            if x.any() and y.any():
                yield x, y
            if status == _ENDED:
                yield resolve(game, (x, y))
                if (ends := ends + 1) == _FAILED_ENDS:
                    return
        # Twice the cap costs four times as much a path, so fewer labels keep the rounds level.
        labels = rng.permutation(sum(game.shape))[: max(2, labels.size // 3)]


def _side(game: StrategicGame, player: int, rng: np.random.Generator) -> _Side:
    table = game._tables[1 - player]
    actions, rows, n = game.shape[player], game.shape[1 - player], game.shape[1]
    kept = min(actions, rows) + 3
    worst, scale = table.unit_map
    return _Side(
        table.centred.ravel(),
        action_stride=1 if player else n,
        row_stride=n if player else 1,
        worst=worst,
        scale=scale,
        actions=actions,
        tie_breaker=rng.random(rows),
        columns=np.empty((kept, rows)),
        slacks=np.zeros(kept, np.int64),
        basis=np.empty(rows, np.int64),
        entering=np.empty(rows),
    )


def _weights(side: _Side) -> Floats:
    values = np.zeros(side.actions + side.basis.size)
    values[side.basis] = side.columns[0]
    return values[: side.actions]


@subroutine
def _reset(side: _Side) -> None:
    side.slacks[0] = 2
    for i in range(side.basis.size):
        side.basis[i] = side.actions + i
        side.columns[0, i] = 1.0
        side.columns[1, i] = side.tie_breaker[i]


@subroutine
def _subtract(target: Floats, factor: float, source: Floats) -> None:
    for i in range(target.size):
        target[i] -= factor * source[i]


@subroutine
def _load_action(side: _Side, action: int) -> None:
    """Express an action's column, with payoffs mapped to [1, 2], in the current basis."""
    first, entering = action * side.action_stride, side.entering
    for i in range(entering.size):
        slack = side.basis[i] - side.actions
        entering[i] = 0.0
        if slack >= 0:
            payoff = side.payoffs[first + slack * side.row_stride]
            entering[i] = 1.0 + (payoff - side.worst) * side.scale
    for k in range(2, side.slacks[0]):
        payoff = side.payoffs[first + side.slacks[k] * side.row_stride]
        _subtract(entering, -1.0 - (payoff - side.worst) * side.scale, side.columns[k])


@subroutine
def _take_slack(side: _Side, slack: int) -> None:
    """Move a slack's column out of the store, since it is about to become a unit vector."""
    k, last = 2, side.slacks[0] - 1
    while side.slacks[k] != slack:
        k += 1
    for i in range(side.entering.size):
        side.entering[i] = side.columns[k, i]
        side.columns[k, i] = side.columns[last, i]
    side.slacks[k], side.slacks[0] = side.slacks[last], last


@subroutine
def _leaving_row(side: _Side) -> int:
    entering, values, second = side.entering, side.columns[0], side.columns[1]
    step = np.inf
    for i in range(entering.size):
        if entering[i] > _PIVOT and values[i] + _TIE < step * entering[i]:
            step = (values[i] + _TIE) / entering[i]
    row, least = -1, np.inf
    for i in range(entering.size):
        tied = entering[i] > _PIVOT and values[i] <= step * entering[i]
        if tied and second[i] < least * entering[i]:
            row, least = i, second[i] / entering[i]
    return row


@subroutine
def _pivot(side: _Side, variable: int) -> int:
    """Bring a variable into the basis. Return the one that leaves, or -1 if none can."""
    if variable < side.actions:
        _load_action(side, variable)
    else:
        _take_slack(side, variable - side.actions)
    row = _leaving_row(side)
    if row < 0:
        return -1
    leaving, count = int(side.basis[row]), side.slacks[0]
    side.basis[row] = variable
    if leaving >= side.actions:
        for i in range(side.entering.size):
            side.columns[count, i] = 0.0
        side.columns[count, row] = 1.0
        side.slacks[count], side.slacks[0] = leaving - side.actions, count + 1
    for k in range(side.slacks[0]):
        factor = side.columns[k, row] / side.entering[row]
        _subtract(side.columns[k], factor, side.entering)
        side.columns[k, row] = factor
    return leaving


@kernel(small=_SMALL_CELLS)
def _walk(work: int, sides: tuple[_Side, _Side], labels: Indices, cap: int, walk: Indices) -> int:
    """Follow the path from each label in turn, for at most `cap` pivots each."""
    m, n = sides[0].actions, sides[1].actions
    while walk[_PATH] < labels.size:
        if work <= 0:
            return _PAUSED
        dropped = labels[walk[_PATH]]
        if walk[_PIVOTS] == 0:
            for fresh in sides:
                _reset(fresh)
            walk[_SIDE], walk[_ENTERING] = 0 if dropped < m else 1, dropped
        side, shift = sides[walk[_SIDE]], walk[_SIDE] * m  # Side 1's variables start at label m.
        leaving = _pivot(side, (walk[_ENTERING] + (m + n) - shift) % (m + n))
        work -= side.basis.size * (2 * side.slacks[0] + 8)
        walk[_SIDE], walk[_ENTERING] = 1 - walk[_SIDE], (leaving + shift) % (m + n)
        walk[_PIVOTS] += 1
        if leaving < 0 or walk[_ENTERING] == dropped or walk[_PIVOTS] == cap:
            walk[_PATH], walk[_PIVOTS] = walk[_PATH] + 1, 0
            if leaving >= 0 and walk[_ENTERING] == dropped:
                return _ENDED
    return _EXHAUSTED
