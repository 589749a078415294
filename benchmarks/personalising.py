"""Personalising live: what it earns, how fast it runs, and how often its intervals miss.

Every figure comes from a real experiment in a SQLite file in the temporary folder.
"""

import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from timing import heading, row, run_sections

from regretless.experiments import Experiment, evaluate_policy
from regretless.experiments._live.units import read_units

ARMS, DEVICES = list("ABC"), ["phone", "desktop"]
RATES = np.array([[0.10, 0.05, 0.07], [0.04, 0.12, 0.07]])
BATCH, TOP = 1000, 5000


def devices(rng, progress):
    """A world gives a batch of contexts, and each arm's rate for each."""
    device = rng.integers(2, size=BATCH)
    return [{"device": DEVICES[own]} for own in device], RATES[device]


def ages(rng, progress):
    x = rng.random(BATCH)
    rates = np.column_stack([0.04 + 0.08 * x, 0.12 - 0.08 * x, 0.07 + 0 * x])
    return [{"age": age} for age in (18 + 62 * x).tolist()], rates


def cluttered(rng, progress):
    contexts, rates = devices(rng, progress)
    numbers, kinds = rng.normal(size=(BATCH, 5)).tolist(), rng.integers(6, size=(BATCH, 3)).tolist()
    for context, own, sorts in zip(contexts, numbers, kinds, strict=True):
        context |= {f"n{i}": value for i, value in enumerate(own)}
        context |= {f"c{i}": str(value) for i, value in enumerate(sorts)}
    return contexts, rates


def drifting(rng, progress):
    contexts, rates = devices(rng, progress)
    return contexts, rates + 0.2 * progress


@contextmanager
def started(seed, amounts=False):
    span = (0, TOP) if amounts else None
    with (
        tempfile.TemporaryDirectory() as folder,
        Experiment.create(
            Path(folder, "a.db"), ARMS, goal="earn", reward_range=span, rng=seed
        ) as e,
    ):
        yield e, Path(folder)


def batches(experiment, world, count, seed, amounts=False):
    """Play, and yield each batch's contexts, rates and probabilities.

    Amounts are lognormal with a mean of 1, and about one in a billion is above the range.
    """
    rng = np.random.default_rng(seed)
    for batch in range(count):
        units, (contexts, rates) = (
            range(batch * BATCH, (batch + 1) * BATCH),
            world(rng, batch / count),
        )
        got = experiment.assign_many(units, contexts=contexts)
        bought = rng.random(BATCH) < rates[np.arange(BATCH), [ARMS.index(a.arm) for a in got]]
        experiment.record_many(units, bought * (rng.lognormal(-1.28, 1.6, BATCH) if amounts else 1))
        yield contexts, rates, np.array([list(a.probabilities.values()) for a in got])


def learning(seeds=3, count=50):
    """The expected reward of the last 5,000 units."""
    worlds = [(world.__name__, world, False) for world in (devices, ages, cluttered, drifting)]
    worlds.append(("devices, heavy tails", devices, True))
    heading("World", "Mean", "Worst seed", "Best single arm", "Best policy")
    for name, world, amounts in worlds:
        ends = []
        for seed in range(seeds):
            with started(seed, amounts) as (experiment, _):
                _, *last = zip(
                    *list(batches(experiment, world, count, seed, amounts))[-5:], strict=True
                )
            rates, chances = map(np.vstack, last)
            earned = (rates * chances).sum(axis=1).mean()
            ends.append([earned, rates.mean(axis=0).max(), rates.max(axis=1).mean()])
        earned, single, best = np.array(ends).T
        row(name, *(f"{v:.4f}" for v in (earned.mean(), earned.min(), single.mean(), best.mean())))


def speed():
    """Assigning and recording, after 10,000 units."""
    heading("Context", "Units a second, singly", "In batches of 1,000")
    nothing = lambda rng, progress: (None, devices(rng, progress)[1])  # noqa: E731
    for name, world in ("none", nothing), ("1 feature", devices), ("9 features", cluttered):
        with started(0) as (experiment, _):
            list(batches(experiment, world, 10, 0))
            rng, singly, together = np.random.default_rng(1), [], []
            for turn in range(5):
                contexts, start = world(rng, 0)[0], time.perf_counter()
                for unit in range(BATCH):
                    experiment.assign(f"{turn} {unit}", context=contexts and contexts[unit])
                    experiment.record(f"{turn} {unit}", unit % 10 == 0)
                singly.append(-start + (start := time.perf_counter()))
                experiment.assign_many(
                    units := [f"{turn}.{n}" for n in range(BATCH)], contexts=contexts
                )
                experiment.record_many(units, rng.random(BATCH) < 0.1)
                together.append(time.perf_counter() - start)
        row(name, *(f"{BATCH / statistics.median(own):,.0f}" for own in (singly, together)))


def missed(world, amounts, seed, count):
    """Say whether the effects or the gain missed at any look, and the off-policy one at the end."""
    effects, gain, seen = False, False, []
    with started(seed, amounts) as (experiment, folder):
        for _, rates, _ in batches(experiment, world, count, seed, amounts):
            seen.append(rates)
            result, ledger = experiment.status(), experiment._ledger
            gaps = RATES.mean(axis=0) - RATES.mean(axis=0)[ARMS.index(result.solution.reference)]
            for arm, gap in zip(result.solution.arms, gaps, strict=True):
                effects |= not arm.interval[0] <= gap <= arm.interval[1]
            if ends := result.to_dict()["experiment"]["personalisation"]["interval"]:
                with ledger.transaction(write=False):
                    units = read_units(ledger, 0, ledger.counts.settled)
                past = np.vstack(seen)[: units.arm.size]
                favoured = past[np.arange(len(past)), units.probabilities.argmax(axis=1)]
                truth = np.average(favoured[:, None] - past, axis=0, weights=units.floor).min()
                gain |= not ends[0] <= truth <= ends[1]
        experiment.export(folder / "log.csv")
        contrary = lambda context: "BA"[DEVICES.index(context["device"])]  # noqa: E731
        span = experiment.settings.reward_range
        value = evaluate_policy(folder / "log.csv", contrary, reward_range=span).solution
    truth = np.vstack(seen)[:, :2].min(axis=1).mean()
    intervals = value.interval, value.approximate_interval
    return (
        effects,
        gain,
        *(bool(i) and not i[0] <= truth <= i[1] for i in intervals),
        not value.answerable,
    )


def misses(name, world, amounts, runs=100, count=5):
    heading(
        f"Runs of {runs} that missed, at 95%",
        "Effects",
        "Gain",
        "Off-policy",
        "Its normal one",
        "No estimate",
    )
    found = np.sum([missed(world, amounts, seed, count) for seed in range(runs)], axis=0)
    row(name, *map(str, found))


def drift():
    misses("drift", drifting, False)


def tails():
    misses("drift, heavy tails", drifting, True)


if __name__ == "__main__":
    run_sections(learning, speed, drift, tails)
