"""Auction logs as people save them."""

from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats
from regretless._tables.frames import column
from regretless._tables.long import open_log
from regretless._tables.options import MAX_CELLS, require_cells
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
    path: Any,
    *,
    price: str | None = None,
    value: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> AuctionLog:
    """Read a file or a DataFrame with an auction a row.

    `price` and `value` name those columns, if their names are unusual. Columns named `click` and
    `count` are read too; see `AuctionLog`.
    """
    log = open_log(path, sheet=sheet, decimal=decimal, max_cells=max_cells)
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
