"""The one place that calls Numba, behind a disk cache that cannot serve stale or damaged code."""

import hashlib
import types
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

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
