"""Contexts and further metrics are kept as given, and the goal "earn" learns from contexts."""

import csv
import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from regretless import InputError
from regretless.experiments import ConflictingRewardError, Experiment, Policy, analyze
from regretless.experiments._live.units import read_units

RATES = np.array([[0.10, 0.05, 0.07], [0.04, 0.12, 0.07]])


def exported(experiment, **options):
    experiment.export(text := io.StringIO(), **options)
    return list(csv.DictReader(io.StringIO(text.getvalue())))


def devices(rng, size, rates=RATES):
    device = rng.integers(2, size=size)
    return [{"device": ("phone", "desktop")[own]} for own in device], rates[device]


def sides(rng, size):
    return devices(rng, size, np.array([[0.7, 0.2, 0.4], [0.2, 0.7, 0.4]]))


def play(experiment, world, batches, *, size=500, worth=1, seed=0, **options):
    """Return what the last batch could expect to earn, and its assignments."""
    rng = np.random.default_rng(seed)
    for _ in range(batches):
        units = range(first := experiment.totals().n_units, first + size)
        contexts, rates = world(rng, size)
        got = experiment.assign_many(units, contexts=contexts, **options)
        own = rates[np.arange(size), ["ABCD".index(one.arm) for one in got]]
        experiment.record_many(units, worth * (rng.random(size) < own))
    chances = np.array([list(one.probabilities.values()) for one in got])
    return (chances * rates[:, : chances.shape[1]]).sum(axis=1).mean(), got


def test_the_first_context_is_kept_and_exported(store, create):
    experiment = create(store, metrics=["revenue"])
    first = {"device": "=cmd()", "age": 31, "member": np.True_, "arm": "x", "Revenue": 2.5}
    experiment.assign_many(["u", "u"], contexts=[first, {"age": 1}])
    experiment.assign("u", context={"age": 99})
    experiment.assign_many(["v"], contexts=pl.DataFrame({"age": [float("nan")], "p_A": ["é😀"]}))
    u, v = (dict(list(row.items())[-6:]) for row in exported(experiment))
    assert list(u) == ["device", "age", "member", "context_arm", "context_Revenue", "context_p_A"]
    assert list(u.values()) == ["'=cmd()", "31", "true", "x", "2.5", ""]
    assert list(v.values()) == ["", "", "", "", "", "é😀"]
    assert experiment.rebuild()


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"age": "31"}, 'Unit "b": The feature "age" has been a number'),
        ({"age": True}, "has been a number"),
        ({"Age": 31}, 'spelled "age" before'),
        ({"age": float("inf")}, "is inf"),
        ({"age": 10**400}, "within"),
        ({"tags": ["a"]}, "Give a number"),
        ({"text": "x" * 501}, "up to 500"),
        ({"text": "\ud800"}, "valid text"),
        ({3: 1}, "name"),
        ({f"f{n}": n for n in range(101)}, "more than 100 features"),
        ("phone", "must be like"),
    ],
)
def test_a_bad_context_fails_its_whole_batch(tmp_path, create, context, message):
    experiment = create(tmp_path / "a.db")
    with pytest.raises(InputError, match=message):
        experiment.assign_many(["a", "b"], contexts=[{"age": 30}, context])
    assert (experiment.totals().n_units, experiment.features) == (0, {})


def test_metrics_follow_the_rules_of_rewards(store, create, clock):
    experiment = create(store, metrics=["revenue", "time"])
    experiment.assign_many(["a", "b", "c"])
    experiment.record_many(["a", "b"], [1, 1], reward_ids=[None, "o1"])
    assert experiment.record("a", -5e6, metric="time").new
    assert not experiment.record("a", -5e6, metric="time").new
    assert experiment.totals().n_pending == 3
    experiment.record("a", 0, metric="revenue")
    assert experiment.totals().n_pending == 2
    experiment.record_many(["b", "b"], [20, 30], reward_ids=["o1", "o2"], metric="revenue")
    for unit, reward_id in ("a", None), ("a", "o3"), ("b", None), ("b", "o1"), ("c", "o2"):
        with pytest.raises(ConflictingRewardError, match='Metric "revenue"'):
            experiment.record_many(
                ["c", unit], [1, 7], reward_ids=[None, reward_id], metric=[None, "revenue"]
            )
    with pytest.raises(InputError, match='declares "revenue", "time"'):
        experiment.record("a", 1, metric="speed")
    clock.now += 61
    assert experiment.record("b", 1000, reward_id="o4", metric="revenue").late
    rows = [(row["uncapped"], row["revenue"], row["metric_time"]) for row in exported(experiment)]
    assert rows == [("1.0", "0.0", "-5000000.0"), ("1.0", "50.0", ""), ("", "", "")]
    logged = [(row["metric"], row["late"]) for row in exported(experiment, rewards=True)]
    assert (len(logged), logged[-1]) == (7, ("revenue", "True"))
    with experiment._ledger.transaction(write=False):
        units = read_units(experiment._ledger, 1, 3)
    assert [sorted(part) for part in units.values["revenue"]] == [[0, 0], [20, 30]]
    assert (experiment.totals().n_pending, experiment.rebuild()) == (0, True)


