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
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import update_wrapper
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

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
_kept: list[object] = []
"""The owners of machine code that is called directly."""


def subroutine(function: F) -> F:
    """Mark a function that compiled code calls by its bare name."""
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
                fastmath = self._fastmath and set(_REORDERING)
                compiler = Compiler(_subroutines, nogil=True, fastmath=fastmath)
                self._compiled = compiler.load_or_compile(self._function, args)
            return self._compiled


def kernel(
    *, small: int = 0, fastmath: bool = False
) -> Callable[[Callable[Concatenate[int, P], R]], Kernel[P, R]]:
    """Make a kernel. It starts as plain Python if no array has more than `small` entries."""
    if small and fastmath:
        raise ValueError("With fastmath, answers would depend on whether the kernel is compiled.")
    return lambda function: Kernel(function, small, fastmath)


def specialised(
    template: F, args: tuple[Any, ...], *, nogil: bool = False, **parts: Callable[..., Any]
) -> F:
    """Compile a template with `parts` in place of the subroutines of those names.

    This is for steps that take under a microsecond. So nothing is counted or checked: the code
    cannot allocate arrays, and it must always be called with the exact types of `args`.
    """
    with _compiling:
        compiler = Compiler(_subroutines, nogil=nogil, forceinline=True, _nrt=False)
        compiled = compiler.load_or_compile(template, args, parts)
    _kept.append(compiled)
    overloads = getattr(compiled, "overloads", None)
    return cast(F, next(iter(overloads.values())).entry_point if overloads else compiled)


def _largest_array(args: Iterable[Any]) -> int:
    sizes = (_largest_array(arg) if isinstance(arg, tuple) else np.size(arg) for arg in args)
    return max(sizes, default=0)


Function = Callable[..., Any]
Scope = dict[str, Any]


class Compiler:
    """Compiles one function together with the subroutines that it can reach, in any module.

    Numba resolves calls through globals, so the compiled forms get globals of their own.
    """

    def __init__(self, subroutines: Mapping[Function, Function], **options: object) -> None:
        self._subroutines = subroutines
        self._options = {"error_model": "numpy", **options}
        self._scopes: dict[str, Scope] = {}

    def load_or_compile(
        self, function: Any, args: tuple[Any, ...], parts: Mapping[str, Function] | None = None
    ) -> Any:
        """Compile for the types of `args`, with `parts` in place of the globals of those names."""
        import numba

        parts = parts or {}
        if numba.config.DISABLE_JIT:
            return types.FunctionType(function.__code__, {**function.__globals__, **parts})
        scope = {**self._scope(function), **{k: self._subroutine(v) for k, v in parts.items()}}
        # The name keeps the variants of one template apart in the cache.
        owners = (f"{p.__module__.rpartition('.')[2]}_{p.__name__}" for p in parts.values())
        name = "_".join([function.__name__, *owners])
        signature = tuple(map(numba.typeof, args))
        try:
            dispatcher = self._jit(function, scope, name, cache=True)
            self._compile_through_cache(dispatcher, signature)
        except Exception:  # An unwritable or damaged cache fails in many ways; a real fault recurs.
            dispatcher = self._jit(function, scope, name)
            dispatcher.compile(signature)
        return dispatcher

    def _scope(self, function: Function) -> Scope:
        if function.__module__ not in self._scopes:
            scope = self._scopes[function.__module__] = dict(function.__globals__)
            for name, value in function.__globals__.items():
                if isinstance(value, types.FunctionType) and value in self._subroutines:
                    scope[name] = self._subroutine(value)
        return self._scopes[function.__module__]

    def _subroutine(self, function: Function) -> Any:
        source = self._subroutines[function]
        bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        return self._jit(source, self._scope(source), source.__name__, **bare)

    def _jit(self, source: Function, scope: Scope, name: str, **more: bool) -> Any:
        import numba

        copy = types.FunctionType(source.__code__, scope, name)
        copy.__qualname__ = name
        return numba.njit(copy, **self._options, **more)

    def _compile_through_cache(self, dispatcher: Any, signature: tuple[Any, ...]) -> None:
        """Numba would run damaged machine code unchecked, and misses edits to other files."""
        function = dispatcher.py_func
        stem = f"{Path(function.__code__.co_filename).stem}.{function.__name__}-"
        folder = Path(dispatcher.stats.cache_path)
        seal = folder / f"{stem}sha256"
        sources = sorted(Path(scope["__file__"]) for scope in self._scopes.values())

        def files() -> list[Path]:
            return sorted(folder.glob(f"{stem}*.nb[ic]"))

        def digest() -> bytes:
            return hashlib.sha256(b"".join(p.read_bytes() for p in sources + files())).digest()

        if not seal.is_file() or seal.read_bytes() != digest():
            for path in files():
                path.unlink(missing_ok=True)
        dispatcher.compile(signature)
        if dispatcher.stats.cache_misses:
            with suppress(OSError):
                seal.write_bytes(digest())
