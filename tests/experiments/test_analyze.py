import json
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from scipy import stats

from regretless._core.errors import InputError
from regretless._io import columnar, long
from regretless.experiments import Experiment, analyze
from regretless.experiments._checkers import one_look

MODES = {
    "pooled_means": ["arm", "reward"],
    "shift_adjusted": ["arm", "reward", "day"],
    "inverse_probability_sequence": ["arm", "reward", "probability"],
    "overlap_sequence": ["arm", "reward", "p_A", "p_B"],
}


def ramp(gap, n=12_000, seed=0):
    """B's share grows while the base rate does."""
    rng, day = np.random.default_rng(seed), np.arange(n) * 4 // n
    share = 0.2 + 0.2 * day
    second = rng.random(n) < share
    reward = (rng.random(n) < 0.15 + 0.15 * day + gap * second).astype(int)
    columns = {"day": day, "arm": np.where(second, "B", "A"), "reward": reward}
    chances = {"probability": np.where(second, share, 1 - share), "p_A": 1 - share, "p_B": share}
    return pl.DataFrame(columns | chances)


def standing(result):
    arms = sorted(result.solution.arms, key=lambda arm: arm.name)
    return [x for arm in arms for x in (arm.n, arm.mean, arm.effect, *arm.interval)]


@pytest.mark.parametrize("mode", MODES)
def test_no_method_is_fooled_by_drift(mode):
    result = analyze(ramp(-0.08).select(MODES[mode]), control="A")
    found, timed = result.solution, mode != "pooled_means"
    second = next(arm for arm in found.arms if arm.name == "B")
    assert (result.method, found.any_time) == (mode, "sequence" in mode)
    assert (found.leader, found.decided) == ("A" if timed else "B", timed)
    assert second.interval[0] < -0.08 < second.interval[1]
    assert ("one look" in result.certificate.assumes) != found.any_time
    assert any("disagree" in a.message for a in found.alarms) == (mode == "shift_adjusted")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("scale", [1, 40])
def test_totals_order_and_length_change_nothing(mode, scale, tmp_path, monkeypatch):
    log = ramp(0.02, 4000).select(MODES[mode]).with_columns(pl.col("reward") * scale)
    log = log.with_columns(pl.col("reward") * (pl.int_range(4000) % 3 == 0))
    log = log.sample(fraction=1, shuffle=True, seed=0)
    expected = pytest.approx(standing(analyze(log)))
    keys = [name for name in log.columns if name != "reward"]
    totals = log.group_by(keys).agg(
        pl.sum("reward"), squares=(pl.col("reward") ** 2).sum(), n=pl.len()
    )
    if scale == 1:
        assert standing(analyze(totals.drop("squares"))) == expected
    elif "sequence" in mode:
        assert standing(analyze(totals, reward_range=(0, scale))) == expected
    monkeypatch.setattr(long, "LONG_BYTES", 500)
    monkeypatch.setattr(columnar, "CHUNK_BYTES", 4000)
    log.sort("arm", maintain_order=True).write_csv(path := tmp_path / "log.csv")
    assert standing(analyze(path)) == expected


def test_the_gap_is_that_of_a_regression_with_a_term_per_period():
    log = ramp(0.03, 2000)
    design = np.column_stack([log["arm"] == "B", np.eye(4)[log["day"]]]).astype(float)
    truth = np.linalg.lstsq(design, log["reward"].to_numpy())[0][0]
    arms = analyze(log.select(MODES["shift_adjusted"]), control="A").solution.arms
    assert sum(arm.effect for arm in arms) == pytest.approx(truth)


def test_a_small_noisy_arm_gets_few_false_verdicts_where_the_pooled_t_test_gets_many():
    rng, ours, theirs = np.random.default_rng(0), 0, 0
    for _ in range(400):
        arms = rng.normal(0, 1, 900), rng.normal(0, 5, 100)
        totals = np.array([[[len(y), y.sum(), y @ y] for y in arms]]).transpose(2, 0, 1)
        effects, errors = one_look.within_periods(one_look.Cells.of_units(*totals).filled(), 0.0)
        ours += abs(effects[0] - effects[1]) > errors.radii(1.96)[0, 1]
        theirs += stats.ttest_ind(*arms).pvalue < 0.05
    assert 8 <= ours <= 32 < 100 < theirs


