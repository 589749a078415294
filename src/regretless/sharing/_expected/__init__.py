"""`expected_core`: a split that no group expects to gain by leaving, from noisy samples."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from regretless._core.certificate import format_bound
from regretless._core.errors import InputError, non_negative, whole
from regretless._core.question import Proposer, Question, choose, spelled
from regretless._core.result import Result, Status
from regretless._core.run import Progress, Run
from regretless._core.view import View
from regretless._io.options import MAX_CELLS, require_choice
from regretless.sharing._coalitions.game import Players, player_list
from regretless.sharing._coalitions.rows import MAX_PLAYERS, MOST_PLAYERS, require_size
from regretless.sharing._coalitions.split import Split
from regretless.sharing._expected import judging, methods, model
from regretless.sharing._expected.methods import METHODS, Proposal, Task
from regretless.sharing._splits.view import view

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
    declared = model.declare(given, reward_range, total, cost, confidence)
    rows = None
    if not callable(samples):
        reading = {"decimal": decimal, "sheet": sheet, "max_cells": max_cells}
        rows = model.rows_of(samples, declared.names or None, most, **reading)
        declared = declared.completed_by(rows)
    count = len(declared.names)
    row = _method(spelled(method), count, most, rows is not None)
    joining = None if row is METHODS[0] else methods.joining_orders(count, orders)
    masks = methods.coalitions(count, joining)
    evidence = declared.blank(masks) if rows is None else model.tally(rows, declared, masks)
    sampler = model.Sampler(samples, given, batch, declared) if rows is None else None
    task = Task(evidence, joining, sampler, cap, non_negative("tol", tol) or 0.0)
    assumes = judging.assumptions(declared, convex=joining is not None, listed_total=total is None)
    run = Run("expected_core", time_limit=time_limit, progress=progress)
    judge = partial(judging.judge, task, declared, assumes)
    verdict = run.search(task, [row], judge, start=partial(methods.best_guess, task))
    split, found, run.method = verdict.solution, verdict.certificate, row.name
    if rows is not None:
        replaced = total is not None and bool((rows.masks == masks[-1]).any())
        run.notes = [*rows.notes, f"Values are means of {split.n_samples:,} samples in all."]
        run.notes += ["--total replaces the file's value for everyone."] * replaced
    status: Status = "solved" if verdict.passed else "infeasible" if split.core_empty else "limit"
    if found.bound is None:
        status = "undecided"
    elif status == "limit":
        found = replace(found, measure=f"not certified: {found.measure}")
    return run.result(split, found, status)


def _method(name: str, players: int, most: int, is_table: bool) -> Proposer[Task, Proposal]:
    if not players:
        raise InputError("A sampling function needs `players`: names, or a count.")
    if not 2 <= players <= _MOST_IN_ORDERS:
        raise InputError(f"The expected core is for 2 to {_MOST_IN_ORDERS} players, not {players}.")
    if name == "auto":
        name = "all_coalitions" if is_table or players <= min(_FITS, most) else "common_points"
    if name == "all_coalitions":
        require_size(players, most)
    return next(choose(METHODS, name))


def _view(result: Result[Split]) -> View:
    """Show the split as any other, and say what the samples guarantee."""
    found = result.certificate
    if found.bound is None or found.confidence is None:
        promise = (
            "This split is not certified: the samples show that the game is not convex, "
            "as this method needs. Use --method all_coalitions."
        )
    else:
        more = f" more than {format_bound(found.bound)}" * bool(found.bound)
        none = "no stable split exists, and under this one " * bool(result.solution.core_empty)
        short = "This split is not certified as stable: that takes more samples, if any split is. "
        promise = (
            f"{short * (result.status == 'limit')}With {100 * found.confidence:.12g}% confidence, "
            f"{none}no group expects to gain{more} by leaving."
        )
    return replace(view(result), promise=promise)


QUESTION = Question(methods=METHODS, view=_view, check=judging.check, meaning=judging.MEANING)
