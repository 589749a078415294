"""Sixteen single-precision numbers at a time, for loops that LLVM will not vectorise by itself.

Each function is written here in NumPy, and `instructions` compiles it to the vector instructions of
any processor. A few more are other things that Numba lacks. Positions are not checked.
"""

import time
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import A, Floats32, Indices

LANES = 16


def load(array: Floats32, at: Any) -> Floats32:
    """Return the lanes that start at a position of a contiguous array."""
    return array.reshape(-1)[at : at + LANES].copy()


def load_shorts(array: NDArray[np.int16], at: Any) -> Floats32:
    """Likewise, converting 16-bit integers."""
    return array.reshape(-1)[at : at + LANES].astype(np.float32)


def store(array: Floats32, at: Any, x: Floats32) -> None:
    """Write lanes from a position on."""
    array.reshape(-1)[at : at + LANES] = x


def prefetch(array: Any, at: Any) -> None:
    """Hint that a position will be read soon. It may lie outside the array."""


def splat(value: Any) -> Floats32:
    """Return a number in every lane."""
    return np.full(LANES, value, np.float32)


def if_positive(x: Floats32, then: Floats32, otherwise: Floats32) -> Floats32:
    """Choose lane by lane."""
    return np.where(x > 0, then, otherwise)


def larger(x: Floats32, y: Floats32) -> Floats32:
    """Return the larger in each lane."""
    return np.maximum(x, y)


def as_matrix(array: A, rows: int, columns: int) -> A:
    """View the start of a vector as a matrix. Numba's own `reshape` calls into Numba."""
    return cast(A, array[: rows * columns].reshape(rows, columns))


def count_up(counters: Indices, at: int) -> int:
    """Add 1 to a counter that threads share, and return what it was."""
    counters[at] += 1
    return int(counters[at]) - 1


def latest(counters: Indices, at: int) -> int:
    """Read such a counter. What a thread wrote before it counted up can then be seen."""
    return int(counters[at])


def give_way() -> None:
    """Let another thread have this core, if one is waiting for it."""
    time.sleep(0)


def high_word(a: np.uint64, b: np.uint64) -> np.uint64:
    """Return the upper 64 bits of a product."""
    return np.uint64(int(a) * int(b) >> 64)


def to_columns(rows: Floats32, starts: Indices, column: int, columns: Floats32) -> None:
    """Lay side by side, from a column on, `LANES` entries of the rows that begin at `starts`."""
    square = starts[:LANES] + np.arange(column, column + LANES)[:, None]
    columns[column * LANES :][: LANES**2] = rows[square].ravel()


def add_to_rows(rows: Floats32, starts: Indices, column: int, columns: Floats32) -> None:
    """Add such a square to its rows. Several lanes may share one."""
    square = starts[:LANES] + np.arange(column, column + LANES)[:, None]
    np.add.at(rows, square.ravel(), columns[column * LANES :][: LANES**2])