def test_the_known_answer(tmp_path, create):
    experiment = create(tmp_path / "a.db", "ABC", goal="earn")
    earned, _ = play(experiment, devices, 30, size=1000)
    assert earned > 0.107
    result = experiment.status()
    found = result.to_dict()["experiment"]["personalisation"]
    assert {(one["value"], one["arm"]) for one in found["favoured"]} == {
        ("phone", "A"),
        ("desktop", "B"),
    }
    assert found["interval"][0] < 0.110 - 0.085 < found["interval"][1]
    truth = dict(zip("ABC", RATES.mean(axis=0), strict=True))
    experiment.export(tmp_path / "log.csv", final=True)
    again = analyze(tmp_path / "log.csv").solution
    for arm in result.solution.arms:
        assert arm.interval[0] <= truth[arm.name] - truth[again.reference] <= arm.interval[1]
        assert arm.interval == pytest.approx(again[arm.name].interval)


def test_amounts_and_a_number_of_any_scale_among_irrelevant_features(tmp_path, create):
    def world(rng, size):
        x = rng.random(size)
        noise = {"tiny": 1e-12 * rng.random(size), "city": rng.integers(9, size=size).astype(str)}
        wealth = np.where(rng.random(size) < 0.01, 1e90, 1e9 + 1e6 * x)
        frame = pl.DataFrame({"wealth": wealth, "id": rng.random(size).astype(str), **noise})
        return frame, np.column_stack([0.2 + 0.4 * x, 0.6 - 0.4 * x])

    experiment = create(tmp_path / "a.db", goal="earn", reward_range=(-1e6, 1e6))
    earned, _ = play(experiment, world, 10, worth=3)
    assert earned > 0.48  # At best 0.5, and for either arm alone 0.4.
    policy, found = experiment.policy(), experiment.personalisation()
    assert [policy.choose({"wealth": 1e9 + x, "city": "new"}) for x in (2e5, 8e5)] == ["B", "A"]
    assert ({one.feature for one in found.favoured}, found.unused) == ({"wealth"}, ("id",))
    assert 0.44 * 3 < found.earned < 0.53 * 3


@pytest.mark.parametrize("kind", [bool, int])
def test_two_features_that_matter_only_together(tmp_path, create, kind):
    def world(rng, size):
        pairs = rng.integers(2, size=(size, 2))
        contexts = [{"device": "pd"[one], "member": kind(other)} for one, other in pairs]
        return contexts, np.array([[0.6, 0.2], [0.2, 0.6]])[pairs.sum(axis=1) % 2]

    experiment = create(tmp_path / "a.db", goal="earn")
    assert play(experiment, world, 6)[0] > 0.55  # Either feature alone allows 0.4, and both 0.6.
    experiment.policy().save(path := tmp_path / "policy.json")
    policy = Policy.load(path)
    chosen = [policy.choose({"device": d, "member": kind(m)}) for d in "pd" for m in (0, 1)]
    assert (chosen, experiment.rebuild()) == (list("ABBA"), True)


def test_a_good_season_does_not_flatter_the_arm_that_has_it_alone(tmp_path, create):
    experiment, rates = create(tmp_path / "a.db", goal="earn"), np.array([[0.1, 0.3], [0.3, 0.1]])
    play(experiment, lambda rng, size: devices(rng, size, rates), 3)
    play(experiment, lambda rng, size: devices(rng, size, rates + 0.65), 6, available=["A"])
    assert experiment.policy().choose({"device": "phone"}) == "B"


def test_draws_follow_the_logged_probabilities_as_arms_change(store, create, clock):
    experiment = create(store, "ABC", goal="earn")
    play(experiment, sides, 4)
    with Experiment.open(store, clock=clock) as other:  # It has to read the frozen model.
        mine, its = (e.assign(id(e), context={"device": "phone"}) for e in (experiment, other))
    assert mine.probabilities == pytest.approx(its.probabilities)
    assert mine.probabilities["A"] > 0.8
    clock.now += 61
    earned, got = play(experiment, sides, 1, available=["B", "C"], seed=1)
    assert earned > 0.5  # C for phones and B for the others earn 0.55; an even split 0.425.
    assert {one.probabilities["A"] for one in got} == {0}
    experiment.pause_arm("B")
    experiment.add_arm("D")
    rates = np.array([[0.7, 0.2, 0.4, 0.1], [0.2, 0.7, 0.4, 0.9]])
    _, got = play(experiment, lambda rng, size: devices(rng, size, rates), 3, seed=2)
    assert experiment.policy()({"device": "desktop"}) == {"A": 0, "C": 0, "D": 1}
    assert all(min(one.probabilities[arm] for arm in "ACD") >= 0.01 / 3 for one in got)
    rows = [row for row in exported(experiment) if row["device"] == "phone"]
    for arm in "ABCD":
        p = np.array([float(row[f"p_{arm}"]) for row in rows])
        assert abs(sum(row["arm"] == arm for row in rows) - p.sum()) < 4 * (p @ (1 - p)) ** 0.5
    assert not experiment.status().solution.alarms
    assert experiment.rebuild()


