"""Sinks of large tables, and games too large to write down."""

from timing import duration, heading, row, run_sections, timed  # isort: skip

from functools import partial
from itertools import product

import numpy as np

from regretless import games


def sinks():
    heading("game", "profiles", "sinks", "time", "bound")
    games.sink(games.StrategicGame.zero_sum(np.eye(2)))
    for name, shape, values in [
        ("2 players, 150 actions", (150, 150), 10**9),
        ("5 players, 10 actions", (10,) * 5, 10**9),
        ("16 players, 2 actions", (2,) * 16, 10**9),
        ("14 players, 2 actions, payoffs 0 to 9 (ties)", (2,) * 14, 10),
    ]:
        payoffs = np.random.default_rng(0).integers(values, size=(len(shape), *shape))
        for corner in (0, -1):  # Two strict equilibria, so that there is something to compute.
            payoffs[(slice(None), *[corner] * len(shape))] = values
        seconds, result = timed(partial(games.sink, games.StrategicGame(payoffs)))
        size, count = f"{payoffs[0].size:,}", len(result.solution.sinks)
        row(name, size, count, duration(seconds), f"{result.certificate.bound:.1g}")


def polymatrix(players, actions, seed, opposed):
    """Each plays a random table with both neighbours on a ring, so true regret is easy to find."""
    ahead, behind = np.random.default_rng(seed).random((2, players, actions, actions))
    if opposed:
        behind = 1 - np.roll(ahead, 1, axis=0).transpose(0, 2, 1)
    who = np.arange(players)

    def play(a, rng):
        return (ahead[who, a, np.roll(a, -1, axis=1)] + behind[who, a, np.roll(a, 1, axis=1)]) / 2

    def regret(profile):
        x = np.reshape(profile, (players, actions))
        values = np.einsum("iab,ib->ia", ahead, np.roll(x, -1, axis=0))
        values = (values + np.einsum("iab,ib->ia", behind, np.roll(x, 1, axis=0))) / 2
        return (values.max(axis=1) - (values * x).sum(axis=1)).mean()

    return play, regret


def sampled():
    heading("game", "method", "solved of 5", "time", "bound", "true regret")
    methods = ["sampled_regret_matching", "nash_loss_descent"]
    for opposed, method in product([False, True], methods):
        found = []
        for seed in range(5):
            play, regret = polymatrix(20, 3, seed, opposed)
            result = games.sampled_nash(play, [3] * 20, payoff_range=(0, 1), method=method)
            each = result.certificate.bound / 20, regret(result.solution.strategies)
            found.append((result.status == "solved", result.seconds, *each))
        solved, seconds, *regrets = np.mean(found, axis=0)
        name, shares = "opposed" if opposed else "general", (f"{own:.2g}" for own in regrets)
        row(name, f"`{method}`", f"{5 * solved:.0f}", duration(seconds), *shares)


if __name__ == "__main__":
    run_sections(sinks, sampled)
