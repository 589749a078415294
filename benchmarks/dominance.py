"""What undominated equilibria cost beside the first one found, and how long `dominance` takes.

python benchmarks/dominance.py
"""

import time
from functools import partial
from itertools import product

import numpy as np

from regretless.games import StrategicGame, dominance, nash


def drawn(shape, levels=None, zero_sum=False, seed=0):
    rng, size = np.random.default_rng(seed), (len(shape), *shape)
    payoffs = rng.integers(levels, size=size) if levels else rng.random(size)
    return StrategicGame.zero_sum(payoffs[0]) if zero_sum else StrategicGame(payoffs)


def blotto(troops, seed=0):
    plans = np.array([p for p in product(range(troops + 1), repeat=3) if sum(p) == troops])
    return StrategicGame.zero_sum(np.sign(plans[:, None] - plans).sum(axis=2))


def auction(bids, seed=0):
    cells = np.indices([bids] * 3)
    wins, price = cells == cells.max(axis=0), np.sort(cells, axis=0)[1]
    values = np.reshape([bids - 2, bids // 2, bids // 4], (3, 1, 1, 1))
    return StrategicGame(wins * (values - price) * 6 // wins.sum(axis=0))


def travellers(claims, seed=0):
    claim = np.arange(claims)
    own = np.minimum.outer(claim, claim) + 2 * np.sign(claim - claim[:, None])
    return StrategicGame([own, own.T])


def timed(ask, tables):
    """Return the mean over the games of the least CPU milliseconds in three runs."""
    least = []
    for game in tables:
        runs = []
        while len(runs) < 3 and sum(runs) < 2:
            start = time.process_time()
            ask(game)
            runs.append(time.process_time() - start)
        least.append(min(runs))
    return 1000 * np.mean(least)


SELECTED = {
    "random 3 x 3": partial(drawn, (3, 3)),
    "random 20 x 20": partial(drawn, (20, 20)),
    "random 200 x 200": partial(drawn, (200, 200)),
    "random zero-sum 200 x 200": partial(drawn, (200, 200), zero_sum=True),
    "random 5 x 5 x 5": partial(drawn, (5, 5, 5)),
    "three payoffs, 20 x 20": partial(drawn, (20, 20), 3),
    "three payoffs, 200 x 200": partial(drawn, (200, 200), 3),
    "three payoffs, zero-sum 100 x 100": partial(drawn, (100, 100), 3, True),
    "three payoffs, 300 x 6": partial(drawn, (300, 6), 3),
    "three payoffs, 5 x 5 x 5": partial(drawn, (5, 5, 5), 3),
    "Blotto 190 x 190": partial(blotto, 18),
    "second-price auction 30 x 30 x 30": partial(auction, 30),
}
ELIMINATED = {
    "random 1,000 x 1,000": partial(drawn, (1000, 1000)),
    "random 1,000 x 5": partial(drawn, (1000, 5)),
    "random 200 x 12": partial(drawn, (200, 12)),
    "three payoffs, 300 x 300": partial(drawn, (300, 300), 3),
    "Blotto 190 x 190": partial(blotto, 18),
    "traveller's dilemma 100 x 100": partial(travellers, 100),
    "second-price auction 30 x 30 x 30": partial(auction, 30),
}

if __name__ == "__main__":
    print(f"{'nash, ms':36}{'any':>9}{'default':>9}  proved")
    for name, make in SELECTED.items():
        tables = [make(seed=seed) for seed in range(5)]
        proved = sum(bool(nash(game).solution.undominated) for game in tables)
        plain, default = timed(partial(nash, select="any"), tables), timed(nash, tables)
        print(f"{name:36}{plain:9.2f}{default:9.2f}  {proved} of {len(tables)}", flush=True)
    print(f"\n{'dominance, ms':36}{'strict':>9}{'weak':>9}")
    for name, make in ELIMINATED.items():
        strict, weak = (timed(partial(dominance, weak=own), [make()]) for own in (False, True))
        print(f"{name:36}{strict:9.0f}{weak:9.0f}", flush=True)
