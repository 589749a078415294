"""The two headline workloads as a user meets them: python benchmarks/headline.py [SECTION ...]"""

from timing import duration, heading, ratio, row, run_sections, timed  # isort: skip

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import workloads

from regretless import games


def end_to_end():
    """A new process each time, with every core."""
    heading("`regretless solve`", "File", "Whole process", "Reading, warm", "Solving, warm")
    table = workloads.uniform((2000, 2000))[0]
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "table.npy", table)
        np.savetxt(folder / "6.csv", table, "%.6f", ",")
        np.savetxt(folder / "17.csv", table, "%.17g", ",")
        games.write(games.liars_dice(), folder / "dice.efg")
        for title, file, tol in (
            ("2000 x 2000, .npy", "table.npy", None),
            ("2000 x 2000, CSV with 6 decimals", "6.csv", None),
            ("2000 x 2000, CSV with 17 digits", "17.csv", None),
            ("liar's dice, .efg, to 1e-3", "dice.efg", 1e-3),
            ("liar's dice, .efg, to the default tolerance", "dice.efg", None),
        ):
            command = [Path(sys.executable).with_name("regretless"), "solve", folder / file]
            command += [f"--tol={tol}"] if tol else []
            run = partial(subprocess.run, command, capture_output=True, check=True, env=environment)
            run()
            whole = timed(run, 10)[0]
            reading, game = timed(partial(games.read, folder / file), 3)
            games.nash(game, tol=tol)
            solving = timed(partial(games.nash, game, tol=tol), 2)[0]
            size = f"{(folder / file).stat().st_size / 1e6:.0f} MB"
            row(title, size, *map(duration, (whole, reading, solving)))


THREADED = """
import sys, numpy as np, workloads
from regretless import games, planning as plans
{}
solve()
print(min(solve().seconds for _ in range(3)))
"""
TABLE = """game = games.StrategicGame.zero_sum(workloads.uniform(({0}, {0}))[0])
solve = lambda: games.nash(game)"""
TREE = 'game = games.{}\nsolve = lambda: games.nash(game, method="pdcfr", tol={})'
MODEL = """from planning import random_model
mdp = plans.MDP(*random_model(1_000_000), discount=0.99)
os.environ["OMP_NUM_THREADS"] = sys.argv[1]
solve = lambda: plans.optimal_policy(mdp)"""


def threads():
    """A process for each number of threads, since BLAS reads that only once."""
    heading("Warm, check included", "One thread", "Two", "Speed-up")

    def run(setup, count):
        counts = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), count)
        command = [sys.executable, "-c", "import os" + THREADED.format(setup), count]
        here = Path(__file__).parent
        return float(subprocess.check_output(command, env=os.environ | counts, cwd=here))

    for name, setup in (
        ("zero-sum, 2000 x 2000", TABLE.format(2000)),
        ("zero-sum, 5000 x 5000", TABLE.format(5000)),
        ("Leduc with 13 ranks as a tree", TREE.format("leduc_poker(ranks=13)", None)),
        ("Leduc with 20 ranks as a tree", TREE.format("leduc_poker(ranks=20)", None)),
        ("liar's dice as a tree, to 1e-4", TREE.format("liars_dice()", 1e-4)),
        ("a random decision process of a million states", MODEL),
    ):
        one, two = np.min([[run(setup, count) for count in "12"] for _ in range(2)], axis=0)
        row(name, duration(one), duration(two), ratio(one, two))


if __name__ == "__main__":
    run_sections(end_to_end, threads)
