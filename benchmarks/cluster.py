"""The speed-up from two workers: python benchmarks/cluster.py [simulate rank solve shapley].

Commands are timed whole, start-up included. The cluster is on loopback, and already running.
"""

from timing import duration, heading, ratio, row, run_sections, timed

# isort: split
import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from distributed import Client, LocalCluster

from regretless import sharing

COMMAND = [sys.executable, "-c", "from regretless._cli import main; main()"]


def compare(name, alone, *shared):
    """Time each way after a run that warms it, and insist on the same answer."""
    times, found = [], []
    for call in (alone, *shared):
        call()
        seconds, answer = timed(call, budget=20, most=3)
        times.append(seconds)
        found.append(answer)
    assert all(answer == found[0] for answer in found), f"{name}: the answers differ"
    row(name, duration(times[0]), *(f"{duration(t)}, {ratio(times[0], t)}" for t in times[1:]))


def solutions(*arguments):
    printed = subprocess.check_output([*COMMAND, *map(str, arguments), "--json"], text=True)
    return [json.loads(line)["solution"] for line in printed.splitlines()]


def compare_command(name, *arguments):
    ways = [], ["--jobs", 2], ["--scheduler", client.scheduler.address]
    compare(name, *(partial(solutions, *arguments, *flags) for flags in ways))


def simulate():
    flags = "--arms 0.1,0.12,0.15,0.2 --policy thompson --horizon 100000 --runs 400"
    compare_command("simulate, 400 runs of 100,000 rounds", "simulate", *flags.split())


def rank():
    rng = np.random.default_rng(0)
    pairs = np.array([rng.choice(40, 2, replace=False) for _ in range(20_000)])
    upsets = rng.logistic(size=len(pairs)) > (pairs[:, 0] - pairs[:, 1]) / 20
    pairs[upsets] = pairs[upsets, ::-1]
    path = Path(folder, "matches.csv")
    path.write_text("winner,loser\n" + "".join(f"p{a},p{b}\n" for a, b in pairs))
    compare_command("rank, 40 players, 1,000 resamples", "rank", path, "--resamples", 1000)


def solve():
    rng = np.random.default_rng(0)
    paths = [Path(folder, f"{number}.npy") for number in range(60)]
    for path in paths:
        np.save(path, rng.normal(size=(300, 300)))
    compare_command("solve, 60 zero-sum games of 300 x 300", "solve", *paths)


def costly_value(group):
    """Stand for fitting a model: plain Python that holds its core."""
    sum(number * number for number in range(50_000))
    return sum(group) ** 0.5


def shares(executor):
    game = sharing.CoalitionGame(costly_value, players=30)
    return sharing.shapley(game, tol=0, max_calls=4000, executor=executor).solution.to_dict()


def shapley():
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        ways = (partial(shares, executor) for executor in (None, pool, client.get_executor()))
        compare("sampled Shapley values, 30 players, 4,000 calls", *ways)


if __name__ == "__main__":
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, **local) as cluster,
        Client(cluster) as client,
    ):
        heading("Work", "One process", "Two processes", "Dask, two workers")
        run_sections(simulate, rank, solve, shapley)
