"""Ratio metrics, covariates, guardrails, segments and quantiles, against hand values and peers."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
import tea_tasting as tt
from statsmodels.stats.proportion import confint_proportions_2indep

from regretless import InputError
from regretless._io import long
from regretless.experiments import analyze, check
from regretless.experiments._logs.groups import Numbering

EVERYTHING = {
    "reward": ["any(revenue)", "sum(revenue)", "revenue/views", "p90(latency)"],
    "guardrail": "mean(latency):min:5%",
    "covariate": ["before", "country"],
    "segment": "device",
    "cap": 99,
    "control": "A",
}


def events(seed=0, users=3000, lift=1.3, slower=0.0):
    rng = np.random.default_rng(seed)
    arm, before = rng.integers(0, 2, users), rng.gamma(1, 20, users).round(2)
    user = rng.permutation(np.repeat(np.arange(users), 1 + rng.poisson(2, users)))
    bought = rng.random(user.size) < (0.05 + before[user] / 200) * np.where(arm[user], lift, 1)
    return pd.DataFrame(
        {
            "user_id": user,
            "variant": np.array(["A", "B"])[arm[user]],
            "device": rng.choice(["phone", "desktop"], users)[user],
            "country": rng.choice(list("xyz"), users)[user],
            "before": before[user],
            "views": 1 + rng.poisson(3, user.size),
            "bought": 1 * bought,
            "revenue": np.where(bought, rng.lognormal(3, 0.7, user.size).round(2), np.nan),
            "latency": rng.lognormal(5 + slower * arm[user] + rng.normal(0, 0.3, users)[user], 0.3),
        }
    )


def by_user(log):
    sums = dict.fromkeys(("views", "bought", "revenue"), "sum")
    return log.groupby(["user_id", "variant", "device"], as_index=False).agg(
        sums | {"before": "max"}
    )


def figures(found):
    parts = (*found.metrics.values(), *found.guardrails.values(), *found.segments.values())
    return [x for own in parts for x in (own["B"].n, own["B"].effect, *own["B"].interval)]


@pytest.mark.parametrize("rows", ["events", "users", "users, without ids"])
def test_a_ratio_counts_users_and_not_views(rows):
    log = pd.DataFrame({"u": range(8), "arm": list("AAAABBBB"), "views": 100})
    log["clicks"], terms = [0, 0, 0, 40, 0, 0, 40, 40], {"unit": "u", "per": "views"}
    if rows == "events":
        log = log.loc[log.index.repeat(100)].assign(views=1)
        log["clicks"] = 1 * (log.groupby("u").cumcount() < log.clicks)
    elif rows != "users":
        log, terms = log.drop(columns="u"), {"per": "views"}
    found = analyze(log, reward="clicks", control="A", **terms).solution["B"]
    assert (found.n, round(found.effect, 9), round(found.p_value, 3)) == (4, 0.1, 0.537)


def test_a_covariate_by_hand():
    after = [11, 19, 31, 39, 50, 14, 22, 34, 42, 53]
    log = pd.DataFrame({"arm": list("AAAAABBBBB"), "x": [10, 20, 30, 40, 50] * 2, "y": after})
    found = analyze(log, reward="y", covariate="x", control="A").solution["B"]
    assert (found.effect, *found.interval) == pytest.approx((3, 1.62, 4.38), abs=5e-3)


def test_cookie_cats():
    """Players, and those who came back after seven days, in the public Cookie Cats test."""
    log = pd.DataFrame({"arm": ["30", "40"], "users": [44_700, 45_489], "reward": [8502, 8279]})
    found = analyze(log, control="30").solution["40"]
    assert [round(100 * x, 2) for x in (found.lift, *found.lift_interval)] == [-4.31, -6.89, -1.66]
    assert round(found.p_value, 5) == 0.00156
    ratios = confint_proportions_2indep(8279, 45_489, 8502, 44_700, compare="ratio", method="log")
    assert found.lift_interval == pytest.approx(np.subtract(ratios, 1), abs=2e-5)


@pytest.mark.parametrize(
    ("terms", "peer"),
    [
        ({"reward": "sum(revenue)"}, tt.Mean("revenue")),
        ({"reward": "revenue", "per": "user_id"}, tt.Mean("revenue")),
        ({"reward": "bought", "per": "views"}, tt.RatioOfMeans("bought", "views")),
        ({"reward": "sum(bought)", "covariate": "before"}, tt.Mean("bought", "before")),
    ],
)
def test_it_agrees_with_tea_tasting(terms, peer):
    log = events()
    ours = analyze(log, control="A", **terms).solution["B"]
    theirs = tt.Experiment(own=peer).analyze(pl.DataFrame(by_user(log).to_dict("list")))["own"]
    assert ours.effect == pytest.approx(theirs.effect_size, rel=2e-3)
    ends = theirs.effect_size_ci_lower, theirs.effect_size_ci_upper
    assert ours.interval == pytest.approx(ends, rel=5e-3)
    assert np.log(ours.p_value) == pytest.approx(np.log(theirs.pvalue), rel=1e-2)
    ends = theirs.rel_effect_size_ci_lower, theirs.rel_effect_size_ci_upper
    assert ours.lift_interval == pytest.approx(ends, abs=4e-3)


def test_several_covariates_and_segments_agree_with_a_regression():
    log = events()
    users = by_user(log).merge(log[["user_id", "country"]].drop_duplicates())
    users.loc[::7, "before"] = np.nan
    ours = analyze(users, reward="bought", count="", covariate=["before", "country"], control="A")
    filled = users.assign(gap=users.before.isna(), before=users.before.fillna(0))
    fit = smf.ols("bought ~ variant + before + gap + country", filled).fit(cov_type="HC1")
    assert ours.solution["B"].interval == pytest.approx(
        fit.conf_int().loc["variant[T.B]"], rel=5e-3
    )
    ours = analyze(users, reward="bought", count="", segment="device").solution
    fit = smf.ols("bought ~ variant * device", users).fit(cov_type="HC2")
    assert ours.segment_p_value == pytest.approx(fit.pvalues.iloc[-1], rel=2e-2)


def test_a_quantile_agrees_with_the_bootstrap_of_users():
    log, rng = events(users=2000, slower=0.1), np.random.default_rng(0)
    ours = analyze(log, reward="p90(latency)", control="A").solution
    gaps = np.zeros(300)
    for sign, (arm, own) in zip((-1, 1), log.groupby("variant"), strict=True):
        assert ours[arm].mean == pytest.approx(own.latency.quantile(0.9))
        codes, users = own.user_id.factorize()
        for at in range(gaps.size):
            times = rng.multinomial(users.size, np.full(users.size, 1 / users.size))[codes]
            gaps[at] += sign * np.quantile(np.repeat(own.latency.to_numpy(), times), 0.9)
    assert np.ptp(ours["B"].interval) == pytest.approx(2 * 1.96 * gaps.std(), rel=0.2)
    assert (ours.leader, ours.minimize) == ("A", True)


def test_quantiles_that_tie_or_have_too_few_values_give_no_verdict():
    tied = analyze(events(lift=1.1), reward="p25(sum(revenue))").solution
    assert (tied["A"].mean, tied["B"].mean, tied.decided) == (0, 0, False)
    few = analyze(pd.DataFrame({"arm": list("AB") * 10, "y": [1, 99] * 10}), reward="p99(y)")
    assert few.certificate.bound is None


def test_a_cap_is_a_percentile_of_those_who_paid():
    paid = np.append(np.zeros(1900), np.arange(1.0, 101))
    paid[-1] = 1e6
    log = pd.DataFrame({"arm": list("AB") * 1000, "revenue": paid})
    found = analyze(log, cap=95, period="").solution
    assert found["B"].mean == pytest.approx(np.minimum(paid, 95.05)[1::2].mean())
    assert any("changes 5 units" in note for note in found.notes)


def guarded(errors, guardrail, **terms):
    log = {"arm": ["A", "B"], "users": 20_000, "converted": [2000, 2400], "errors": [400, errors]}
    return analyze(pd.DataFrame(log), guardrail=guardrail, **terms)


@pytest.mark.parametrize("control", ["A", None])
@pytest.mark.parametrize(
    ("errors", "guardrail", "state", "ships"),
    [
        (600, "errors:min", "breached", False),
        (400, "errors:min", "not_cleared", True),
        (250, "errors:min", "cleared", True),
        (250, "errors:max", "breached", False),
        (600, "errors:min:0.02", "cleared", True),
        (600, "errors:min:0.01", "not_cleared", False),
        (600, "errors:min:10%", "breached", False),
        (400, "errors:min:25%", "cleared", True),
    ],
)
def test_guardrails(errors, guardrail, state, ships, control):
    found = guarded(errors, guardrail, control=control).solution
    assert (found.guardrails["errors"].state, found.decided) == (state, ships)
    assert found.sentence.startswith("Ship B") == ships
    assert ("not yet cleared" in found.sentence) == (state == "not_cleared")


def test_an_audit_fails_a_winner_that_a_guardrail_bars():
    log = pd.DataFrame({"arm": ["A", "B"], "users": 9000, "reward": [900, 1200], "errors": [9, 90]})
    assert check(log, "B").passed
    audit = check(log, "B", guardrail="errors:min")
    assert not audit.passed
    assert "breached" in str(audit.findings[0])


def test_opposite_segments_are_both_shown():
    log = pd.DataFrame({"device": list("ppdd"), "arm": list("ABAB"), "users": 10_000})
    log["converted"] = [1000, 1200, 1000, 800]
    found = analyze(log, segment="device", control="A").to_dict()["solution"]
    effects = {name: own["arms"][1]["effect"] for name, own in found["segments"].items()}
    assert effects == pytest.approx({"p": 0.02, "d": -0.02})
    assert found["segment_p_value"] < 1e-9
    assert not found["decided"]


def test_many_numbers_become_fifths_and_rare_names_one_segment():
    log = pd.DataFrame({"arm": list("AB") * 1000, "reward": [0, 1, 1, 0] * 500})
    log["age"] = np.arange(2000) // 2 % 100
    found = analyze(log, segment="age", unit="").solution
    assert set(found.segments) == {f"{low} to {low + 19}" for low in range(0, 100, 20)}
    log["town"] = np.where(log.age < 50, "big", "t" + log.age.astype(str))
    assert set(analyze(log, segment="town", unit="").solution.segments) == {"big", "(other)"}


def test_segments_change_no_verdict_and_hold_users_of_several_or_none():
    log = events()
    log.loc[log.user_id < 50, "device"] = None
    log.loc[log.index[log.duplicated("user_id") & (log.user_id > 2900)], "device"] = "tv"
    plain, found = (analyze(log, reward="bought", segment=c).solution for c in (None, "device"))
    assert found["A"].interval == pytest.approx(plain["A"].interval)
    assert set(found.segments) == {"phone", "desktop", "(empty)", "(several)"}
    assert sum(arm.n for own in found.segments.values() for arm in own.arms) == 3000


@pytest.mark.parametrize("form", ["shuffled", "csv", "parquet", "polars", "pandas"])
def test_every_form_of_a_log_gives_one_scorecard(form, tmp_path, monkeypatch):
    log = events(users=800)
    expected = figures(analyze(log, **EVERYTHING).solution)
    monkeypatch.setattr(long, "LONG_BYTES", 500)
    monkeypatch.setattr(long, "LONG_ROWS", 500 if form != "shuffled" else 10**6)
    monkeypatch.setattr("regretless._io.columnar._PARQUET_ROWS", 300)
    monkeypatch.setattr("regretless._io.columnar.CHUNK_BYTES", 9000)
    log.to_csv(tmp_path / "log.csv", index=False)
    (frame := pl.read_csv(tmp_path / "log.csv")).write_parquet(tmp_path / "log.parquet")
    forms = {"shuffled": log.sample(frac=1, random_state=0), "polars": frame, "pandas": log}
    given = forms.get(form, tmp_path / f"log.{form}")
    assert figures(analyze(given, **EVERYTHING).solution) == pytest.approx(expected)


@pytest.mark.parametrize("known", ["day", "probability", "order of the rows"])
def test_a_ramp_fools_no_metric(known):
    rng, day = np.random.default_rng(0), np.arange(20_000) // 2000
    share = 0.1 + 0.08 * day
    second = rng.random(day.size) < share
    log = pd.DataFrame({"arm": np.where(second, "B", "A"), "won": 1 * (rng.random(day.size) < 0.1)})
    log["slow"] = rng.normal(day, 1)
    if known in ("day", "probability"):
        log[known] = day if known == "day" else np.where(second, share, 1 - share)
    found = analyze(log, reward=["won", "slow", "median(slow)"], control="A").solution
    assert found.metrics["slow"]["B"].mean > found.metrics["slow"]["A"].mean + 2
    assert all(own["B"].interval[0] < 0 < own["B"].interval[1] for own in found.metrics.values())


def test_running_totals_are_differenced_for_every_metric():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"day": np.repeat(range(12), 2), "arm": list("AB") * 12, "users": 1000})
    log["converted"], log["errors"] = rng.binomial(1000, [[0.1], [0.02]], (2, 24))
    running = log.assign(**log.groupby("arm")[["users", "converted", "errors"]].cumsum())
    ours, theirs = (
        analyze(own, guardrail="errors:min", period="day", control="A") for own in (running, log)
    )
    assert figures(ours.solution) == pytest.approx(figures(theirs.solution))


def test_a_covariate_that_the_arm_moved_withholds_the_verdict():
    log = by_user(events(lift=2))
    result = analyze(log, reward="revenue", covariate="bought", count="")
    assert result.certificate.bound is None
    assert 'covariate "bought"' in result.solution.sentence


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"reward": ["bought", "revenue"]}, r"row \d+, .*empty.*sum\(revenue\)"),
        ({"reward": "bought", "covariate": "views"}, "differs between the rows of one unit"),
        ({"reward": "bought", "guardrail": "latency"}, "C:min"),
        ({"reward": "bought", "guardrail": "latency:min:much"}, "no number"),
        ({"reward": "bought", "guardrail": "latncy:min"}, 'no column is named "latncy"'),
        ({"reward": ["bought", "Bought"]}, "named twice"),
        ({"reward": "bought", "segment": "variant"}, "two purposes"),
        ({"reward": "bought", "covariate": "bought"}, "is a metric"),
        ({"reward": "bought", "cap": 0.99}, "percentile"),
        ({"reward": "bought", "planned_end": 9, "least_effect": 1}, "only one"),
    ],
)
def test_what_cannot_be_measured_is_refused(terms, message):
    with pytest.raises(InputError, match=message):
        analyze(events(users=300), **terms)


def test_totals_refuse_what_needs_single_units():
    with pytest.raises(InputError, match="needs a row for each unit"):
        guarded(400, "p90(errors):min")


@pytest.mark.parametrize(
    ("users", "noticed", "ships"),
    [
        ([50_000, 50_300], False, True),
        ([50_000, 48_000], True, False),
        ([90_000, 10_000], True, True),
        ([340_000, 330_000, 330_000], False, True),
    ],
)
def test_an_uneven_split_is_noticed_without_a_plan(users, noticed, ships):
    log = pd.DataFrame({"arm": list("ABC")[: len(users)], "users": users})
    log["converted"] = log.users // (10 + 5 * log.index)
    found = analyze(log).solution
    assert ([alarm.kind for alarm in found.alarms], found.decided) == (
        ["sample_ratio"] * noticed,
        ships,
    )
    assert analyze(log, plan=dict(zip(log.arm, users, strict=True))).solution.decided


@pytest.mark.parametrize(
    "looks", [{}, {"any_time": True}, {"planned_end": 2500}, {"least_effect": 0.05}, {"p": 0.5}]
)
def test_an_interval_leaves_out_zero_from_its_adjusted_p_value_on(looks):
    log = by_user(events(users=2000, lift=1.35)).assign(bought=lambda own: 1 * (own.bought > 0))
    if looks.pop("p", None):
        log["probability"] = 0.5
    terms = {"reward": ["bought", "revenue"], "control": "A", "count": "", **looks}
    for name, own in analyze(log, **terms).solution.metrics.items():
        assert own["B"].p_value < own["B"].adjusted_p_value < 0.9
        for factor in 0.97, 1.03:
            level = 1 - factor * own["B"].adjusted_p_value
            arm = analyze(log, **terms, confidence=level).solution.metrics[name]["B"]
            assert (arm.interval[0] > 0) == (arm.lift_interval[0] > 0) == (factor > 1)


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_the_command_shows_it_all_and_its_answer_verifies(cli, tmp_path, suffix):
    events().replace({"phone": "<b>$x$"}).to_csv(log := tmp_path / "log.csv", index=False)
    flags = ["--reward", "bought", "--reward", "sum(revenue)", "--guardrail", "latency:min"]
    flags += ["--segment", "device", "--covariate", "before", "--control", "A"]
    answer, page = tmp_path / f"answer.{suffix}", tmp_path / "page.html"
    code, out, _ = cli("analyze", log, *flags, "--output", answer, "--report", page)
    assert code == 0
    assert all(
        words in out for words in ("sum(revenue)", "device: <b>$x$", "not yet cleared", "-o-")
    )
    assert page.read_text().count('aria-label="leaves out 0"') >= 2
    assert "<b>$x$" not in page.read_text()
    assert cli("verify", log, answer, "--for", "analyze", *flags)[0] == 0
    if suffix == "json":
        found = json.loads(answer.read_text())["solution"]
        assert list(found["metrics"]) == ["bought", "sum(revenue)"]
        assert found["guardrails"]["latency"]["state"] == "not_cleared"


def test_a_notebook_and_a_figure_plot_the_intervals():
    result = analyze(events(users=500), **EVERYTHING)
    assert result._repr_html_().count("<svg") == 7
    assert "device: phone" in [
        text.get_text() for axes in result.plot().axes for text in axes.texts
    ]


def test_numbering_is_that_of_a_dictionary():
    rng, numbering, seen = np.random.default_rng(0), Numbering(), {}
    for size, first in (1, 0), (7, 0), (3000, 0), (5, 2**52), (20_000, 2**52), (9000, 0):
        keys, arms = float(first) + rng.integers(0, 6000, size), rng.integers(0, 3, size)
        for *pair, number in zip(keys, arms, numbering.of(keys, arms), strict=True):
            assert seen.setdefault(tuple(pair), number) == number
    assert sorted(seen.values()) == list(range(numbering.size))


def test_a_lift_and_a_relative_margin_go_by_the_control_of_the_same_days():
    rng, day = np.random.default_rng(0), np.arange(40_000) // 4000
    second = rng.random(day.size) < np.where(day < 7, 0.02, 0.5)
    log = pd.DataFrame(
        {"arm": np.where(second, "B", "A"), "day": day, "reward": np.arange(day.size) % 2}
    )
    log["latency"] = (200 - 15 * day) * np.where(second, 1.12, 1) * rng.lognormal(0, 0.1, day.size)
    guard = analyze(log, guardrail="latency:min:10%", control="A").solution.guardrails["latency"]
    assert guard["B"].lift == pytest.approx(0.12, abs=0.005)
    assert guard.states["B"] != "cleared"


@pytest.mark.parametrize("control", ["A", None])
def test_a_relative_margin_allows_for_the_error_of_its_base(control):
    """The count doubles exactly, and its ratio's interval is from about 1.5 to 2.7."""
    for margin, state in (
        (45, "breached"),
        (60, "not_cleared"),
        (150, "not_cleared"),
        (175, "cleared"),
    ):
        log = {"arm": ["A", "B"], "users": 50_000, "reward": [900, 2000], "errors": [100, 200]}
        found = analyze(pd.DataFrame(log), guardrail=f"errors:min:{margin}%", control=control)
        assert found.solution.guardrails["errors"].state == state


