"""All equilibria of three or more players, beside Gambit: python benchmarks/all_equilibria.py

One thread, warm, wall-clock medians. Our times include the checker; nobody's include building the
game object. Our list must be proved complete, and hold every equilibrium that Gambit finds.
"""

from timing import duration, heading, in_turns, ratio, row, run_sections  # isort: skip

from functools import partial
from statistics import median

import numpy as np
import workloads

from regretless import games

GAMES = 16
SHAPES = (2, 2, 2), (3, 3, 2), (3, 3, 3), (2, 2, 2, 2), (2, 2, 2, 2, 2)


def compared(tables):
    """Return both times, and how many equilibria each lists."""
    import pygambit

    peer = pygambit.StrategicGame.from_arrays(*tables)
    ours = partial(games.all_nash, games.StrategicGame(tables))
    theirs = partial(pygambit.nash.enumpoly_solve, peer)
    found, matched = ours().solution, set()
    assert found.complete
    points = np.array([np.concatenate(one.strategies) for one in found])
    for profile in theirs().equilibria:
        point = [p for player in peer.players for _, p in profile[player]]
        distances = np.abs(points - point).max(axis=1)
        assert distances.min() < 1e-5
        matched.add(distances.argmin())
    return *in_turns(ours, theirs, 0.2), len(found), len(matched)


def enumpoly():
    titles = "regretless", "Gambit enumpoly", "Speed-up", "Equilibria", "Gambit finds"
    heading(f"Random games, {GAMES} each", *titles)
    for shape in SHAPES:
        runs = [compared(workloads.uniform(shape, len(shape), seed)) for seed in range(GAMES)]
        mine, theirs, ours, found = zip(*runs, strict=True)
        us, them = median(mine), median(theirs)
        cells = duration(us), duration(them), ratio(them, us), sum(ours), sum(found)
        row(" x ".join(map(str, shape)), *cells)


if __name__ == "__main__":
    run_sections(enumpoly)
