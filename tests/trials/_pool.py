"""Exact solving is slow, so a problem serves many cases, with other answers and witnesses."""

import sys
import zlib
from functools import cache

import numpy as np

from regretless import InputError

PROBLEMS = 2000


def pooled(build):
    """Make `build(rng)` return one of 2,000 problems, each of which is built once."""

    @cache
    def numbered(number):
        try:
            return build(np.random.default_rng([zlib.crc32(build.__name__.encode()), number]))
        except InputError as error:
            return error

    def draw(rng):
        if isinstance(found := numbered(int(rng.integers(PROBLEMS))), InputError):
            raise InputError(str(found))
        return found

    return draw


def arguments(checker, solve):
    """Return what `solve()` last passed to a checker: its real answer and witnesses."""
    calls, code, before = [], checker.__code__, sys.getprofile()

    def note(frame, event, _):
        if event == "call" and frame.f_code is code:
            calls.append([frame.f_locals[name] for name in code.co_varnames[: code.co_argcount]])

    sys.setprofile(note)
    try:
        solve()
    finally:
        sys.setprofile(before)
    if not calls:
        raise InputError("The checker was not needed.")
    return calls[-1]


def shaker(rng):
    """Return a function that leaves floats alone, or moves them by anything from an ulp to all."""
    size = 0.0 if rng.random() < 0.3 else 10.0 ** rng.uniform(-16, 0)

    def shaken(values):
        if (values := np.asarray(values)).dtype == object:  # An exact witness.
            return values
        return values * (1 + size * rng.uniform(-1, 1, values.shape))

    return shaken
