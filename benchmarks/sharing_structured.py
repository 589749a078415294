"""Time games with a structure, checks included, and measure the coverage of sampled intervals."""

from timing import run_sections

# isort: split
import time

import numpy as np

from regretless import sharing

ELECTORS = [3] * 7 + [4] * 7 + [5] * 2 + [6] * 6 + [7] * 2 + [8] * 3 + [9] * 2 + [10] * 5
ELECTORS += [11] * 4 + [12, 13, 14, 15, 16, 16, 17, 19, 19, 28, 30, 40, 54]
RUNS = 200


def timings() -> None:
    """Print the second of two runs."""
    rng = np.random.default_rng(0)
    votes, claims = rng.integers(1, 51, 300), rng.integers(1, 10**8, 10_000) / 100
    games = {
        "electoral college": sharing.WeightedVoting(ELECTORS, quota=270),
        "300 voters": sharing.WeightedVoting(votes, quota=votes.sum() // 2 + 1),
        "10,000 claims": sharing.Bankruptcy(claims, estate=10**9),
        "10,000 types": sharing.Airport(claims, counts=rng.integers(1, 100, claims.size)),
    }
    power, fees = (sharing.shapley, sharing.banzhaf), (sharing.shapley, sharing.nucleolus)
    for (name, game), rules in zip(games.items(), [power, power, fees[1:], fees], strict=True):
        for rule in rules:
            rule(game)
            started = time.perf_counter()
            result = rule(game)
            seconds = time.perf_counter() - started
            print(
                f"{name}, {rule.__name__}: {seconds:.3f} s, {result.status}, {result.certificate}"
            )


def coverage() -> None:
    """Count the runs in which every interval holds."""
    vote = sharing.WeightedVoting([4, 4, 4, 2, 2, 1], quota=12)
    truth, game = sharing.shapley(vote).solution.shares, vote._as_coalition_game()
    for declared in (0, 1), None:
        splits = [
            sharing.shapley(
                game, method="sampling", tol=0.05, marginal_range=declared, rng=seed
            ).solution
            for seed in range(RUNS)
        ]
        ends = (np.transpose(split.intervals) for split in splits)
        held = sum(((low <= truth) & (truth <= high)).all() for low, high in ends)
        orders = np.median([split.n_samples for split in splits])
        print(f"range {declared}: held in {held} of {RUNS} runs, median {orders:.0f} orders")


if __name__ == "__main__":
    run_sections(timings, coverage)
