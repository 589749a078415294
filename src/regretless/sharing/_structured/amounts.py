"""One exact amount per player."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._numerics.arrays import Floats
from regretless.sharing._coalitions.game import player_list
from regretless.sharing._coalitions.masks import split_sums
from regretless.sharing._coalitions.tables import LARGEST

Amounts = Mapping[Any, Any] | Iterable[Any]
"""Numbers by name, or in order for the players 0 to n - 1."""


def exact(name: str, value: Any) -> Fraction:
    """Take a number as it was written, so that weights of 0.1 and 0.7 reach a quota of 0.8."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        try:
            found = Fraction(str(value)) if not isinstance(value, Fraction) else value
        except ValueError:
            found = Fraction(-1)
        if found == 0 or 1 / LARGEST <= found <= LARGEST:
            return found
    shown = float(value) if isinstance(value, Fraction) and abs(value) <= LARGEST else value
    raise InputError(
        f"{name} must be 0 or a number from {1 / LARGEST:g} to {LARGEST:g}, not {shown!r:.40}."
    )


def named(noun: str, amounts: Any) -> tuple[tuple[str, ...], tuple[Fraction, ...]]:
    """Return the players and their amounts."""
    if isinstance(amounts, str | set | frozenset) or not isinstance(amounts, Iterable):
        raise InputError(f"The {noun}s must be a mapping or a list, not {amounts!r:.60}.")
    pairs = list(amounts.items() if hasattr(amounts, "items") else enumerate(amounts))
    names = tuple(" ".join(str(name).split()) for name in player_list([pair[0] for pair in pairs]))
    return names, tuple(exact(f"The {noun} of {quoted(str(who))}", value) for who, value in pairs)


def in_whole_units(amounts: Sequence[Fraction]) -> tuple[list[int], Fraction]:
    """Return the amounts as multiples of the largest unit that divides them all, and that unit."""
    scale = math.lcm(*(amount.denominator for amount in amounts))
    wholes = [int(amount * scale) for amount in amounts]
    common = math.gcd(*wholes) or 1
    return [whole // common for whole in wholes], Fraction(common, scale)


def table_by_weight(weights: Sequence[int], value: Callable[[Any], Any]) -> Floats:
    """Return every coalition's value as a function of its weight, which is added up exactly."""
    high, low = split_sums(np.array(weights, np.int64 if sum(weights) < 1 << 62 else object))
    table = np.empty((high.size, low.size))
    for row, weight in zip(table, high, strict=True):
        checkpoint()
        row[:] = value(low + weight)
    return table.ravel()
