"""The keys of a long log's columns, worked out by Polars."""

import numpy as np
import polars as pl

from regretless._numerics.arrays import Floats
from regretless._tables.keys import BLANK, CLOCK, STEP, TEXTS, Keys


def keys_of(cells: pl.Series, keys: Keys) -> Floats:
    """Return what `keys.read` would, but for the hashes of texts, which are Polars' own."""
    if cells.dtype.is_numeric() and keys.kind != "text":
        values = cells.cast(pl.Float64).to_numpy()
        if values.min() > -TEXTS and values.max() < TEXTS:
            return values
        return np.where(abs(values) < TEXTS, values, BLANK)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        return _hashes(cells)
    cells = cells.cast(pl.String).fill_null("")
    runs = cells.rle() if _in_runs(cells) else None
    texts = (cells if runs is None else runs.struct.field("value")).str.strip_chars(' "\t\r')
    found = _each(texts, keys)
    return found if runs is None else np.repeat(found, runs.struct.field("len").to_numpy())


def _in_runs(cells: pl.Series) -> bool:
    """Whether it pays to read each run of equal cells once, as in a log that is sorted by day."""
    return cells.head(1000).rle().len() < 100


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
    """Return seconds, or NaN for what is no time. ISO timestamps need no regular expression."""
    minutes: pl.Series | int = 0
    dates = texts
    if texts.str.contains(r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^Mm]*$").all():
        hour, minute = (texts.str.slice(start, 2).cast(pl.Int32) for start in (11, 14))
        dates, minutes = texts.str.slice(0, 10), 60 * hour + minute
    elif texts.str.contains(":", literal=True).any():
        day, hour, minute, half = texts.str.extract_groups(CLOCK).struct.unnest()
        hour, late = hour.cast(pl.Int32), half.str.contains("[Pp]").cast(pl.Int32)
        hour = (hour % 12 + 12 * late).fill_null(hour)
        dates, minutes = day.fill_null(texts), (60 * hour + minute.cast(pl.Int32)).fill_null(0)
    distinct = dates.unique()
    days = pl.Series([keys.day(text) for text in distinct], dtype=pl.Float64)
    return np.array((dates.replace_strict(distinct, days) + 60 * minutes).to_numpy())
