"""Lemke and Howson's (1964) path in integer arithmetic. The lexicographic rule ends every path."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.exact import Numbers, from_fractions
from regretless._numerics.pivoting import IntegerTableau
from regretless.games._strategic import StrategicGame

_FIRST_CAP = 16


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
        for _ in range(int((_FIRST_CAP + 2 * min(m, n)) * 1.5**attempt)):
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
