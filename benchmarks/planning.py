"""`optimal_policy` beside its peers: python benchmarks/planning.py [speed] [memory] [sweeps]"""

from timing import duration, heading, in_turns, ratio, row, run_sections  # isort: skip

import multiprocessing
import signal
import time
import tracemalloc
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from regretless import planning
from regretless.planning._optimal.methods.sweeps import Rows

ACTIONS, DISCOUNT, TOL = 4, 0.99, 1e-6


def table(successors, chances, states):
    height, width = successors.shape
    ends = np.arange(0, height * width + 1, width, dtype=np.int32)
    matrix = csr_array(
        (chances.ravel(), successors.ravel().astype(np.int32), ends), (height, states)
    )
    matrix.sum_duplicates()
    return matrix


def random_model(states):
    rng = np.random.default_rng(0)
    successors = rng.integers(states, size=(states * ACTIONS, 5), dtype=np.int32)
    chances = rng.dirichlet(np.ones(5), states * ACTIONS)
    return table(successors, chances, states), rng.random(states * ACTIONS)


def grid(states, rewards="goal", slip=0.1):
    """Each move may slip to either side. The far corner absorbs, unless rewards are random."""
    side = round(states**0.5)
    y, x = np.divmod(np.arange(side * side), side)
    steps = [(0, -1), (1, 0), (0, 1), (-1, 0)]
    to = np.array([(y + v).clip(0, side - 1) * side + (x + u).clip(0, side - 1) for v, u in steps])
    successors = to.T[:, (np.arange(ACTIONS)[:, None] + [-1, 0, 1]) % ACTIONS].reshape(-1, 3)
    chances = np.tile([slip, 1 - 2 * slip, slip], (len(successors), 1))
    gains = np.random.default_rng(0).random(len(successors))
    if rewards != "random":
        successors[-ACTIONS:] = side * side - 1
        arriving = (chances * (successors == side * side - 1)).sum(axis=1)
        gains = arriving if rewards == "goal" else np.full(len(successors), -1.0)
        gains[-ACTIONS:] = 0
    return table(successors, chances, side * side), gains


def cpu(call, times):
    best = np.inf
    for _ in range(times):
        started = time.process_time()
        value = call()
        best = min(best, time.process_time() - started)
    return best, value


def quantecon(matrix, rewards, method):
    from quantecon.markov import DiscreteDP

    problem = DiscreteDP(rewards, matrix, DISCOUNT, *np.divmod(np.arange(len(rewards)), ACTIONS))
    return lambda: problem.solve(method, epsilon=TOL, max_iter=10**6)


def mdpsolver(matrix, rewards):
    """Return its methods, for a model that it has already converted."""
    from mdpsolver import model

    def nested(items):
        return [items[at : at + ACTIONS] for at in range(0, len(items), ACTIONS)]

    problem, rows = model(), matrix.tolil()
    problem.mdp(
        DISCOUNT,
        nested(rewards.tolist()),
        tranMatProbs=nested(rows.data.tolist()),
        tranMatColumns=nested(rows.rows.tolist()),
    )
    solve = partial(problem.solve, tolerance=TOL, parallel=False)
    return {
        f"{method}, {update}": partial(solve, method, update=update)
        for method in ("mpi", "vi", "pi")
        for update in ("standard", "gs")
    }


def in_a_child(call, limit):
    """Time a call from a fresh start. It ends after `limit` seconds, as a factorisation needs."""
    context = multiprocessing.get_context("fork")
    seconds = context.Value("d", np.inf, lock=False)

    def run():
        signal.setitimer(signal.ITIMER_PROF, limit)
        seconds.value = cpu(call, 1)[0]

    child = context.Process(target=run)
    child.start()
    child.join()
    assert child.exitcode in (0, -signal.SIGPROF)
    return seconds.value


def quickest(methods, limit):
    best = np.inf, "stopped"
    for name, call in methods.items():
        best = min(best, (in_a_child(call, min(limit, best[0])), name))
    return best


def speed():
    """Each peer's quickest method counts."""
    heading("Model", "regretless", "QuantEcon", "mdpsolver", "Ratio to the quicker")
    for method in ("mpi", "vi", "pi"):
        quantecon(*random_model(100), method)()
    models = [
        ("random, 5 successors", random_model(100_000)),
        ("grid, reward at the goal", grid(100_000)),
        ("grid, reward at the goal, slips 2 in 3", grid(100_000, slip=1 / 3)),
        ("grid, cost per step", grid(100_000, "steps")),
        ("grid, random rewards", grid(100_000, "random")),
    ]
    for name, model in models:
        solve = partial(planning.optimal_policy, planning.MDP(*model, discount=DISCOUNT))
        methods = {method: quantecon(*model, method) for method in ("mpi", "vi", "pi")}
        result = solve()
        assert result.status == "solved"
        assert np.abs(methods["mpi"]().v - result.solution.values).max() < 2 * TOL
        method = quickest(methods, 20)[1]
        ours, theirs = in_turns(solve, methods[method])
        second, its_method = quickest(mdpsolver(*model), 20)
        cells = f"{duration(theirs)} ({method})", f"{duration(second)} ({its_method})"
        row(name, duration(ours), *cells, ratio(min(theirs, second), ours))


def memory():
    heading("A million states", "Table", "Peak of building and solving", "CPU time")
    planning.optimal_policy(planning.MDP(*grid(10_000), discount=DISCOUNT))
    for name, build in (("random", random_model), ("grid", grid)):
        matrix, rewards = build(1_000_000)
        size = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes
        tracemalloc.start()
        started = time.process_time()
        result = planning.optimal_policy(planning.MDP(matrix, rewards, discount=DISCOUNT))
        seconds, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert result.status == "solved"
        row(name, f"{size / 1e6:.0f} MB", f"{peak / size:.2f}x the table", duration(seconds))


def sweeps():
    heading("States", "Random, per transition", "Grid, per transition")
    for states in (10_000, 100_000, 1_000_000):
        cells = []
        for build in (random_model, grid):
            rows = Rows.of(planning.MDP(*build(states), discount=DISCOUNT))
            start = np.random.default_rng(0).random(rows.size), rows.first_pairs()
            seconds, _ = cpu(lambda rows=rows, start=start: rows.greedy(*start), 4)
            cells.append(f"{1e9 * seconds / rows.matrix.nnz:.1f} ns")
        row(f"{states:,}", *cells)


if __name__ == "__main__":
    run_sections(speed, memory, sweeps)
