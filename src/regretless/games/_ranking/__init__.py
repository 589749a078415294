"""`rank`: rate players from their matches, in a way that clones and cycles do not distort."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from regretless._core.errors import non_negative, number, whole
from regretless._core.question import Question, choose
from regretless._core.result import Result, Status
from regretless._core.run import Progress, Run, Seed, Verdict, seeded
from regretless._io.labels import counted
from regretless._io.options import MAX_CELLS
from regretless._numerics.arrays import Floats, frozen
from regretless.games._ranking.audit import check
from regretless.games._ranking.checker import judge
from regretless.games._ranking.methods import METHODS, Proposal, resampled, unbeaten
from regretless.games._ranking.model import League, Ranking
from regretless.games._ranking.reading import league_of
from regretless.games._ranking.standings import standings
from regretless.games._ranking.view import MEANING, view

__all__ = ["Ranking", "rank"]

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
    resamples, tol = whole("resamples", resamples), non_negative("tol", tol)
    confidence = number("confidence", confidence, 0, 1, above=True, below=True)
    columns = {"sides": sides, "result": result, "scores": scores, "wins": wins, "count": count}
    league = league_of(
        matches, players, decimal, sheet, max_cells, winner=winner, loser=loser, **columns
    )
    run = Run("rank", time_limit=time_limit, progress=progress, problem=league, notes=league.notes)
    methods, generator = choose(METHODS, method, league.merged), seeded(rng)
    size, (blank, spans) = len(league.merged), standings(league, confidence)
    best = run.search(
        league.merged,
        methods,
        _judge(league, blank, tol),
        start=lambda: (np.full(size, 1 / size), np.zeros(size)),
        rng=generator,
    )
    if not resamples or league.draws is None:
        return run.conclude(best)
    if blank.n_unplayed:  # One unseen result can move all the weight.
        unknown = np.broadcast_to([[[0.0, 1.0]], [[-1.0, 0.0]]], (2, *spans.shape))
        return run.conclude(replace(best, solution=_with_intervals(best.solution, unknown, spans)))
    samples = list[Floats]()
    batches = resampled(league, resamples, int(generator.integers(1 << 62)), executor)
    method, run.method, run.total = run.method, "resample", resamples
    with run.spending(), closing(batches):
        for batch in batches:
            samples += batch
            run.done = len(samples)
    run.method, ranking = method, _with_samples(best.solution, samples, resamples, spans)
    status: Status = "solved" if len(samples) == resamples else "limit"
    return run.conclude(replace(best, solution=ranking), status)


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


def _with_intervals(ranking: Ranking, ends: Floats, spans: Floats) -> Ranking:
    """Attach the ends of weights and ratings, widened to hold the estimates, and of strengths."""
    estimates = np.array([ranking.weights, ranking.ratings])
    ends = np.stack([np.minimum(ends[..., 0], estimates), np.maximum(ends[..., 1], estimates)], -1)
    weights, ratings = frozen(ends)
    intervals = {"weights": weights, "ratings": ratings, "bradley_terry": frozen(spans)}
    return replace(ranking, intervals=intervals)


def _with_samples(ranking: Ranking, samples: list[Floats], wanted: int, spans: Floats) -> Ranking:
    """Attach the bootstrap's percentiles, unless a limit left too few resamples."""
    done = len(samples)
    if done >= min(wanted, _FEWEST_RESAMPLES):
        tail = (1 - ranking.confidence) / 2
        ends = np.moveaxis(np.quantile(samples, [tail, 1 - tail], axis=0, method="weibull"), 0, -1)
        ranking = replace(_with_intervals(ranking, ends, spans), n_resamples=done)
    if done < wanted:
        note = f"The bootstrap was stopped after {done:,} of {counted(wanted, 'resample')}."
        ranking = replace(ranking, notes=(*ranking.notes, note))
    return ranking


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)
