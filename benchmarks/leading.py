"""Commitments and security games beside HiGHS. Our times include building and checking."""

from timing import duration, heading, ratio, row, run_sections, timed  # isort: skip

from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from regretless import games


def plain(a, b):
    """One HiGHS program per action of the follower."""
    size, count = a.shape
    found = (
        linprog(-a[:, j], (b - b[:, [j]]).T, np.zeros(count), np.ones((1, size)), [1])
        for j in range(count)
    )
    return max(-one.fun for one in found if one.status == 0)


def commit(a, b):
    result = games.stackelberg(games.StrategicGame([a, b]))
    assert result.status == "solved"
    return result.solution.payoffs[0]


def tables():
    heading("200 x 200", "Ours", "One HiGHS LP per action", "Ratio")
    a, noise = np.random.default_rng(0).random((2, 200, 200))
    cases = {"independent": noise, "correlation -0.7": noise - a, "zero-sum": -a}
    cases |= {"correlation -0.995": noise / 10 - a, "zero-sum but for 0.1% noise": noise / 1000 - a}
    for name, b in cases.items():
        (ours, value), (peer, truth) = timed(partial(commit, a, b)), timed(partial(plain, a, b))
        assert abs(value - truth) < 1e-6
        row(name, duration(ours), duration(peer), ratio(peer, ours))


def eraser(table, resources):
    """The compact mixed-integer program: coverage, the attacked target, and both payoffs."""
    size, big = table.shape[1], np.ptp(table)
    ones, same = np.ones((size, 1)), sparse.identity(size)
    ours, theirs = sparse.diags(table[1] - table[0]), sparse.diags(table[3] - table[2])
    blocks = [
        [ones.T, None, None, None],
        [None, ones.T, None, None],
        [ours, big * same, ones, None],
        [theirs, None, None, ones],
        [theirs, big * same, None, ones],
    ]
    free = np.full(size, np.inf)
    low = np.r_[0, 1, -free, table[3], -free]
    high = np.r_[resources, 1, table[1] + big, free, table[3] + big]
    return -milp(
        np.r_[np.zeros(2 * size), -1, 0],
        constraints=LinearConstraint(sparse.bmat(blocks), low, high),
        integrality=np.r_[np.zeros(size), np.ones(size), 0, 0],
        bounds=Bounds(np.r_[np.zeros(2 * size), -big, -big], np.r_[np.ones(2 * size), big, big]),
    ).fun


def defend(table, resources):
    names = ("defender_covered", "defender_uncovered", "attacker_covered", "attacker_uncovered")
    game = games.SecurityGame(**dict(zip(names, table, strict=True)), resources=resources)
    result = games.stackelberg(game)
    assert result.status == "solved"
    return result.solution.payoffs[0]


def security():
    heading("Targets", "Ours", "HiGHS, compact MILP", "Ratio")
    for size in (300, 1000, 10_000, 100_000, 1_000_000):
        table = np.random.default_rng(0).uniform(1, 10, (4, size)) * [[1], [-1], [-1], [1]]
        ours, value = timed(partial(defend, table, size // 10))
        cells = ["not run", ""]
        if size <= 1000:
            peer, truth = timed(partial(eraser, table, size // 10))
            assert abs(value - truth) < 1e-2
            cells = [duration(peer), ratio(peer, ours)]
        row(f"{size:,}", duration(ours), *cells)


if __name__ == "__main__":
    run_sections(tables, security)
