"""The games that the benchmarks solve."""

from itertools import combinations

import numpy as np


def uniform(shape, players=1, seed=0):
    """One uniform draw per player, in player order."""
    rng = np.random.default_rng(seed)
    return [rng.random(shape) for _ in range(players)]


def blotto(soldiers=12, fields=4, worth=None):
    """Colonel Blotto: fields won less fields lost. The default has 455 actions."""
    bars = np.array(list(combinations(range(soldiers + fields - 1), fields - 1)))
    plans = np.diff(bars, prepend=-1, append=soldiers + fields - 1) - 1
    won = np.sign(plans[:, None] - plans[None, :]).astype(float)
    return won @ np.asarray(worth or [1] * fields, dtype=float)


def structured(n=500, seed=0):
    """Zero-sum games that are degenerate, of low rank or badly scaled."""
    rng = np.random.default_rng(seed)
    rows, columns = 10 ** rng.uniform(-2, 0, (2, n))
    return {
        "Blotto, 12 soldiers on 4 fields": blotto(),
        "Blotto, 30 soldiers on 3 fields": blotto(30, 3),
        "Blotto, fields of unequal worth": blotto(worth=[1, 2, 3, 4]),
        "rank 10, uniform factors": rng.random((n, 10)) @ rng.random((10, n)),
        "rank 10, normal factors": rng.normal(size=(n, 10)) @ rng.normal(size=(10, n)),
        "0/1, half ones": (rng.random((n, n)) < 0.5).astype(float),
        "0/1, 5% ones": (rng.random((n, n)) < 0.05).astype(float),
        "uniform, rows scaled over 2 decades": rows[:, None] * rng.random((n, n)),
        "normal, rows scaled over 2 decades": rows[:, None] * rng.normal(size=(n, n)),
        "normal, both sides scaled": rows[:, None] * rng.normal(size=(n, n)) * columns,
    }
