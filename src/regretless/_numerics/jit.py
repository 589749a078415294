"""Loops that run as machine code, once that is worth loading.

A kernel is resumable: it keeps its state in its arguments, and returns after about `work`
arithmetic operations so that time limits and Ctrl-C are heard. On small inputs it runs as plain
Python until that has cost about as much as getting its machine code. Such a kernel may not use
`fastmath`, so both forms give the same bits.

The annotations are the signature: contiguous arrays of that type, with one axis unless marked as
`Matrix` or `Axes3`, and tuples and numbers. Machine code cannot allocate or raise.
"""

import time
from collections.abc import Callable, Iterable
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

import numpy as np

from regretless._core.clock import checkpoint, wait_for

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])
Function = Callable[..., Any]

_COMPILED_WORK = 20_000_000
_INTERPRETED_WORK = 50_000
_LOADING_SECONDS = 0.02
_COMPILING_SECONDS = 0.5

SUBROUTINES: dict[Function, Function] = {}
"""What plain Python calls, and what is compiled in its place."""
NATIVES: list["Native"] = []
"""Those of every module imported so far, for the build to compile."""


@cache
def source(path: str) -> bytes:
    """Return a file as it was when its code was marked, which a later edit does not change."""
    return Path(path).read_bytes()


def subroutine(function: F) -> F:
    """Mark a function that compiled code calls by its bare name."""
    SUBROUTINES[function] = function
    source(function.__code__.co_filename)
    return function


def interpreted_as(stand_in: Function) -> Callable[[F], Function]:
    """Mark a subroutine whose loops a NumPy function replaces while it is not compiled."""

    def mark(function: F) -> Function:
        SUBROUTINES[stand_in] = function
        source(function.__code__.co_filename)
        return stand_in

    return mark


class Native:
    """A function to be run as machine code, with `parts` in place of the globals of those names.

    A `brief` one takes under a microsecond, and so keeps the interpreter's lock.
    """

    def __init__(
        self,
        function: Function,
        *,
        fastmath: bool = False,
        inline: bool = False,
        brief: bool = False,
        **parts: Function,
    ) -> None:
        self.function, self.parts = function, parts
        self.fastmath, self.inline, self.brief = fastmath, inline, brief
        self.loaded: Function | None = None
        self._sought = False
        NATIVES.append(self)
        source(function.__code__.co_filename)

    @property
    def call(self) -> Function:
        """The machine code as a built-in function. Arguments of other types raise TypeError."""
        if self.loaded is None and not self.stored:
            from regretless._numerics import machine_code

            self.loaded = wait_for(lambda: machine_code.compiled(self))
        return cast(Function, self.loaded)

    @property
    def stored(self) -> bool:
        """Load the code if it need not be compiled first, and say whether that is so."""
        if self.loaded is None and not self._sought:
            from regretless._numerics import machine_code

            self.loaded, self._sought = machine_code.stored(self), True
        return self.loaded is not None


class Kernel(Generic[P, R]):
    """A function whose first parameter, `work`, is filled in on each call."""

    def __init__(self, native: Native, small: int) -> None:
        update_wrapper(self, native.function)
        self._native, self._small = native, small
        self._function: Callable[Concatenate[int, P], R] = native.function
        self._compiled: Callable[Concatenate[int, P], R] | None = None
        self._spent = 0.0

    def expect(self, size: int) -> None:
        """Say that the coming calls, however small, are parts of a problem of this size."""
        if size > self._small:
            self._spent = _COMPILING_SECONDS

    def in_python(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run without compiling, as arrays of Fractions require."""
        checkpoint()
        return self._function(_INTERPRETED_WORK, *args, **kwargs)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        checkpoint()
        if self._compiled is None:
            if self._can_wait() and _largest_array(args) <= self._small:
                started = time.perf_counter()
                with np.errstate(all="ignore"):
                    value = self._function(_INTERPRETED_WORK, *args, **kwargs)
                self._spent += time.perf_counter() - started
                return value
            self._compiled = self._native.call
        return self._compiled(_COMPILED_WORK, *args, **kwargs)

    def _can_wait(self) -> bool:
        if not self._small or self._spent >= _COMPILING_SECONDS:
            return False
        loaded = any(native.loaded for native in NATIVES)  # The rest are cheap.
        return (self._spent < _LOADING_SECONDS and not loaded) or not self._native.stored


def kernel(
    *, small: int = 0, fastmath: bool = False, inline: bool = False
) -> Callable[[Callable[Concatenate[int, P], R]], Kernel[P, R]]:
    """Make a kernel. It starts as plain Python if no array has more than `small` entries."""
    if small and fastmath:
        raise ValueError("With fastmath, answers would depend on whether the kernel is compiled.")
    return lambda function: Kernel(Native(function, fastmath=fastmath, inline=inline), small)


def _largest_array(args: Iterable[Any]) -> int:
    sizes = (_largest_array(arg) if isinstance(arg, tuple) else np.size(arg) for arg in args)
    return max(sizes, default=0)