@pytest.mark.parametrize(
    "log",
    [
        {"arm": list("AAABBB"), "reward": [1, 1, 1, 0, 0, 0]},
        {"arm": list("AABB"), "reward": [0, 0, 0, 0]},
        {"arm": list("AB"), "reward": [1, 0]},
        {"arm": list("AA"), "reward": [1, 0]},
        {"arm": list("AB"), "day": [1, 2], "users": [900, 900], "reward": [10, 800]},
        {"arm": list("ABC"), "users": [900, 900, 0], "reward": [10, 800, 0]},
    ],
)
def test_no_verdict_without_grounds(log):
    result = analyze(pl.DataFrame(log))
    assert result.status == "undecided"
    json.dumps(result.to_dict(), allow_nan=False)


def test_the_split_is_tested_only_against_a_plan_or_logged_probabilities():
    log = pl.DataFrame({"arm": ["A", "B"], "users": [9000, 1000], "reward": [90, 90]})
    assert analyze(log).solution.decided
    assert analyze(log, plan={"A": 90, "B": 10}).solution.decided
    for result in analyze(log, plan="even"), analyze(log.with_columns(probability=0.5)):
        assert [alarm.kind for alarm in result.solution.alarms] == ["sample_ratio"]
        assert (result.status, result.certificate.bound) == ("undecided", None)


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ({"probability": [0.5, 0]}, "row 2.*above 0"),
        ({"probability": [50, 50]}, "row 1.*between 0 and 1"),
        ({"p_A": [0.5, 0.5], "p_B": [0.5, 0.2]}, "row 2.*add up to 0.7"),
        ({"users": [5, 0]}, "row 2.*converted"),
    ],
)
def test_impossible_rows_are_named(columns, complaint):
    with pytest.raises(InputError, match=complaint):
        analyze(pl.DataFrame({"arm": ["A", "B"], "reward": [0, 1], **columns}))


def test_upworthy_flags_the_faulty_window(data):
    tests = pl.read_csv(data / "upworthy/tests.csv")
    reference = json.loads((data / "upworthy/reference.json").read_text())
    flagged = dict.fromkeys(("before", "cache_fault_window", "after"), 0)
    for (_, day), test in tests.group_by("test_id", "id_date"):
        counts = test["impressions"].to_numpy().astype(float)
        off = one_look.split_p_value(counts, np.full(counts.size, 1 / counts.size)) < 0.001
        flagged[list(flagged)[(day >= "2013-06-25") + (day > "2014-01-10")]] += off
        if day.endswith("-07"):
            assert bool(analyze(test, plan="even").solution.alarms) == off
    assert flagged == {
        k: v["flagged"] for k, v in reference["srm_chi_square_p_below_0_001"].items()
    }


def test_asos_totals_and_rates(data):
    reference = json.loads((data / "asos/reference.json").read_text())
    for (name,), log in pl.read_csv(data / "asos/multi_arm_periods.csv").group_by("experiment_id"):
        result = analyze(log)
        assert result.method == "shift_adjusted"
        assert {a.name: a.n for a in result.solution.arms} == reference[name]["users"]
        assert {a.name: round(a.mean, 6) for a in result.solution.arms} == reference[name]["rate"]


def test_the_command_and_its_page(cli, tmp_path):
    (log := tmp_path / "log.csv").write_text("v;ok\n" + "<i>a;yes\nb;no\n" * 30)
    page = tmp_path / "page.html"
    code, out, _ = cli("analyze", log, "--arm", "v", "--reward", "ok", "--json", "--report", page)
    found = json.loads(out)["solution"]
    assert (code, found["leader"], found["decided"]) == (0, "<i>a", True)
    assert [(a["n"], a["mean"]) for a in found["arms"]] == [(30, 1), (30, 0)]
    assert "<i>a" not in page.read_text()
    assert "however often" not in page.read_text()


