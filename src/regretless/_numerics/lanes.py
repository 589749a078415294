"""Sixteen single-precision numbers at a time, for loops that LLVM will not vectorise by itself.

Each function is written here in NumPy, and compiles to the vector instructions of any processor.
Two more count among threads. Positions are not checked. Importing this module loads Numba.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from regretless._numerics.arrays import Floats32, Indices

F = TypeVar("F", bound=Callable[..., Any])

LANES = 16


class _Lanes(types.Type):  # type: ignore[misc]
    """Numba's type for a vector in a register."""


_TYPE, _VECTOR, _INT = _Lanes("lanes"), ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _compiled_as(emit: Callable[..., Any], *kinds: Any, returns: Any = _TYPE) -> Callable[[F], F]:
    """`emit` takes LLVM's builder and the arguments, an array's as its address."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def plain(value: Any, given: Any, wanted: Any) -> Any:
            if wanted is types.Array:
                return context.make_array(given)(context, builder, value).data
            return context.cast(builder, value, given, wanted)

        found = emit(builder, *map(plain, values, signature.args, kinds))
        return context.get_dummy_value() if returns is types.none else found

    def result(*given: Any) -> Any:
        fits = [one is _TYPE for one in given] == [kind is _TYPE for kind in kinds]
        return returns if fits else None

    def typer(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
        return result(*(one for one in (a, b, c, d) if one is not None))

    def register(function: F) -> F:
        type_callable(function)(lambda _: typer)
        lower_builtin(function, *(_Lanes if kind is _TYPE else types.Any for kind in kinds))(lower)
        return function

    return register


def _at(builder: Any, address: Any, position: Any) -> Any:
    return builder.bitcast(builder.gep(address, [position]), _VECTOR.as_pointer())


def _picked(builder: Any, a: Any, b: Any, lanes: Iterable[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, LANES), list(lanes)))


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, _INT(0))
    return _picked(builder, first, first, [0] * LANES)


@_compiled_as(lambda b, array, at: b.load(_at(b, array, at), align=4), types.Array, types.intp)
def load(array: Floats32, at: Any) -> Floats32:
    """Return the lanes that start at a position of a contiguous array."""
    return array.reshape(-1)[at : at + LANES].copy()


@_compiled_as(
    lambda b, array, at, x: b.store(x, _at(b, array, at), align=4),
    *(types.Array, types.intp, _TYPE),
    returns=types.none,
)
def store(array: Floats32, at: Any, x: Floats32) -> None:
    """Write lanes from a position on."""
    array.reshape(-1)[at : at + LANES] = x


def _fetch_early(builder: Any, array: Any, at: Any) -> None:
    address = builder.bitcast(builder.gep(array, [at]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _INT(0), _INT(2), _INT(1)])  # To read, into level 2, as data.


@_compiled_as(_fetch_early, types.Array, types.intp, returns=types.none)
def prefetch(array: Floats32, at: Any) -> None:
    """Hint that a position will be read soon. It may lie outside the array."""


@_compiled_as(_spread, types.float32)
def splat(value: Any) -> Floats32:
    """Return a number in every lane."""
    return np.full(LANES, value, np.float32)


@_compiled_as(
    lambda b, x, y, z: b.select(b.fcmp_ordered(">", x, _VECTOR(None)), y, z), *[_TYPE] * 3
)
def if_positive(x: Floats32, then: Floats32, otherwise: Floats32) -> Floats32:
    """Choose lane by lane."""
    return np.where(x > 0, then, otherwise)


@_compiled_as(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), _TYPE, _TYPE)
def larger(x: Floats32, y: Floats32) -> Floats32:
    """Return the larger in each lane."""
    return np.maximum(x, y)


@_compiled_as(
    lambda b, array, at: b.atomic_rmw("add", b.gep(array, [at]), at.type(1), "acq_rel"),
    *(types.Array, types.intp),
    returns=types.int64,
)
def count_up(counters: Indices, at: int) -> int:
    """Add 1 to a counter that threads share, and return what it was."""
    counters[at] += 1
    return int(counters[at]) - 1


@_compiled_as(
    lambda b, array, at: b.load_atomic(b.gep(array, [at]), "acquire", 8),
    *(types.Array, types.intp),
    returns=types.int64,
)
def latest(counters: Indices, at: int) -> int:
    """Read such a counter. What a thread wrote before it counted up can then be seen."""
    return int(counters[at])


def _arithmetic(function: Callable[..., Any], instruction: str) -> None:
    _compiled_as(lambda b, x, y: getattr(b, instruction)(x, y), _TYPE, _TYPE)(function)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Swap the off-diagonal blocks of side 1, 2, 4 and so on."""
    for side in (1 << power for power in range(LANES.bit_length() - 1)):
        low = [lane + (LANES - side) * bool(lane & side) for lane in range(LANES)]
        for i in (i for i in range(LANES) if not i & side):
            pair = rows[i], rows[i + side]
            rows[i] = _picked(builder, *pair, low)
            rows[i + side] = _picked(builder, *pair, (lane + side for lane in low))
    return rows


def _turning(back: bool) -> Callable[..., None]:
    def emit(builder: Any, rows: Any, starts: Any, width: Any, columns: Any) -> None:
        number, lanes = width.type, range(LANES)
        firsts = [builder.load(builder.gep(starts, [number(lane)])) for lane in lanes]
        with cgutils.for_range_slice(builder, number(0), width, number(LANES)) as (i, _):
            square = builder.gep(columns, [builder.mul(i, number(LANES))])
            across = [_at(builder, square, number(lane * LANES)) for lane in lanes]
            along = [_at(builder, builder.gep(rows, [first]), i) for first in firsts]
            sources, targets = (across, along) if back else (along, across)
            turned = _transposed(builder, [builder.load(at, align=4) for at in sources])
            for x, at in zip(turned, targets, strict=True):
                builder.store(
                    builder.fadd(builder.load(at, align=4), x) if back else x, at, align=4
                )

    return emit


_TURNED = types.Array, types.Array, types.intp, types.Array


@_compiled_as(_turning(back=False), *_TURNED, returns=types.none)
def to_columns(rows: Floats32, starts: Indices, width: int, columns: Floats32) -> None:
    """Lay the rows that begin at the first `LANES` of `starts` side by side."""
    columns[: width * LANES] = rows[starts[:LANES] + np.arange(width)[:, None]].ravel()


@_compiled_as(_turning(back=True), *_TURNED, returns=types.none)
def add_to_rows(rows: Floats32, starts: Indices, width: int, columns: Floats32) -> None:
    """Add such columns to their rows. Several may share one."""
    np.add.at(rows, (starts[:LANES] + np.arange(width)[:, None]).ravel(), columns[: width * LANES])
