"""Live experiments against bare sqlite3, and at 10,000 against 10 million units.

The stores go in the temporary folder, whose disk decides the first table: set TMPDIR to move it.
"""

import json
import os
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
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
    heading("Pairs a transaction", "sqlite3, pairs/s", "regretless", "Share")
    for size, batches in ((1, 200), (100, 50), (1000, 10)):
        with (
            tempfile.TemporaryDirectory() as folder,
            Experiment.create(Path(folder, "ours.db"), ARMS, rng=0) as experiment,
        ):
            writers = bare_pairs(Path(folder, "bare.db")), our_pairs(experiment)
            numbers, times = count(), ([], [])
            for _ in range(ROUNDS):
                work = [batch(numbers, size) for _ in range(batches)]
                for write, taken in zip(writers, times, strict=True):
                    taken.append(sum(seconds(write, *one) for one in work))
        bare, ours = (size * batches / statistics.median(taken) for taken in times)
        row(f"{size:,}", f"{bare:,.0f}", f"{ours:,.0f}", f"{ours / bare:.2f}")


def filled(path, size):
    """A store whose log is written by SQL in bulk, and then settled by the engine itself.

    The arms take turns, a tenth of the units convert, and the ids are spread over their range.
    """
    Experiment.create(path, ARMS, rng=0).close()
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {size})"
    now, even = time.time(), json.dumps([1 / len(ARMS)] * len(ARMS))
    counts = {"units": size, "rewards": size, "epoch": size - 1000, "time": now}
    counts["assigned"] = [size // len(ARMS)] * len(ARMS)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"""
            PRAGMA journal_mode = OFF;
            {numbers} INSERT INTO regretless_epochs (experiment, start, probabilities, baseline)
                SELECT 1, i, '{even}', 0.1 FROM n WHERE i % 1000 = 0;
            {numbers} INSERT INTO regretless_decisions
                (experiment, position, unit, time, epoch, arm)
                SELECT 1, i, printf('%014x00', i * {2**56 // size}), {now}, i - i % 1000,
                    i / 10 % {len(ARMS)} FROM n;
            {numbers} INSERT INTO regretless_rewards (experiment, position, id, time, value)
                SELECT 1, i, '', {now}, i % 10 = 0 FROM n;
            UPDATE regretless_totals SET counts = json_patch(counts, '{json.dumps(counts)}');
            PRAGMA journal_mode = WAL;
        """)
    experiment = Experiment.open(path)
    started = time.perf_counter()
    assert sum(arm.n for arm in experiment.status().solution.arms) == size
    print(f"Settled a backlog of {size:,} units in {duration(time.perf_counter() - started)}.")
    return experiment


def growth():
    sizes = 10_000, int(os.environ.get("UNITS", 10_000_000))
    with tempfile.TemporaryDirectory() as folder:
        stores = [filled(Path(folder, f"{size}.db"), size) for size in sizes]
        times = {name: ([], []) for name in ("assign", "record", "status")}
        for number in range(1, 2001):
            for side, experiment in enumerate(stores):
                times["assign"][side].append(seconds(experiment.assign, unit(number)))
                times["record"][side].append(seconds(experiment.record, unit(number), 0))
                if number % 10 == 0:
                    times["status"][side].append(seconds(experiment.status))
        for experiment in stores:
            experiment.close()
    heading("Mean cost", *(f"{size:,} units" for size in sizes), "Ratio")
    for name, sides in times.items():
        small, large = map(statistics.mean, sides)
        row(f"`{name}`", duration(small), duration(large), f"{large / small:.2f}")


if __name__ == "__main__":
    run_sections(pairs, growth)
