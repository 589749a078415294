"""Correlated equilibria of random games: the best one, and learning any one."""

from functools import partial

from timing import duration, heading, row, timed  # isort: skip

import numpy as np

from regretless import games

SHAPES = [(100, 100), (1000, 1000), (30, 30, 30)]
SECONDS = 5

if __name__ == "__main__":
    heading("Actions", "Question", "`linear_program`", "`regret_matching`")
    for shape in SHAPES:
        game = games.StrategicGame(np.random.default_rng(0).random((len(shape), *shape)))
        for ask in (games.correlated, games.coarse_correlated):
            cells = []
            for method in ("linear_program", "regret_matching"):
                seconds, found = timed(partial(ask, game, method=method, time_limit=SECONDS))
                stopped = f"regret {found.certificate.bound:.2g} after {SECONDS} s"
                cells.append(duration(seconds) if found.status == "solved" else stopped)
            row(" x ".join(map(str, shape)), ask.__name__, *cells)
