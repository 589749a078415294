"""Correlated equilibria of random games: the best one, and learning any one."""

from timing import duration, heading, row, run_sections, timed  # isort: skip

from functools import partial

import numpy as np
from growth import growth_heading, tenfold

from regretless import games

SHAPES = [(100, 100), (1000, 1000), (30, 30, 30)]
SECONDS = 5


def random_game(shape):
    return games.StrategicGame(np.random.default_rng(0).random((len(shape), *shape)))


def methods():
    heading("Actions", "Question", "`linear_program`", "`regret_matching`")
    for shape in SHAPES:
        game = random_game(shape)
        for ask in (games.correlated, games.coarse_correlated):
            cells = []
            for method in ("linear_program", "regret_matching"):
                seconds, found = timed(partial(ask, game, method=method, time_limit=SECONDS))
                stopped = f"regret {found.certificate.bound:.2g} after {SECONDS} s"
                cells.append(duration(seconds) if found.status == "solved" else stopped)
            row(" x ".join(map(str, shape)), ask.__name__, *cells)


def _square(ask, method, cells):
    game = random_game((round(cells**0.5),) * 2)

    def solve():
        assert ask(game, method=method).status == "solved"

    return solve


def tenfold_size():
    growth_heading()
    for ask in (games.correlated, games.coarse_correlated):
        for method in ("linear_program", "regret_matching"):
            job, prepare = f"{ask.__name__}, `{method}`", partial(_square, ask, method)
            tenfold(job, prepare, 10_000, "cells", "10x a pass; the passes depend on the game")


if __name__ == "__main__":
    run_sections(methods, tenfold_size)
