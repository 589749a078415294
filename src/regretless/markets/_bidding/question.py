"""Replay the bidders on a log."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless._io.labels import counted
from regretless._io.options import flag
from regretless._numerics.arrays import Floats
from regretless.markets._bidding import checker, steps
from regretless.markets._bidding.auctions import AuctionLog, amount, by_episode
from regretless.markets._bidding.bidder import MOST_AUCTIONS
from regretless.markets._bidding.catalogue import METHODS, TRACE, rule_named
from regretless.markets._bidding.outcomes import BidOutcome, BidReplay
from regretless.markets._bidding.reading import as_log
from regretless.markets._bidding.replay import Run, warm_up

_CURVE_POINTS = 200


def replay_bids(
    log: Any,
    budget: float,
    *,
    history: Any = None,
    episode: int | None = None,
    max_bid: float | None = None,
    method: str = "auto",
) -> Result[BidReplay]:
    """Replay every bidder on past auctions, and bound the value that the chosen one forgoes.

    Parameters
    ----------
    log, history
        An `AuctionLog`, a file's name or a DataFrame. Bidders learn from `history`, or else from
        the log's earlier rows.
    episode
        Renew the budget after this many auctions. By default the log is one run.
    max_bid
        The highest bid. The upper bound ignores it, and so shows what it costs.
    method
        The bidder to report on. "auto" is "fluid_program" with a history, else "dual_pacing".

    Examples
    --------
    >>> found = replay_bids(AuctionLog([2, 2, 1, 4], [1, 3, 2, 4]), budget=5).solution
    >>> found.spend <= 5, round(found.upper_bound, 9)
    (True, 7.0)
    """
    started, chosen = time.perf_counter(), rule_named(method, history is not None)
    log, budget, length = terms(log, budget, episode)
    past = None if history is None else as_log(history)
    cap = budget if max_bid is None else amount("max_bid", max_bid)
    has_trace = len(log) > length if past is None else past.counts is None
    if chosen.name == TRACE and not has_trace:
        raise InputError(
            f'"{TRACE}" needs a past run with an auction a row. '
            f"Pass {flag('history')}, or split the log with {flag('episode')}."
        )
    rules = [rule for rule in METHODS if has_trace or rule.name != TRACE]
    runs = {rule.name: Run(log, budget, length, cap).play(rule, past) for rule in rules}
    best = checker.hindsight_bound(log, budget, length)
    certificates = {name: _certified(name, run, best) for name, run in runs.items()}
    times = np.unique(np.linspace(0, min(length, len(log)), _CURVE_POINTS + 1).round())
    totals = {name: _totals(run, times) for name, run in runs.items()}
    found = BidReplay(
        **totals.pop(chosen.name),
        bidder=chosen.name,
        upper_bound=best,
        budget=budget,
        episode=None if episode is None else length,
        n_auctions=len(log),
        n_episodes=-(-len(log) // length),
        baselines={name: BidOutcome(**each) for name, each in totals.items()},
        notes=tuple(_notes(runs["dynamic_program"], past)),
        _times=times,
        _plan=_plan(runs[chosen.name], times),
    )
    seconds = time.perf_counter() - started
    return Result("replay_bids", found, certificates[chosen.name], "solved", chosen.name, seconds)


def terms(given: Any, budget: float, episode: int | None) -> tuple[AuctionLog, float, int]:
    """Validate the log, the budget and the length of an episode."""
    budget, log = amount("budget", budget), as_log(given)
    if log.counts is not None and (log.counts != 1).any():
        raise InputError(
            "A log with counts has no order, so it can serve only as history. "
            "Give an auction a row, or rename the column if it means something else."
        )
    return log, budget, len(log) if episode is None else whole("episode", episode, 1, MOST_AUCTIONS)


def _certified(name: str, run: Run, best: float) -> Certificate:
    audit = checker.judge(run.log, run.bids, run.budget, run.length, best)
    if not audit:
        raise RuntimeError(f"{name} failed its check, which is a bug. {audit.findings[0]}")
    return audit.certificate


def _totals(run: Run, times: Floats) -> dict[str, Any]:
    log, won = run.log, checker.winnings(run.log, run.bids)
    whole_episodes = by_episode(log.prices * won, run.length)[: max(1, len(log) // run.length)]
    return {
        "spend": checker.total(log.prices, won),
        "wins": int(won.sum()),
        "value": checker.total(log.values, won),
        "clicks": None if log.clicks is None else checker.total(log.clicks, won),
        "bids": run.bids,
        "_course": np.append(0, whole_episodes.mean(axis=0).cumsum())[times.astype(int)],
    }


def _plan(run: Run, times: Floats) -> Floats:
    knots = run.model.curve[0] if run.model.rule == steps.TRACE else np.array([0, run.budget])
    return np.asarray(np.interp(times, np.linspace(0, run.length, len(knots)), knots))


def _notes(program: Run, past: AuctionLog | None) -> Iterator[str]:
    log, length = program.log, program.length
    yield from log.notes
    if past is not None:
        yield from (f"In the history: {note}" for note in past.notes)
        if np.array_equal(past.prices, log.prices) and np.array_equal(past.values, log.values):
            yield "The history is the log itself, so these results flatter the bidders."
    else:
        first = "episode" if len(log) > length else counted(warm_up(len(log)), "auction")
        yield (
            f"With no history, all bid as dual_pacing for the first {first}, "
            "and learn only from earlier rows."
        )
    if short := len(log) % length:
        yield (
            f"The last episode ends after {short:,} of {length:,} auctions. "
            "It has the full budget, and the bidders do not know that it is short."
        )
    if program.model.rule == steps.FLUID:
        yield (
            "A value table would be too large or too coarse here, "
            "so dynamic_program used its approximation, fluid_program."
        )
