"""A live experiment's scorecard is that of `analyze` on the same units."""

import json

import numpy as np
import pandas as pd
import pytest

from regretless import InputError
from regretless.experiments import Experiment, analyze, check
from regretless.experiments._standings import Comparison


def traffic(experiment, units, *, lift=1.5, errors=(0.02, 0.02), first=0):
    rng, parts = np.random.default_rng(first), []
    for start in range(first, first + units, 1000):
        log = pd.DataFrame({"device": rng.choice(["pc", "tv"], 1000), "keen": rng.random(1000)})
        ids = range(start, start + 1000)
        drawn = experiment.assign_many(ids, contexts=log)
        log["arm"], log["probability"] = zip(*((a.arm, a.probability) for a in drawn), strict=True)
        new = log.arm == "B"
        log["reward"] = 1 * (rng.random(1000) < 0.4 * log.keen * np.where(new, lift, 1))
        log["errors"] = 1 * (rng.random(1000) < np.take(errors, 1 * new))
        log["views"], log["wait"] = 1 + rng.poisson(2, 1000), rng.exponential(1, 1000)
        for name in None, *experiment.settings.measured:
            experiment.record_many(ids, log[name or "reward"].tolist(), metric=name)
        parts.append(log)
    return pd.concat(parts, ignore_index=True)


def test_it_matches_a_log_of_the_same_units_also_when_reopened(store):
    terms = {"control": "A", "segment": "device", "expected_size": 4000}
    own = {"metrics": ["errors/views", "p90(wait)"], "guardrails": "errors:min:50%"}
    with Experiment.create(
        store, ["A", "B"], covariates=["keen"], rng=0, **own, **terms
    ) as experiment:
        log = traffic(experiment, 1000)
        experiment.status()
        log = pd.concat([log, traffic(experiment, 2000, first=1000)])
        ours = experiment.status().solution
    with Experiment.open(store) as experiment:
        assert experiment.status().solution == ours
        assert experiment.rebuild()
    terms |= {"reward": ["reward", *own["metrics"]], "guardrail": own["guardrails"]}
    theirs = analyze(log, covariate="keen", **terms).solution
    for part in "metrics", "guardrails", "segments":
        assert list(getattr(ours, part)) == list(getattr(theirs, part))
        for name, metric in getattr(ours, part).items():
            assert metric["B"].interval == pytest.approx(getattr(theirs, part)[name]["B"].interval)


def test_a_guardrail_blocks_the_verdict_and_the_control_keeps_its_units(tmp_path):
    terms = {"control": "A", "guardrails": ["errors:min"], "rng": 0}
    with Experiment.create(tmp_path / "s.db", ["A", "B"], **terms) as experiment:
        traffic(experiment, 6000, lift=2, errors=(0.02, 0.08))
        result = experiment.status()
        assert (result.method, result.certificate.bound) == ("overlap_sequence", 0)
        assert (result.status, result.solution.guardrails["errors"].state) == (
            "undecided",
            "breached",
        )
        assert experiment.totals().probabilities == {"A": 0.5, "B": 0.5}
        assert not check(experiment, "B").passed
        assert check(experiment, result).passed


def test_a_planned_end_is_final(tmp_path):
    with Experiment.create(tmp_path / "s.db", ["A", "B"], planned_end=1500, rng=0) as experiment:
        assert experiment.status().status == "undecided"
        traffic(experiment, 2000, lift=1)
        ended = experiment.status().solution
        traffic(experiment, 2000, lift=2.5, first=2000)
        assert experiment.status().solution.arms == ended.arms
    assert sum(arm.n for arm in ended.arms) == 1500
    assert ended.sentence.startswith("No verdict at the planned end")


def test_a_stated_size_makes_a_wide_range_free(tmp_path):
    widths = []
    for name, (top, size) in enumerate([(1, 3000), (50_000, 3000), (50_000, None)]):
        terms = {"reward_range": (0, top), "expected_size": size, "control": "A", "rng": 0}
        with Experiment.create(tmp_path / f"{name}.db", ["A", "B"], **terms) as experiment:
            traffic(experiment, 3000)
            widths.append(np.ptp(experiment.status().solution["B"].interval))
    assert widths[0] == pytest.approx(widths[1])
    assert widths[2] > 100 * widths[1]


