"""Error rates and power, counting a miss at any look."""

import csv
from collections import defaultdict

import numpy as np
import pytest
from experiments import evidence_runs as runs

from regretless.experiments import Experiment, units_needed
from regretless.experiments._checkers.sequences import arm_shares, mismatched, split_sums


@pytest.mark.parametrize("name", runs.WORLDS)
def test_intervals_hold_at_every_look(name):
    found = runs.misses(runs.WORLDS[name], 300 if name == "50 arms" else 2000)
    assert runs.upper_limit(found["ours"]) <= runs.ALPHA
    assert found["ratio alarm"].mean() <= 0.01
    if name in ("rising from 5% to 15%", "allocation chases a cycle"):
        assert found["z"].mean() > 0.9
        assert found["per-arm"].mean() > 0.5


def test_intervals_hold_on_a_real_path(data):
    found = runs.misses(runs.asos_path(data), 2000)
    assert runs.upper_limit(found["ours"]) <= runs.ALPHA
    assert min(found["z"].mean(), found["per-arm"].mean()) > 0.5


def test_decide_is_quick_and_right_and_as_planned():
    units, chosen = runs.verdicts(runs.ONE_BETTER, 2000)
    assert (chosen == 0).mean() >= 0.99
    assert np.median(units) <= 20_000
    assert 0.7 <= (units <= units_needed(0.1, 0.03, arms=5)).mean() <= 0.95


def test_the_plan_fits_two_arms():
    world = runs.World(np.tile([0.02, 0.024], (100, 1)), size=2000, allocator="decide")
    units, _ = runs.verdicts(world, 1000)
    assert 0.7 <= (units <= units_needed(0.02, 0.004)).mean() <= 0.9


def test_the_certificate_covers_the_true_shortfall_under_drift():
    rates = np.linspace(0.05, 0.15, 25)[:, None] + [0.02, 0.015, 0]
    broken = runs.broken_certificates(runs.World(rates, size=2000, allocator="decide"), 2000)
    assert runs.upper_limit(broken) <= runs.ALPHA


def test_the_ratio_alarm_finds_upworthys_faulty_window(data):
    tests, rang = defaultdict(list), defaultdict(list)
    with (data / "upworthy" / "tests.csv").open() as file:
        for row in csv.DictReader(file):
            tests[row["test_id"], row["id_date"]].append(float(row["impressions"]))
    for (_, date), counts in tests.items():
        arms = len(counts)
        sums = split_sums(np.full(arms, 1 / arms), np.array(counts))
        window = (date >= "2013-06-25") + (date > "2014-01-10")
        rang[window].append(mismatched(*sums, arm_shares(arms, arms)).any())
    assert np.mean(rang[1]) > 0.5
    assert np.mean(rang[2]) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_fast_arm_and_returning_units_give_no_verdict(tmp_path, seed):
    rng, now, due, early, first = np.random.default_rng(seed), [0.0], defaultdict(list), [], {}
    experiment = Experiment.create(
        tmp_path / "test.db", ["fast", "slow"], window=10, rng=seed, clock=lambda: now[0]
    )
    for tick in range(25):
        now[0], new = float(tick), range(300 * tick, 300 * (tick + 1))
        for unit, given in zip(new, experiment.assign_many(new), strict=True):
            first[unit] = given.arm
            if rng.random() < 0.3:
                due[tick + 9 * (given.arm == "slow")].append(unit)
        # Units that converted come back, which would inflate the fast arm if visits counted.
        experiment.assign_many(early[-200:])
        experiment.record_many(due[tick] + early[-200:])
        early += due[tick]
        found = experiment.status().solution
        assert not found.decided
    experiment.close()
    assert sum(arm.n for arm in found.arms) in range(4200, 4900)
    assert np.mean([first[unit] == "fast" for unit in early]) > 0.57
