"""Maximin shares against prtpy, the time to allocate, and the online rules' worst ratios."""

from timing import duration, heading, ratio, row, run_sections, timed  # isort: skip

import multiprocessing
from itertools import product

import numpy as np

from regretless import sharing

PEER_SECONDS = 20
FASTEST = "complete_karmarkar_karp"
"""It can only minimise the spread of the sums, so its smallest sum may be below the share."""


def points(people, items, seed=0):
    """Each person spreads 1000 points."""
    rng = np.random.default_rng(seed)
    return [rng.multinomial(1000, rng.dirichlet([1] * items)).tolist() for _ in range(people)]


def peer(algorithm, table):
    import prtpy

    options = {
        "algorithm": getattr(prtpy.partitioning, algorithm),
        "outputtype": prtpy.out.SmallestSum,
    }
    if algorithm != FASTEST:
        options["objective"] = prtpy.obj.MaximizeSmallestSum
    return timed(
        lambda: [prtpy.partition(numbins=len(table), items=v, **options) for v in table], 0
    )


def shares():
    heading("5 people, 20 items", "prtpy's method", "prtpy", "regretless", "ratio")
    for seed, algorithm in product(range(2), (FASTEST, "complete_greedy", "integer_programming")):
        table = points(5, 20, seed)
        ours, result = timed(lambda table=table: sharing.maximin_shares(table))
        with multiprocessing.Pool(1) as pool:  # prtpy can take minutes, so it must be stoppable.
            pool.apply(peer, (algorithm, points(2, 4)))
            try:
                theirs, found = pool.apply_async(peer, (algorithm, table)).get(PEER_SECONDS)
                short = np.subtract(result.solution.maximin_shares, found)
                assert short.min() >= 0 if algorithm == FASTEST else not short.any()
                over = ""
            except multiprocessing.TimeoutError:
                theirs, over = PEER_SECONDS, "over "
        figures = over + duration(theirs), duration(ours), over + ratio(theirs, ours)
        row(f"seed {seed}", algorithm, *figures)


def allocations():
    heading("people x items", "maximin", "nash_welfare", "maximin, chores")
    for size in ((3, 10), (5, 20), (8, 40)):
        cells = []
        for options in ({}, {"rule": "nash_welfare"}, {"chores": True}):
            result = sharing.divide(points(*size), time_limit=20, **options)
            cells.append(duration(result.seconds) + " (limit)" * (result.status == "limit"))
        row("{} x {}".format(*size), *cells)


def online():
    heading("15,000 cases of six items", "promised", "worst seen")
    for people, chores in ((2, False), (2, True), (3, True)):
        tables = (points(people, 6, seed) for seed in range(15_000))
        found = [sharing.divide(t, rule="online", chores=chores).solution for t in tables]
        worst = (max if chores else min)(each.ratio for each in found if each.ratio is not None)
        kind = "chores" if chores else "goods"
        row(f"{kind}, {people} people", f"{found[0].guarantee:.4f}", f"{worst:.4f}")


if __name__ == "__main__":
    run_sections(shares, allocations, online)
