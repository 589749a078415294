"""The random number behind an answer that is drawn from a mixture."""

import hashlib
from numbers import Integral

from regretless._core.errors import whole
from regretless._core.run import Seed
from regretless._core.seeds import fresh


def uniform(
    rng: Seed, line: int | None, task: str, scores: bytes = b""
) -> tuple[float, int | None]:
    """Return a number from 0 up to 1 and the seed that repeats it, which is fresh by default.

    A seed is mixed with the task, and with its `line` in a batch. Otherwise the draws for all
    tasks would fall the same way.
    """
    if isinstance(rng, Integral):
        seed = whole("The seed", rng)
    else:
        generator, drawn = fresh(rng)
        if drawn is None:
            return generator.random(), None
        seed = drawn
    text = f"{seed if line is None else (seed << 64) + line:x}{task}"
    digest = hashlib.blake2b(scores + text.encode(errors="replace"), digest_size=8).digest()
    return (int.from_bytes(digest) >> 11) / 2**53, seed
