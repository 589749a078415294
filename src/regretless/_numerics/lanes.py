"""Eight single-precision numbers at a time, for loops that LLVM will not vectorise by itself.

Each function is written here in NumPy, and compiles to the vector instructions of any processor.
Positions are not checked. Importing this module loads Numba.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from regretless._numerics.arrays import Floats32
from regretless._numerics.jit import subroutine

F = TypeVar("F", bound=Callable[..., Any])

LANES = 8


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

    typer = [lambda a: result(a), lambda a, b: result(a, b), lambda a, b, c: result(a, b, c)]

    def register(function: F) -> F:
        type_callable(function)(lambda _: typer[len(kinds) - 1])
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


@_compiled_as(_spread, types.float32)
def splat(value: Any) -> Floats32:
    """Return a number in every lane."""
    return np.full(LANES, value, np.float32)


@_compiled_as(lambda b, x, y, z: b.select(b.fcmp_ordered(">", x, _VECTOR(None)), y, z), *[_TYPE] * 3)
def if_positive(x: Floats32, then: Floats32, otherwise: Floats32) -> Floats32:
    """Choose lane by lane."""
    return np.where(x > 0, then, otherwise)


@_compiled_as(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), _TYPE, _TYPE)
def larger(x: Floats32, y: Floats32) -> Floats32:
    """Return the larger in each lane."""
    return np.maximum(x, y)


def _arithmetic(function: Callable[..., Any], instruction: str) -> None:
    _compiled_as(lambda b, x, y: getattr(b, instruction)(x, y), _TYPE, _TYPE)(function)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")

_SQUARE = types.UniTuple(_TYPE, LANES)


def _transposed(builder: Any, square: Any) -> Any:
    """Swap the off-diagonal blocks of side 1, 2 and 4 in turn."""
    rows = [builder.extract_value(square, i) for i in range(LANES)]
    for side in (1, 2, 4):
        low = [lane + (LANES - side) * bool(lane & side) for lane in range(LANES)]
        for i in (i for i in range(LANES) if not i & side):
            pair = rows[i], rows[i + side]
            rows[i] = _picked(builder, *pair, low)
            rows[i + side] = _picked(builder, *pair, (lane + side for lane in low))
    for i, row in enumerate(rows):
        square = builder.insert_value(square, row, i)
    return square


@_compiled_as(_transposed, _SQUARE, returns=_SQUARE)
def _transpose(square: tuple[Floats32, ...]) -> tuple[Floats32, ...]:
    return tuple(np.array(square).T)


@subroutine
def to_columns(rows: Floats32, starts: Any, width: int, columns: Floats32) -> None:
    """Set `columns[i, lane]` to `rows[starts[lane] + i]`, for each `i` below `width`."""
    a, b, c, d, e, f, g, h = starts
    for i in range(0, width, LANES):
        top = load(rows, a + i), load(rows, b + i), load(rows, c + i), load(rows, d + i)
        rest = load(rows, e + i), load(rows, f + i), load(rows, g + i), load(rows, h + i)
        square = _transpose(top + rest)
        for lane in range(LANES):
            store(columns, (i + lane) * LANES, square[lane])


@subroutine
def add_to_rows(columns: Floats32, width: int, rows: Floats32, starts: Any) -> None:
    """Add `columns[i, lane]` to `rows[starts[lane] + i]`. Several lanes may share a row."""
    for i in range(0, width, LANES):
        at = i * LANES
        a, b = load(columns, at), load(columns, at + LANES)
        c, d = load(columns, at + 2 * LANES), load(columns, at + 3 * LANES)
        e, f = load(columns, at + 4 * LANES), load(columns, at + 5 * LANES)
        g, h = load(columns, at + 6 * LANES), load(columns, at + 7 * LANES)
        square = _transpose((a, b, c, d, e, f, g, h))
        for lane in range(LANES):
            store(rows, starts[lane] + i, load(rows, starts[lane] + i) + square[lane])
