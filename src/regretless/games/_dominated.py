"""Look for witnesses that actions are dominated, or are not. A `Standing` checks each of them.

Guesses that cost a matrix product come first, then a linear program in floats. Only ties and
margins that floats cannot see are left to a program in integers, which always decides.
"""

import math
from contextlib import suppress

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices, Objects, row_blocks
from regretless._numerics.pivoting import IntegerTableau
from regretless._numerics.simplex import maximise
from regretless.games._checkers.dominance import Standing, Weights

_DENOMINATORS = np.array([*range(1, 13), 20, 100, 1e3, 1e4, 1e6, 1e9, 1e15])
_TIE = 1e-7
_RIDGE = 1e-13
_ADDED = 4


class TooCostly(Exception):
    """The allowance is spent."""


class Allowance:
    """A limit on work, in steps of about a microsecond. Unlike a clock, it is repeatable."""

    def __init__(self, steps: float = math.inf) -> None:
        self._left = steps

    def spend(self, steps: float) -> None:
        """Account for work that is about to be done."""
        checkpoint()
        self._left -= steps
        if self._left < 0:
            raise TooCostly


def settle(
    standing: Standing,
    actions: Indices,
    belief: Floats | None = None,
    allowance: Allowance | None = None,
) -> None:
    """Prove of each action that it is dominated or not. All may be best replies to `belief`."""
    if (actions := standing.open(actions)).size:
        standing.scan_cells(actions)
    if belief is not None and (actions := standing.open(actions)).size:
        _tilt(standing, actions, belief)
    if not (actions := standing.open(actions)).size:
        return
    standing.scan_rivals(actions)
    _favourite_cells(standing, actions)
    allowance, rng = allowance or Allowance(), np.random.default_rng(0)
    for action in standing.open(actions).tolist():
        start = _in_floats(standing, action, allowance, rng)
        if action not in standing.safe and action not in standing.beaten:
            _in_integers(standing, action, *start, allowance)


def _tilt(standing: Standing, actions: Indices, belief: Floats) -> None:
    """Move a belief a little in favour of each of its best replies in turn.

    That is possible if their payoffs are affinely independent, as in almost every game.
    """
    cells = np.flatnonzero(belief)
    payoffs = standing.floats[:, cells] * belief[cells]
    values = payoffs.sum(axis=1)
    payoffs -= payoffs[values.argmax()]
    if not (size := np.abs(payoffs[actions]).max()):
        return
    gaps = values.max() - values
    tied = gaps <= max(_TIE * size, gaps[actions].max())
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        rows = payoffs[tied] / size
        # Least squares, in which the 1 lets all the values rise or fall together.
        gram = rows @ rows.T + 1 + _RIDGE * np.eye(len(rows))
        moves = np.linalg.solve(gram, rows)[np.cumsum(tied)[actions] - 1]
        moves /= np.abs(moves).max(axis=1, keepdims=True)
        reach = 2 * np.abs(payoffs[~tied]).sum(axis=1) + 2 * np.abs(payoffs[tied]).sum(axis=1).max()
        step = (gaps[~tied] / reach).min(initial=0.5)
        standing.offer_beliefs(actions, cells, belief[cells] * (1 + step * moves) / 2)


def _favourite_cells(standing: Standing, actions: Indices) -> None:
    """Try even beliefs on ever more of the cells in which an action comes nearest to the best."""
    payoffs, actions = standing.floats, standing.open(actions)
    tops = payoffs.max(axis=0)
    for block in row_blocks(actions.size, tops.size, 1 << 17):
        own, count = actions[block], 2
        ranks = np.argsort(np.argsort(tops - payoffs[own], axis=1), axis=1)
        while count < 2 * tops.size and (left := np.isin(own, standing.open(own))).any():
            checkpoint()
            cells = np.flatnonzero((chosen := ranks[left] < count).any(axis=0))
            standing.offer_beliefs(own[left], cells, chosen[:, cells].astype(np.float64))
            count *= 2


