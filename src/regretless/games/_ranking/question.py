"""`rank`."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from regretless._core.catalogue import choose
from regretless._core.clock import Clock, OutOfTime, running
from regretless._core.driver import Interrupted, Progress, Seed, Verdict, drive, seeded
from regretless._core.errors import non_negative, number, whole
from regretless._core.result import Result
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless._tables.labels import counted, listed
from regretless._tables.options import MAX_CELLS
from regretless.games._checkers.ranking import judge
from regretless.games._ranking.bradley_terry import bradley_terry, has_maximum
from regretless.games._ranking.catalogue import METHODS
from regretless.games._ranking.graphs import cycles_of, groups_of
from regretless.games._ranking.league import League
from regretless.games._ranking.nash_averaging import Proposal, unbeaten
from regretless.games._ranking.ranking import ESTIMATES, Ranking

_MOST_SETS = 5
_FEWEST_RESAMPLES = 20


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
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Result[Ranking]:
    """Rate players by their results against the most even mixture that none of them beats.

    Parameters
    ----------
    matches
        A file, a DataFrame or a list with rows of `winner, loser` or `a, b, score_a, score_b`;
        or a square table of the row player's win rates, wins or margins. Pairs that never met
        (NaN in a table) count as even.
    players
        The names for a square table that has none.
    resamples, confidence
        The size of the bootstrap (0 for none) and the level of its intervals. A table of rates
        has no matches to resample.
    tol
        Largest acceptable edge of a player over the mixture, and shortfall of its entropy in
        nats. The defaults are 1e-9 of the largest margin, and 1e-6.
    time_limit
        Seconds after which to return the best mixture and the resamples so far, as a "limit".
    executor
        Shares out the bootstrap. The numbers do not depend on it.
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
    league = league_of(matches, players, decimal, sheet, max_cells)
    started = time.perf_counter()
    deadline = math.inf if limit is None else started + limit
    methods = choose(METHODS, method, league.merged)
    groups, size = groups_of(league.points), len(league.merged)
    result = drive(
        "rank",
        league.merged,
        methods,
        _judge(league, _described(league, groups, confidence), tol),
        start=lambda: (np.full(size, 1 / size), np.zeros(size)),
        time_limit=None if limit is None else max(0.0, deadline - time.perf_counter()),
        progress=progress,
        rng=generator,
    )
    if not resamples or league.draws is None:
        return replace(result, seconds=time.perf_counter() - started)
    from regretless.games._ranking.bootstrap import resampled

    seed, samples = int(generator.integers(1 << 62)), list[Floats]()
    batches = resampled(league, groups, result.solution.bradley_terry, resamples, seed, executor)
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
        raise Interrupted(_with_intervals(result, samples, resamples, started)) from None
    return _with_intervals(result, samples, resamples, started)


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
        # Being unbeaten comes first; entropy only chooses among such mixtures.
        shortfall = found.edge / league.scale + 1e-6 * found.entropy_gap
        return Verdict(ranking, found.certificate, found.passed, shortfall)

    return verdict


def _described(league: League, groups: Indices, confidence: float) -> Ranking:
    """Work out all that does not depend on the mixture."""
    names, played = league.players, league.points + league.points.T
    triangles, cycles = cycles_of(league.margins * np.sqrt(played))
    linked = _sets(names, groups)
    clones = tuple(members for members in _sets(names, league.classes) if len(members) > 1)
    unplayed, pairs = (int((played == 0).sum()) - len(names)) // 2, math.comb(len(names), 2)
    notes = list(league.notes)
    if unplayed:
        notes.append(f"{unplayed:,} of {pairs:,} pairs never met. Nash ratings count them as even.")
    if len(linked) > 1:
        notes.append(
            f"There are {len(linked):,} groups that never met, so compare ratings only within "
            f"one: {_named(linked)}."
        )
    if clones:
        notes.append(f"Clones count as one player and share its weight: {_named(clones)}.")
    if not has_maximum(league.points, groups):
        notes.append(
            "Some players won or lost every match against the rest. To keep Bradley-Terry "
            "ratings finite, each player was given one draw with an average player."
        )
    return Ranking(
        players=names,
        weights=np.empty(0),
        ratings=np.empty(0),
        bradley_terry=frozen(bradley_terry(league.points, groups)),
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


def _sets(names: Sequence[str], numbers: Indices) -> tuple[tuple[str, ...], ...]:
    sets: dict[int, list[str]] = {}
    for name, position in zip(names, numbers.tolist(), strict=True):
        sets.setdefault(position, []).append(name)
    return tuple(map(tuple, sets.values()))


def _named(sets: Sequence[Sequence[str]]) -> str:
    shown = "; ".join(listed(members, 4) for members in sets[:_MOST_SETS])
    return shown + f"; and {len(sets) - _MOST_SETS:,} more" * (len(sets) > _MOST_SETS)


def _with_intervals(
    result: Result[Ranking], samples: list[Floats], wanted: int, started: float
) -> Result[Ranking]:
    ranking, done = result.solution, len(samples)
    if done >= min(wanted, _FEWEST_RESAMPLES):
        tail = (1 - ranking.confidence) / 2
        ends = np.moveaxis(np.quantile(samples, [tail, 1 - tail], axis=0, method="weibull"), 0, -1)
        intervals = dict(zip(ESTIMATES, frozen(ends), strict=True))
        ranking = replace(ranking, intervals=intervals, n_resamples=done)
    if done < wanted:
        note = f"The bootstrap was stopped after {done:,} of {counted(wanted, 'resample')}."
        ranking = replace(ranking, notes=(*ranking.notes, note))
    status = "limit" if done < wanted else result.status
    return replace(result, solution=ranking, status=status, seconds=time.perf_counter() - started)
