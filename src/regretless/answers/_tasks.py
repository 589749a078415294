"""What the questions share: where their tasks come from, and the draw from a mixture."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

from regretless._core.errors import InputError, whole
from regretless._core.run import Seed
from regretless._core.seeds import fresh
from regretless._io.records import MAX_CHARACTERS, read_records
from regretless._io.source import name_of


def located(given: Any, noun: str, most: int = MAX_CHARACTERS) -> Iterator[tuple[str, Any]]:
    """Yield each record of a file, a DataFrame or a list, after the words that say where it is."""
    if isinstance(given, str | os.PathLike):
        for line, value in read_records(given, most):
            where = f"{name_of(given)}, line {line}"
            if isinstance(value, InputError):
                raise InputError(f"{where}: {value}")
            yield where, value
        return
    if isinstance(given := unframed(given), Mapping) or not isinstance(given, Iterable):
        raise InputError(f"Give a list of {noun.lower()}s or a file, not {given!r:.60}.")
    yield from ((f"{noun} {place}", record) for place, record in enumerate(given))


def unframed(given: Any) -> Any:
    """Return the rows of a DataFrame as records, and anything else as it is."""
    if not hasattr(given, "columns"):
        return given
    columns = columns_of(given)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def columns_of(given: Any) -> dict[str, list[Any]]:
    """Return the cells of a DataFrame by title, with None for those that are missing."""
    import narwhals

    try:
        frame = narwhals.from_native(given, eager_only=True)
    except (TypeError, ValueError):
        raise InputError(f"Expected a DataFrame with distinct columns: {given!r:.60}.") from None
    return {
        str(series.name): [
            None if null else cell
            for cell, null in zip(series.to_list(), series.is_null().to_list(), strict=True)
        ]
        for series in frame.iter_columns()
    }


def uniform(
    rng: Seed, line: int | None, task: str, scores: bytes = b""
) -> tuple[float, int | None]:
    """Return a number from 0 up to 1 and the seed that repeats it, which is fresh by default.

    A seed is mixed with the task, and with its `line` in a batch. Otherwise the draws for all
    tasks would fall the same way.
    """
    if type(rng) is int and rng >= 0:  # Each line of a batch comes this way.
        seed = rng
    elif isinstance(rng, Integral):
        seed = whole("The seed", rng)
    else:
        generator, drawn = fresh(rng)
        if drawn is None:
            return generator.random(), None
        seed = drawn
    text = f"{seed if line is None else (seed << 64) + line:x}{task}"
    digest = hashlib.blake2b(scores + text.encode(errors="replace"), digest_size=8).digest()
    return (int.from_bytes(digest) >> 11) / 2**53, seed
