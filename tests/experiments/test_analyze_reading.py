"""Logs whose meaning shows in what their columns hold, whatever their names and order."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

from regretless._core.errors import InputError
from regretless._io import columnar, long
from regretless.experiments import analyze, check, evaluate_policy

START = np.datetime64("2025-03-01T00:00:00")


def second(result):
    return next(arm for arm in result.solution.arms if arm.name == "B")


def figures(result):
    arms = sorted(result.solution.arms, key=lambda arm: arm.name)
    return [round(x, 9) for arm in arms for x in (arm.n, arm.mean, arm.effect, *arm.interval)]


def shuffled(log):
    return log.sample(fraction=1, shuffle=True, seed=1)


def rows(*cells):
    """Spell out (arm, units, converted, ...) as a row per unit, mixed within each period."""
    spelled = [(a, int(i < won), *rest) for a, n, won, *rest in cells for i in range(n)]
    log = pl.DataFrame(
        spelled, ["arm", "converted", "day", "chosen"][: len(spelled[0])], orient="row"
    )
    return shuffled(log).sort("day", maintain_order=True) if "day" in log else shuffled(log)


RAMP = rows(
    ("A", 1800, 180, 0, 0.9),
    ("B", 200, 8, 0, 0.1),
    ("A", 200, 100, 1, 0.1),
    ("B", 1800, 792, 1, 0.9),
)
"""B is 6 points worse on both days, and 26 better if they are pooled."""
MOMENTS = START + RAMP["day"].to_numpy() * 86_400 + np.arange(4000) % 2000 * 40


def even(n=3000, gap=0.05, seed=0):
    rng = np.random.default_rng(seed)
    arms = rng.choice(["A", "B"], n)
    return pl.DataFrame({"arm": arms, "converted": (rng.random(n) < 0.1 + gap * (arms == "B")) * 1})


@pytest.fixture(params=["short", "long", "parquet"])
def saved(request, tmp_path, monkeypatch):
    """Write a log so that each of the readers gets it."""
    if request.param != "short":
        monkeypatch.setattr(long, "LONG_BYTES", 500)
        monkeypatch.setattr(long, "HEAD_BYTES", 2000)
        monkeypatch.setattr(columnar, "CHUNK_BYTES", 9000)

    def save(log):
        path = tmp_path / ("log.parquet" if request.param == "parquet" else "log.csv")
        (log.write_parquet if request.param == "parquet" else log.write_csv)(path)
        return path

    return save


@pytest.mark.parametrize(
    "times",
    [
        MOMENTS.astype(str),
        MOMENTS.astype("M8[ms]"),
        25_569 + MOMENTS.astype(int) / 86_400,
        MOMENTS.astype("M8[ms]").astype(int),
        [f"{moment:%m/%d/%Y %I:%M %p}" for moment in MOMENTS.tolist()],
        [f"{m:%d.%m.%Y}" if i % 3 else f"{m:%Y-%m-%d}" for i, m in enumerate(MOMENTS.tolist())],
        [f"{m:%d %b %Y}" if i % 3 else f"{m:%d/%m/%y}" for i, m in enumerate(MOMENTS.tolist())],
    ],
)
def test_times_are_found_in_any_spelling_under_any_name(times, saved):
    log = shuffled(RAMP.select("arm", "converted", Zeit=pl.Series(times)))
    assert second(analyze(saved(log), control="A")).effect == pytest.approx(-0.06)


def test_a_ramp_within_one_day_is_compared_by_the_hour():
    times = START + RAMP["day"].to_numpy() * 3600 + np.arange(4000) % 2000
    log = RAMP.select("arm", "converted", at=pl.Series(times.astype(str)))
    assert second(analyze(log, control="A")).effect == pytest.approx(-0.06)


@pytest.mark.parametrize("label", [None, ["web", "app"], [3, 4], "serial"])
def test_a_split_that_changes_along_the_rows_or_by_a_label_gives_no_verdict(label):
    log = RAMP.select("arm", "converted")
    if label == "serial":
        log = shuffled(log.with_row_index("x"))
    elif label:
        log = shuffled(log.with_columns(x=pl.Series(label).gather(RAMP["day"])))
    result = analyze(log, control="A")
    assert result.status == "undecided"
    assert second(result).interval[0] < -0.06
    assert [alarm.kind for alarm in result.solution.alarms] == ["reading"]
    assert analyze(log, period="").solution.decided


@pytest.mark.parametrize("by", [["arm"], ["converted"], ["arm", "converted"], ["converted", "arm"]])
def test_a_sorted_log_is_no_ramp(by):
    assert figures(analyze(even())) == figures(analyze(even().sort(by)))


@pytest.mark.parametrize("name", ["propensity_score", "x"])
@pytest.mark.parametrize("of_b", [False, True])
def test_probabilities_are_found_under_any_name(name, of_b):
    chances = 0.1 + 0.8 * pl.col("day") if of_b else pl.col("chosen")
    log = shuffled(RAMP.select("arm", "converted", chances.alias(name)))
    assert second(analyze(log, control="A")).effect == pytest.approx(-0.06)
    assert evaluate_policy(log, "B", method="ips").solution.estimate == pytest.approx(0.24)


def test_harmless_columns_change_nothing_and_are_named(saved):
    log, rng = even(), np.random.default_rng(1)
    won, n = log["converted"].to_numpy(), log.height
    days = (START.astype("M8[D]") + rng.integers(0, 300, n)).astype(str)
    more = {
        "user_id": rng.permutation(n),
        "country": rng.choice(["de", "fr", "", "us"], n),
        "age": rng.integers(18, 80, n),
        "sessions": rng.poisson(3 + 2 * (log["arm"] == "B").to_numpy()) + 1,
        "score": rng.uniform(0.2, 0.9, n).round(2),
        "joined": days,
        "bought on": np.where(won, days, ""),
        "plan": np.where(won, rng.choice(["pro", "max"], n), "none"),
        "clicked": won | (rng.random(n) < 0.2),
        "page": log["arm"].str.to_lowercase(),
        "discount": np.full(n, 0.5),
    }
    result = analyze(saved(log.with_columns(**more)))
    assert figures(result) == figures(analyze(log))
    assert all(f'"{name}"' in result.solution.notes[1] for name in more)
    assert not result.solution.alarms


def test_counts_are_found_under_any_name_or_asked_for():
    log = pl.DataFrame(
        {"day": [1, 1, 2, 2], "arm": list("ABAB"), "conversions": [450, 70, 455, 75]}
    )
    log = log.with_columns(exposed=pl.Series([9000, 1000, 9100, 1050]), year=2025)
    assert (second(analyze(log)).n, analyze(log).solution.leader) == (2050, "B")
    with pytest.raises(InputError, match=r'"exposed", "views".*--count'):
        analyze(log.with_columns(views=pl.col("exposed") * 3))
    with pytest.raises(InputError, match=r"--count.*--squares"):
        analyze(log.with_columns(pl.col("conversions") * 31.7).rename({"conversions": "revenue"}))


def test_a_price_is_no_count():
    log = even().with_columns(price=pl.when(arm="A").then(100).otherwise(40))
    result = analyze(log.select("arm", "price", revenue=pl.col("price") * pl.col("converted")))
    assert result.solution.leader == "A"


def test_a_table_of_frequencies():
    log = pl.DataFrame({"arm": list("AABB"), "converted": [0, 1, 0, 1], "n": [950, 50, 920, 80]})
    assert figures(analyze(log)) == figures(analyze(rows(("A", 1000, 50), ("B", 1000, 80))))


@pytest.mark.parametrize("name", ["user_pseudo_id", "x"])
@pytest.mark.parametrize("extra", [{}, {"probability": 0.5}])
def test_rows_that_repeat_add_no_evidence(name, extra, saved):
    log = even(1200).with_columns(pl.format("u{}", pl.int_range(1200)).alias(name), **extra)
    assert figures(analyze(saved(shuffled(pl.concat([log] * 4))))) == figures(analyze(log))


def test_one_busy_unit_among_too_many_to_hold_is_noticed(tmp_path):
    log = even(70_000, 0).with_columns(user_id=pl.int_range(70_000))
    robot = pl.DataFrame({"arm": ["B"] * 900, "converted": 1, "user_id": 7_000_001}, log.schema)
    shuffled(pl.concat([log, robot])).write_csv(path := tmp_path / "log.csv")
    assert analyze(path, unit="").solution.decided
    assert not analyze(path).solution.decided


def test_rows_that_were_each_assigned_afresh_are_the_units():
    log = even()
    assert figures(analyze(log.with_columns(user_id=pl.int_range(3000) % 50))) == (
        figures(analyze(log))
    )


@pytest.mark.parametrize("named", [True, False])
def test_totals_per_person_take_the_delta_method(named):
    rng, arms = np.random.default_rng(0), np.tile(["A", "B"], 2000)
    views = rng.geometric(0.05, 4000)
    clicks = rng.binomial(views, rng.beta(1, 9, 4000))
    log = pl.DataFrame({"arm": arms, "impressions": views, "clicks": clicks})
    variance = 0
    for c, y in ((views[i::2], clicks[i::2]) for i in (0, 1)):
        variance += np.var(y - y.sum() / c.sum() * c) / c.mean() ** 2 / c.size
    found = second(analyze(log.with_row_index("anonymous_id") if named else log, control="A"))
    assert (found.n, found.mean) == (2000, pytest.approx(clicks[1::2].sum() / views[1::2].sum()))
    assert np.ptp(found.interval) / 2 == pytest.approx(1.96 * variance**0.5, rel=0.03)


def daily(users, won):
    days = (START.astype("M8[D]") + np.repeat(np.arange(len(users)), 2)).astype(str)
    columns = {"users": np.ravel(users), "conversions": np.ravel(won)}
    return pl.DataFrame({"date": days, "arm": ["A", "B"] * len(users), **columns})


def test_running_totals_give_what_their_differences_do():
    rng = np.random.default_rng(0)
    won = rng.binomial(users := rng.poisson(1000, (14, 2)), 0.1)
    running = daily(users.cumsum(axis=0), won.cumsum(axis=0))
    expected = figures(analyze(daily(users, won)))
    assert figures(analyze(shuffled(running))) == expected
    assert figures(analyze(running.drop("date"))) == expected
    assert second(analyze(running, cumulative=False)).n == users.cumsum(axis=0)[:, 1].sum()
    with pytest.raises(InputError, match="running"):
        analyze(running.with_columns(probability=0.5))
    with pytest.raises(InputError, match="cannot be running"):
        analyze(daily(users, won), cumulative=True)


def test_growing_traffic_is_no_running_total():
    users = np.outer(100 * 2 ** np.arange(8), [1, 1])
    log = daily(users, np.random.default_rng(0).binomial(users, 0.1))
    assert second(analyze(log)).n == 25_500


def test_totals_that_may_be_running_ones_get_a_verdict_only_if_it_holds_either_way():
    log = daily([[2000, 2000], [2100, 2100]], [[200, 230], [210, 242]])
    assert analyze(log, cumulative=False).solution.decided
    result = analyze(log)
    assert result.status == "undecided"
    assert "--cumulative" in result.solution.alarms[0].message


@pytest.mark.parametrize("extra", [{}, {"probability": 0.5}])
def test_gaps_that_swing_make_the_periods_the_observations(extra):
    gaps = np.array([0.05, -0.04, 0.06, -0.03, 0.05, -0.04, 0.05, -0.03, 0.04, -0.03])
    won = np.column_stack([np.full(10, 5000), (5000 + 50_000 * gaps).round()]).astype(int)
    result = analyze(daily(np.full((10, 2), 50_000), won).with_columns(**extra), control="A")
    assert result.status == "undecided"
    if not extra:
        expected = stats.ttest_1samp(gaps, 0).confidence_interval()
        assert second(result).interval == pytest.approx(expected)


def test_a_steady_lift_on_a_changing_rate_is_no_swing():
    result = analyze(daily(np.full((2, 2), 50_000), [[2500, 3000], [15_000, 18_000]]))
    assert (result.solution.leader, result.status) == ("B", "solved")


def test_a_date_that_the_outcome_moves_is_no_period():
    log, rng = even(20_000, 0.03), np.random.default_rng(1)
    late = np.where(log["converted"], rng.integers(10, 14, 20_000), rng.integers(0, 11, 20_000))
    dated = log.with_columns(date=(START.astype("M8[D]") + late).astype(str))
    assert figures(analyze(dated)) == figures(analyze(log))


def test_amounts_need_a_declared_range_to_be_bounded_at_any_time():
    log = even(gap=0.1).with_columns(pl.col("converted") * 10, probability=0.5)
    for result in analyze(log), evaluate_policy(log, "B"):
        assert (result.status, result.certificate.bound) == ("undecided", None)
        assert "--reward-range" in result.solution.sentence
    assert analyze(log, reward_range=(0, 10)).solution.decided
    assert not analyze(log, reward_range=(0, 10_000)).solution.decided


def test_a_least_probability_that_the_log_contradicts():
    early = rows(("A", 150, 120)).with_columns(probability=1.0)
    later = rows(("A", 2000, 40), ("B", 2000, 40)).with_columns(probability=0.5)
    assert second(analyze(pl.concat([early, later]), control="A")).effect == pytest.approx(0)
    three = rows(*((arm, 2000, 40) for arm in "ABC")).with_columns(probability=1 / 3)
    early = rows(("A", 100, 90), ("B", 100, 90)).with_columns(probability=0.5)
    assert analyze(pl.concat([early, three])).certificate.bound is None


@pytest.mark.parametrize("device", [True, False])
def test_the_verdict_is_about_everyone_not_those_who_were_split_evenly(device):
    log = pl.DataFrame(
        {
            "device": ["desktop", "desktop", "mobile", "mobile"],
            "arm": list("ABAB"),
            "users": [100_000, 100_000, 196_000, 4000],
            "conversions": [14_000, 10_000, 19_600, 1200],
            "p_A": [0.5, 0.5, 0.98, 0.98],
            "p_B": [0.5, 0.5, 0.02, 0.02],
        }
    )
    result = analyze(log if device else log.drop("device"), control="A")
    assert (result.solution.leader, second(result).effect) == ("B", pytest.approx(0.08))
    assert result.solution.decided


@pytest.mark.parametrize("extra", [{}, {"probability": 0.5}, {"p_A": 0.5, "p_B": 0.5}])
def test_lower_is_better_for_costs(extra):
    log = rows(("A", 4000, 400), ("B", 4000, 200)).with_columns(**extra)
    costs = log.rename({"converted": "error_count"})
    for result in analyze(log, minimize=True, control="A"), analyze(costs, control="A"):
        found = second(result)
        assert (result.solution.leader, result.status) == ("B", "solved")
        assert (found.mean, found.effect, found.lift) == pytest.approx((0.05, -0.05, -0.5))
        assert found.interval[0] < -0.05 < found.interval[1] < 0
    assert analyze(costs, minimize=False).solution.leader == "A"
    assert check(log, analyze(log, minimize=True)).passed
    assert not check(costs, "A").passed
    with pytest.raises(InputError, match="--minimize"):
        analyze(log.rename({"converted": "weight loss"}), reward="weight loss")


def test_the_flags_for_direction_and_units(cli, tmp_path):
    even().with_columns(shop=pl.int_range(3000) % 6).write_csv(path := tmp_path / "log.csv")
    _, out, _ = cli("analyze", path, "--minimize", "--unit", "shop", "--json")
    found = json.loads(out)["solution"]
    assert (found["leader"], found["minimize"], found["arms"][0]["n"]) == ("A", True, 6)


def test_a_usual_name_may_be_qualified_but_not_changed():
    assert analyze(even().rename({"arm": "test group"})).solution.leader == "B"
    with pytest.raises(InputError, match="--arm"):
        analyze(even().rename({"arm": "age group"}))


def test_a_column_per_arm():
    log = pl.DataFrame({"id": range(40), "Ad 1": [1, 0, 0, 0] * 10, "Ad 2": [1, 1, 1, None] * 10})
    arms = analyze(log).solution.arms
    assert [(a.name, a.n, a.mean) for a in arms] == [("Ad 1", 40, 0.25), ("Ad 2", 30, 1)]
    other = log.rename({"Ad 1": "treated", "Ad 2": "bought"})
    assert analyze(other, arm="").solution.leader == "bought"
    with pytest.raises(InputError, match="--arm"):
        analyze(other)


def test_a_second_experiment_is_noticed_at_the_end_of_a_log(saved):
    log = even().with_columns(experiment_id=pl.when(pl.int_range(3000) < 2990).then(7).otherwise(8))
    with pytest.raises(InputError, match="several experiments"):
        analyze(saved(log))


@pytest.mark.parametrize("closing", ["Total,{}", "arm,converted"])
def test_a_total_or_a_second_header_in_a_long_log_is_no_unit(closing, tmp_path, monkeypatch):
    monkeypatch.setattr(long, "LONG_BYTES", 500)
    monkeypatch.setattr(long, "HEAD_BYTES", 2000)
    (path := tmp_path / "log.csv").write_text(
        even().write_csv() + closing.format(even()["converted"].sum())
    )
    assert figures(analyze(path)) == figures(analyze(even()))


def test_long_json_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(long, "LONG_BYTES", 500)
    monkeypatch.setattr(long, "_JSON_ROWS", 700)
    RAMP.drop("chosen").write_ndjson(path := tmp_path / "log.jsonl")
    assert second(analyze(path, control="A")).effect == pytest.approx(-0.06)
    path.write_text(path.read_text() + '{"arm": "A", "converted": 1, "day": 1, "user": 7}')
    with pytest.raises(InputError, match='"user" is in none of the first'):
        analyze(path)


@pytest.mark.parametrize("extra", ["constant", "shifted", "large", "p_value"])
def test_a_harmless_number_beside_counts_per_user_is_no_count_or_probability(extra):
    rng, later = np.random.default_rng(1), np.arange(3000) % 2
    log = pl.DataFrame({"arm": np.where(later, "B", "A"), "clicks": rng.poisson(2 + 0.3 * later)})
    values = {
        "constant": np.full(3000, 4711),
        "shifted": rng.normal(300 + 100 * later, 30).round(),
        "large": rng.integers(20_000, 90_000, 3000),
        "p_value": rng.uniform(0.3, 0.8, 3000).round(2),
    }
    assert figures(analyze(log.with_columns(pl.Series(extra, values[extra])))) == figures(
        analyze(log)
    )


def test_totals_whose_split_differs_by_day_and_by_device_are_compared_within_both():
    cells = [(day, device) for day in range(4) for device in range(2)]
    shares = np.array([0.1 + 0.15 * day + 0.3 * device for day, device in cells])
    rates = np.array([0.1 + 0.05 * day + 0.1 * device for day, device in cells])
    users = (20_000 * np.r_[1 - shares, shares]).round()
    log = pl.DataFrame(cells * 2, ["day", "device"], orient="row").with_columns(
        arm=pl.Series(["A"] * 8 + ["B"] * 8),
        users=users,
        conversions=(users * np.r_[rates, rates - 0.02]).round(),
    )
    assert second(analyze(log, control="A")).effect == pytest.approx(-0.02)


def panel(seed=1):
    """A row per user and day. B's users see more and click a smaller share."""
    rng, user = np.random.default_rng(seed), np.repeat(np.arange(400), 5)
    views = rng.poisson(20 + 10 * (user % 2))
    clicks = rng.binomial(views, (rng.beta(20, 20, 400) * np.tile([0.2, 0.16], 200))[user])
    arms = np.where(user % 2, "B", "A")
    return pl.DataFrame({"user_id": user, "arm": arms, "impressions": views, "clicks": clicks})