def _in_floats(
    standing: Standing, action: int, allowance: Allowance, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """Solve the zero-sum game of gains over an action. Return the rivals and cells in use.

    The sign of its value survives scaling rows and columns, which tames huge penalties.
    """
    gains = standing.floats - standing.floats[action]
    gains[list(standing.beaten)] = 0.0  # What they can do, their betters can.
    rivals, cells = np.flatnonzero(gains.any(axis=1)), np.flatnonzero(gains.any(axis=0))
    if not rivals.size:
        return rivals, cells
    scaled = gains[np.ix_(rivals, cells)]
    scaled /= (heights := np.abs(scaled).max(axis=1))[:, None]
    scaled /= (widths := np.maximum(np.abs(scaled).max(axis=0), 1e-200))
    allowance.spend(500 + min(scaled.shape) * (sum(scaled.shape) + scaled.size / 200))
    tableau = np.ones((rivals.size + 1, cells.size + 1))
    tableau[:-1, :-1], tableau[-1, :-1], tableau[-1, -1] = scaled + 2, -1.0, 0.0
    if (vertex := maximise(tableau, rng)) is None:
        return rivals[:1], cells[:1]
    used, feared = vertex.dual > 0, vertex.primal > 0
    rivals, cells = rivals[used], cells[feared]
    if vertex.primal.sum() > 0.5:  # The value is 1 / sum - 2.
        belief = vertex.primal[feared] * (widths[feared].min() / widths[feared])
        standing.offer_beliefs(np.array([action]), cells, belief[None])
    if action not in standing.safe:
        mix = vertex.dual[used] * (heights[used].min() / heights[used])
        rounded = np.rint(np.outer(_DENOMINATORS, mix / mix.sum()))
        margins = (rounded @ gains[rivals]).min(axis=1)
        fits = rounded.any(axis=1) & (margins >= 0 if standing.weak else margins > 0)
        if fits.any():
            simplest = rounded[fits.argmax()].astype(np.int64)
            standing.offer_mix(action, _sparse(rivals, simplest.astype(object)))
    return rivals, cells


def _sparse(at: Indices, weights: Objects, floor: int = 0) -> Weights:
    used = np.flatnonzero(weights)
    return Weights(at[used], weights[used], floor)


def _in_integers(
    standing: Standing, action: int, rivals: Indices, cells: Indices, allowance: Allowance
) -> None:
    """Solve for a few rivals and cells, and add those that refute the answer until none does."""
    payoffs, weak = standing.integers, standing.weak
    surplus = standing.totals - standing.totals[action]
    cells = cells if cells.size else np.zeros(1, np.int64)
    while True:
        allowance.spend(50 + (rivals.size * payoffs.shape[1] + cells.size * len(payoffs)) / 10)
        gains = payoffs[:, cells] - payoffs[action, cells]
        mix, belief, floor = _program(gains[rivals], surplus[rivals] if weak else None, allowance)
        if mix.any():
            margins = mix.dot(payoffs[rivals] - payoffs[action])
            if not (more := _worst(margins, 0 if weak else 1)).size:
                return standing.offer_mix(action, _sparse(rivals, mix))
            cells = np.append(cells, more)
        else:
            if not (more := _worst(-gains.dot(belief) - floor * surplus, 0)).size:
                return standing.offer_belief(action, _sparse(cells, belief, floor))
            rivals = np.append(rivals, more)


def _worst(margins: Objects, needed: int) -> Indices:
    short = np.flatnonzero(margins < needed)
    return short[np.argsort(margins[short], kind="stable")[:_ADDED]]


def _program(
    gains: Objects, surplus: Objects | None, allowance: Allowance
) -> tuple[Objects, Objects, int]:
    """Return a mix that dominates; or else zeros, and the dual's belief with its floor.

    Maximise the least gain over the cells, or for weak dominance the `surplus` over all cells
    while none of these has a loss. The weights add up to at most 1, so that 0 is feasible.
    """
    count, cells = gains.shape
    matrix = np.zeros((cells + 2, count + 1), object)
    matrix[:cells, :count], matrix[cells, :count] = -gains.T, 1
    if surplus is None:
        matrix[:cells, count], matrix[-1, count] = 1, -1
    else:
        matrix[-1, :count] = -surplus
    tableau = IntegerTableau(matrix, np.array([0] * cells + [1, 0], object))
    while True:
        costs, value = tableau.row(cells + 1)
        weights, denominator = tableau.values()
        if value > 0:
            return np.array(weights[:count], object), np.zeros(cells, object), 0
        entering = min(costs, key=costs.__getitem__)
        if costs[entering] >= 0:
            belief = np.array([costs.get(count + 1 + cell, 0) for cell in range(cells)], object)
            return np.zeros(count, object), belief, 0 if surplus is None else denominator
        allowance.spend(50 + matrix.size * (1 + denominator.bit_length() / 100) / 4)
        row = tableau.leaving_row(entering)
        assert row is not None
        tableau.pivot(row, entering)
