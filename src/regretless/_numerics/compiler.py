"""Compile a function with Numba into an object file that needs only Python and the C library.

The file's entry point is a built-in function of CPython's stable interface. It checks and unpacks
its arguments, which takes a few nanoseconds an array, and releases the interpreter's lock.
"""

import types
from collections.abc import Mapping
from itertools import count
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import float64, intc, intp
from numba.extending import intrinsic
from numba.types import ExternalFunction, void

from regretless._numerics.instructions import array_at
from regretless._numerics.jit import SUBROUTINES, Function, Native
from regretless._numerics.machine_code import ENTRY, Array, Record, signature

Scope = dict[str, Any]

_REORDERING = {"reassoc", "contract", "nsz", "arcp"}
# Without Numba's runtime nothing counts references, and allocating is an error when compiling.
_BARE = {"error_model": "numpy", "_nrt": False}
_INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_BARE}
_inner = numba.njit(**_INNER)
# Numba's wrapper would call these if the entry point raised, which it does not.
_RAISING = "do_raise", "gil_ensure", "gil_release", "runtime_build_excinfo_struct", "unpickle"

_PYTHON = {
    name: ExternalFunction(name, kind)
    for name, kind in {
        "PyBool_FromLong": intp(intp),
        "PyErr_BadArgument": intc(),
        "PyErr_BadInternalCall": void(),
        "PyErr_Occurred": intp(),
        "PyEval_RestoreThread": void(intp),
        "PyEval_SaveThread": intp(),
        "PyFloat_AsDouble": float64(intp),
        "PyFloat_FromDouble": intp(float64),
        "PyLong_AsLongLong": intp(intp),
        "PyLong_FromLongLong": intp(intp),
        "PyObject_IsInstance": intc(intp, intp),
        "PyObject_IsTrue": intc(intp),
        "PySequence_GetItem": intp(intp, intp),
        "PyTuple_GetItem": intp(intp, intp),
        "PyTuple_New": intp(intp),
        "PyTuple_SetItem": intc(intp, intp, intp),
    }.items()
}
_is_instance = _PYTHON["PyObject_IsInstance"]
_FROM_PYTHON = {int: "PyLong_AsLongLong({})", float: "PyFloat_AsDouble({})"}
_FROM_PYTHON[bool] = "PyObject_IsTrue({}) > 0"
_TO_PYTHON = {int: "PyLong_FromLongLong", float: "PyFloat_FromDouble", bool: "PyBool_FromLong"}

# Words of PyArrayObject and of PyArray_Descr, whose layout NumPy keeps within a major version.
_HEAD = object.__basicsize__ // 8
_DATA, _AXES, _SHAPE, _DTYPE, _FLAGS = (_HEAD + at for at in (0, 1, 2, 5, 6))
_KIND, _ITEM_SIZE = _HEAD + 1, _HEAD + 3
_CONTIGUOUS, _BIG_ENDIAN = 1, ord(">")


@intrinsic  # type: ignore[untyped-decorator]
def _word(_: Any, address: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        words = builder.inttoptr(values[0], values[0].type.as_pointer())
        return builder.load(builder.gep(words, values[1:]))

    return intp(intp, intp), emit


def _viewer(shape: Array) -> Any:
    """Return a function from an address and sizes to an array."""
    kind = numba.types.Array(numba.from_dtype(np.dtype(shape.dtype)), shape.axes, "C")

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sizes = [builder.extract_value(values[1], axis) for axis in range(shape.axes)]
        return array_at(context, builder, kind, values[0], sizes)

    return intrinsic(lambda _, address, sizes: (kind(intp, sizes), emit))


@_inner  # type: ignore[untyped-decorator]
def _fits(array: int, ndarray: int, axes: int, kind: int, item_size: int) -> bool:
    if _is_instance(array, ndarray) != 1:
        return False
    dtype = _word(array, _DTYPE)
    letters = _word(dtype, _KIND)
    right = letters & 0xFF == kind and letters >> 16 & 0xFF != _BIG_ENDIAN
    right &= _word(dtype, _ITEM_SIZE) == item_size and _word(array, _AXES) & 0xFF == axes
    return bool(right and _word(array, _FLAGS) & _CONTIGUOUS)


def compile_native(native: Native, processor: str) -> tuple[bytes, Any]:
    """Return the object file, and the same code as Numba has loaded it."""
    options = {"fastmath": native.fastmath and _REORDERING, "forceinline": native.inline}
    scope = {"body": _Copier(options).copy(native.function, native.parts)}
    scope |= {"word": _word, "fits": _fits, **_PYTHON}
    exec("\n    ".join(_Entry(native, scope).lines), scope)
    in_memory = numba.cfunc(intp(intp, intp, intp), **_BARE)(scope[ENTRY])
    module = llvm.parse_assembly(in_memory.inspect_llvm())
    for name in _RAISING:
        module.link_in(llvm.parse_assembly(f"define void @numba_{name}() {{ unreachable }}"))
    renamed = {in_memory.native_name: ENTRY, "numba_nextafter": "nextafter"}
    for value in (*module.functions, *module.global_variables):
        if value.name in renamed:
            value.name = renamed[value.name]
        elif not value.is_declaration:
            value.linkage = "internal"
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        processor, opt=3, codemodel="jitdefault", jit=True
    )
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return machine.emit_object(module), in_memory