@pytest.mark.parametrize("named", [{}, {"unit": "user_id"}])
def test_a_unit_with_several_rows_of_totals(named):
    totals = panel().group_by("user_id", "arm").sum()
    assert figures(analyze(panel(), **named)) == figures(analyze(totals))
    assert analyze(panel(), **named).solution.leader == "A"


def test_one_account_is_no_unit():
    log = pl.DataFrame({"arm": ["A", "B"], "impressions": [10_000, 20_000], "clicks": [800, 1000]})
    assert figures(analyze(log.with_columns(account_id=7))) == figures(analyze(log))


@pytest.mark.parametrize("ids", ["restart", "anonymous", "crossing"])
def test_units_with_untidy_ids(ids):
    rng, user = np.random.default_rng(1), np.repeat(np.arange(400), 20)
    later = user >= 200
    log = pl.DataFrame({"converted": 1 * (rng.random(8000) < rng.beta(0.5, 2, 400)[user])})
    later ^= (ids == "crossing") & (rng.random(8000) < 0.15)
    shown = {"restart": user % 200, "anonymous": user * (user % 2), "crossing": user}[ids]
    found = analyze(log.with_columns(arm=np.where(later, "B", "A"), user_id=shown))
    assert second(found).n == pytest.approx(
        {"restart": 200, "anonymous": 2100, "crossing": 400}[ids], rel=0.03
    )


