import csv
import io
import json
import sqlite3
import time
from contextlib import closing
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import stats

from regretless import InputError
from regretless.experiments import ConflictingRewardError, Experiment, UnknownUnitError
from regretless.experiments._sequences import standings
from regretless.experiments._sequences.statistics import PairStatistics


def log(experiment, **options):
    text = io.StringIO()
    experiment.export(text, **options)
    return list(csv.DictReader(io.StringIO(text.getvalue())))


def counted(experiment):
    arms = [arm for arm in experiment.status().solution.arms if arm.n]
    return sum(arm.n for arm in arms), pytest.approx(sum(arm.n * arm.mean for arm in arms))


def test_a_unit_keeps_its_arm_and_its_probabilities(store, create):
    experiment = create(store)
    first = experiment.assign(7)
    experiment.pause_arm(first.arm)
    experiment.add_arm("C")
    with Experiment.open(store) as other:
        again = other.assign("7", available=["C"])
        batch = other.assign_many(["x", 7, "x"])
    assert (first.new, again.new, again.arm) == (True, False, first.arm)
    assert again.probabilities == {"A": 0.5, "B": 0.5}
    assert [one.new for one in batch] == [True, False, False]
    assert batch[0].arm == batch[2].arm != first.arm
    assert batch[0].probabilities[first.arm] == 0
    assert experiment.totals().n_units == 2


def test_rewards_count_once_and_conflicts_fail_the_whole_batch(store, create, clock):
    experiment = create(store, reward_range=(0, 100))
    experiment.assign_many(["a", "b", "c"])
    assert [experiment.record("a", 30, reward_id=1).new for _ in range(2)] == [True, False]
    experiment.record("a", 12, reward_id=2)
    experiment.record("b", 5)
    for unit, value, name in [
        ("a", 31, 1),
        ("b", 6, None),
        ("c", 30, 1),
        ("a", 1, None),
        ("b", 1, 9),
    ]:
        with pytest.raises(ConflictingRewardError):
            experiment.record_many(["c", unit], [50, value], reward_ids=["fine", name])
    with pytest.raises(UnknownUnitError, match='"d"'):
        experiment.record_many(["c", "d"])
    clock.now += 61
    assert counted(experiment) == (3, 30 + 12 + 5)
    assert experiment.totals().n_rewards == 3


def test_the_window_the_default_and_the_cap(store, create, clock):
    experiment = create(store, reward_range=(-10, 100), default=-1)
    experiment.assign_many(["silent", "big", "refunded", "late"])
    clock.now += 60
    assert experiment.record("big", 250).capped
    assert experiment.record("refunded", 150, reward_id="sale").capped
    assert not experiment.record("refunded", -80, reward_id="refund").capped
    assert counted(experiment) == (0, 0)  # Early rewards must not be counted ahead of silence.
    clock.now += 0.001
    assert experiment.record("late", 50).late
    clock.now -= 1000
    assert experiment.record("silent", 50).late
    assert counted(experiment) == (4, -1 + 100 + 70 - 1)
    totals = experiment.totals()
    assert (totals.n_rewards, totals.n_late, totals.n_capped, totals.n_pending) == (5, 2, 1, 0)
    assert [row["late"] for row in log(experiment, rewards=True)].count("True") == 2
    assert experiment.rebuild()


def busy(experiment, clock, rounds=30):
    """Masks, a late arm, a pause, and rewards that are missing, split, slow, late and too big."""
    rng, owed = np.random.default_rng(1), []
    changes = {8: experiment.add_arm, 14: experiment.pause_arm, 20: experiment.resume_arm}
    for turn in range(rounds):
        if turn in changes:
            changes[turn]("D")
        mask = ["A", "C"] if turn % 4 == 3 else None
        for one in experiment.assign_many(range(70 * turn, 70 * turn + 70), available=mask):
            for part in range(rng.poisson(1.0 if one.arm == "C" else 0.6)):
                owed.append((turn + rng.integers(9), one.unit, f"{one.unit}.{part}"))
        due = [entry for entry in owed if entry[0] == turn]
        values = rng.exponential(4, len(due))
        experiment.record_many([e[1] for e in due], values, reward_ids=[e[2] for e in due])
        clock.now += 10


