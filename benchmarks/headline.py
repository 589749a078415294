"""The two headline workloads as a user meets them: python benchmarks/headline.py [SECTION ...]"""

from timing import duration, heading, row, run_sections, timed  # isort: skip

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numba
import numpy as np
import workloads

from regretless import games
from regretless.games._nash.methods import first_order
from regretless.games._nash.methods.trees.cfr import DCFR
from regretless.games._nash.methods.trees.sweeps import Iteration


def end_to_end():
    """A new process each time, with every core, and compiled code on disk."""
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


@numba.njit(fastmath=True)
def _total(values, passes):
    total = np.float32(0)
    for _ in range(passes):
        for i in range(values.size):
            total += values[i]
    return total


def _streaming(size):
    """Return the bytes a second at which one core can read a buffer of this size."""
    values, passes = np.ones(size // 4, np.float32), 1 + (1 << 28) // size
    _total(values, 1)
    return values.nbytes * passes / timed(partial(_total, values, passes))[0]


def _matrix_steps(size):
    """Return the working set, and the bytes a second. A step reads the rows in each support."""
    iterate, calls = first_order._iterate, []

    def watched(matrix, transpose, x, y, xa, ay, state, *rest):
        before, started = state[first_order._ITERATIONS], time.perf_counter()
        done = iterate(matrix, transpose, x, y, xa, ay, state, *rest)
        seconds = time.perf_counter() - started
        rows = sum(np.count_nonzero(own[first_order._LATEST]) for own in (x, y))
        calls.append((rows * matrix[0].nbytes, state[first_order._ITERATIONS] - before, seconds))
        return done

    game = games.StrategicGame.zero_sum(workloads.uniform((size, size))[0])
    games.nash(game, method="first_order")
    with patch.object(first_order, "_iterate", watched):
        games.nash(game, method="first_order")
    read, steps, seconds = np.transpose(calls)
    return int(read[-1]), np.median(read * steps / seconds)


def _tree_steps(game):
    """Count each array once a step, which understates the traffic."""
    run = Iteration(game._tree)
    run.advance(DCFR, 20)
    state = run.state
    arrays = *run.arrays, state.strategy, state.plan, state.answer, state.memory, state.values
    size = sum(array.nbytes for array in arrays)
    return size, 21 * size / timed(partial(run.advance, DCFR, 20))[0]


def bandwidth():
    heading("Kernel", "Working set", "It reads", "A plain sum of as much reads", "Share")
    for name, measure in (
        ("zero-sum steps, 2000 x 2000", partial(_matrix_steps, 2000)),
        ("zero-sum steps, 5000 x 5000", partial(_matrix_steps, 5000)),
        ("CFR, liar's dice", lambda: _tree_steps(games.liars_dice())),
        ("CFR, Leduc with 27 ranks", lambda: _tree_steps(games.leduc_poker(ranks=27))),
    ):
        size, ours = measure()
        most = _streaming(size)
        rates = (f"{rate / 1e9:.0f} GB/s" for rate in (ours, most))
        row(name, f"{size / 1e6:.0f} MB", *rates, f"{ours / most:.0%}")
    row("main memory", "2,000 MB", "", f"{_streaming(2 * 10**9) / 1e9:.0f} GB/s", "")


if __name__ == "__main__":
    run_sections(end_to_end, bandwidth)