def test_paused_and_late_arms_are_compared_while_they_ran(tmp_path):
    terms = {"expected_size": 4000, "control": "A", "rng": 0}
    with Experiment.create(tmp_path / "s.db", ["A", "B"], **terms) as experiment:
        traffic(experiment, 3000, lift=2)
        experiment.add_arm("C")
        assert experiment.status().solution["C"].interval is None
        experiment.pause_arm("B")
        traffic(experiment, 2000, first=3000)
        found = experiment.status().solution
    assert found["B"].interval[0] < 0.2 < found["B"].interval[1]
    assert found["C"].interval[0] < 0 < found["C"].interval[1]
    assert (found.leader != "B", found.decided, found["B"].live) == (True, False, False)


def test_late_rewards_withhold_an_approximate_verdict_too(tmp_path):
    now, draws = [0.0], np.random.default_rng(0).random(4000)
    terms = {"window": 9, "rng": 0, "clock": lambda: now[0], "planned_end": 4000}
    with Experiment.create(tmp_path / "s.db", ["A", "B"], **terms) as experiment:
        first = np.array([one.arm == "A" for one in experiment.assign_many(range(4000))])
        experiment.record_many(np.flatnonzero(first & (draws < 0.1)).tolist())
        now[0] = 20
        assert experiment.status().solution.decided
        experiment.record_many(np.flatnonzero(~first & (draws < 0.2)).tolist())
        assert not experiment.status().solution.decided


def test_the_command_declares_it_all_and_a_misspelled_feature_is_noticed(cli, tmp_path):
    store = tmp_path / "s.db"
    flags = "--per", "views", "--guardrail", "p95(wait):min:9%", "--segment", "devise", "--cap", 99
    assert cli("experiment", "new", store, "--arms", "A,B", *flags, "--least-effect", 0.02)[0] == 0
    with Experiment.open(store) as experiment:
        traffic(experiment, 1000)
        with pytest.raises(InputError, match="divides"):
            experiment.record(experiment.assign("x").unit, -1, metric="views")
    found = json.loads(cli("experiment", "status", store, "--json")[1])["solution"]
    assert found["metrics"]["reward"]["formula"] == "reward/views"
    assert 'No final unit has "devise"' in cli("experiment", "status", store)[1]


@pytest.mark.parametrize(
    "terms", [{"metrics": "p95(wait"}, {"guardrails": "errors"}, {"cap": 1}, {"planned_end": 0.5}]
)
def test_a_bad_scorecard_starts_no_experiment(tmp_path, terms):
    with pytest.raises(InputError):
        Experiment.create(tmp_path / "s.db", ["A", "B"], **terms)
    assert not list(tmp_path.iterdir())


def test_a_guardrail_needs_values_and_a_file_gives_them_beside_the_reward(cli, tmp_path):
    now, store = [0.0], tmp_path / "s.db"
    terms = {"guardrails": "errors:min:0.5", "clock": lambda: now[0], "window": 9}
    with Experiment.create(store, ["A", "B"], **terms) as experiment:
        experiment.record_many([one.unit for one in experiment.assign_many(range(500))])
        now[0] = 10
        assert experiment.status().solution.guardrails["errors"].state == "not_cleared"
    with Experiment.create(store := tmp_path / "t.db", ["A", "B"], metrics="errors") as experiment:
        experiment.assign_many("abc"[at] for at in range(3))
        (file := tmp_path / "r.csv").write_text("unit,reward,errors\na,1,4\nb,0,2\nc,1,\n")
        assert cli("experiment", "record", store, "--file", file)[0] == 0
        arms = experiment.status().solution.metrics["errors"].arms
    assert sum(arm.n * (arm.mean or 0) for arm in arms) == pytest.approx(6)


def test_a_policy_that_moves_the_arms_means_is_no_drift_live_or_in_its_export(
    tmp_path, monkeypatch
):
    rng = np.random.default_rng(0)
    with Experiment.create(tmp_path / "s.db", ["A", "B"], goal="earn", rng=0) as experiment:
        for first in range(0, 6000, 1000):
            ids, rare = range(first, first + 1000), rng.random(1000) < 0.2
            drawn = experiment.assign_many(ids, contexts=[{"rare": bool(own)} for own in rare])
            second = np.array([one.arm == "B" for one in drawn])
            rates = np.where(rare, np.where(second, 0.1, 0.8), np.where(second, 0.5, 0.1))
            experiment.record_many(ids, (rng.random(1000) < rates).tolist())
        assert experiment.status().solution.alarms == ()
        experiment.export(log := tmp_path / "log.csv")
    assert analyze(log).solution.alarms == ()
    monkeypatch.setattr(Comparison, "personalised", lambda found: found)  # The means did move.
    assert [alarm.kind for alarm in analyze(log).solution.alarms] == ["drift"]
