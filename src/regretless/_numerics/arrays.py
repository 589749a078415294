"""Array types and the facts of double precision."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Indices = NDArray[np.int64]
Indices32 = NDArray[np.int32]
Places = NDArray[np.uint32]
"""Unsigned, so that compiled code need not test for negative indices."""
Flags = NDArray[np.bool_]
Objects = NDArray[Any]
"""Python integers or Fractions, held with dtype object."""

A = TypeVar("A", bound=NDArray[Any])
Matrix = Annotated[A, 2]
Axes3 = Annotated[A, 3]
Axes4 = Annotated[A, 4]
"""Machine code needs the number of axes, as in `Matrix[Floats]`, unless it is one."""

ROUNDOFF = 2.0**-53
"""The largest relative error of one rounded operation."""
UNDERFLOW = 1e-300
"""Added to a size, it makes a relative error cover products that fall below the normal floats."""


def error_scale(size: float) -> float:
    """Return what relative errors count against. Near 0, floats lose digits to underflow."""
    return size + 2.0**-1020 if size else 0.0


def euclidean(vector: Floats) -> float:
    """Return a vector's length, even if the squares of its entries are beyond floats."""
    _, exponent = np.frexp(np.abs(vector).max(initial=0.0))
    return float(np.ldexp(np.linalg.norm(np.ldexp(vector, -exponent)), exponent))


def frozen(array: A) -> A:
    """Make an array read-only, in place."""
    array.flags.writeable = False
    return array


def aligned(size: int) -> Floats32:
    """Return zeros that start on a cache line of 64 bytes, so that no vector straddles two."""
    zeros = np.zeros(size + 16, np.float32)
    return zeros[-zeros.ctypes.data // 4 % 16 :][:size]


def row_blocks(rows: int, row_size: int, cells: int = 1 << 16) -> Iterator[slice]:
    """Cut rows into blocks of about `cells` entries, to bound temporaries and pauses."""
    step = max(1, cells // max(1, row_size))
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))
