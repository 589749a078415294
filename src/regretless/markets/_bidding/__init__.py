"""`replay_bids`: spend a budget in auctions, and audit bids from anywhere."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, number, whole
from regretless._core.question import Question
from regretless._core.result import Result
from regretless._core.run import Progress, Run
from regretless._io.answers import Answer
from regretless._io.labels import counted, listed
from regretless._io.long import open_log
from regretless._io.options import flag, require_choice
from regretless._io.reading import titles
from regretless._numerics.arrays import Floats, frozen
from regretless.markets._bidding import checker
from regretless.markets._bidding.bidder import MOST_AUCTIONS
from regretless.markets._bidding.methods import (
    DUAL,
    FIRST_PRICE,
    METHODS,
    REVEALS,
    TRACE,
    Replay,
    from_nothing,
    rule_named,
    steps,
    warm_up,
)
from regretless.markets._bidding.model import (
    AuctionLog,
    BidOutcome,
    BidReplay,
    amount,
    by_episode,
    is_first_price,
    vector,
)
from regretless.markets._bidding.reading import as_log
from regretless.markets._bidding.view import rival, view

_CURVE_POINTS = 200
_PRINTED = 1e-5
"""The relative error of a total that was printed to six digits."""


def replay_bids(
    log: Any,
    budget: float,
    *,
    auction: str = "second",
    reveal: str = "all",
    history: Any = None,
    episode: int | None = None,
    max_bid: float | None = None,
    method: str = "auto",
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[BidReplay]:
    """Replay every bidder on past auctions, and bound the value that the chosen one forgoes.

    Parameters
    ----------
    log, history
        An `AuctionLog`, a file's name or a DataFrame. Bidders learn from `history`, or else from
        the log's earlier rows.
    auction
        "second" if a winner pays the price, and "first" if it pays its bid.
    reveal
        At first price, which prices a bidder is told afterwards: "all", those of its "wins", or
        "none". Of the others it learns only whether it won.
    episode
        Renew the budget after this many auctions. By default the log is one run.
    max_bid
        The highest bid. The upper bound ignores it, and so shows what it costs.
    method
        The bidder to report on. "auto" is "fluid_program" with a history, else "dual_pacing";
        at first price it is "learnt_shading", unless there are no prices to learn from.
    time_limit
        Seconds. The chosen bidder goes first, and bids 0 in the auctions that it does not reach.

    Examples
    --------
    >>> found = replay_bids(AuctionLog([2, 2, 1, 4], [1, 3, 2, 4]), budget=5).solution
    >>> found.spend <= 5, round(found.upper_bound, 9)
    (True, 7.0)
    """
    first = is_first_price(auction)
    require_choice("reveal", reveal, REVEALS)
    if reveal != "all" and not first:
        raise InputError(f"{flag('reveal')} applies only with {flag('auction', 'first')}.")
    if method == "auto" and reveal == "none" and history is None:
        method = DUAL  # Wins and losses alone teach the distribution too slowly.
    chosen, kind = (
        rule_named(method, history is not None, first),
        first * (1 + REVEALS.index(reveal)),
    )
    log, budget, length = terms(log, budget, episode, auction)
    run = Run("replay_bids", chosen.name, time_limit=time_limit, progress=progress, notes=log.notes)
    past = None if history is None else as_log(history, auction)
    cap = budget if max_bid is None else amount("max_bid", max_bid)
    has_trace = len(log) > length if past is None else past.counts is None
    if chosen.name == TRACE and not has_trace:
        raise InputError(
            f'"{TRACE}" needs a past run with an auction a row. '
            f"Pass {flag('history')}, or split the log with {flag('episode')}."
        )
    usable = [row for row in METHODS if has_trace or row.name != TRACE]
    if first:  # Earlier rows would tell a bidder prices that the auction may hide.
        usable = [row for row in FIRST_PRICE if past or from_nothing(row, budget, length)]
    if chosen not in usable:
        raise InputError(f'"{chosen.name}" needs past auctions. Pass {flag("history")}.')
    others = [row for row in usable if row is not chosen]
    hindsight = checker.hindsight_bound(log, budget, length)
    best = checker.shading_bound(log, budget, length) if first else hindsight
    times = np.unique(np.linspace(0, min(length, len(log)), _CURVE_POINTS + 1).round())
    own, baselines = Replay(log, budget, length, cap, kind), {}
    with run.spending():
        own.play(chosen, past)
    notes = [*_notes(own, past), *_approximated(chosen.name, own)]
    if run.stopped_by:
        notes.append(f"{chosen.name} did not finish, and bids 0 in the auctions that are left.")
    with run.spending():
        for row in others:
            checkpoint()
            replay = Replay(log, budget, length, cap, kind).play(row, past)
            _certified(row.name, replay, best)
            baselines[row.name] = BidOutcome(**_totals(replay, times))
            notes += _approximated(row.name, replay)
    found = BidReplay(
        **_totals(own, times),
        bidder=chosen.name,
        upper_bound=hindsight,
        auction=auction,
        shading_bound=best if first else None,
        budget=budget,
        episode=None if episode is None else length,
        n_auctions=len(log),
        n_episodes=-(-len(log) // length),
        baselines=baselines,
        notes=tuple(notes),
        _times=times,
        _plan=_plan(own, times),
        _prices=log.prices,
    )
    return run.result(found, _certified(chosen.name, own, best))


def terms(
    given: Any, budget: float, episode: int | None, auction: str
) -> tuple[AuctionLog, float, int]:
    """Validate the log, the budget and the length of an episode."""
    budget, log = amount("budget", budget), as_log(given, auction)
    if log.counts is not None and (log.counts != 1).any():
        raise InputError(
            "A log with counts has no order, so it can serve only as history. "
            "Give an auction a row, or rename the column if it means something else."
        )
    return log, budget, len(log) if episode is None else whole("episode", episode, 1, MOST_AUCTIONS)


def _certified(name: str, replay: Replay, best: float) -> Certificate:
    audit = checker.judge(
        replay.log, replay.bids, replay.budget, replay.length, bool(replay.kind), best
    )
    if not audit:
        raise RuntimeError(f"{name} failed its check, which is a bug. {audit.findings[0]}")
    return audit.certificate


def _totals(replay: Replay, times: Floats) -> dict[str, Any]:
    log, won = replay.log, checker.winnings(replay.log, replay.bids)
    paid = checker.payments(log, replay.bids, bool(replay.kind))
    whole_episodes = by_episode(paid, replay.length)[: max(1, len(log) // replay.length)]
    return {
        "spend": checker.total(paid, won),
        "wins": int(won.sum()),
        "value": checker.total(log.values, won),
        "clicks": None if log.clicks is None else checker.total(log.clicks, won),
        "bids": frozen(replay.bids),
        "_course": np.append(0, whole_episodes.mean(axis=0).cumsum())[times.astype(int)],
    }


def _plan(replay: Replay, times: Floats) -> Floats:
    knots = (
        replay.model.curve[0] if replay.model.rule == steps.TRACE else np.array([0, replay.budget])
    )
    return np.asarray(np.interp(times, np.linspace(0, replay.length, len(knots)), knots))


def _notes(replay: Replay, past: AuctionLog | None) -> Iterator[str]:
    log, length = replay.log, replay.length
    yield from log.notes
    if past is not None:
        yield from (f"In the history: {note}" for note in past.notes)
        if np.array_equal(past.prices, log.prices) and np.array_equal(past.values, log.values):
            yield "The history is the log itself, so these results flatter the bidders."
    elif not replay.kind:
        first = "episode" if len(log) > length else counted(warm_up(len(log)), "auction")
        yield (
            f"With no history, all bid as dual_pacing for the first {first}, "
            "and learn only from earlier rows."
        )
    if replay.kind > steps.REVEALED:
        told = "only the prices that they beat" if replay.kind == steps.ONLY_WINS else "no prices"
        yield f"The bidders are told {told}, and otherwise just whether they won."
    if short := len(log) % length:
        yield (
            f"The last episode ends after {short:,} of {length:,} auctions. "
            "It has the full budget, and the bidders do not know that it is short."
        )


def _approximated(name: str, replay: Replay) -> Iterator[str]:
    if name == "dynamic_program" and replay.model.rule == steps.FLUID:
        yield (
            "A value table would be too large or too coarse here, "
            "so dynamic_program used its approximation, fluid_program."
        )


def _read_bids(answer: Answer, decimal: str | None) -> Mapping[str, Any]:
    """Return the bids and any totals reported beside them, under the keys of our JSON."""
    if answer.is_table:
        log = open_log(answer.table(), decimal=decimal)
        if (place := log.head.find("bid", "bids")) is None:
            raise InputError(
                f"{log.head.name}: no column is named bid; the header has "
                f"{listed(titles(log.head))}. Give a row per auction, with its bid."
            )
        return {"bids": np.concatenate([part.numbers[place] for part in log.batches([], [place])])}
    if not isinstance(found := answer.solution, Mapping):
        return {"bids": found.bids if isinstance(found, BidOutcome) else found}
    if "bids" not in found:
        raise InputError('The answer has no "bids". Give a list with one for each auction.')
    return found


def check(
    log: Any,
    answer: Answer,
    *,
    tol: float | None,
    budget: float,
    episode: int | None = None,
    max_bid: float | None = None,
    auction: str = "second",
    decimal: str | None = None,
) -> Audit:
    """Audit a bid per auction: it passes if it keeps to the budget and forgoes at most `tol`."""
    first = is_first_price(auction)
    log, budget, length = terms(log, budget, episode, auction)
    cap = math.inf if max_bid is None else amount("max_bid", max_bid)
    with answer.reading():
        reported = _read_bids(answer, decimal)
        bids = vector("bids", reported["bids"], len(log))
        faults = list(_wrong_totals(log, bids, first, reported))
    best = (checker.shading_bound if first else checker.hindsight_bound)(log, budget, length)
    found = checker.judge(log, bids, budget, length, first, best, tol)
    for row in np.flatnonzero(bids > cap)[:1]:
        faults.append(f"Bid {row + 1:,} is {bids[row]:g}, above the highest of {cap:g}.")
    passed, findings = found.passed and not faults, (*found.findings, *map(Finding, faults))
    conclusion = f"The bids {'pass' if passed else 'do not pass'}."
    if (bound := found.certificate.bound) is not None:
        conclusion += (
            f" They keep to the budget, and {rival(auction)} could win at most "
            f"{format_bound(bound)} more value."
        )
    return Audit(found.certificate, passed, findings, _conclusion=conclusion)


def _wrong_totals(
    log: AuctionLog, bids: Floats, first: bool, reported: Mapping[str, Any]
) -> Iterator[str]:
    won = checker.winnings(log, bids)
    paid = checker.payments(log, bids, first)
    columns = {"spend": paid, "wins": won, "value": log.values, "clicks": log.clicks}
    for key, column in columns.items():
        if column is not None and reported.get(key) is not None:
            given, true = number(f'The reported "{key}"', reported[key]), checker.total(column, won)
            if abs(given - true) > _PRINTED * true * (key != "wins"):
                yield f'The answer gives {given:.12g} as "{key}", but its bids come to {true:.12g}.'


QUESTION = Question(
    methods=(*METHODS, *(row for row in FIRST_PRICE if row not in METHODS)),
    view=view,
    check=check,
    meaning="How much more value the same budget could win with the whole log known. "
    "At first price the rival must bid a fixed share of value.",
)
