"""Coalitions as bit masks: player i is bit i, and a game is an array with an entry per mask."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Indices

A = TypeVar("A", bound=NDArray[Any])
T = TypeVar("T")

_ROW_BITS = 10


def player_count(values: NDArray[Any]) -> int:
    """Return the number of players of a game."""
    return int(values.size).bit_length() - 1


def members(mask: int, players: Sequence[T]) -> tuple[T, ...]:
    """Return who is in a coalition."""
    return tuple(compress(players, map("1".__eq__, f"{mask:b}"[::-1])))


def membership(masks: Sequence[int] | Indices, players: int) -> Indices:
    """Return a row of zeros and ones per coalition."""
    return np.asarray(masks, dtype=np.int64)[:, None] >> np.arange(players) & 1


def subset_sums(amounts: A) -> A:
    """Return every coalition's total of the players' amounts, by doubling."""
    sums: Any = np.zeros((1 << len(amounts), *amounts.shape[1:]), amounts.dtype)
    for bit, amount in enumerate(amounts):
        np.add(sums[: 1 << bit], amount, out=sums[1 << bit : 2 << bit])
    return sums  # type: ignore[no-any-return]


def column_bits(players: int) -> int:
    """A game is scanned as a matrix. This many players index its columns, and the rest its rows."""
    return max(players - _ROW_BITS, 0)


def split_sums(amounts: A) -> tuple[A, A]:
    """Return the totals per row and per column of that matrix. A coalition's is their sum."""
    low = column_bits(len(amounts))
    return subset_sums(amounts[low:]), subset_sums(amounts[:low])  # type: ignore[return-value]


def null_space(rows: Indices) -> Indices:
    """Return, exactly, integer columns that span all vectors orthogonal to the rows."""
    import flint

    basis, count = flint.fmpz_mat(*rows.shape, rows.ravel().tolist()).nullspace()
    columns = [list(map(int, column)) for column in basis.transpose().tolist()[:count]]
    reduced = [[entry // math.gcd(*column) for entry in column] for column in columns]
    return np.array(reduced, dtype=np.int64).reshape(count, rows.shape[1]).T