def test_rare_amounts_of_equal_means_seldom_get_a_verdict():
    rng, shipped = np.random.default_rng(0), 0
    for _ in range(100):
        paid = (rng.random((500, 2)) < [0.02, 0.004]) * rng.exponential([10, 50], (500, 2))
        log = pd.DataFrame({"arm": list("AB") * 500, "revenue": paid.ravel()})
        shipped += analyze(log).solution.decided
    assert shipped <= 9


def test_tied_medians_of_equal_segments_seldom_differ():
    rng, log = (
        np.random.default_rng(0),
        pd.DataFrame({"arm": list("AABB") * 300, "s": list("xy") * 600}),
    )
    logs = (log.assign(y=rng.poisson(4.67, 1200)) for _ in range(40))
    found = [analyze(own, reward="median(y)", segment="s").solution for own in logs]
    assert sum(own.segment_p_value < 0.05 for own in found) <= 4


def test_running_totals_are_not_taken_for_a_ratio_of_units():
    log = pd.DataFrame({"day": np.repeat(range(14), 2), "arm": list("AB") * 14, "seen": 1000})
    log["won"] = np.random.default_rng(0).binomial(1000, 0.1, 28)
    assert analyze(log, reward="won/seen").solution["A"].n == 14
    log[["seen", "won"]] = log.groupby("arm")[["seen", "won"]].cumsum()
    with pytest.raises(InputError, match="running totals"):
        analyze(log.sample(frac=1, random_state=0), reward="won/seen")


