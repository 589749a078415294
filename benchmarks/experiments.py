"""Live experiments against bare sqlite3, and at 10,000 against 10 million units.

The stores go in the temporary folder, whose disk decides the first table: set TMPDIR to move it.
"""

import os
import sqlite3
import statistics
import tempfile
import time
from itertools import count
from pathlib import Path

from timing import duration, heading, row, run_sections

from regretless.experiments import Experiment

ARMS = list("ABCDE")
ROUNDS = 7


def unit(number):
    """An id in no order, as real ones are."""
    return f"{number * 0x9E3779B97F4A7C15 % 2**64:016x}"


def bare_pairs(path):
    """Two durable inserts, into tables with the keys that stickiness and idempotence need."""
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE decisions (unit TEXT PRIMARY KEY, arm INTEGER, time REAL);"
        "CREATE TABLE rewards (unit TEXT PRIMARY KEY, value REAL, time REAL);"
    )

    def write(units, rewards):
        for table in ("decisions", "rewards"):
            now = time.time()
            rows = [(name, reward, now) for name, reward in zip(units, rewards, strict=True)]
            database.execute("BEGIN IMMEDIATE")
            database.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)
            database.execute("COMMIT")

    return write


def our_pairs(experiment):
    def write(units, rewards):
        if len(units) == 1:
            experiment.assign(units[0])
            experiment.record(units[0], rewards[0])
        else:
            experiment.assign_many(units)
            experiment.record_many(units, rewards)

    return write


def batch(numbers, size):
    chosen = [next(numbers) for _ in range(size)]
    return list(map(unit, chosen)), [float(number % 10 == 0) for number in chosen]


def seconds(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def pairs():
    heading("Pairs a transaction", "sqlite3, pairs/s", "regretless", "Share (target 0.25)")
    for size, batches in ((1, 200), (100, 50), (1000, 10)):
        with (
            tempfile.TemporaryDirectory() as folder,
            Experiment.create(Path(folder, "ours.db"), ARMS, seed=0) as experiment,
        ):
            writers = bare_pairs(Path(folder, "bare.db")), our_pairs(experiment)
            numbers, times = count(), ([], [])
            for _ in range(ROUNDS):
                work = [batch(numbers, size) for _ in range(batches)]
                for write, taken in zip(writers, times, strict=True):
                    taken.append(sum(seconds(write, *one) for one in work))
        bare, ours = (size * batches / statistics.median(taken) for taken in times)
        row(f"{size:,}", f"{bare:,.0f}", f"{ours:,.0f}", f"{ours / bare:.2f}")


def growth():
    sizes = 10_000, int(os.environ.get("UNITS", 10_000_000))
    with tempfile.TemporaryDirectory() as folder:
        stores = [Experiment.create(Path(folder, f"{n}.db"), ARMS, seed=0) for n in sizes]
        for experiment, size in zip(stores, sizes, strict=True):
            # In the order of their ids, only so that filling takes minutes and not an hour.
            ids = range(0, 2**64 // size * size, 2**64 // size)
            for first in range(0, size, 10_000):
                units = [f"{number:016x}" for number in ids[first : first + 10_000]]
                our_pairs(experiment)(units, [n % 10 == 0 for n in range(len(units))])
        times = {name: ([], []) for name in ("assign", "record", "status")}
        for number in range(1, 2001):
            for side, experiment in enumerate(stores):
                times["assign"][side].append(seconds(experiment.assign, unit(number)))
                times["record"][side].append(seconds(experiment.record, unit(number), 0))
                if number % 10 == 0:
                    times["status"][side].append(seconds(experiment.status))
        for experiment in stores:
            experiment.close()
    heading("Mean cost", *(f"{size:,} units" for size in sizes), "Ratio (target 2)")
    for name, sides in times.items():
        small, large = map(statistics.mean, sides)
        row(f"`{name}`", duration(small), duration(large), f"{large / small:.2f}")


if __name__ == "__main__":
    run_sections(pairs, growth)
