"""Stochastic games, beside value iteration with SciPy's linear programs, and sgamesolver.

Times are CPU seconds, and ours include the check. The section `peer` needs sgamesolver: set
SGAMESOLVER_PYTHON to the interpreter of an environment that has it.
"""

from timing import duration, heading, ratio, row, run_sections  # isort: skip

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import block_diag, csr_array

from regretless import games


def arrays(states, shape, *, zero_sum=False, successors=3, ring=False, seed=0):
    """Uniform payoffs. Each cell leads to a few random states, or to neighbours on a ring."""
    rng, cells = np.random.default_rng(seed), states * int(np.prod(shape))
    payoffs = rng.random((states, *([] if zero_sum else [len(shape)]), *shape))
    targets = rng.integers(states, size=(cells, successors))
    if ring:
        homes = np.arange(states).repeat(cells // states)[:, None]
        targets = (homes + rng.integers(-1, 2, targets.shape)) % states
    chances = rng.dirichlet(np.ones(successors), cells)
    ends = np.arange(cells + 1) * successors
    return payoffs, csr_array((chances.ravel(), targets.ravel(), ends), (cells, states))


def cpu(call, *args, **options):
    started = time.process_time()
    value = call(*args, **options)
    return time.process_time() - started, value


def ours(payoffs, moves, discount, **options):
    return games.stochastic_nash(games.StochasticGame(payoffs, moves), discount=discount, **options)


def value_iteration(payoffs, moves, discount, tol):
    """Shapley's iteration with one HiGHS program for all states, stopped by the change's span."""
    states, m, n = payoffs.shape
    values, cost = np.zeros(states), np.tile(np.r_[np.zeros(m), -1], states)
    sums, bounds = block_diag([[np.r_[np.ones(m), 0]]] * states), [(0, 1)] * m + [(None, None)]
    while True:
        tables = payoffs + discount * (moves @ values).reshape(payoffs.shape)
        rows = block_diag([np.c_[-table.T, np.ones(n)] for table in tables])
        found = linprog(cost, rows, np.zeros(states * n), sums, np.ones(states), bounds * states)
        change = found.x[m :: m + 1] - values
        values += change
        if np.ptp(change) * discount / (1 - discount) < tol:
            return values + change.mean() * discount / (1 - discount)


def zero_sum():
    ours(*arrays(2000, (3, 3), zero_sum=True), 0.5)
    heading("states", "actions", "moves", "discount", "time", "bound", "status")
    for states, size, ring, discount in [
        (10_000, 3, False, 0.9),
        (10_000, 3, False, 0.99),
        (10_000, 3, True, 0.99),
        (10_000, 3, True, 0.999),
        (10_000, 10, False, 0.99),
        (100_000, 3, False, 0.99),
    ]:
        game = arrays(states, (size, size), zero_sum=True, ring=ring)
        seconds, result = cpu(ours, *game, discount)
        kind, bound = "ring" if ring else "random", f"{result.certificate.bound:.0e}"
        row(
            f"{states:,}",
            f"{size} x {size}",
            kind,
            discount,
            duration(seconds),
            bound,
            result.status,
        )


def baseline():
    ours(*arrays(2000, (3, 3), zero_sum=True), 0.5)
    heading("states", "moves", "discount", "ours", "value iteration", "ratio", "values differ by")
    for states, ring, discount in [(1000, False, 0.99), (200, True, 0.99)]:
        game = arrays(states, (3, 3), zero_sum=True, ring=ring)
        seconds, result = cpu(ours, *game, discount)
        theirs, values = cpu(value_iteration, *game, discount, 1e-6)
        apart = np.abs([own[0] for own in result.solution.values.values()] - values).max()
        times = duration(seconds), duration(theirs), ratio(theirs, seconds)
        row(f"{states:,}", "ring" if ring else "random", discount, *times, f"{apart:.0e}")


def general_sum():
    ours(*arrays(2, (2, 2)), 0.5)
    heading("states", "actions", "next states", "solved", "by the iteration", "median", "longest")
    for states, shape, successors, count in [
        (5, (2, 2), 3, 20),
        (5, (5, 5), 3, 20),
        (5, (3, 3, 3), 3, 20),
        (5, (2,) * 5, 3, 10),
        (20, (3, 3), 3, 20),
        (50, (3, 3), 3, 10),
        (1000, (2, 2), 30, 5),
        (200, (2, 2), 3, 3),
        (1000, (2, 2), 3, 3),
    ]:
        drawn = (arrays(states, shape, successors=successors, seed=seed) for seed in range(count))
        runs = [cpu(ours, *game, 0.95, time_limit=20) for game in drawn]
        times, solved = [t for t, _ in runs], [r.method for _, r in runs if r.status == "solved"]
        spent = duration(statistics.median(times)), duration(max(times))
        size, quick = " x ".join(map(str, shape)), solved.count("stage_iteration")
        row(f"{states:,}", size, successors, f"{len(solved)} of {count}", quick, *spent)


PEER = """
import sys, time, numpy, sgamesolver
data = numpy.load(sys.argv[1])
started = time.process_time()
path = sgamesolver.homotopy.LogTracing(sgamesolver.SGame(list(data["u"]), list(data["p"]), 0.95))
path.solver_setup()
path.solver.verbose = 0
path.solve()
print(time.process_time() - started, int(path.equilibrium is not None))
"""


def peer():
    """Its logarithmic tracing procedure, with default settings."""
    if not (python := os.environ.get("SGAMESOLVER_PYTHON")):
        print("Skipped sgamesolver: set SGAMESOLVER_PYTHON.", file=sys.stderr)
        return
    ours(*arrays(2, (2, 2)), 0.5)
    heading("states", "actions", "ours", "solved", "sgamesolver", "finished", "ratio")
    for states, shape in [(5, (2, 2)), (5, (3, 3, 3)), (20, (3, 3))]:
        mine, theirs = [], []
        for seed in range(5):
            payoffs, moves = arrays(states, shape, seed=seed)
            seconds, result = cpu(ours, payoffs, moves, 0.95, time_limit=60)
            mine.append((seconds, result.status == "solved"))
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "game.npz")
                np.savez(path, u=payoffs, p=moves.toarray().reshape(states, *shape, states))
                said = subprocess.check_output([python, "-c", PEER, path], text=True)
            theirs.append(tuple(map(float, said.split()[-2:])))
        a, b = (statistics.median(t for t, _ in runs) for runs in (mine, theirs))
        done = [f"{sum(ok for _, ok in runs):.0f} of 5" for runs in (mine, theirs)]
        size = " x ".join(map(str, shape))
        row(states, size, duration(a), done[0], duration(b), done[1], ratio(b, a))


if __name__ == "__main__":
    run_sections(zero_sum, baseline, general_sum, peer)
