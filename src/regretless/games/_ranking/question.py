"""`rank`."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from regretless._core.clock import Clock, OutOfTime, running
from regretless._core.errors import non_negative, number, whole
from regretless._core.question import choose
from regretless._core.result import Result
from regretless._core.run import Interrupted, Progress, Seed, Verdict, drive, seeded
from regretless._io.labels import counted, listed
from regretless._io.options import MAX_CELLS
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless.games._checkers.ranking import judge
from regretless.games._ranking.bradley_terry import bradley_terry, has_maximum
from regretless.games._ranking.catalogue import METHODS
from regretless.games._ranking.graphs import cycles_of, groups_of
from regretless.games._ranking.league import League
from regretless.games._ranking.nash_averaging import Proposal, unbeaten
from regretless.games._ranking.ranking import Ranking

_MOST_SETS = 5
_FEWEST_RESAMPLES = 20
_FEW_OF_A_PAIR = 5
_FEW_OF_A_PLAYER = 10


def rank(
    matches: Any,
    *,
    players: Sequence[str] | None = None,
    resamples: int = 200,
    method: str = "auto",
    tol: float | None = None,
    confidence: float = 0.95,
    time_limit: float | None = None,
    rng: Seed = 0,
    executor: Executor | None = None,
    progress: Callable[[Progress], None] | None = None,
    sides: Sequence[str] | None = None,
    result: str | None = None,
    scores: Sequence[str] | None = None,
    wins: Sequence[str] | None = None,
    winner: str | None = None,
    loser: str | None = None,
    count: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Result[Ranking]:
    """Rate players by their results against the most even mixture that none of them beats.

    Where some pairs never met, that mixture rests on results that nobody saw, so the players are
    ordered by Bradley-Terry.

    Parameters
    ----------
    matches
        A file, a DataFrame or a list with rows of `winner, loser` or `a, b, score_a, score_b`;
        or a square table of the row player's win rates, wins or margins, with NaN for a pair that
        never met.
    players
        The names for a square table that has none.
    resamples, confidence
        The size of the bootstrap (0 for no intervals) and the level of the intervals. A table of
        rates has no matches, and so no intervals.
    tol
        Largest acceptable edge of a player over the mixture, and shortfall of its entropy in
        nats. The defaults are 1e-9 of the largest margin, and 1e-6.
    time_limit
        Seconds after which to return the best mixture and the resamples so far, as a "limit".
    executor
        Shares out the bootstrap. The numbers do not depend on it.
    sides, result, scores, wins, winner, loser, count
        The columns of a log, where their content leaves doubt: the two players' (`sides`) with a
        `result`, two `scores` or two totals of `wins`; or `winner` and `loser`. `count` says how
        often each row happened.
    decimal, sheet, max_cells
        How to read a file, as in `read`.

    Examples
    --------
    >>> found = rank([[0.5, 0.6, 0.45], [0.4, 0.5, 0.65], [0.55, 0.35, 0.5]]).solution
    >>> found.weights.round(4).tolist(), found.cycles
    ([0.5, 0.1667, 0.3333], (('1', '2', '3'),))
    """
    from regretless.games._ranking.reading import league_of

    resamples, tol = whole("resamples", resamples), non_negative("tol", tol)
    confidence = number("confidence", confidence, 0, 1, above=True, below=True)
    limit, generator = non_negative("time_limit", time_limit), seeded(rng)
    columns = {"sides": sides, "result": result, "scores": scores, "wins": wins, "count": count}
    league = league_of(
        matches, players, decimal, sheet, max_cells, winner=winner, loser=loser, **columns
    )
    started = time.perf_counter()
    deadline = math.inf if limit is None else started + limit
    methods = choose(METHODS, method, league.merged)
    size, (blank, spans) = len(league.merged), _described(league, confidence)
    found = drive(
        "rank",
        league.merged,
        methods,
        _judge(league, blank, tol),
        start=lambda: (np.full(size, 1 / size), np.zeros(size)),
        time_limit=None if limit is None else max(0.0, deadline - time.perf_counter()),
        progress=progress,
        rng=generator,
    )
    if not resamples or league.draws is None:
        return replace(found, seconds=time.perf_counter() - started)
    if blank.n_unplayed:  # One unseen result can move all the weight.
        unknown = np.broadcast_to([[[0.0, 1.0]], [[-1.0, 0.0]]], (2, *spans.shape))
        ranking = _with_intervals(found.solution, unknown, spans)
        return replace(found, solution=ranking, seconds=time.perf_counter() - started)
    from regretless.games._ranking.bootstrap import resampled

    samples = list[Floats]()
    batches = resampled(league, resamples, int(generator.integers(1 << 62)), executor)
    try:
        with running(Clock(deadline, lambda: None)), closing(batches):
            for batch in batches:
                samples += batch
                if progress is not None:
                    stage = f"resample {len(samples):,} of {resamples:,}"
                    progress(Progress(stage, time.perf_counter() - started, None))
    except OutOfTime:
        pass
    except KeyboardInterrupt:
        raise Interrupted(_with_samples(found, samples, resamples, spans, started)) from None
    return _with_samples(found, samples, resamples, spans, started)


def _judge(
    league: League, blank: Ranking, tol: float | None
) -> Callable[[Proposal], Verdict[Ranking]]:
    witness = cache(lambda: unbeaten(league.merged)[1])

    def verdict(proposal: Proposal) -> Verdict[Ranking]:
        weights = league.shared(proposal[0])
        prices = league.shared(witness() if proposal[1] is None else proposal[1]) / league.scale
        found = judge(league.margins, weights, prices, tol)
        ranking = replace(
            blank,
            weights=frozen(weights),
            ratings=frozen(found.ratings),
            edge=found.edge,
            entropy_gap=found.entropy_gap,
        )
        if ranking.ranked_by == "nash":
            ranking = replace(ranking, order=_by_nash(ranking))
        # Being unbeaten comes first; entropy only chooses among such mixtures.
        shortfall = found.edge / league.scale + 1e-6 * found.entropy_gap
        return Verdict(ranking, found.certificate, found.passed, shortfall)

    return verdict


def _by_nash(found: Ranking) -> tuple[str, ...]:
    """Players in the mixture all have rating 0, so weight decides among them."""
    ratings = np.where(found.ratings >= -2 * found.edge, 0, found.ratings)
    ratings = (ratings / (np.abs(ratings).max() or 1)).round(9)
    order = np.lexsort((-found.bradley_terry.round(6), -found.weights.round(9), -ratings))
    return tuple(found.players[player] for player in order)


def _by_strength(
    strengths: Floats, lows: Floats, matches: Floats, groups: Indices
) -> tuple[Indices, Indices]:
    """Order the groups by their matches, and each group by strength.

    A barely seen player leads only if the whole interval is above the best of the others. Return
    the order, and the players who were held back by that.
    """
    most, best = np.zeros(groups.max() + 1), np.full(groups.max() + 1, -np.inf)
    np.maximum.at(most, groups, matches)
    seen = matches >= np.minimum(_FEW_OF_A_PLAYER, most[groups] / 4)
    np.maximum.at(best, groups[seen], strengths[seen])
    held = ~seen & (strengths >= best[groups]) & (lows <= best[groups])
    keys = np.where(held, best[groups], strengths).round(6)
    sizes = np.bincount(groups, matches)[groups]
    return np.lexsort((-strengths.round(6), held, -keys, groups, -sizes)), np.flatnonzero(held)


def _described(league: League, confidence: float) -> tuple[Ranking, Floats]:
    """Work out all that does not depend on the mixture, and the intervals of the strengths."""
    names, played, groups = league.players, league.played, groups_of(league.points)
    strengths, errors = bradley_terry(league.points, groups)
    reach = -NormalDist().inv_cdf((1 - confidence) / 2) * errors
    spans, matches = np.column_stack([strengths - reach, strengths + reach]), played.sum(axis=1)
    order, held = _by_strength(strengths, spans[:, 0], matches, groups)
    fewest = played[~np.eye(len(names), dtype=bool)].min()
    sparse = fewest < min(_FEW_OF_A_PAIR, played.max() / 10)
    triangles, cycles = cycles_of(league.margins * np.sqrt(played))
    linked = _sets(names, groups)
    clones = tuple(members for members in _sets(names, league.classes) if len(members) > 1)
    unplayed, pairs = (int((played == 0).sum()) - len(names)) // 2, math.comb(len(names), 2)
    notes = list(league.notes)
    if unplayed:
        notes.append(
            f"{unplayed:,} of {pairs:,} pairs never met, so the order is by Bradley-Terry. Weights "
            "and Nash ratings count them as even, which flatters players with few opponents."
        )
    elif sparse:
        notes.append(
            f"Some pairs met only {counted(round(fewest), 'time')}, so the order is by "
            "Bradley-Terry. Weights and Nash ratings count them as much as any other pair."
        )
    if sparse and held.size:
        notes.append(f"Too few matches to be put first: {listed(names[i] for i in held)}.")
    if len(linked) > 1:
        notes.append(
            f"There are {len(linked):,} groups that never met, so compare ratings only within "
            f"one: {_named(linked)}."
        )
    if clones and not unplayed:
        notes.append(f"Clones count as one player and share its weight: {_named(clones)}.")
    if not has_maximum(league.points, groups):
        notes.append(
            "Some players won or lost every match against the rest. To keep Bradley-Terry "
            "ratings finite, each player was given one draw with an average player."
        )
    blank = Ranking(
        players=names,
        order=tuple(names[player] for player in order),
        ranked_by="bradley_terry" if sparse else "nash",
        weights=np.empty(0),
        ratings=np.empty(0),
        bradley_terry=frozen(strengths),
        n_matches=frozen(matches.round().astype(np.int64)),
        confidence=confidence,
        edge=math.inf,
        entropy_gap=math.inf,
        cycles=tuple(tuple(names[player] for player in cycle) for cycle in cycles),
        n_triangles=triangles,
        groups=linked,
        clones=clones,
        n_unplayed=unplayed,
        notes=tuple(notes),
    )
    return blank, spans


def _sets(names: Sequence[str], numbers: Indices) -> tuple[tuple[str, ...], ...]:
    sets: dict[int, list[str]] = {}
    for name, position in zip(names, numbers.tolist(), strict=True):
        sets.setdefault(position, []).append(name)
    return tuple(map(tuple, sets.values()))


def _named(sets: Sequence[Sequence[str]]) -> str:
    shown = "; ".join(listed(members, 4) for members in sets[:_MOST_SETS])
    return shown + f"; and {len(sets) - _MOST_SETS:,} more" * (len(sets) > _MOST_SETS)


def _with_intervals(ranking: Ranking, ends: Floats, spans: Floats) -> Ranking:
    """Attach the ends of weights and ratings, widened to hold the estimates, and of strengths."""
    estimates = np.array([ranking.weights, ranking.ratings])
    ends = np.stack([np.minimum(ends[..., 0], estimates), np.maximum(ends[..., 1], estimates)], -1)
    weights, ratings = frozen(ends)
    intervals = {"weights": weights, "ratings": ratings, "bradley_terry": frozen(spans)}
    return replace(ranking, intervals=intervals)


def _with_samples(
    result: Result[Ranking], samples: list[Floats], wanted: int, spans: Floats, started: float
) -> Result[Ranking]:
    ranking, done = result.solution, len(samples)
    if done >= min(wanted, _FEWEST_RESAMPLES):
        tail = (1 - ranking.confidence) / 2
        ends = np.moveaxis(np.quantile(samples, [tail, 1 - tail], axis=0, method="weibull"), 0, -1)
        ranking = replace(_with_intervals(ranking, ends, spans), n_resamples=done)
    if done < wanted:
        note = f"The bootstrap was stopped after {done:,} of {counted(wanted, 'resample')}."
        ranking = replace(ranking, notes=(*ranking.notes, note))
    status = "limit" if done < wanted else result.status
    return replace(result, solution=ranking, status=status, seconds=time.perf_counter() - started)
