"""Each best-arm method beside its baseline: python benchmarks/best_arm.py [SECTION ...]."""

from timing import duration, heading, row, run_sections, timed  # isort: skip

import os
from functools import partial

import numpy as np

from regretless import bandits

RUNS = int(os.environ.get("RUNS", "1000"))


def coins(rates, seed):
    luck = np.random.default_rng([1, seed])
    return lambda arm: luck.random() < rates[arm]


class PairedLUCB(bandits.LUCB):
    """Start as LinLUCB does, with 6 pulls an arm. Then choose each pair before either reward."""

    turn, challenger = -1, None

    def choose(self, context=None, available=None):
        self.turn += 1
        if self.turn < 6 * len(self.arms):
            return super().choose(available=[self.arms[self.turn % len(self.arms)]])
        if self.turn % 2:
            return self.challenger
        leader, self.challenger = super().choose(), super().choose()
        return leader


def shifts():
    """How often the wrong arm is named: 5 arms, 200 pulls, noise 1, shifts from 0 to 20."""
    policies = {
        "`round_robin`": "round_robin",
        "`lucb`": "lucb",
        "`lucb`, in pairs": PairedLUCB,
        "`round_robin_ols`": "round_robin_ols",
        "`linlucb`, level": partial(bandits.LinLUCB, index="level", noise=None),
        "`linlucb`, contrast": partial(bandits.LinLUCB, noise=None),
    }
    heading("Means", "Pulls an environment", *policies)
    for name, means in ("0, 0.5, ..., 2", np.arange(5) / 2), ("one 0.5, four 0", np.eye(5)[0] / 2):
        for lengths in (2, 2), (2, 4), (5, 50):
            errors = np.zeros(len(policies))
            for seed in range(RUNS // 20):
                world = bandits.Shifting(
                    np.random.default_rng(seed).permutation(means), lengths=lengths
                )
                run = bandits.simulate(policies, world, horizon=200, runs=20, points=1, rng=seed)
                errors += [run.solution.curve(p, measure="error").mean[-1] for p in policies]
            span = " to ".join(map(str, sorted(set(lengths))))
            row(name, span, *(f"{error:.3f}" for error in errors / (RUNS // 20)))


def budget():
    """32 coins, one at 0.6 and the rest from 0.1 to 0.5, with 1,500 pulls."""
    rates, runs = np.append(np.linspace(0.1, 0.5, 31), 0.6), RUNS // 5
    heading("Method", "Wrong arm")
    for method in "sequential_halving", "top_two", "lucb", "round_robin":
        arms = [
            bandits.best_arm(coins(rates, s), 32, budget=1500, method=method, rng=s).solution.arm
            for s in range(runs)
        ]
        row(f"`{method}`", f"{np.mean(np.array(arms) != 31):.3f}")


def many():
    """10,000 coins with even rates from 0 to 1, and 1,000 pulls."""
    rates = np.random.default_rng(0).random(10_000)
    heading("Method", "Mean shortfall", "Mean bound")
    for method in "bracketing_sh", "sequential_halving", "round_robin":
        results = [
            bandits.best_arm(coins(rates, s), rates.size, budget=1000, method=method, rng=s)
            for s in range(RUNS // 10)
        ]
        shortfall = np.mean([rates.max() - rates[r.solution.arm] for r in results])
        bound = np.mean([r.certificate.bound for r in results])
        row(f"`{method}`", f"{shortfall:.3f}", f"{bound:.2f}")
    seconds, _ = timed(lambda: bandits.best_arm(lambda arm: arm / 1e6, 10**6, budget=1000))
    print(f"\nA million arms with 1,000 pulls: {duration(seconds)}")


def confidence():
    """Mean pulls to certify a shortfall of at most 0.01 (coins) or 0.05 (normal) at 95%."""
    rates, means, runs = [0.5, 0.4, 0.3, 0.3, 0.2, 0.2, 0.1, 0.1], np.eye(8)[0] / 2, RUNS // 50
    heading("Method", "8 coins", "8 normal arms", "Wrong arm")
    for method in "top_two", "lucb", "round_robin":
        search = partial(bandits.best_arm, arms=8, confidence=0.95, method=method)
        luck = np.random.default_rng(0)
        flips = [search(coins(rates, s), rng=s).solution for s in range(runs)]
        draws = [
            search(lambda arm, luck=luck: luck.normal(means[arm]), noise=1, rng=s).solution
            for s in range(runs)
        ]
        pulls = (f"{np.mean([c.n_pulls for c in found]):,.0f}" for found in (flips, draws))
        row(f"`{method}`", *pulls, f"{sum(c.arm != 0 for c in flips + draws)} of {2 * runs}")


if __name__ == "__main__":
    run_sections(shifts, budget, many, confidence)
