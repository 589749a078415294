"""Total regret in a zero-sum game that is known through a payoff function and best replies."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError
from regretless._numerics.arrays import ROUNDOFF, UNDERFLOW, Floats, Objects, error_scale
from regretless._numerics.scales import ordinary
from regretless.games._checkers.regret import MEASURE, RELATIVE_TOLERANCE, STAKES_PER_RANGE
from regretless.games._payoffs import LARGEST_PAYOFF

ASSUMES = "best_row and best_column return true best responses, and payoff is not random"

Mix = dict[Any, float]

_SLOPPY_REPLY = 1e-6


@dataclass(frozen=True)
class Gap:
    """The payoff of two mixtures, limits on the game's value, and the bound between those."""

    payoff: float
    lower: float
    upper: float
    certificate: Certificate
    scale: float
    """The size of the payoffs in play, of which the default tolerance is a share."""


class OracleGame:
    """A user's functions, and every action and payoff that they have revealed."""

    def __init__(
        self, payoff: Callable[[Any, Any], Any], replies: Sequence[Callable[[Mix], Any]]
    ) -> None:
        self._payoff, self._replies = payoff, replies
        self.known: tuple[dict[Hashable, int], dict[Hashable, int]] = ({}, {})
        self.table: Floats = np.zeros((0, 0))
        """Payoffs less one that is near 0, so that neither offset nor penalty costs accuracy."""
        self._exact: Objects = np.zeros((0, 0), dtype=object)
        self._offset: Fraction | None = None

    def meet(self, player: int, action: Any, origin: str) -> int:
        """Return the position of an action, after pricing it if it is new."""
        try:
            if action is not None and action in self.known[player]:
                return self.known[player][action]
        except TypeError:
            action = None
        if action is None:
            raise InputError(f"{origin} must give an action that is hashable, such as a tuple.")
        others = self.known[1 - player]
        line = [self._price(*((other, action) if player else (action, other))) for other in others]
        added = np.expand_dims(np.array(line, dtype=object), player)
        self._exact = np.append(self._exact, added, axis=player)
        least = min(line, key=abs, default=None)
        if least is not None and (self._offset is None or abs(least) < abs(self._offset) / 16):
            self._offset, self.table = least, (self._exact - least).astype(np.float64)
        else:
            self.table = np.append(self.table, (added - self._offset).astype(np.float64), player)
        return self.known[player].setdefault(action, len(self.known[player]))

    def _price(self, row: Any, column: Any) -> Fraction:
        value: Any = self._payoff(row, column)
        value = value.item() if isinstance(value, np.generic) else value
        numeric = isinstance(value, Real | Decimal)
        if not numeric or value != value or abs(value) > LARGEST_PAYOFF:
            raise InputError(
                f"payoff({row!r:.60}, {column!r:.60}) returned {value!r:.60}. "
                "Return what the row player wins, as one finite number."
            )
        return Fraction(value if isinstance(value, Rational | Decimal) else float(value))

    def mix(self, player: int, weights: Floats) -> Mix:
        """Name the actions that have weight."""
        return {a: p for a, p in zip(self.known[player], weights.tolist(), strict=False) if p > 0}

    def gap(self, rows: Floats, columns: Floats, tol: float) -> Gap:
        """Ask both oracles about weights on the first known actions, and bound the regret."""
        names = ("best_row", "best_column")
        found = [
            self.meet(i, self._replies[i](self.mix(1 - i, faced)), names[i])
            for i, faced in enumerate((columns, rows))
        ]
        x, y = (own / math.fsum(own.tolist()) for own in (rows, columns))
        earned = self.table[:, : y.size] @ y, -(x @ self.table[: x.size])
        size = error_scale(float(np.abs(self.table).max()))
        relative = 1.02 * ROUNDOFF * (x.size + y.size + 12)
        sizes = np.abs(self.table[:, : y.size]) @ y, x @ np.abs(self.table[: x.size])
        errors = [relative * (own + UNDERFLOW * (bool(size) + size)) for own in sizes]
        for i, values in enumerate(earned):
            if (lost := values.max() - values[found[i]]) > max(tol, _SLOPPY_REPLY * size):
                actions = list(self.known[i])
                raise InputError(
                    f"{names[i]} returned {actions[found[i]]!r:.60}, but "
                    f"{actions[values.argmax()]!r:.60} does better by {lost:.3g}. best_row must "
                    "maximise the expected payoff, and best_column must minimise it."
                )
        upper, lower = float((earned[0] + errors[0]).max()), -float((earned[1] + errors[1]).max())
        offset, payoff = self._offset or 0, float(x @ earned[0][: x.size])
        stakes = float(x @ np.abs(self.table[: x.size, : y.size] - payoff) @ y)
        rounding = 8 * float(x @ errors[0][: x.size]) / RELATIVE_TOLERANCE
        in_play = max(ordinary(self.table)[1], STAKES_PER_RANGE * stakes, rounding)
        bound = max(upper - lower, 0.0) * (1 + 2 * ROUNDOFF)
        return Gap(
            float(offset + Fraction(payoff)),
            math.nextafter(float(offset + Fraction(lower)), -math.inf),
            math.nextafter(float(offset + Fraction(upper)), math.inf),
            Certificate(MEASURE, bound, "numerical", assumes=ASSUMES),
            min(in_play, float(np.ptp(self.table))),
        )