@pytest.mark.parametrize("goal", ["decide", "earn"])
def test_status_is_what_the_exported_log_gives_row_by_row(store, create, clock, goal):
    experiment = create(store, "ABC", goal=goal, reward_range=(0, 10), control="A")
    busy(experiment, clock)
    rows, evidence = log(experiment, final=True), PairStatistics(3)
    evidence.add_arm()
    chances = np.array([[float(row[f"p_{arm}"]) for arm in "ABCD"] for row in rows])
    drawn = np.array([[row["arm"] == arm for arm in "ABCD"] for row in rows], float)
    y, baseline = (np.array([float(row[c]) for row in rows]) / 10 for c in ("reward", "baseline"))
    common = [[float(row[f"common_{arm}"]) for arm in "ABCD"] for row in rows]
    sums = drawn * y[:, None]
    evidence.add(chances, baseline, drawn, sums, sums * y[:, None], common=common)
    expected = standings(evidence, "ABCD", reward_range=(0, 10), control="A").solution
    assert len(rows) == 70 * 24
    for ours, theirs in zip(experiment.status().solution.arms, expected.arms, strict=True):
        for field in ("n", "mean", "effect", "interval", "loss_bound"):
            assert getattr(ours, field) == pytest.approx(getattr(theirs, field))
    spread = np.sqrt((chances * (1 - chances)).sum(axis=0))
    assert (abs((drawn - chances).sum(axis=0)) < stats.norm.isf(1e-4) * spread).all()
    assert not drawn[chances == 0].any()
    assert experiment.history()[-1].n_units == len(rows)
    assert experiment.totals().n_late > 0 < experiment.totals().n_capped
    assert experiment.rebuild()


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE regretless_totals SET counts = json_set(counts, '$.late', 0, '$.units', 2099)",
        "UPDATE regretless_summaries SET evidence = json_set(evidence, '$.split[0][0]', 900)",
        "DELETE FROM regretless_snapshots",
    ],
)
def test_rebuild_notices_and_mends_wrong_totals(tmp_path, create, clock, damage):
    experiment = create(tmp_path / "a.db", "ABC", reward_range=(0, 10))
    busy(experiment, clock)
    before = experiment.status().solution, experiment.totals(), experiment.history()
    with closing(sqlite3.connect(tmp_path / "a.db")) as database, database:
        database.execute(damage)
    assert not experiment.rebuild()
    assert (experiment.status().solution, experiment.totals(), experiment.history()) == before


@pytest.mark.parametrize("goal", ["decide", "earn"])
def test_the_better_arm_gets_the_units(tmp_path, create, goal):
    experiment, rng = create(tmp_path / "a.db", "ABC", goal=goal), np.random.default_rng(0)
    for first in range(0, 4000, 200):
        batch = experiment.assign_many(range(first, first + 200))
        rewards = [rng.random() < (0.5 if one.arm == "B" else 0.2) for one in batch]
        experiment.record_many([one.unit for one in batch], rewards)
    assert experiment.totals().probabilities["B"] > 0.9
    assert experiment.status().solution.leader == "B"
    assert goal == "earn" or experiment.status().status == "solved"
    assert experiment.assign("cannot have B", available=["A", "C"]).probability == pytest.approx(
        0.5, abs=0.05
    )


def test_an_arm_added_before_the_first_unit_is_like_any_other(tmp_path, create):
    late, early = create(tmp_path / "a.db", "AB"), create(tmp_path / "b.db", "ABC")
    late.add_arm("C")
    for experiment in (late, early):
        experiment.assign_many(range(600))
        experiment.record_many(range(600), [n % 3 == 0 for n in range(600)])
    assert late.status().certificate == early.status().certificate
    assert late.rebuild()
    assert late.status().certificate == early.status().certificate


@pytest.mark.parametrize("goal", ["decide", "earn"])
def test_draws_are_as_frequent_as_their_logged_probabilities(tmp_path, create, goal):
    experiment, rng = create(tmp_path / "a.db", "ABCD", goal=goal), np.random.default_rng(0)
    rates = {"A": 0.2, "B": 0.3, "C": 0.26, "D": 0.1}
    for turn in range(20):
        batch = experiment.assign_many(
            range(500 * turn, 500 * turn + 500),
            available=["A", "B", "D"] if turn % 3 == 2 else None,
        )
        rewards = [rng.random() < rates[one.arm] for one in batch]
        experiment.record_many([one.unit for one in batch], rewards)
    rows = log(experiment)
    chances = np.array([[float(row[f"p_{arm}"]) for arm in rates] for row in rows])
    drawn = np.array([[row["arm"] == arm for arm in rates] for row in rows])
    assert [float(row["probability"]) for row in rows] == chances[drawn].tolist()
    assert not drawn[chances == 0].any()
    bands = np.digitize(chances, [0.1, 0.3, 0.6])
    assert len(np.unique(bands)) >= 3
    for band in range(4):  # By band, so that errors at small and large chances cannot cancel.
        p, hits = chances * (bands == band), drawn * (bands == band)
        assert (abs((hits - p).sum(axis=0)) <= 4 * np.sqrt((p * (1 - p)).sum(axis=0))).all()


def test_quick_conversions_wait_behind_the_first_silent_unit(tmp_path, create, clock):
    """Both arms convert half their units, A at once and B at the end of the window."""
    experiment = create(tmp_path / "a.db")
    batch = experiment.assign_many(range(2000))
    converts = [one for one in batch if int(one.unit) % 2]
    experiment.record_many([one.unit for one in converts if one.arm == "A"])
    assert counted(experiment) == (0, 0)
    assert experiment.totals().probabilities == {"A": 0.5, "B": 0.5}
    experiment.record(0)  # Now the count can move, but only as far as silent unit 2 at most.
    assert counted(experiment)[0] == 1 + (batch[1].arm == "A")
    clock.now += 60
    experiment.record_many([one.unit for one in converts if one.arm == "B"])
    assert counted(experiment) == (2, 2)
    clock.now += 1
    assert counted(experiment) == (2000, 1001)
    assert not experiment.status().solution.decided


