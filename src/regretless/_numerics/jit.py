"""Compile loops with Numba, but only once that is worth the wait.

A kernel is resumable: it keeps its state in its arguments, and returns after about `work`
arithmetic operations so that time limits and Ctrl-C are heard. On small inputs it runs as plain
Python until that has cost about as much as loading the compiler. Such a kernel may not use
`fastmath`, so both forms give the same bits.
"""

import hashlib
import threading
import time
import types
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import update_wrapper
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import numpy as np

from regretless._core.clock import checkpoint, wait_for

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

_COMPILED_WORK = 20_000_000
_INTERPRETED_WORK = 50_000
_PATIENCE_SECONDS = 0.5
_REORDERING = frozenset({"reassoc", "contract", "nsz", "arcp"})

_subroutines: dict[Callable[..., Any], Callable[..., Any]] = {}
_compiling = threading.Lock()


def subroutine(function: F) -> F:
    """Mark a function that kernels in the same file call."""
    _subroutines[function] = function
    return function


def interpreted_as(stand_in: Callable[..., Any]) -> Callable[[F], Callable[..., Any]]:
    """Mark a subroutine whose loops a NumPy function replaces while it is not compiled."""

    def mark(function: F) -> Callable[..., Any]:
        _subroutines[stand_in] = function
        return stand_in

    return mark


class Kernel(Generic[P, R]):
    """A function whose first parameter, `work`, is filled in on each call."""

    def __init__(
        self, function: Callable[Concatenate[int, P], R], small: int, fastmath: bool
    ) -> None:
        update_wrapper(self, function)
        self._function = function
        self._small = small
        self._fastmath = fastmath
        self._patience = _PATIENCE_SECONDS
        self._compiled: Callable[Concatenate[int, P], R] | None = None

    def expect(self, size: int) -> None:
        """Say that the coming calls, however small, are parts of a problem of this size."""
        if size > self._small:
            self._patience = 0.0

    def in_python(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run without compiling, as arrays of Fractions require."""
        checkpoint()
        return self._function(_INTERPRETED_WORK, *args, **kwargs)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        checkpoint()
        if self._compiled is not None:
            return self._compiled(_COMPILED_WORK, *args, **kwargs)
        if self._patience > 0 and _largest_array(args) <= self._small:
            started = time.perf_counter()
            with np.errstate(all="ignore"):
                value = self._function(_INTERPRETED_WORK, *args, **kwargs)
            self._patience -= time.perf_counter() - started
            return value
        compiled = wait_for(lambda: self._compile((_COMPILED_WORK, *args)))
        return compiled(_COMPILED_WORK, *args, **kwargs)

    def _compile(self, args: tuple[Any, ...]) -> Callable[Concatenate[int, P], R]:
        with _compiling:
            if self._compiled is None:
                self._compiled = _load_or_compile(self._function, args, self._fastmath)
            return self._compiled


def kernel(
    *, small: int = 0, fastmath: bool = False
) -> Callable[[Callable[Concatenate[int, P], R]], Kernel[P, R]]:
    """Make a kernel. It starts as plain Python if no array has more than `small` entries."""
    if small and fastmath:
        raise ValueError("With fastmath, answers would depend on whether the kernel is compiled.")
    return lambda function: Kernel(function, small, fastmath)


def _largest_array(args: Iterable[Any]) -> int:
    sizes = (_largest_array(arg) if isinstance(arg, tuple) else np.size(arg) for arg in args)
    return max(sizes, default=0)


def _load_or_compile(function: Any, args: tuple[Any, ...], fastmath: bool) -> Any:
    import numba

    if numba.config.DISABLE_JIT:
        return function
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath and set(_REORDERING)}
    # Numba resolves calls through globals, so the compiled forms get globals of their own.
    scope = dict(function.__globals__)

    def jit(source: Any, **more: bool) -> Any:
        copy = types.FunctionType(source.__code__, scope, source.__name__)
        return numba.njit(copy, **options, **more)

    for name, value in function.__globals__.items():
        if isinstance(value, types.FunctionType) and value in _subroutines:
            scope[name] = jit(_subroutines[value], no_cpython_wrapper=True, no_cfunc_wrapper=True)
    signature = tuple(map(numba.typeof, args))
    try:
        dispatcher = jit(function, cache=True)
        _compile_through_cache(dispatcher, signature)
    except Exception:  # An unwritable or damaged cache fails in many ways; a real fault recurs.
        dispatcher = jit(function)
        dispatcher.compile(signature)
    return dispatcher


def _compile_through_cache(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    """Use Numba's disk cache, behind a checksum: it would run damaged machine code unchecked."""
    code = dispatcher.py_func.__code__
    stem = f"{Path(code.co_filename).stem}.{code.co_name}-"
    folder = Path(dispatcher.stats.cache_path)
    seal = folder / f"{stem}sha256"

    def files() -> list[Path]:
        return sorted(folder.glob(f"{stem}*.nb[ic]"))

    def digest() -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in files())).digest()

    if not seal.is_file() or seal.read_bytes() != digest():
        for path in files():
            path.unlink(missing_ok=True)
    dispatcher.compile(signature)
    if dispatcher.stats.cache_misses:
        with suppress(OSError):
            seal.write_bytes(digest())
