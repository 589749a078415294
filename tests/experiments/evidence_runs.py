"""Many experiments at once, through the product's own sums. benchmarks/evidence.py uses it too."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri
from scipy.stats import beta

from regretless.experiments._checkers.sequences import (
    Pairs,
    arm_shares,
    crossed,
    lower_bounds,
    mismatched,
    overlap_sums,
    pair_levels,
    shortfalls,
    split_sums,
    survivors,
)
from regretless.experiments._sequences.methods import deciding

ALPHA = 0.05


@dataclass(frozen=True)
class World:
    """`rates` has a row per look. With `skewed`, a conversion earns an amount from 1/50 to 1."""

    rates: np.ndarray
    size: int = 400
    allocator: str = "thompson"
    skewed: bool = False
    late: int = 0
    """Arms that join one by one, at every tenth look."""
    lag: int = 0
    """Looks for which the allocation runs ahead of rewards whose window is open."""


def equal(path, arms=5, **options):
    return World(np.repeat(np.asarray(path)[:, None], arms, axis=1), **options)


FLAT, RISING = equal(np.full(100, 0.1)), equal(np.linspace(0.05, 0.15, 100))
WORLDS = {
    "flat at 10%": FLAT,
    "rising from 5% to 15%": RISING,
    "a step from 15% to 5%": equal(np.repeat([0.15, 0.05], 50)),
    "a gap flips from +3 to -3 points": World(
        FLAT.rates + np.outer(np.repeat([0.03, -0.03], 50), np.eye(5)[0])
    ),
    "rates near 0.1%": equal(np.linspace(0.0005, 0.0015, 50), size=20_000),
    "skewed amounts": equal(np.linspace(0.05, 0.15, 50), skewed=True),
    "2 arms": equal(np.linspace(0.05, 0.15, 100), arms=2),
    "50 arms": equal(np.linspace(0.05, 0.15, 8), arms=50, size=10_000),
    "rewards 10 looks late": equal(np.linspace(0.05, 0.15, 50), lag=10),
    "3 arms added late": equal(np.linspace(0.05, 0.15, 50), late=3),
    "allocation chases a cycle": equal(0.1 + 0.08 * np.sin(np.arange(50)), allocator="chase"),
}
ONE_BETTER = replace(FLAT, rates=FLAT.rates + 0.03 * np.eye(5)[0], allocator="decide")
_AMOUNTS, _AMOUNT_CHANCES = np.array([0.02, 0.1, 1.0]), np.array([0.8, 0.18, 0.02])


def upper_limit(flags):
    """The one-sided 99% Clopper-Pearson limit for the share of flags that are set."""
    return 1.0 if flags.all() else beta.ppf(0.99, flags.sum() + 1, (~flags).sum())


class Runs:
    """Iterating plays one look of every run."""

    def __init__(self, world, runs, seed=0):
        arms = world.rates.shape[1]
        self.world, self.rng = world, np.random.default_rng(seed)
        self.levels = pair_levels(arms, arms - world.late, ALPHA)
        self.pairs = Pairs(*np.zeros((4, runs, arms, arms)))
        self.expected = np.zeros((runs, arms, arms))
        self.totals, self.split = np.zeros((3, runs, arms)), np.zeros((2, runs, arms))
        self.mean_sums = np.zeros(arms)

    def __iter__(self):
        world, (_, runs, arms) = self.world, self.totals.shape
        seen = deque([self.totals] * (world.lag + 1), maxlen=world.lag + 1)
        for look, rates in enumerate(world.rates):
            live = np.broadcast_to(np.arange(arms) < arms - world.late + look // 10, (runs, arms))
            p = self._allocate(seen[0], live, rates)
            baseline = seen[0][1].sum(axis=1) / np.maximum(seen[0][0].sum(axis=1), 1)
            counts = self.rng.multinomial(world.size, p)
            sums = squares = self.rng.binomial(counts, rates)
            means = rates
            if world.skewed:
                kinds = self.rng.multinomial(sums, _AMOUNT_CHANCES)
                sums, squares = kinds @ _AMOUNTS, kinds @ _AMOUNTS**2
                means = rates * (_AMOUNTS @ _AMOUNT_CHANCES)
            new = overlap_sums(p, baseline, counts, sums, squares)
            for kept, part in zip(self.pairs, new, strict=True):
                kept += part
            self.expected += new.weight * (means[:, None] - means)
            self.mean_sums += means
            self.split += split_sums(p, counts)
            self.totals = self.totals + np.array([counts, sums, squares])
            seen.append(self.totals)
            yield look + 1

    def _allocate(self, totals, live, rates):
        if self.world.allocator == "decide":
            return deciding(self.pairs, survivors(self.pairs, self.levels, live))
        if self.world.allocator == "even":
            return live / live.sum(axis=1, keepdims=True)
        if self.world.allocator == "chase":
            weights = live * np.where(np.arange(len(rates)) == int(rates[0] > 0.1), 96.0, 1.0)
            return weights / weights.sum(axis=1, keepdims=True)
        means, variances = pooled(totals)
        # Antithetic draws, shared by the runs: any rule that looks only at the past will do.
        noise = self.rng.standard_normal((16, 1, len(rates)))
        draws = np.where(live, means, -np.inf) + np.sqrt(variances) * np.vstack([noise, -noise])
        best = (draws.argmax(axis=2)[..., None] == np.arange(len(rates))).mean(axis=0)
        return 0.9 * best + 0.1 * live / live.sum(axis=1, keepdims=True)


def pooled(totals):
    counts, sums, squares = totals[0] + 2, totals[1] + 1, totals[2] + 1
    return sums / counts, (squares / counts - (sums / counts) ** 2) / counts


def misses(world, runs, seed=0):
    """Flag the runs in which each method ever missed its target, or the ratio alarm rang."""
    play, arms = Runs(world, runs, seed), world.rates.shape[1]
    found = {name: np.zeros(runs, bool) for name in ("z", "per-arm", "ours", "ratio alarm")}
    z = -ndtri(ALPHA / (arms * (arms - 1)))
    for looks in play:
        sums, counts = play.pairs, play.totals[0]
        excess = sums.lead - play.expected
        found["ours"] |= crossed(excess, sums.squares, sums.cubes, play.levels).any(axis=(1, 2))
        shares = arm_shares(arms, arms - world.late)
        found["ratio alarm"] |= mismatched(*play.split, shares).any(axis=1)
        means, variances = pooled(play.totals)
        errors = np.where(counts > 0, means - play.mean_sums / looks, np.nan)
        spread = np.sqrt(variances[:, None] + variances[..., None])
        found["z"] |= (errors[:, None] - errors[..., None] > z * spread).any(axis=(1, 2))
        # Robbins' normal mixture around each pooled mean.
        total = variances * (counts + 2) ** 2 + 10
        radii = np.sqrt(total * np.log(total / (10 * (ALPHA / arms) ** 2))) / (counts + 2)
        apart = (errors - radii)[:, None] > (errors + radii)[..., None]
        found["per-arm"] |= apart.any(axis=(1, 2))
    return found


def verdicts(world, runs, seed=0):
    """Return the units at which each run had one arm left (or infinity), and that arm."""
    play, units, chosen = Runs(world, runs, seed), np.full(runs, np.inf), np.full(runs, -1)
    for looks in play:
        left = survivors(play.pairs, play.levels, np.ones(play.totals[0].shape, bool))
        ended = (left.sum(axis=1) == 1) & (chosen < 0)
        units[ended], chosen[ended] = looks * world.size, left.argmax(axis=1)[ended]
    return units, chosen


def broken_certificates(world, runs, seed=0):
    """Flag the runs in which some arm's bound was ever below its true shortfall."""
    play, broken = Runs(world, runs, seed), np.zeros(runs, bool)
    truth = world.rates[0].max() - world.rates[0]
    for _ in play:
        left = survivors(play.pairs, play.levels, np.ones(play.totals[0].shape, bool))
        bounds = shortfalls(lower_bounds(play.pairs, play.levels), left)
        broken |= (left & (bounds < truth)).any(axis=1)
    return broken


def asos_path(data):
    """The control arm's conversion rate over a real experiment, stretched to 100 looks."""
    import csv

    with (data / "asos" / "multi_arm_periods.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if r["experiment_id"] == "b382c6"]
    rates = [int(r["new_conversions"]) / int(r["new_users"]) for r in rows if r["arm"] == "control"]
    return equal(np.interp(np.linspace(0, len(rates) - 1, 100), range(len(rates)), rates))