def test_a_small_file_waits_for_no_heavy_library(tmp_path):
    (log := tmp_path / "log.csv").write_text("arm,reward\nA,1\nB,0\nA,0\n")
    code = (
        f"import sys, regretless._cli as c; c.run(['analyze', {str(log)!r}]); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "verdict:" in loaded
    assert not {"polars", "llvmlite", "sqlalchemy"} & set(loaded)


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
@pytest.mark.parametrize("high", [1, 50])
def test_an_export_gives_what_status_does(name, high, tmp_path):
    now, rng = [0.0], np.random.default_rng(0)
    settings = {"window": 10, "rng": 0, "reward_range": (0, high), "clock": lambda: now[0]}
    test = Experiment.create(tmp_path / "store.db", ["=old", "new (1)"], goal="earn", **settings)
    for day in range(6):
        now[0] += 100
        units = np.arange(300 * day, 300 * day + 300)
        rates = [0.3 if a.arm == "=old" else 0.5 for a in test.assign_many(units.tolist())]
        won = units[rng.random(300) < rates].tolist()
        test.record_many(won, [high] * len(won))
    test.export(tmp_path / name)
    live, found = test.status(), analyze(tmp_path / name, reward_range=(0, high))
    test.close()
    assert standing(found) == pytest.approx(standing(live))
    assert found.solution.sentence == live.solution.sentence
    pending = 1800 - sum(arm.n for arm in live.solution.arms)
    assert f"Left out {pending} units whose reward is still pending." in found.solution.notes


def test_an_arm_typed_in_two_ways_is_one_and_that_is_said():
    found = analyze(pl.DataFrame({"arm": ["Blue", "blue", "1.1", "1.10"], "reward": 1})).solution
    assert [(arm.name, arm.n) for arm in found.arms] == [("Blue", 2), ("1.1", 1), ("1.10", 1)]
    assert 'The arm "blue" was taken to be "Blue".' in found.notes


def test_several_experiments_are_not_pooled_unasked(tmp_path):
    rows = ["x,A,100,10", "x,B,100,20", "y,A,100,50", "y,B,100,60"]
    (path := tmp_path / "log.csv").write_text("\n".join(["test_id,arm,users,clicks", *rows]))
    with pytest.raises(InputError, match=r'several experiments \("x", "y"'):
        analyze(path)
    assert analyze(path, period="test_id").solution.leader == "B"


@pytest.mark.parametrize("slow", [True, False])
def test_an_export_gives_no_verdict_that_its_late_rewards_speak_against(slow, tmp_path):
    now, rng = [0.0], np.random.default_rng(0)
    with Experiment.create(
        tmp_path / "s.db", ["A", "B"], window=9, rng=0, clock=lambda: now[0]
    ) as test:
        first = np.array([each.arm == "A" for each in test.assign_many(list(range(2000)))])
        draws = rng.random(2000)
        for late, won in enumerate([first & (draws < 0.1), draws > 1 - 0.15 * (first != slow)]):
            now[0] += 20 * late
            test.record_many(np.flatnonzero(won).tolist(), [1] * won.sum())
        test.export(tmp_path / "log.csv")
    assert analyze(tmp_path / "log.csv").solution.decided != slow


@pytest.mark.parametrize("flags", [(), ("--target", "uniform")])
def test_a_limit_that_strikes_within_the_log_leaves_no_verdict(cli, tmp_path, monkeypatch, flags):
    (log := tmp_path / "log.csv").write_text("arm,reward,propensity\n" + "a,1,.5\nb,0,.5\n" * 3000)
    monkeypatch.setattr(long, "LONG_BYTES", 1000)
    monkeypatch.setattr(columnar, "CHUNK_BYTES", 100)
    monkeypatch.setattr(columnar, "checkpoint", lambda: time.sleep(0.01))
    code, out, _ = cli("analyze", log, *flags, "--time-limit", 0.5)
    assert code == 3
    assert out.endswith("part of a log can mislead.\n")