class _Copier:
    """Numba resolves calls through globals, so the compiled forms get globals of their own."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self._scopes: dict[str, Scope] = {}

    def copy(self, function: Function, parts: Mapping[str, Function] | None = None) -> Any:
        scope = self._scope(function)
        if parts:
            scope = scope | {name: self.copy(SUBROUTINES[part]) for name, part in parts.items()}
        return numba.njit(types.FunctionType(function.__code__, scope), **_INNER, **self._options)

    def _scope(self, function: Function) -> Scope:
        if function.__module__ not in self._scopes:
            scope = self._scopes[function.__module__] = dict(function.__globals__)
            for name, value in function.__globals__.items():
                if isinstance(value, types.FunctionType) and value in SUBROUTINES:
                    scope[name] = self.copy(SUBROUTINES[value])
        return self._scopes[function.__module__]


class _Entry:
    """The source of the entry point, in which a Python object is its address."""

    def __init__(self, native: Native, scope: Scope) -> None:
        self._scope, self._names = scope, (f"v{number}" for number in count())
        parameters, result = signature(native.function)
        self.lines = [
            f"def {ENTRY}(self, args, count):",
            f"if count != {len(parameters)}: return PyErr_BadArgument()",
            "ndarray = PyTuple_GetItem(self, 0)",
        ]
        values = [self._unpack(shape, f"word(args, {at})") for at, shape in enumerate(parameters)]
        resume = "" if native.brief else "PyEval_RestoreThread(thread); "
        self.lines += [
            "if PyErr_Occurred(): return 0",
            "" if native.brief else "thread = PyEval_SaveThread()",
            f"try: found = body({', '.join(values)})",
            f"except Exception: {resume}PyErr_BadInternalCall(); return 0",
            resume,
        ]
        self.lines.append(f"return {self._pack(result, 'found')}")

    def _named(self, expression: str) -> str:
        self.lines.append(f"{(name := next(self._names))} = {expression}")
        return name

    def _called(self, function: Any, arguments: str) -> str:
        self._scope[name := next(self._names)] = function
        return self._named(f"{name}({arguments})")

    def _unpack(self, shape: Any, expression: str) -> str:
        given = self._named(expression)
        if isinstance(shape, Array):
            dtype = np.dtype(shape.dtype)
            terms = f"{given}, ndarray, {shape.axes}, {ord(dtype.kind)}, {dtype.itemsize}"
            self.lines.append(f"if not fits({terms}): return PyErr_BadArgument()")
            sizes = "".join(f"word(word({given}, {_SHAPE}), {at})," for at in range(shape.axes))
            return self._called(_viewer(shape), f"word({given}, {_DATA}), ({sizes})")
        if not isinstance(shape, Record):
            return self._named(_FROM_PYTHON[shape].format(given))
        self.lines.append(f"if not PyTuple_GetItem({given}, {len(shape.fields) - 1}): return 0")
        items = (f"PyTuple_GetItem({given}, {at})" for at in count())
        fields = "".join(f"{name}," for name in map(self._unpack, shape.fields, items))
        if shape.kind is tuple:
            return self._named(f"({fields})")
        return self._called(shape.kind, fields)

    def _pack(self, shape: Any, value: str) -> str:
        if shape is None:
            return "PySequence_GetItem(self, 1)"
        if not isinstance(shape, Record):
            return f"{_TO_PYTHON[shape]}({value})"
        made = self._named(f"PyTuple_New({len(shape.fields)})")
        self.lines.append(f"if not {made}: return 0")
        for at, field in enumerate(shape.fields):
            item = self._pack(field, f"{value}[{at}]")
            self.lines.append(f"PyTuple_SetItem({made}, {at}, {item})")
        return made