def timed(log):
    seconds = np.random.default_rng(0).integers(0, 14 * 86_400, len(log))
    return log.assign(seen=pd.Timestamp("2026-03-01") + pd.to_timedelta(seconds, unit="s"))


def test_an_arm_that_only_adds_events_earns_no_more():
    log = events(users=20_000, lift=1)
    idle = log[log.variant == "B"].sample(frac=0.4, random_state=0).assign(revenue=np.nan)
    found, plain = (
        analyze(own, reward="sum(revenue)", control="A").solution
        for own in (timed(pd.concat([log, idle])), log)
    )
    assert found["B"].effect == pytest.approx(plain["B"].effect)
    assert not found.decided


@pytest.mark.parametrize("order", ["timed", "shuffled"])
def test_lost_users_are_noticed_in_any_order(order):
    log = events(users=20_000, lift=1)
    log = log[log.duplicated("user_id", keep=False) | (log.variant == "A")]
    found = analyze(timed(log) if order == "timed" else log, reward="sum(revenue)").solution
    assert "sample_ratio" in [alarm.kind for alarm in found.alarms]
    assert not found.decided


@pytest.mark.parametrize(("column", "value"), [("variant", "A"), ("user_id", None)])
def test_ids_that_split_units_are_counted_and_withhold_a_verdict_on_totals(column, value):
    log = events().astype({"user_id": "Int64"})
    log.loc[log.index[log.variant == "B"][:40], column] = value
    found = analyze(log, unit="user_id", reward="sum(revenue)").solution
    assert "splits their units' totals" in found.sentence
    assert any("there are" in note for note in found.notes)


