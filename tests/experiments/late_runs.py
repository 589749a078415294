"""Live experiments whose rewards take their time. benchmarks/evidence.py uses it too."""

from collections import defaultdict

import numpy as np

from regretless.experiments import Experiment

DAY = 86_400


def at_once(rng, size):
    return np.zeros(size)


def on_average(days):
    return lambda rng, size: rng.exponential(days, size)


def after(days):
    return lambda rng, size: np.full(size, days)


WORLDS = {
    "A 10% at once, B 15% after 3 days on average": ((0.10, at_once), (0.15, on_average(3))),
    "A 10% at once, B 10% after 3 days on average": ((0.10, at_once), (0.10, on_average(3))),
    "A 10% after 1 day, B 15% after 5, on average": ((0.10, on_average(1)), (0.15, on_average(5))),
    "A 10% at once, B 15% after exactly 3 days": ((0.10, at_once), (0.15, after(3))),
    "A 15% at once, B 10% after half a day on average": ((0.15, at_once), (0.10, on_average(0.5))),
    "A 15%, B 10%, both after 3 days on average": ((0.15, on_average(3)), (0.10, on_average(3))),
    "A 15%, B 10%, both at once": ((0.15, at_once), (0.10, at_once)),
}


def looks(store, world, *, days, per_day=2000, per_look=0.25, seed=0, **settings):
    """Record conversions alone, with a window of a day. Yield the day and the experiment."""
    rng, now, due = np.random.default_rng(seed), [0.0], defaultdict(list)
    size = round(per_day * per_look)
    with Experiment.create(store, ["A", "B"], rng=seed, clock=lambda: now[0], **settings) as live:
        for look in range(round(days / per_look) + 1):
            now[0] = look * per_look * DAY
            batch = live.assign_many(range(look * size, (look + 1) * size))
            for arm, (rate, delays) in zip("AB", world, strict=True):
                units = [one.unit for one in batch if one.arm == arm and rng.random() < rate]
                for unit, delay in zip(units, delays(rng, len(units)), strict=True):
                    due[look + round(delay / per_look)].append(unit)
            live.record_many(due.pop(look, []))
            yield look * per_look, live