def test_an_arm_returns_if_its_pending_units_undo_its_elimination(tmp_path, create, clock):
    experiment = create(tmp_path / "a.db")
    batch = experiment.assign_many(range(400))
    for part, winner, shares in ((batch[:200], "A", [1, 0]), (batch[200:], "B", [0.5, 0.5])):
        experiment.record_many([one.unit for one in part], [one.arm == winner for one in part])
        experiment.assign_many(f"{winner}{n}" for n in range(101))  # Into the next epoch.
        assert list(experiment.totals().probabilities.values()) == shares
        assert experiment.status().solution.arms[1].eliminated == (winner == "A")


def test_writers_get_in_while_status_settles_a_backlog(tmp_path, create, clock, monkeypatch):
    experiment, entered = create(tmp_path / "a.db"), []
    experiment.assign_many(range(5000))
    clock.now += 61
    monkeypatch.setattr("regretless.experiments._live._WORK", 0)
    with Experiment.open(tmp_path / "a.db", clock=clock) as other:
        watched = Mock(wraps=time)
        watched.sleep.side_effect = lambda _: entered.append(other.assign(-1 - len(entered)))
        monkeypatch.setattr("regretless.experiments._live.time", watched)
        assert counted(experiment) == (5000, 0)
    assert experiment.totals().n_pending == len(entered) > 1


def test_work_does_not_grow_with_the_log(tmp_path, create, clock):
    def steps(size):
        experiment, ticks = create(tmp_path / f"{size}.db"), []
        experiment.assign_many(range(size))
        clock.now += 61
        assert counted(experiment) == (size, 0)
        driver = experiment._ledger.database.connection().connection.driver_connection
        driver.set_progress_handler(lambda: ticks.append(1), 100)  # Counts SQLite's instructions.
        experiment.assign_many(list("abcde"))
        experiment.record_many(list("abcde"), reward_ids=list("vwxyz"))
        experiment.status()
        return len(ticks), len(experiment.history())

    (small, _), (large, points) = steps(10_000), steps(50_000)
    assert large <= 2 * small
    assert points < 60


def test_several_experiments_share_a_store(store, create):
    one, two = create(store, name="one"), create(store, name="two")
    pairs = zip(one.assign_many(range(400)), two.assign_many(range(400)), strict=True)
    assert 150 < sum(a.arm == b.arm for a, b in pairs) < 250
    one.record(1, reward_id="r")
    assert two.record(2, reward_id="r").new
    with pytest.raises(InputError, match='Name one of: "one", "two"'):
        Experiment.open(store)
    with pytest.raises(InputError, match="already holds"):
        create(store, name="one")


def test_text_stays_text(store, create, tmp_path):
    arms, units = ["=1+1", "<b>é?%s"], ["'); DROP TABLE x; --", "a\tb\\N\n", "😀" * 500]
    experiment = create(store, arms)
    experiment.assign_many(units)
    experiment.export(tmp_path / "log.jsonl")
    lines = (tmp_path / "log.jsonl").read_text().splitlines()
    assert [json.loads(line)["unit"] for line in lines] == units
    assert {row["arm"] for row in log(experiment)} <= {"'=1+1", arms[1]}


@pytest.mark.parametrize(
    "settings",
    [
        {"arms": "A"},
        {"arms": "AA"},
        {"goal": "win"},
        {"control": "Z"},
        {"window": 0},
        {"default": 2},
        {"confidence": 1},
        {"reward_range": (1, 1)},
    ],
    ids=str,
)
def test_bad_settings_make_no_file(tmp_path, create, settings):
    with pytest.raises(InputError):
        create(tmp_path / "a.db", **settings)
    assert list(tmp_path.iterdir()) == []


def test_bad_calls_change_nothing(tmp_path, create):
    experiment = create(tmp_path / "a.db")
    experiment.assign("u")
    experiment.pause_arm("A")
    before = experiment.totals()
    calls = [(experiment.assign, unit) for unit in ("", None, 1.5, True, "\0", "\ud800", "x" * 501)]
    calls += [(partial(experiment.assign, available=m), "v") for m in ([], "B", ["Z"], ["A"])]
    calls += [(experiment.record, "u", value) for value in (np.nan, np.inf, "1", None, 10**400)]
    calls += [(experiment.assign_many, "abc"), (experiment.record_many, ["u"], [1, 2])]
    calls += [(experiment.pause_arm, "B"), (experiment.add_arm, "A"), (experiment.resume_arm, "Z")]
    calls += [(experiment.export, tmp_path / "a.db")]
    for call, *arguments in calls:
        with pytest.raises(InputError):
            call(*arguments)
    assert experiment.totals() == before