def test_a_refused_call_keeps_the_fitted_model(tmp_path, create):
    experiment = create(tmp_path / "a.db", "ABC", goal="earn")
    play(experiment, sides, 1)
    experiment.assign("a")
    fitted = experiment._ledger.frozen
    with pytest.raises(InputError, match="never assigned"):
        experiment.record("nobody")
    assert experiment._ledger.frozen is fitted is not None


def test_rebuild_mends_the_model(tmp_path, create):
    experiment = create(tmp_path / "a.db", "ABC", goal="earn")
    play(experiment, sides, 2)
    before = experiment.policy().to_dict()
    with closing(sqlite3.connect(tmp_path / "a.db")) as database, database:
        database.execute("UPDATE regretless_models SET products = zeroblob(length(products))")
    assert not experiment.rebuild()
    assert experiment.policy().to_dict() == before


def test_decide_ignores_contexts_yet_gives_a_policy_that_survives_saving(tmp_path, create):
    plain, told = (create(tmp_path / f"{name}.db", "ABC") for name in "ab")
    with pytest.raises(InputError, match="no policy yet"):
        told.policy()
    without = play(plain, lambda rng, size: (None, sides(rng, size)[1]), 2)
    assert play(told, sides, 2) == without
    assert told.personalisation() is None
    told.policy().save(path := tmp_path / "policy.json")
    policy = Policy.load(path)
    assert [policy.choose({"device": own}) for own in ("phone", "desktop")] == ["A", "B"]
    with pytest.raises(InputError, match="has been text"):
        policy({"device": 3})
    saved = json.loads(path.read_text())
    for damage in {"weights": [[1]]}, {"arms": ["A", "A", 3]}, {"features": {"device": "number"}}:
        path.write_text(json.dumps(saved | damage))
        with pytest.raises(InputError, match="damaged"):
            Policy.load(path)


def test_the_commands(cli, tmp_path):
    store, users, policy = tmp_path / "a.db", tmp_path / "users.csv", tmp_path / "policy.json"
    cli("experiment", "new", store, "--arms", "A,B", "--goal", "earn", "--metric", "latency")
    flags = "--context", "zip=02134", "--context", "age=31", "--context", 'floor="7"'
    assert cli("experiment", "assign", store, "ann", *flags)[0] == 0
    code, _, error = cli("experiment", "assign", store, "bo", "--context", "age=old")
    assert (code, "age=old" in error) == (2, True)
    rows = (f"{n},1000{n % 2},{n % 50 or 'n/a'},{n % 2},{n}" for n in range(299))
    users.write_text("\n".join(["unit,zip,age,converted,latency", *rows]))
    flags = "--file", users, "--context", "zip", "--context", "age", "--context", "floor="
    assert "are a category" in cli("experiment", "assign", store, *flags)[2]
    for more in (), ("--metric", "latency"):
        assert cli("experiment", "record", store, "ann", 1, *more)[0] == 0
    assert cli("experiment", "record", store, "--file", users)[0] == 0
    with Experiment.open(store) as experiment:
        assert experiment.features == {"zip": "text", "age": "number", "floor": "text"}
        last = exported(experiment)[-1]
    assert [last[name] for name in ("zip", "age", "latency")] == ["10000", "48", "298.0"]
    assert "What the policy favours" in cli("experiment", "status", store)[1]
    assert cli("experiment", "policy", store, policy)[0] == 0
    assert Policy.load(policy).n_units == 300


def test_only_the_named_columns_of_a_file_are_kept(cli, tmp_path):
    store, users = tmp_path / "a.db", tmp_path / "users.csv"
    cli("experiment", "new", store, "--arms", "A,B", "--goal", "earn")
    users.write_text(f"unit,email,remark\nzed,z@example.com,{'x' * 600}\n")
    code, _, error = cli("experiment", "assign", store, "--file", users)
    assert (code, error) == (0, "")
    assert "example.com" not in cli("experiment", "export", store)[1]
    for units in ["--file", users], ["ann"]:
        assert cli("experiment", "assign", store, *units, "--context", "age")[0] == 2
