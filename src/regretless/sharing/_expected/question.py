"""The question: a split that no group expects to gain by leaving."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from regretless._core.errors import InputError, non_negative, number, whole
from regretless._core.question import Proposer, choose
from regretless._core.result import Result
from regretless._core.run import Interrupted, Progress, drive
from regretless._io.options import MAX_CELLS, require_choice
from regretless.sharing._coalitions.game import Players, player_list
from regretless.sharing._coalitions.rows import MAX_PLAYERS, MOST_PLAYERS, require_size
from regretless.sharing._coalitions.tables import LARGEST
from regretless.sharing._expected import methods, sources, verdicts
from regretless.sharing._expected.catalogue import METHODS
from regretless.sharing._expected.methods import Proposal, Task
from regretless.sharing._split import Split

_FITS = 20
_MOST_IN_ORDERS = 200
_MAX_SAMPLES = {None: 10**7, "array": 10**9, "sum": 10**12}


def expected_core(
    samples: Any,
    players: Players | None = None,
    *,
    reward_range: tuple[float, float],
    total: float | None = None,
    cost: bool = False,
    batch: str | None = None,
    orders: str = "rotations",
    max_samples: int | None = None,
    max_players: int = MAX_PLAYERS,
    method: str = "auto",
    tol: float | None = None,
    confidence: float = 0.95,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Result[Split]:
    """Find a split that no group expects to gain by leaving, when values can only be sampled.

    The status is "solved" if that is certified, and "infeasible" if the samples show that no such
    split exists. At a limit, or if a table is too short, it is "limit": the split is not certified,
    and the certificate has the bound reached. It is "undecided", with no bound, if the method needs
    a convex game and the samples show that this is none.

    Parameters
    ----------
    samples
        A function that returns a fresh sample for a frozenset of players; a path or DataFrame with
        a row of `coalition,value` per sample; or a mapping from coalitions to lists of samples.
    players
        Their names in order, or their number. A function needs them.
    reward_range
        The least and the most that any sample could be. It must not be read off the data.
    total
        The exact value of everyone together, which may lie outside the range. Without it that is
        sampled too, unless a table has just one row for it.
    batch
        With "array" the function is called as `f(group, count)` and returns that many samples.
        With "sum" it returns their sum.
    orders
        For common points: the "rotations" of the players' order, or its adjacent "swaps".
    max_samples
        The most to draw. By default 1e7 single samples, 1e9 in arrays or 1e12 in sums.
    method
        "auto" samples all coalitions for a table and for up to 20 players, and otherwise runs
        "common_points", which assumes a convex game.
    tol
        A gain from leaving that is acceptable, in the samples' units. By default none is.
    decimal, sheet, max_cells
        How to read a file.

    Examples
    --------
    >>> import numpy as np
    >>> luck = np.random.default_rng(0)
    >>> def wins(group):
    ...     return luck.random() < (len(group) / 3) ** 2
    >>> result = expected_core(wins, 3, reward_range=(0, 1), total=1)
    >>> result.status, result.solution.stable
    ('solved', True)
    """
    require_choice("batch", batch, ("array", "sum"))
    require_choice("orders", str(orders), ("rotations", "swaps"))
    most = whole("max_players", max_players, 1, MOST_PLAYERS)
    cap = (
        _MAX_SAMPLES[batch] if max_samples is None else whole("max_samples", max_samples, 1, 2**62)
    )
    given = () if players is None else player_list(players)
    declared = declare(given, reward_range, total, cost, confidence)
    rows = None
    if not callable(samples):
        reading = {"decimal": decimal, "sheet": sheet, "max_cells": max_cells}
        rows = sources.rows_of(samples, declared.names or None, most, **reading)
        known = sources.listed_total(rows) if total is None else declared.total
        declared = replace(declared, names=rows.players, cost=cost or rows.cost, total=known)
    count = len(declared.names)
    row = _method(method, count, most, rows is not None)
    joining = None if row is METHODS[0] else methods.joining_orders(count, orders)
    masks = methods.coalitions(count, joining)
    evidence = declared.blank(masks) if rows is None else sources.tally(rows, declared, masks)
    sampler = sources.Sampler(samples, given, batch, declared) if rows is None else None
    task = Task(evidence, joining, sampler, cap, non_negative("tol", tol) or 0.0)
    assumes = verdicts.assumptions(declared, convex=joining is not None, listed_total=total is None)
    try:
        result = drive(
            "expected_core",
            task,
            [row],
            partial(verdicts.judge, task, declared, assumes),
            start=partial(methods.best_guess, task),
            time_limit=time_limit,
            progress=progress,
        )
    except Interrupted as stop:
        raise Interrupted(_concluded(cast("Result[Split]", stop.result), row.name)) from None
    return _concluded(result, row.name)


def declare(
    players: tuple[Any, ...], limits: Any, total: float | None, cost: bool, confidence: float
) -> sources.Declared:
    """Validate what the user says about the samples."""
    try:
        low, high = limits
    except (TypeError, ValueError):
        raise InputError(f"reward_range must be (least, most), not {limits!r:.60}.") from None
    low = number("The lower end of the range", low, -LARGEST, LARGEST)
    return sources.Declared(
        names=tuple(" ".join(str(player).split()) for player in players),
        low=low,
        high=number("The upper end of the range", high, low, LARGEST, above=True),
        cost=bool(cost),
        total=None if total is None else number("The total", total, -LARGEST, LARGEST),
        confidence=number("The confidence", confidence, 0, 1, above=True, below=True),
    )


def _method(name: str, players: int, most: int, is_table: bool) -> Proposer[Task, Proposal]:
    if not players:
        raise InputError("A sampling function needs `players`: names, or a count.")
    if not 2 <= players <= _MOST_IN_ORDERS:
        raise InputError(f"The expected core is for 2 to {_MOST_IN_ORDERS} players, not {players}.")
    if name == "auto":
        name = "all_coalitions" if is_table or players <= min(_FITS, most) else "common_points"
    if name == "all_coalitions":
        require_size(players, most)
    # The method decides what the task samples, so there is no task to show it yet.
    return next(choose(METHODS, name, cast("Task", None)))


def _concluded(result: Result[Split], method: str) -> Result[Split]:
    """The driver knows only "solved" and "limit", and calls its last look "start"."""
    found, status = result.certificate, result.status
    if found.bound is None:
        status = "undecided"
    elif status == "limit" and result.solution.core_empty:
        status = "infeasible"
    elif status == "limit":
        found = replace(found, measure=f"not certified: {found.measure}")
    return replace(result, certificate=found, status=status, method=method)