@pytest.mark.parametrize("spelling", ["NULL", "\\N", "NaN"])
@pytest.mark.parametrize("size", [500, 10**9])
def test_a_warehouse_null_is_an_empty_cell(tmp_path, monkeypatch, spelling, size):
    monkeypatch.setattr(long, "LONG_BYTES", size)
    (log := events(users=500)).to_csv(tmp_path / "log.csv", index=False, na_rep=spelling)
    ours, theirs = (analyze(own, **EVERYTHING).solution for own in (tmp_path / "log.csv", log))
    assert figures(ours) == pytest.approx(figures(theirs))


def test_a_long_frame_reads_as_a_short_one(monkeypatch):
    log = pd.DataFrame(
        {"arm": [True, False] * 50, "reward": [1, 0, 0, 0] * 25, "tags": [[1]] * 100}
    )
    total = pd.DataFrame({"arm": [*"AB" * 20, "Total"], "users": [9] * 40 + [360], "reward": 0})
    total["reward"] = [*range(2, 6)] * 10 + [140]
    short = [analyze(own).solution.arms for own in (log, total)]
    monkeypatch.setattr(long, "LONG_ROWS", 10)
    assert [analyze(own).solution.arms for own in (log, total)] == short


def test_per_divides_no_guardrail_and_a_range_hides_nothing_from_one():
    found = analyze(events(), reward="bought", per="views", guardrail="latency:min").solution
    assert found.guardrails["latency"].formula == "latency"
    with pytest.raises(InputError, match="hide harm"):
        analyze(events(), reward="views", reward_range=(0, 3), guardrail="p90(views):min")
