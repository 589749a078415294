"""Auction logs as people save them."""

import gzip
import io
import os
import zlib
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats
from regretless._tables.frames import column
from regretless._tables.long import LONG_BYTES, Log, _long, open_log
from regretless._tables.options import MAX_CELLS, max_bytes, require_cells, too_large
from regretless._tables.reading import read_table
from regretless._tables.source import Source, reading_errors
from regretless.markets._bidding.auctions import RANGE, AuctionLog, unusable

_PRICES = (
    "price",
    "prices",
    "market price",
    "pay price",
    "clearing price",
    "winning price",
    "cost",
)
_VALUES = ("value", "values", "predicted ctr", "pctr", "expected value")


def read_auctions(
    source: Any,
    *,
    price: str | None = None,
    value: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    max_cells: int = MAX_CELLS,
) -> AuctionLog:
    """Read a file or a DataFrame with an auction a row.

    `price` and `value` name those columns, if their names are unusual. Columns named `click` and
    `count` are read too; see `AuctionLog`.
    """
    log = _opened(source, sheet, decimal, max_cells)
    places = {
        "prices": column(log.head, "price", price, _PRICES),
        "values": column(log.head, "value", value, _VALUES),
        "clicks": log.head.find("click", "clicks", "clicked"),
        "counts": log.head.find("count", "counts"),
    }
    used = {name: place for name, place in places.items() if place is not None}
    parts: dict[int, list[Floats]] = {place: [] for place in used.values()}
    optional = {used.get("clicks")} - {used["prices"], used["values"]}
    rows = 0
    for batch in log.batches([], list(parts), [place for place in parts if place in optional]):
        rows += len(batch.rows)
        require_cells(log.head.name, rows * len(parts), max_cells)
        for place, numbers in batch.numbers.items():
            if place in optional and np.isnan(numbers).any():
                log.notes["Empty cells among the clicks count as 0."] = None
                numbers = np.nan_to_num(numbers)
            if (bad := np.flatnonzero(unusable(numbers))).size:
                problem = f"found {numbers[bad[0]]:g}, but it must be {RANGE}. Correct the row."
                raise log.error(batch.rows[bad[0]], place, problem)
            parts[place].append(numbers)
    if not rows:
        raise InputError(f"{log.head.name}: there are no auctions. Add the rows.")
    found = {name: np.concatenate(parts[place]) for name, place in used.items()}
    return AuctionLog(**found, notes=tuple(log.notes))


def as_log(given: Any) -> AuctionLog:
    """Accept a log, a file's name or a DataFrame."""
    return given if isinstance(given, AuctionLog) else read_auctions(given)


def _opened(source: Any, sheet: str | None, decimal: str | None, max_cells: int) -> Log:
    if isinstance(source, str | os.PathLike) and (name := os.fspath(source)).endswith(".gz"):
        data = _unzipped(name, max_cells)
        if len(data) > LONG_BYTES and (log := _long(name, lambda: io.BytesIO(data), decimal)):
            return log
        source = read_table(Source(name, data, max_cells), sheet=sheet)
    return open_log(source, sheet=sheet, decimal=decimal, max_cells=max_cells)


def _unzipped(name: str, max_cells: int) -> bytes:
    data, most = bytearray(), max_bytes(max_cells)
    with reading_errors(name), gzip.open(name) as stream:
        try:
            while len(data) <= most and (block := stream.read(LONG_BYTES)):
                data += block
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{name} is not gzip, or was cut short. Copy it again.") from None
    if len(data) > most:
        raise too_large(name, f"it unpacks to over {most:,} bytes", max_cells)
    return bytes(data)
