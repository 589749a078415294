"""No verdict that segments, late rewards or a cap nobody asked for would reverse."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from experiments import late_runs

from regretless import InputError
from regretless.experiments import Experiment, check


def play(experiment, segments, rounds, seed=0):
    """Each segment is its units a round, its arms, and by arm the chance and size of a reward."""
    rng, first = np.random.default_rng(seed), experiment.totals().n_units
    for _ in range(rounds):
        for size, available, earns in segments:
            batch = experiment.assign_many(range(first, first := first + size), available=available)
            terms = np.array([earns.get(one.arm, (0, 0)) for one in batch])
            rewards = (rng.random(size) < terms[:, 0]) * terms[:, 1]
            experiment.record_many([one.unit for one in batch], rewards)
    return experiment.status()


def rates(**by_arm):
    return {arm: (rate, 1) for arm, rate in by_arm.items()}


def kinds(result):
    return [alarm.kind for alarm in result.solution.alarms]


def test_segments_count_by_their_units_whatever_was_available_to_them(tmp_path, create):
    """A gains 20 points on one half and loses 50 on the other, where four more arms compete."""
    experiment = create(tmp_path / "a.db", "ABCDEF", control="A")
    others = dict.fromkeys("CDEF", 0.55)
    segments = [(50, ["A", "B"], rates(A=0.3, B=0.1)), (50, None, rates(A=0.1, B=0.6, **others))]
    found = play(experiment, segments, 40).solution
    assert found.leader != "A"
    assert 0 < found.arms[1].interval[0] < 0.15 < found.arms[1].interval[1]
    assert found.arms[1].effect == pytest.approx(0.15, abs=0.05)


@pytest.mark.parametrize("others_get", ["A", "B"])
def test_an_arm_is_not_shipped_to_units_that_it_was_never_tried_on(tmp_path, create, others_get):
    experiment, earns = create(tmp_path / "a.db"), rates(A=0.4, B=0.1)
    result = play(experiment, [(50, None, earns), (50, [others_get], earns)], 15)
    if others_get == "A":
        assert result.solution.sentence.startswith("Ship A")
        return
    assert "A leads, but it was not available to 50% of the units" in result.solution.sentence
    assert result.status == "undecided"
    assert result.certificate.bound > (1 - 0.3) / 2 - 0.03
    assert experiment.totals().probabilities["B"] == 0.5


def test_a_few_units_with_a_forced_arm_hold_up_no_verdict(tmp_path, create):
    earns = rates(A=0.4, B=0.1)
    assert play(
        create(tmp_path / "a.db"), [(99, None, earns), (1, ["B"], earns)], 8
    ).solution.decided


@pytest.mark.parametrize("name", list(late_runs.WORLDS)[:3])
def test_a_quick_arm_never_beats_a_slow_one_that_earns_as_much(tmp_path, name):
    for _, live in late_runs.looks(tmp_path / "a.db", late_runs.WORLDS[name], days=5):
        result, totals, audit = live.status(), live.totals(), check(live, "A")
        assert not any([result.solution.decided, result.solution.arms[1].eliminated, audit.passed])
        assert totals.probabilities["B"] == 0.5
    assert result.solution.sentence == "No verdict: A leads, but late rewards may reverse that."
    assert "late_rewards" in kinds(result)
    with Experiment.open(tmp_path / "a.db") as again:
        assert again.rebuild()


def test_a_fixed_delay_withdraws_the_verdict_before_its_rewards_outnumber_the_leaders(tmp_path):
    world = late_runs.WORLDS["A 10% at once, B 15% after exactly 3 days"]
    runs = late_runs.looks(tmp_path / "a.db", world, days=4)
    assert not any(live.status().solution.decided for day, live in runs if day > 3)


@pytest.mark.parametrize("name", list(late_runs.WORLDS)[4:6])
def test_a_verdict_comes_once_late_rewards_are_seen_not_to_reverse_it(tmp_path, name):
    runs = late_runs.looks(tmp_path / "a.db", late_runs.WORLDS[name], days=10, per_look=0.5)
    [(found, totals)] = [(e.status().solution, e.totals()) for day, e in runs if day == 10]
    assert (found.decided, found.leader, totals.n_late > 5) == (True, "A", True)


def test_earning_follows_the_late_rewards(tmp_path):
    world = ((0.1, late_runs.at_once), (0.2, late_runs.on_average(3)))
    runs = late_runs.looks(tmp_path / "a.db", world, days=6, per_look=0.5, goal="earn")
    assert [live.totals().probabilities["B"] for _, live in runs][-1] > 0.5


@pytest.mark.parametrize(
    ("arm", "late", "share", "stands"),
    [("B", 1, 0.03, True), ("B", 1, 0.3, False), ("A", 1, 0.3, True), ("A", -1, 0.25, False)],
)
def test_one_burst_of_late_sales_or_refunds(tmp_path, create, clock, arm, late, share, stands):
    experiment = create(tmp_path / "a.db", reward_range=(0, 2))
    batch = experiment.assign_many(range(2000))
    units = {name: [one.unit for one in batch if one.arm == name] for name in "AB"}
    bought = units["A"][:300] + units["B"][:100]
    experiment.record_many(bought, reward_ids=bought)
    clock.now += 120
    assert experiment.status().solution.decided
    changed = units[arm][: round(1000 * share)]
    experiment.record_many(changed, [late] * len(changed), reward_ids=[f"l{u}" for u in changed])
    assert experiment.status().solution.decided == stands
    assert experiment.rebuild()


def test_slow_outcomes_that_are_all_final_leave_nothing_to_wait_for(tmp_path, create, clock):
    experiment = create(tmp_path / "a.db")
    batch = experiment.assign_many(range(2000))
    for arm, every, wait in ("A", 3, 59), ("B", 10, 2):
        units = [one.unit for one in batch if one.arm == arm]
        experiment.record_many(units, [n % every == 0 for n in range(len(units))])
        clock.now += wait
    assert experiment.status().solution.sentence.startswith("Ship A")


@pytest.mark.parametrize(
    ("rewards", "ids"), [([4], [None]), ([-1], [None]), ([1, 1], "xy"), ([0.5, 0.6], "xy")]
)
@pytest.mark.parametrize("wait", [0, 61])
def test_a_total_outside_an_undeclared_range_is_refused(
    tmp_path, create, clock, rewards, ids, wait
):
    for name, span in ("undeclared", None), ("declared", (0, 1)):
        create(tmp_path / "a.db", name=name, reward_range=span).assign_many(["u", "v"])
    clock.now += wait
    batch = ["v", *["u"] * len(rewards)], [1, *rewards]
    with Experiment.open(tmp_path / "a.db", name="undeclared", clock=clock) as experiment:
        with pytest.raises(InputError, match=r'"u" .* --reward-range LOW HIGH \(reward_range='):
            experiment.record_many(*batch, reward_ids=[None, *ids])
        assert experiment.totals().n_rewards == 0
    with Experiment.open(tmp_path / "a.db", name="declared", clock=clock) as experiment:
        assert experiment.record_many(*batch, reward_ids=[None, *ids])[-1].capped == (not wait)


def as_format_1(request, store, settings):
    """Take out what formats 2 and 3 added."""
    old = {k: v for k, v in settings.to_dict().items() if k not in ("range_declared", "metrics")}
    script = (
        "DROP TABLE regretless_measurements; DROP TABLE regretless_models;"
        "ALTER TABLE regretless_decisions DROP context; ALTER TABLE regretless_epochs DROP floor;"
        "DROP TABLE regretless_probes; UPDATE regretless_version SET version_num = '1';"
        f"UPDATE regretless_experiments SET settings = '{json.dumps(old)}';"
        "UPDATE regretless_totals SET counts = "
        "replace(counts, ', \"arrivals\": {}, \"features\": {}', '')"
    )
    if store.startswith("postgresql"):
        request.getfixturevalue("postgres").run(script, store)
    else:
        with closing(sqlite3.connect(store)) as database:
            database.executescript(script)


@pytest.mark.parametrize(("a", "b", "stands"), [(4, 60, False), (60, 4, True)])
def test_an_older_store_gives_no_verdict_that_its_uncapped_rewards_reverse(
    request, store, create, a, b, stands
):
    segments = [(200, None, {"A": (0.3, a), "B": (0.1, b)})]
    with create(store, reward_range=(0, 1)) as experiment:
        before = play(experiment, segments, 6).solution
        assert before.sentence.startswith("Ship A")
    as_format_1(request, store, experiment.settings)
    with Experiment.open(store) as experiment:
        result = experiment.status()
        assert [arm.mean for arm in result.solution.arms] == [arm.mean for arm in before.arms]
        assert ("capped_rewards" in kinds(result)) != stands
        assert play(experiment, segments, 2, seed=1).solution.decided == stands
        assert experiment.totals().probabilities["B"] == (0 if stands else 0.5)
        assert experiment.rebuild()


def test_draws_differ_between_experiments_without_a_seed(tmp_path, create):
    made = (create(tmp_path / f"{n}.db", rng=None) for n in range(2))
    assert len({"".join(one.arm for one in e.assign_many(range(100))) for e in made}) == 2
