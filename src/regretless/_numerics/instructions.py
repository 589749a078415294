"""What the functions of `lanes` compile to, by Numba's interface for extensions."""

import operator
import sys
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from regretless._numerics import lanes
from regretless._numerics.lanes import LANES

Emit = Callable[..., Any]


class _Lanes(types.Type):  # type: ignore[misc]
    """Numba's type for a vector in a register."""


_TYPE, _VECTOR, _INT = _Lanes("lanes"), ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(function: Callable[..., Any], emit: Emit, *kinds: Any, returns: Any = _TYPE) -> None:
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

    def typer(a: Any = None, b: Any = None, c: Any = None, d: Any = None) -> Any:
        return result(*(one for one in (a, b, c, d) if one is not None))

    type_callable(function)(lambda _: typer)
    lower_builtin(function, *(_Lanes if kind is _TYPE else types.Any for kind in kinds))(lower)


def _at(builder: Any, address: Any, position: Any) -> Any:
    return builder.bitcast(builder.gep(address, [position]), _VECTOR.as_pointer())


def _picked(builder: Any, a: Any, b: Any, picks: Iterable[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, LANES), list(picks)))


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, _INT(0))
    return _picked(builder, first, first, [0] * LANES)


def _fetch_early(builder: Any, array: Any, at: Any) -> None:
    address = builder.bitcast(builder.gep(array, [at]), ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(function, [address, _INT(0), _INT(2), _INT(1)])  # To read, into level 2, as data.


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Swap the off-diagonal blocks of side 1, 2, 4 and so on."""
    for side in (1 << power for power in range(LANES.bit_length() - 1)):
        low = [lane + (LANES - side) * bool(lane & side) for lane in range(LANES)]
        for i in (i for i in range(LANES) if not i & side):
            pair = rows[i], rows[i + side]
            rows[i] = _picked(builder, *pair, low)
            rows[i + side] = _picked(builder, *pair, (lane + side for lane in low))
    return rows


def _turning(back: bool) -> Emit:
    """Turn one square, at a given column."""

    def emit(builder: Any, rows: Any, starts: Any, column: Any, columns: Any) -> None:
        number = column.type
        firsts = [builder.load(builder.gep(starts, [number(lane)])) for lane in range(LANES)]
        square = builder.gep(columns, [builder.mul(column, number(LANES))])
        across = [_at(builder, square, number(lane * LANES)) for lane in range(LANES)]
        along = [_at(builder, builder.gep(rows, [first]), column) for first in firsts]
        sources, targets = (across, along) if back else (along, across)
        turned = _transposed(builder, [builder.load(at, align=4) for at in sources])
        for x, at in zip(turned, targets, strict=True):
            builder.store(builder.fadd(builder.load(at, align=4), x) if back else x, at, align=4)

    return emit


def _store(builder: Any, array: Any, at: Any, x: Any) -> None:
    builder.store(x, _at(builder, array, at), align=4)


def _load_shorts(builder: Any, array: Any, at: Any) -> Any:
    kind = ir.VectorType(ir.IntType(16), LANES).as_pointer()
    shorts = builder.load(builder.bitcast(builder.gep(array, [at]), kind), align=2)
    return builder.sitofp(shorts, _VECTOR)


def _high_word(builder: Any, a: Any, b: Any) -> Any:
    product = builder.mul(*(builder.zext(word, ir.IntType(128)) for word in (a, b)))
    return builder.trunc(builder.lshr(product, product.type(64)), a.type)


def _if_positive(builder: Any, x: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, _VECTOR(None)), then, otherwise)


def _count_up(builder: Any, array: Any, at: Any) -> Any:
    return builder.atomic_rmw("add", builder.gep(array, [at]), at.type(1), "acq_rel")


def _latest(builder: Any, array: Any, at: Any) -> Any:
    return builder.load_atomic(builder.gep(array, [at]), "acquire", 8)


def _give_way(builder: Any) -> None:
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    builder.call(builder.module.declare_intrinsic(name, fnty=ir.FunctionType(_INT, [])), [])


def array_at(context: Any, builder: Any, kind: Any, address: Any, sizes: list[Any]) -> Any:
    """Make a contiguous array of memory that something else owns."""
    array = context.make_array(kind)(context, builder)
    array.data = builder.inttoptr(address, array.data.type)
    array.itemsize = stride = address.type(context.get_abi_sizeof(array.data.type.pointee))
    array.nitems = reduce(builder.mul, sizes)
    for axis, size in reversed(list(enumerate(sizes))):
        array.shape = builder.insert_value(array.shape, size, axis)
        array.strides = builder.insert_value(array.strides, stride, axis)
        stride = builder.mul(stride, size)
    return array._getvalue()


def _as_matrix(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    address = builder.ptrtoint(data, values[1].type)
    return array_at(context, builder, signature.return_type, address, values[1:])


type_callable(lanes.as_matrix)(lambda _: lambda array, rows, columns: array.copy(ndim=2))
lower_builtin(lanes.as_matrix, types.Array, types.intp, types.intp)(_as_matrix)
_PLACE = types.Array, types.intp
_define(lanes.load, lambda b, array, at: b.load(_at(b, array, at), align=4), *_PLACE)
_define(lanes.load_shorts, _load_shorts, *_PLACE)
_define(lanes.high_word, _high_word, types.uint64, types.uint64, returns=types.uint64)
_define(lanes.store, _store, *_PLACE, _TYPE, returns=types.none)
_define(lanes.prefetch, _fetch_early, *_PLACE, returns=types.none)
_define(lanes.splat, _spread, types.float32)
_define(lanes.if_positive, _if_positive, _TYPE, _TYPE, _TYPE)
_define(lanes.larger, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), _TYPE, _TYPE)
_define(lanes.count_up, _count_up, *_PLACE, returns=types.int64)
_define(lanes.give_way, _give_way, returns=types.none)
_define(lanes.latest, _latest, *_PLACE, returns=types.int64)
_define(lanes.to_columns, _turning(False), types.Array, *_PLACE, types.Array, returns=types.none)
_define(lanes.add_to_rows, _turning(True), types.Array, *_PLACE, types.Array, returns=types.none)
_define(operator.add, lambda b, x, y: b.fadd(x, y), _TYPE, _TYPE)
_define(operator.sub, lambda b, x, y: b.fsub(x, y), _TYPE, _TYPE)
_define(operator.mul, lambda b, x, y: b.fmul(x, y), _TYPE, _TYPE)
_define(operator.truediv, lambda b, x, y: b.fdiv(x, y), _TYPE, _TYPE)
