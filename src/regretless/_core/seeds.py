"""Seeds for draws that are themselves the product, and so must not be the same on every run."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import TYPE_CHECKING

from regretless._core.errors import whole
from regretless._core.run import Seed, seeded

if TYPE_CHECKING:
    from numpy.random import Generator

SEED_BITS = 53
"""As many as survive a reader of JSON that holds every number as a double."""

_SIMULATED: ContextVar["Generator | None"] = ContextVar("simulated", default=None)


def fresh(rng: Seed) -> tuple["Generator", int | None]:
    """Return a generator and the seed that repeats it, drawn from the system if `rng` is None.

    The seed is None for a generator of the caller's own, which has none to report.
    """
    if rng is None:
        source = _SIMULATED.get()
        rng = (
            secrets.randbits(SEED_BITS) if source is None else int(source.integers(1 << SEED_BITS))
        )
    return seeded(rng), int(rng) if isinstance(rng, Integral) else None


def saved_seed(value: object) -> int | None:
    """Read the seed from a learner's saved state, which need not record one."""
    return None if value is None else whole("seed", value)


@contextmanager
def repeatable(source: "Generator") -> Iterator[None]:
    """Have `fresh` draw its seeds from `source`, for learners that are made inside a simulation."""
    token = _SIMULATED.set(source)
    try:
        yield
    finally:
        _SIMULATED.reset(token)
