"""The players' total payoff, exactly: of a profile, and in the best cell."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, UNDERFLOW, Floats, Indices
from regretless._numerics.exact import Numbers
from regretless.games._strategic import StrategicGame

_RELATIVE_TOLERANCE = 2e-8
"""Twice what `correlated` leaves between its answer and its bound."""


def slack(game: StrategicGame) -> Fraction:
    """Return how far below an upper bound a total may lie and still count as the best."""
    return Fraction(_RELATIVE_TOLERANCE * sum(table.ordinary for table in game._tables))


def total_payoff(game: StrategicGame, profile: Sequence[Numbers]) -> Fraction:
    """Add up the players' expected payoffs. Each strategy is divided by its sum."""
    if _cancels(game):
        return Fraction(0)
    weights = [strategy.integers()[0] for strategy in profile]
    supports, total = [np.flatnonzero(own) for own in weights], Fraction(0)
    for table in game._tables:
        values, denominator = table.integers(np.ix_(*supports))
        for own, used in zip(reversed(weights), reversed(supports), strict=True):
            values = values.dot(own[used])
        total += Fraction(int(values), denominator)
    return total / math.prod(int(own.sum()) for own in weights)


def best_cells(game: StrategicGame, cells: Indices | None = None) -> tuple[Fraction, Indices]:
    """Return the highest total among some flat cells, or all, and those that have it."""
    cells = np.arange(game._cells) if cells is None else cells
    if _cancels(game):
        return Fraction(0), cells
    parts: list[Floats] = [table.sign * table.centred.ravel()[cells] for table in game._tables]
    # A roundoff for each addition, and three for the payoffs' own rounding and for this bound.
    errors = (len(parts) + 3) * ROUNDOFF * (np.abs(parts).sum(axis=0) + UNDERFLOW)
    errors += 1.02 * sum(table.common_error for table in game._tables)
    rough = np.sum(parts, axis=0)
    cells = cells[rough + errors >= (rough - errors).max()]
    exact = [table.integers(np.unravel_index(cells, game.shape)) for table in game._tables]
    common = math.lcm(*(denominator for _, denominator in exact))
    totals = np.sum([values * (common // denominator) for values, denominator in exact], axis=0)
    return Fraction(best := totals.max(), common), cells[totals == best]


def _cancels(game: StrategicGame) -> bool:
    first, *others = game._tables
    return len(others) == 1 and first.numbers is others[0].numbers and first.sign != others[0].sign
