"""Find, load and keep machine code. Loading takes LLVM's linker, but not Numba.

The build leaves object files in `BUILT`. Any that are missing there, as after an edit or on another
kind of processor, are compiled on first use and kept in the user's cache. A file's name digests all
that its code depends on, and its first bytes digest the rest of it.
"""

import ctypes
import os
import sysconfig
import threading
import types
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_type_hints

import numpy as np
from llvmlite import binding as llvm

from regretless._numerics.jit import SUBROUTINES, Function, Native, source

BUILT = Path(__file__).with_name("built")
ENTRY = "entry"

_TOOLS = [str(Path(__file__).with_name(name)) for name in ("compiler.py", "instructions.py")]
_LEVELS = {
    "x86-64-v2": "cx16 popcnt sahf sse4.2 ssse3",
    "x86-64-v3": "avx2 bmi bmi2 f16c fma lzcnt movbe",
    "x86-64-v4": "avx512bw avx512cd avx512dq avx512f avx512vl",
}
_FAST_CALL = 0x80

_linking, _compiling = threading.Lock(), threading.Lock()
if hasattr(os, "register_at_fork"):  # A child would inherit locks that nobody will release.
    for _lock in (_linking, _compiling):
        os.register_at_fork(
            before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
        )
_libraries = count()
_kept: list[object] = []
"""The owners of the memory that built-in functions point to."""
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_kept))  # Those functions may outlive this module.


class Array(NamedTuple):
    dtype: str
    axes: int


class Record(NamedTuple):
    """A tuple, named or not."""

    kind: Any
    fields: list[Any]
    names: tuple[str, ...] = ()


def shape_of(hint: Any, axes: int = 1) -> Any:
    """Turn an annotation into `Array`, `Record`, int, float, bool or None."""
    if hasattr(hint, "__metadata__"):
        return shape_of(hint.__origin__, *hint.__metadata__)
    if hint in (int, float, bool):
        return hint
    if hint is types.NoneType:
        return None
    if hasattr(hint, "_fields"):
        hints = get_type_hints(hint, include_extras=True)
        return Record(hint, [shape_of(hints[name]) for name in hint._fields], hint._fields)
    if hint.__origin__ is tuple:
        return Record(tuple, [shape_of(one) for one in get_args(hint)])
    (scalar,) = get_args(get_args(hint)[-1]) or get_args(hint)
    return Array(np.dtype(float if scalar is Any else scalar).name, axes)


def signature(function: Function) -> tuple[list[Any], Any]:
    """Return the shapes of the parameters, and of the result."""
    *parameters, result = map(shape_of, get_type_hints(function, include_extras=True).values())
    return parameters, result


@cache
def processors() -> list[str]:
    """Return the kinds of processor whose code runs here, the quickest first."""
    if not llvm.get_process_triple().startswith("x86_64"):
        return ["generic"]
    features, found = llvm.get_host_cpu_features(), ["x86-64"]
    for level, needs in _LEVELS.items():
        if not all(map(features.get, needs.split())):
            break
        found.insert(0, level)
    return found


def file_name(native: Native, processor: str) -> str:
    """Name the object file after all that goes into it."""
    facts: dict[str, None] = {}
    sources = dict.fromkeys(_TOOLS)
    for function in _reachable(native):
        sources[function.__code__.co_filename] = None
        for name, value in _globals(function):
            if isinstance(value, int | float | tuple | np.generic | np.ndarray):
                facts[f"{name}={np.asarray(value).tobytes().hex()}"] = None
    options = native.fastmath, native.inline, native.brief, [*map(_name, native.parts.values())]
    system = sysconfig.get_platform(), object.__basicsize__, np.__version__.partition(".")[0]
    digest = sha256(repr((facts, options, system, signature(native.function))).encode())
    for path in sources:
        digest.update(source(path))
    return f"{_name(native.function)}-{digest.hexdigest()[:20]}.{processor}.o"


def _name(function: Function) -> str:
    return f"{function.__module__.rpartition('.')[2]}.{function.__name__}"


def _globals(function: Function) -> Iterator[tuple[str, Any]]:
    scope = function.__globals__
    return ((name, scope[name]) for name in sorted(function.__code__.co_names) if name in scope)


def _reachable(native: Native) -> list[Function]:
    found = [native.function, *map(SUBROUTINES.__getitem__, native.parts.values())]
    for function in found:
        called = (value for _, value in _globals(function) if isinstance(value, types.FunctionType))
        found += [
            SUBROUTINES[f] for f in called if f in SUBROUTINES and SUBROUTINES[f] not in found
        ]
    return found


def _cache() -> Path:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "regretless")
    from platformdirs import user_cache_path

    return user_cache_path("regretless")


def _read(native: Native, built: bool) -> bytes | None:
    """Return the code from `BUILT` or else the cache, unless it is missing or damaged."""
    for processor in processors():
        with suppress(OSError):
            data = ((BUILT if built else _cache()) / file_name(native, processor)).read_bytes()
            if sha256(data[32:]).digest() == data[:32]:
                return data[32:]
    return None


def _keep(native: Native, code: bytes, folder: Path) -> None:
    """A reader who finds the file half written sees it as damaged."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / file_name(native, processors()[0])).write_bytes(sha256(code).digest() + code)


def _compile(native: Native) -> tuple[bytes, Any]:
    from regretless._numerics.compiler import compile_native

    code, in_memory = compile_native(native, processors()[0])
    with suppress(OSError):
        _keep(native, code, _cache())
    return code, in_memory


def build(native: Native) -> None:
    """Put the code in `BUILT`. The cache makes a second installation quick."""
    _keep(native, _read(native, built=False) or _compile(native)[0], BUILT)


def stored(native: Native) -> Function | None:
    """Load the code, if it need not be compiled first."""
    code = _read(native, built=True) or _read(native, built=False)
    with suppress(RuntimeError):
        return _link(native, code) if code else None
    return None


def compiled(native: Native) -> Function:
    """Compile the code, and keep it for other processes if there is somewhere to write."""
    with _compiling:
        if found := stored(native):  # Another thread may have been at it, or an abandoned call.
            return found
        code, in_memory = _compile(native)
        with suppress(RuntimeError):
            return _link(native, code)
        _kept.append(in_memory)  # The linker lacks a symbol that Numba can find.
        return _built_in(native, in_memory.address)


@cache
def _linker() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.create_lljit_compiler(suppress_errors=True)


def _link(native: Native, code: bytes) -> Function:
    with _linking:
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        library = builder.export_symbol(ENTRY).link(_linker(), f"library{next(_libraries)}")
    _kept.append(library)
    return _built_in(native, library[ENTRY])


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def _built_in(native: Native, address: int) -> Function:
    """Its `self` holds the two objects that the code needs."""
    _kept.append(method := _MethodDef(_name(native.function).encode(), address, _FAST_CALL))
    kinds = ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    new = ctypes.PYFUNCTYPE(*kinds)(("PyCFunction_NewEx", ctypes.pythonapi))
    function: Function = new(ctypes.addressof(method), (np.ndarray, None), None)
    return function
