"""The keys of a long log's columns, worked out by Polars."""

import re

import numpy as np
import polars as pl

from regretless._io.keys import BLANK, CLOCK, STEP, TEXTS, Keys
from regretless._numerics.arrays import Floats

_ISO = re.compile(r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d")
_MINUTE = 16


def keys_of(cells: pl.Series, keys: Keys) -> Floats:
    """Return what `keys.read` would, but for the hashes of texts, which are Polars' own."""
    timed = cells.dtype in (pl.Time, pl.Duration)
    if timed or (cells.dtype.is_numeric() and keys.kind != "text"):
        values = (cells.to_physical() if timed else cells).cast(pl.Float64).to_numpy()
        if values.min() > -TEXTS and values.max() < TEXTS:
            return values
        return np.where(abs(values) < TEXTS, values, BLANK)
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        return _hashes(cells)
    if isinstance(cells.dtype, pl.Categorical) and not cells.null_count():
        distinct, codes = cells.unique(), cells.to_physical().to_numpy()
        found = np.empty(int(codes.max()) + 1)
        found[distinct.to_physical().to_numpy()] = keys_of(distinct.cast(pl.String), keys)
        return found.take(codes)
    texts = cells.cast(pl.String).fill_null("")
    if keys.kind == "time" and (cut := _to_minutes(texts)) is not None:
        return keys_of(cut, keys)
    return _each(texts.str.strip_chars(' "\t\r'), keys)


def categorical() -> pl.Categorical:
    """Return a type for cells with few distinct texts, which are then read once each."""
    return pl.Categorical(pl.Categories.random())


def _to_minutes(texts: pl.Series) -> pl.Series | None:
    """Drop the seconds of ISO timestamps, which leaves far fewer distinct ones."""
    if len(texts[0]) <= _MINUTE or not _ISO.match(texts[0]):
        return None
    if any(texts.str.ends_with(letter).any() for letter in "Mm"):
        return None
    cut = texts.str.slice(0, _MINUTE).cast(categorical())
    return cut if cut.unique().cast(pl.String).str.contains(_ISO.pattern).all() else None


def _each(texts: pl.Series, keys: Keys) -> Floats:
    found = np.full(texts.len(), np.nan)
    if keys.kind == "time":
        found = _times(texts, keys)
    if keys.kind != "text" and np.isnan(found).any():
        plain = texts.str.replace(",", ".", literal=True) if keys.mark == "comma" else texts
        found = np.where(np.isnan(found), plain.cast(pl.Float64, strict=False).to_numpy(), found)
    rest = ~(abs(found) < TEXTS)
    if not rest.any():
        return found
    texts = texts.filter(pl.Series(rest))
    if keys.loose or keys.kind == "number":  # Few differ, or they are numbers with symbols.
        distinct = texts.unique()
        meant = pl.Series([keys.key(text) for text in distinct])
        found[rest] = texts.replace_strict(distinct, meant).to_numpy()
    else:
        found[rest] = np.where((texts == "").to_numpy(), BLANK, _hashes(texts))
    return found


def _hashes(cells: pl.Series) -> Floats:
    return np.asarray(TEXTS + STEP * (cells.hash().to_numpy() >> np.uint64(12)))


def _times(texts: pl.Series, keys: Keys) -> Floats:
    """Return seconds, or NaN for what is no time."""
    minutes: pl.Series | int = 0
    dates = texts
    if texts.str.contains(":", literal=True).any():
        day, hour, minute, half = texts.str.extract_groups(CLOCK).struct.unnest()
        hour, late = hour.cast(pl.Int32), half.str.contains("[Pp]").cast(pl.Int32)
        hour = (hour % 12 + 12 * late).fill_null(hour)
        dates, minutes = day.fill_null(texts), (60 * hour + minute.cast(pl.Int32)).fill_null(0)
    distinct = dates.unique()
    days = pl.Series([keys.day(text) for text in distinct], dtype=pl.Float64)
    return np.array((dates.replace_strict(distinct, days) + 60 * minutes).to_numpy())
