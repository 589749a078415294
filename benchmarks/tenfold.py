"""Each area at its usual size and at ten times that: python benchmarks/tenfold.py"""

from timing import run_sections  # isort: skip

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from bidding import day
from growth import growth_heading, tenfold
from planning import random_model

from regretless import answers, bandits, experiments, games, markets, planning, sharing


def _rng():
    return np.random.default_rng(0)


def _solved(question, *problem, **options):
    def call():
        assert question(*problem, **options).status in ("solved", "undecided")

    return call


def _zero_sum(cells):
    side = round(cells**0.5)
    return _solved(games.nash, games.StrategicGame.zero_sum(_rng().random((side, side))))


def _matrix_file(folder, cells):
    side = round(cells**0.5)
    np.savetxt(folder / "table.csv", _rng().random((side, side)), "%.6f", ",")
    return partial(games.read, folder / "table.csv")


def _tree(nodes):
    game = games.leduc_poker(ranks={100_000: 6, 1_000_000: 12}[nodes])
    return _solved(games.nash, game, tol=1e-2)


def _bandit(rounds):
    arms = bandits.Bernoulli(np.arange(1, 11) * 0.05)
    return _solved(bandits.simulate, bandits.Thompson, arms, horizon=rounds, runs=5)


def _log(folder, rows):
    import polars as pl

    rng = _rng()
    columns = {"arm": rng.choice(["A", "B"], rows), "reward": rng.integers(2, size=rows)}
    pl.DataFrame(columns).write_csv(folder / "log.csv")
    return _solved(experiments.analyze, folder / "log.csv")


def _process(states):
    matrix, rewards = random_model(states)
    pairs = np.divmod(np.arange(rewards.size), rewards.size // states)
    return _solved(
        planning.optimal_policy, planning.MDP(matrix, rewards, discount=0.99, pairs=pairs)
    )


def _coalitions(count):
    size = 1 << round(np.log2(count))
    values = _rng().random(size) * np.bitwise_count(np.arange(size))
    values[-1] = np.log2(size)
    return _solved(sharing.nucleolus, sharing.CoalitionGame(values))


def _programs(count):
    return _solved(answers.best_program, _rng().random((count, 500)) < 0.5)


def _auctions(count):
    return _solved(markets.replay_bids, day(_rng(), count), 8 * count, method="dual_pacing")


def _kernel(images):
    from regretless import training

    graphons = [_rng().random(shape) for shape in ((16, 16), (16, 16), (1, 16))]
    return partial(training.graphon_ntk, _rng().normal(size=(images, 784)), graphons)


def areas():
    growth_heading()
    with tempfile.TemporaryDirectory() as name:
        matrix_file, log = (partial(write, Path(name)) for write in (_matrix_file, _log))
        tenfold("reading a CSV matrix", matrix_file, 2_000_000, "cells", "10x, 10x")
        tenfold("a zero-sum table", _zero_sum, 1_000_000, "cells", "10x to 32x, 10x")
        tenfold("Leduc to 0.01", _tree, 100_000, "nodes", "10x, 10x")
        tenfold("simulating Thompson", _bandit, 100_000, "rounds", "10x, 1x")
        tenfold("analysing a log", log, 1_000_000, "rows", "10x, at most 10x")
    tenfold("a decision process", _process, 100_000, "states", "10x, 10x")
    tenfold("the nucleolus", _coalitions, 1 << 20, "coalitions, rounded to 2^n", "8x, 8x")
    tenfold("choosing a program", _programs, 1000, "programs", "10x, 10x")
    tenfold("replaying bids", _auctions, 300_000, "auctions", "10x, 10x")
    tenfold("a mask's kernel", _kernel, 400, "images", "100x, 100x")


if __name__ == "__main__":
    run_sections(areas)
