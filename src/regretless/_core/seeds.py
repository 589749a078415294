"""Seeds for draws that are themselves the product, and so must not be the same on every run."""

import secrets
from numbers import Integral
from typing import TYPE_CHECKING

from regretless._core.driver import Seed, seeded

if TYPE_CHECKING:
    from numpy.random import Generator

SEED_BITS = 53
"""As many as survive a reader of JSON that holds every number as a double."""


def fresh(rng: Seed) -> tuple["Generator", int | None]:
    """Return a generator and the seed that repeats it, drawn from the system if `rng` is None.

    The seed is None for a generator of the caller's own, which has none to report.
    """
    seed = secrets.randbits(SEED_BITS) if rng is None else rng
    return seeded(seed), int(seed) if isinstance(seed, Integral) else None
