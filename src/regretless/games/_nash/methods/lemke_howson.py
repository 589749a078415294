"""Lemke and Howson's (1964) path in floating point, restarted from other labels when it is long.

Most games have a short path from some label (Codenotti, De Rossi and Pagan 2008), so paths are cut
off at a cap that doubles from round to round. No tableau is kept: only the columns of the basis
inverse that differ from unit vectors, so a pivot costs the number of actions times the size of the
support. Ties are broken by a second, random right-hand side, which is a symbolic perturbation; the
cap ends any path that rounding sends round in a circle.

Side 0 is the row player's polytope, `B.T @ x <= 1`, and side 1 the column player's, `A @ y <= 1`.
Within a side, variables are its player's actions followed by one slack per opposing action.

The same path follows in integers, where the lexicographic rule ends it. Last comes recomputing an
equilibrium from the actions it uses: a player's mix is fixed by the opponent being indifferent
among best replies.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import wraps
from itertools import count
from typing import NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices, Matrix
from regretless._numerics.exact import Numbers, from_fractions
from regretless._numerics.exact_solve import solve_exactly
from regretless._numerics.jit import kernel, subroutine
from regretless._numerics.linear import cubic
from regretless._numerics.pivoting import IntegerTableau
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
    columns: Matrix[Floats]  # Two right-hand sides, then the basis inverse for each nonbasic slack.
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


_FIRST_EXACT_CAP = 16


def exact_lemke_howson(
    game: StrategicGame, rng: np.random.Generator
) -> Iterator[tuple[Numbers, ...]]:
    """Yield an equilibrium in fractions, trying a new label with a longer cap each time."""
    m, n = game.shape
    starts = _polytope(game, 0), _polytope(game, 1)
    for attempt in count():
        sides = starts[0].copy(), starts[1].copy()
        dropped = entering = attempt % (m + n)
        side = int(dropped >= m)
        for _ in range(int((_FIRST_EXACT_CAP + 2 * min(m, n)) * 1.5**attempt)):
            checkpoint()
            variable = (entering - side * m) % (m + n)
            row = sides[side].leaving_row(variable)
            assert row is not None, "positive payoffs bound the polytopes"
            entering = (sides[side].pivot(row, variable) + side * m) % (m + n)
            if entering == dropped:
                yield tuple(map(_mix, sides))
                return
            side = 1 - side


def _polytope(game: StrategicGame, player: int) -> IntegerTableau:
    payoffs, _ = game._tables[1 - player].integers()
    positive = payoffs - (payoffs.min() - 1)
    matrix = positive if player else positive.T
    return IntegerTableau(matrix, np.ones(len(matrix), dtype=object))


def _mix(side: IntegerTableau) -> Numbers:
    weights, _ = side.values()
    total = sum(weights)
    return from_fractions([Fraction(weight, total) for weight in weights])


Proposer = Callable[[StrategicGame, np.random.Generator], Iterator[Profile]]

_USED = 1e-11
_TIGHT = 1e-9
_INDEPENDENT = 1e-9


def resolve(game: StrategicGame, profile: Profile) -> Profile:
    """Remove the error that pivoting, or treating the game as zero-sum, left in a profile."""
    mixes = []
    for player in (0, 1):
        used, replies = _equations(game, profile, player)
        system = _bordered(game._tables[1 - player].unit(_index(player, used, replies)))
        mix = np.zeros(game.shape[player])
        mix[used] = _least_squares(system)[:-1]
        mixes.append(mix)
    return tuple(mixes)


def with_true_payoffs(propose: Proposer) -> Proposer:
    """Adapt a zero-sum method, which reads one table, to games that are zero-sum up to rounding."""

    @wraps(propose)
    def adapted(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
        table = game._tables[0]
        scale = table.unit_map[1]
        for x, y in propose(game, rng):
            yield x, y
            heaviest = table.centred[np.flatnonzero(x > x.max() / 8)[:8]] @ y
            if not heaviest.size or abs(scale) * np.ptp(heaviest) > 1e3 * _TIGHT * y.sum():
                continue  # A few rows show that it is no vertex.
            upper, lower = scale * (table.centred @ y), scale * (x @ table.centred)
            if x.any() and y.any() and upper.max() / y.sum() - lower.min() / x.sum() <= _TIGHT:
                yield resolve(game, (x, y))

    return adapted


def resolve_exactly(game: StrategicGame, profile: Profile) -> tuple[Numbers, ...] | None:
    """Return the fractions that a vertex found in floats stands for, if they are determined."""
    mixes = []
    for player in (0, 1):
        used, replies = _equations(game, profile, player)
        if replies.size != used.size:
            return None
        payoffs, _ = game._tables[1 - player].integers(_index(player, used, replies))
        system = _bordered(payoffs - payoffs.min())
        if (solution := solve_exactly(system, [0] * used.size + [1])) is None:
            return None
        mix = np.zeros(game.shape[player], dtype=object)
        mix[used] = solution[:-1]
        if min(mix) < 0:
            return None
        mixes.append(from_fractions(mix))
    return tuple(mixes)


def _index(player: int, used: Indices, replies: Indices) -> tuple[Indices, Indices]:
    """Select the opponent's payoffs with a row per reply and a column per used action."""
    return (replies[:, None], used[None, :]) if player else (used[None, :], replies[:, None])


def _bordered(payoffs: Floats) -> Floats:
    """Add the unknown payoff of the replies, and the equation that weights add up to 1."""
    system = np.zeros((payoffs.shape[0] + 1, payoffs.shape[1] + 1), dtype=payoffs.dtype)
    system[:-1, :-1], system[:-1, -1], system[-1, :-1] = payoffs, -1, 1
    return system


def _least_squares(system: Floats) -> Floats:
    target = np.zeros(len(system))
    target[-1] = 1.0
    return np.asarray(cubic(len(system), lambda: np.linalg.lstsq(system, target))[0], np.float64)


def _equations(game: StrategicGame, profile: Profile, player: int) -> tuple[Indices, Indices]:
    """Return the player's used actions, and up to as many best replies that pin them down."""
    own, other = (profile[i] / profile[i].sum() for i in (player, 1 - player))
    used, needed = np.flatnonzero(own > _USED), np.flatnonzero(other > _USED)
    payoffs = game._tables[1 - player].unit(_index(player, used, np.arange(other.size)))
    values = payoffs @ own[used]
    tight = np.setdiff1d(np.flatnonzero(values >= values.max() - _TIGHT), needed)
    replies = np.concatenate([needed, tight[np.argsort(-values[tight])]])
    if replies.size <= used.size:
        return used, replies
    return used, replies[_independent_rows(payoffs[replies] + 1.0)]


def _independent_rows(rows: Floats) -> list[int]:
    """Keep each row that is independent of those kept before it (Gram-Schmidt)."""
    basis = np.zeros((rows.shape[1], rows.shape[1]))
    kept: list[int] = []
    for position, row in enumerate(rows):
        checkpoint()
        so_far = basis[: len(kept)]
        rest = row - (so_far @ row) @ so_far
        rest -= (so_far @ rest) @ so_far
        if (length := np.linalg.norm(rest)) > _INDEPENDENT:
            basis[len(kept)] = rest / length
            kept.append(position)
            if len(kept) == len(basis):
                break
    return kept
