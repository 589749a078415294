"""Nothing acknowledged is lost, and nothing counts twice."""

import csv
import gc
import io
import os
import random
import resource
import signal
import sqlite3
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from multiprocessing import get_context

import pytest

from regretless.experiments import Experiment, StoreError

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def spawn(work):
    """Fork a process, and return its id and the lines that it reports."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            gc.disable()  # Collecting the test run's heap would outlast the child.
            work(lambda *words: os.write(writer, " ".join(map(str, words)).encode() + b"\n"))
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(writer)
    return child, os.fdopen(reader)


def finish(child, pipe):
    with pipe:
        lines = [line.split() for line in pipe]
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), lines


def logged(store):
    """Return each unit's arm and total, having checked the running totals against the log."""
    with Experiment.open(store) as experiment:
        assert experiment.rebuild()
        experiment.export(text := io.StringIO())
    rows = list(csv.DictReader(io.StringIO(text.getvalue())))
    assert len({row["unit"] for row in rows}) == len(rows)
    return {row["unit"]: (row["arm"], row["uncapped"]) for row in rows}


def test_kill_9_at_200_random_points(tmp_path):
    store, rng, arms, rewarded = tmp_path / "a.db", random.Random(0), {}, set()
    with Experiment.create(store, ["A", "B", "C"]) as experiment:
        experiment.status()  # So that each writer starts with its imports done.

    def write(report):
        experiment = Experiment.open(store)
        report("ready")
        for batch in count(len(rewarded)):  # It sends again what was not acknowledged.
            units = [f"{batch}.{i}" for i in range(10)]
            report(batch, *(one.arm for one in experiment.assign_many(units)))
            experiment.record_many(units, [batch % 2] * 10)
            report(batch)

    for _ in range(200):
        child, pipe = spawn(write)
        assert pipe.readline() == "ready\n"
        time.sleep(rng.uniform(0, 0.012))
        os.kill(child, signal.SIGKILL)
        code, lines = finish(child, pipe)
        assert code == -signal.SIGKILL
        for batch, *drawn in lines:
            if drawn:
                assert arms.setdefault(batch, drawn) == drawn
            else:
                rewarded.add(batch)
    found = logged(store)
    assert len(rewarded) > 10
    assert len(found) in (10 * len(arms), 10 * len(arms) + 10)
    for batch, drawn in arms.items():
        assert [found[f"{batch}.{i}"][0] for i in range(10)] == drawn
        totals = {found[f"{batch}.{i}"][1] for i in range(10)}
        assert totals == {f"{int(batch) % 2}.0"} or (totals == {""} and batch not in rewarded)
    with closing(sqlite3.connect(store)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_kill_9_while_contexts_metrics_and_a_policy_are_written(store):
    rng, drawn, finished = random.Random(0), {}, set()

    def play(experiment, batch, report):
        units = [f"{batch}.{i}" for i in range(40)]
        contexts = [{"side": "AB"[i % 2], "place": i} for i in range(40)]
        got = experiment.assign_many(units, contexts=contexts)
        report(batch, *(f"{one.arm}{one.probability}" for one in got))
        experiment.record_many(units, [one.arm == "AB"[i % 2] for i, one in enumerate(got)])
        experiment.record_many(units, range(40), metric="latency")
        report(batch)

    def write(report):
        experiment = Experiment.open(store)
        report("ready")
        for batch in count(len(finished)):
            play(experiment, batch, report)

    with Experiment.create(store, ["A", "B"], goal="earn", metrics=["latency"], rng=0) as first:
        first.status()
    kills = 0
    while (kills := kills + 1) <= 30 or len(finished) < 20:
        child, pipe = spawn(write)
        assert pipe.readline() == "ready\n"
        time.sleep(rng.uniform(0, 0.001 * kills))
        os.kill(child, signal.SIGKILL)
        code, lines = finish(child, pipe)
        assert code == -signal.SIGKILL
        for batch, *arms in lines:
            if arms:
                assert drawn.setdefault(batch, arms) == arms
            else:
                finished.add(batch)
    with Experiment.open(store) as experiment:
        assert experiment.rebuild()
        assert [experiment.policy().choose({"side": side}) for side in "AB"] == ["A", "B"]
        experiment.export(text := io.StringIO())
    rows = {row["unit"]: row for row in csv.DictReader(io.StringIO(text.getvalue()))}
    for batch, arms in drawn.items():
        own = [rows[f"{batch}.{i}"] for i in range(40)]
        assert [row["arm"] + row["probability"] for row in own] == arms
        assert [row["place"] for row in own] == list(map(str, range(40)))
        latencies = [row["latency"] for row in own]
        assert latencies == [f"{i}.0" for i in range(40)] or (
            latencies == [""] * 40 and batch not in finished
        )


def test_8_processes_send_the_same_units_and_rewards(store):
    """They share an experiment that was opened before the fork, as a preloading web server does."""
    barrier = get_context("fork").Barrier(8, timeout=60)

    def write(report):
        for first in range(0, 240, 30):
            barrier.wait()  # All eight now make the first request for one unit.
            for unit in [
                first,
                *random.Random(os.getpid()).sample(range(first + 1, first + 30), 29),
            ]:
                one = experiment.assign(unit)
                receipt = experiment.record(unit, unit % 2)
                report(unit, one.arm, one.new, receipt.new)
            experiment.status()

    with Experiment.create(store, ["A", "B", "C"]) as experiment:
        experiment.status()
        children = [spawn(write) for _ in range(8)]
    codes, reports = zip(*(finish(*child) for child in children), strict=True)
    assert codes == (0,) * 8
    found, lines = logged(store), [line for report in reports for line in report]
    assert {unit: total for unit, (_, total) in found.items()} == {
        str(unit): f"{unit % 2}.0" for unit in range(240)
    }
    assert all(found[unit][0] == arm for unit, arm, *_ in lines)
    for column in (2, 3):
        assert sorted(line[0] for line in lines if line[column] == "True") == sorted(found)


def test_processes_that_create_one_store_at_once(store):
    barrier = get_context("fork").Barrier(4, timeout=60)

    def create(report):
        barrier.wait()
        Experiment.create(store, ["A", "B"], name=str(os.getpid())).close()

    children = [spawn(create) for _ in range(4)]
    assert [finish(*child)[0] for child in children] == [0] * 4
    for child, _ in children:
        with Experiment.open(store, name=str(child)) as experiment:
            assert experiment.arms == ("A", "B")


def test_threads_share_one_experiment(store, create):
    experiment = create(store)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(experiment.assign, [n // 8 for n in range(400)]))
    assert sum(one.new for one in found) == len({(one.unit, one.arm) for one in found}) == 50


@pytest.mark.parametrize("how", ["no space for pages", "writes refused"])
def test_a_full_disk_gives_an_error_and_loses_nothing(tmp_path, how):
    store = tmp_path / "a.db"
    Experiment.create(store, ["A", "B"]).close()

    def fill(report):
        experiment, limits = Experiment.open(store), resource.getrlimit(resource.RLIMIT_FSIZE)
        if how == "writes refused":
            resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, limits[1]))
        else:
            experiment._ledger.database.run("PRAGMA max_page_count = 30")
        try:
            for first in range(0, 100_000, 50):
                experiment.assign_many(range(first, first + 50))
        except StoreError:
            report(first)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        experiment.assign("once there is room")

    code, [[acknowledged]] = finish(*spawn(fill))
    assert code == 0
    assert int(acknowledged) > 0
    assert list(logged(store)) == [*map(str, range(int(acknowledged))), "once there is room"]


@pytest.mark.parametrize("when", ["between calls", "before the commit"])
def test_a_dropped_connection_gives_an_error_and_a_retry_works(postgres, create, monkeypatch, when):
    store = postgres.new_database()
    experiment = create(store)
    arm, ledger = experiment.assign("u").arm, experiment._ledger

    def drop():
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        postgres.run(
            f"SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE {others}", store
        )

    with monkeypatch.context() as patch:
        if when == "between calls":
            drop()
        else:
            patch.setattr(ledger, "save", drop)
        with pytest.raises(StoreError, match="safe to try again"):
            experiment.record("u")
    assert experiment.record("u").new
    assert logged(store) == {"u": (arm, "1.0")}