def test_a_repeated_row_does_not_hide_a_ramp():
    log = RAMP.select("arm", "converted").with_row_index("user_id")
    assert not analyze(pl.concat([log, log[:1]])).solution.decided


@pytest.mark.parametrize("form", ["%d/%b/%Y:%H:%M:%S +0000", "%Y年%m月%d日"])
def test_the_times_by_which_the_split_changes_beat_a_usual_name(form):
    times = pl.Series([moment.strftime(form) for moment in MOMENTS.tolist()])
    log = shuffled(RAMP.select("arm", "converted", at=times, week=pl.int_range(4000) // 3000))
    assert second(analyze(log, control="A")).effect == pytest.approx(-0.06)


def test_a_ramp_by_the_time_of_day():
    clock = pl.Series([f"{i // 180:02}:{i // 3 % 60:02}" for i in range(4000)])
    log = shuffled(RAMP.select("arm", "converted", time=clock, date=pl.lit("2025-03-01")))
    assert not analyze(log).solution.decided


@pytest.mark.parametrize(("name", "power", "factor"), [("ipw", -1, 1), ("prob_pct", 1, 100)])
def test_weights_and_percentages_stand_for_probabilities(name, power, factor):
    log = shuffled(
        RAMP.select("arm", "converted", (factor * pl.col("chosen") ** power).alias(name))
    )
    assert second(analyze(log, control="A")).effect == pytest.approx(-0.06)


def test_an_arm_is_not_shipped_to_units_that_could_never_have_it():
    both = rows(("A", 2000, 100), ("B", 2000, 300)).with_columns(p_A=0.5, p_B=0.5)
    barred = rows(("A", 8000, 400)).with_columns(p_A=1.0, p_B=0.0)
    assert analyze(pl.concat([barred, both])).solution.decided
    assert not analyze(shuffled(pl.concat([barred, both]))).solution.decided


def test_running_totals_that_are_corrected_or_start_afresh():
    rng = np.random.default_rng(1)
    won = rng.binomial(users := rng.poisson(1000, (20, 2)), 0.004)
    won[7, 0] = -1
    running = (part.reshape(2, 10, 2).cumsum(axis=1).reshape(20, 2) for part in (users, won))
    assert second(analyze(daily(*running))).n == users[:, 1].sum()


def test_a_cohort_that_is_counted_every_day():
    log = daily(np.full((6, 2), 2000), np.outer(np.arange(5, 11), [20, 22]))
    assert analyze(log, cumulative=False).solution.decided
    assert not analyze(log).solution.decided
    assert second(analyze(log, cumulative=True)).mean == 0.11


def test_segments_are_no_running_totals():
    log = daily([[10_000, 10_000], [8000, 8000]], [[900, 1200], [700, 950]])
    result = analyze(log.drop("date").with_columns(device=pl.Series(["web", "web", "ios", "ios"])))
    assert (result.status, result.solution.alarms) == ("solved", ())


def test_unlabelled_totals_that_differ_as_cities_do_are_the_units():
    won = [900, 1500, 600, 1300, 700, 1600, 1100, 1400]
    log = pl.DataFrame({"arm": list("AAABBBBB"), "visitors": 20_000, "conversions": won})
    assert (second(analyze(log)).n, analyze(log).status) == (5, "undecided")


def test_a_date_that_may_follow_an_amount_is_read_both_ways():
    rng, arms = np.random.default_rng(1), np.tile(["A", "B"], 4000)
    spent = rng.gamma(2, np.where(arms == "B", 5.6, 5))
    days = START.astype("M8[D]") + (spent + rng.normal(0, 4, 8000)).clip(0, 28).astype(int)
    log = pl.DataFrame({"arm": arms, "revenue": spent, "date": days})
    low, high = second(analyze(log, control="A")).interval
    assert low < 1.2 < high
