"""Audit bids from anywhere, and the totals stated beside them."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Finding, malformed
from regretless._core.errors import InputError, number
from regretless._io.labels import listed
from regretless._io.long import open_log
from regretless._io.options import MAX_CELLS
from regretless._io.reading import read_table, titles
from regretless._io.source import open_source
from regretless._numerics.arrays import Floats
from regretless.markets._bidding import checker
from regretless.markets._bidding.auctions import AuctionLog, amount, vector
from regretless.markets._bidding.outcomes import BidOutcome
from regretless.markets._bidding.question import terms

_PRINTED = 1e-5
"""The relative error of a total that was printed to six digits."""


def read_bids(
    path: Any, *, decimal: str | None = None, max_cells: int = MAX_CELLS
) -> Mapping[str, Any]:
    """Read JSON, or a table with a column of bids, as the keys of a replay's `to_dict`."""
    if isinstance(path, str | os.PathLike):
        source = open_source(path, max_cells)
        if source.opening.startswith(("{", "[")):
            try:
                return _stated(json.loads(source.text()))
            except (json.JSONDecodeError, RecursionError) as error:
                raise InputError(f"{source.name} is not valid JSON: {error}.") from None
        path = read_table(source)
    log = open_log(path, decimal=decimal, max_cells=max_cells)
    if (place := log.head.find("bid", "bids")) is None:
        raise InputError(
            f"{log.head.name}: no column is named bid; the header has {listed(titles(log.head))}. "
            "Give a row per auction, with its bid."
        )
    return {"bids": np.concatenate([batch.numbers[place] for batch in log.batches([], [place])])}


def _stated(answer: Any) -> Mapping[str, Any]:
    if not isinstance(answer, Mapping):
        return {"bids": answer.bids if isinstance(answer, BidOutcome) else answer}
    found = answer.get("solution", answer)
    if not isinstance(found, Mapping) or "bids" not in found:
        raise InputError('The answer has no "bids". Give a list with one for each auction.')
    return found


def check_bids(
    log: Any,
    answer: Any,
    budget: float,
    *,
    episode: int | None = None,
    max_bid: float | None = None,
    tol: float | None = None,
) -> Audit:
    """Audit a bid per auction: it passes if it keeps to the budget and forgoes at most `tol`."""
    log, budget, length = terms(log, budget, episode)
    cap = math.inf if max_bid is None else amount("max_bid", max_bid)
    saved = isinstance(answer, str | os.PathLike) or hasattr(answer, "columns")
    stated = read_bids(answer) if saved else _stated(answer)
    try:
        bids = vector("bids", stated["bids"], len(log))
    except InputError as error:
        return malformed(error)
    best = checker.hindsight_bound(log, budget, length)
    audit = checker.judge(log, bids, budget, length, best, tol)
    faults = list(_misstated(log, bids, stated))
    for auction in np.flatnonzero(bids > cap)[:1]:
        faults.append(f"Bid {auction + 1:,} is {bids[auction]:g}, above the highest of {cap:g}.")
    findings = (*audit.findings, *map(Finding, faults))
    return replace(audit, passed=audit.passed and not faults, findings=findings)


def _misstated(log: AuctionLog, bids: Floats, stated: Mapping[str, Any]) -> Iterator[str]:
    won = checker.winnings(log, bids)
    columns = {"spend": log.prices, "wins": won, "value": log.values, "clicks": log.clicks}
    for key, column in columns.items():
        if column is not None and stated.get(key) is not None:
            given, true = number(f'The stated "{key}"', stated[key]), checker.total(column, won)
            if abs(given - true) > _PRINTED * true * (key != "wins"):
                yield f'The answer gives {given:.12g} as "{key}", but its bids come to {true:.12g}.'
