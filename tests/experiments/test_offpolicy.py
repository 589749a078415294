import json

import numpy as np
import polars as pl
import pytest

from regretless._core.errors import InputError
from regretless.experiments import Experiment, check, evaluate_policy
from regretless.experiments._offpolicy import checker as weighted_mean


@pytest.mark.parametrize("logger", ["bts", "random"])
@pytest.mark.parametrize("campaign", ["all", "men", "women"])
def test_open_bandit_reference(data, logger, campaign):
    folder, name = data / "open_bandit", f"{logger}_{campaign}.csv"
    expected, target = json.loads((folder / "reference.json").read_text())[name], "uniform"
    if logger == "random":
        seen = pl.read_csv(folder / f"bts_{campaign}.csv").group_by("position", "item_id").len()
        share = pl.col("len") / pl.col("len").sum().over("position")
        target = seen.select("position", "item_id", probability=share)
    result = evaluate_policy(folder / name, target, arm="item_id", prior_mean=0.005)
    found = result.solution.to_dict()
    ours = {"dm": "direct", "dr": "doubly_robust", "ess": "effective_sample_size"}
    for figure in ("ips", "snips", "dm", "dr", "ess", "mean_weight", "max_weight"):
        assert found[ours.get(figure, figure)] == pytest.approx(expected[figure], rel=1e-10)
    trap = name == "bts_women.csv"
    assert found["sentence"].startswith("This log cannot answer that") == trap
    assert (found["estimate"] is None) == (result.certificate.bound is None) == trap


def logged(n=4000):
    rng = np.random.default_rng(0)
    second = rng.random(n) < 0.25
    reward = (rng.random(n) < np.where(second, 0.6, 0.2)).astype(int)
    chances = np.where(second, 0.25, 0.75)
    return pl.DataFrame(
        {"arm": np.where(second, "B", "A"), "reward": reward, "propensity": chances}
    )


def test_each_way_to_give_a_target_finds_its_true_value():
    log = logged().with_columns(new=(pl.col("arm") == "B").cast(pl.Float64))
    by_hand = 4 * log.filter(arm="B")["reward"].sum() / log.height
    for asked in {"target": "B"}, {"target": {"A": 0, "B": 1}}, {"target_column": "new"}:
        value = evaluate_policy(log, method="ips", **asked).solution
        assert value.estimate == pytest.approx(by_hand)
        assert 0.4 < value.interval[0] < 0.6 < value.interval[1] < 0.8


def test_what_a_log_cannot_answer():
    log = logged()
    late = pl.DataFrame({"arm": ["A"] * 5 + ["A", "B"] * 500, "reward": 1})
    late = late.with_columns(p_B=0.5 * (pl.int_range(1005) >= 5)).with_columns(
        p_A=1 - pl.col("p_B")
    )
    for given, target, reason in (
        (log, "C", 'never tried "C"'),
        (log.head(80), "B", "worth only"),
        (log.with_columns(propensity=0.5), "B", "weights average"),
        (late, "B", "no chance"),
    ):
        result = evaluate_policy(given, target)
        assert reason in result.solution.sentence
        assert (result.status, result.certificate.kind) == ("undecided", "none")
    with pytest.raises(InputError, match="cannot answer that without the probability"):
        evaluate_policy(log.drop("propensity"), "B")
    with pytest.raises(InputError, match=r"adds up to 0\.7"):
        evaluate_policy(log, {"A": 0.2, "B": 0.5})


def test_the_interval_holds_at_every_look_where_the_normal_one_fails():
    rng, ours, normal = np.random.default_rng(0), 0, 0
    for _ in range(200):
        chances = np.where(rng.random(3000) < 0.5, 0.002, 0.9)
        w = (rng.random(3000) < chances) / chances
        y = rng.random(3000) < np.where(chances < 0.5, 0.9, 0.1)
        sums = np.cumsum([np.ones(3000), w, w * y, w * w, w * w * y, w * w * y], axis=1)
        looks = [weighted_mean.Moments(*look) for look in sums.T[299::300]]
        ours += any(
            not a <= 0.5 <= b for a, b in (weighted_mean.interval(m, 0, 1, 0.05) for m in looks)
        )
        ends = (weighted_mean.normal_interval(m, 0, 1, 0.05) for m in looks)
        normal += any(not a <= 0.5 <= b for a, b in ends)
    assert ours <= 10 < 100 < normal


def test_the_command_and_its_page(cli, tmp_path):
    page = tmp_path / "page.html"
    code, out, _ = cli("analyze", "examples/banners.csv", "--target", "<b>", "--report", page)
    assert code == 0
    assert out.splitlines()[-1].startswith("This log cannot answer that")
    assert "never tried" in page.read_text()
    assert "<b>&#34;" not in page.read_text()


def with_contexts(n=6000):
    """A earns x and B earns 1 - x, plus 3 for members, so choosing by x earns 0.75 + 1.5."""
    rng = np.random.default_rng(0)
    x, member = rng.random(n), rng.random(n) < 0.5
    second = rng.random(n) < (chance := np.where(member, 0.8, 0.3))
    return pl.DataFrame(
        {
            "arm": np.where(second, "B", "A"),
            "reward": np.where(second, 1 - x, x) + 3 * member,
            "probability": np.where(second, chance, 1 - chance),
            "x": x,
            "member": member,
        }
    )


def by_x(context):
    return "A" if context["x"] > 0.5 else {"A": 0, "B": 1}


def test_a_function_is_judged_with_a_model_of_the_context():
    log, terms = with_contexts(), {"reward_range": (0, 4), "context": ["x", "member"]}
    result = evaluate_policy(log, by_x, **terms)
    value, truth = result.solution, 0.75 + 3 * log["member"].mean()
    agrees = log.filter((pl.col("x") > 0.5) == (pl.col("arm") == "A"))
    assert value.ips == pytest.approx((agrees["reward"] / agrees["probability"]).sum() / log.height)
    assert value.estimate == value.doubly_robust == pytest.approx(truth, abs=0.01)
    assert value.interval[0] < 2.25 < value.interval[1]
    assert check(log, result, target=by_x, **terms).passed
    assert not check(log, 1.5, target=by_x, **terms).passed
    members = evaluate_policy(log, lambda c: "B" if c["member"] else "A", **terms).solution
    assert members.max_weight == pytest.approx(1 / 0.7)


def test_outcomes_stay_out_of_the_context():
    log = logged().with_columns(
        spent=pl.col("reward") * pl.int_range(9, 4009),
        shown=pl.col("arm") + "!",
        clicks=pl.int_range(4000) % 3,
        case=pl.Series(["a", "A", None, "b"] * 1000),
    )
    seen = set()
    evaluate_policy(log, lambda context: seen.add(*context.items()) or "B")
    assert seen == {("case", value) for value in ("a", "A", None, "b")}
    with pytest.raises(InputError, match=r"asks for 'spent'.*Left out"):
        evaluate_policy(log, lambda context: "AB"[context["spent"] > 0])
    with pytest.raises(InputError, match="asks for 'clicks'"):
        evaluate_policy(log, lambda context: "AB"[context.get("clicks", 0) > 0])
    with pytest.raises(InputError, match="cannot be part of the context"):
        evaluate_policy(log, lambda _: "B", context=["reward"])
    with pytest.raises(InputError, match="returns None"):
        evaluate_policy(log, lambda _: None)
    leaked = evaluate_policy(log, lambda _: "B", context="shown")
    assert "differs by arm" in leaked.solution.sentence
    assert leaked.certificate.bound is None


def test_a_policy_is_certified_only_on_units_that_it_did_not_learn_from(cli, tmp_path):
    rng, log, saved = np.random.default_rng(0), tmp_path / "log.csv", tmp_path / "policy.json"
    with Experiment.create(tmp_path / "a.db", ["A", "B"], goal="earn", metrics=["m"], rng=0) as e:
        for units in range(1000), range(1000, 3000):
            contexts = [{"day": ("01", "02")[unit % 2]} for unit in units]
            got = e.assign_many(units, contexts=contexts)
            suits = np.array([one.arm == "AB"[int(one.unit) % 2] for one in got])
            e.record_many(units, rng.random(len(units)) < 0.2 + 0.4 * suits)
            e.record_many(units, rng.random(len(units)), metric="m")
            if not saved.exists():
                e.policy().save(saved)
        e.export(log)
    flattered = evaluate_policy(log, saved)
    assert "learnt from these very units" in flattered.solution.sentence
    assert flattered.certificate.bound is None
    with pytest.raises(InputError, match="cannot be part of the context"):
        evaluate_policy(log, saved, context=["m"])
    lines = log.read_text().splitlines(keepends=True)
    log.write_text("".join([lines[0], *lines[1001:]]))
    answer = tmp_path / "answer.json"
    assert cli("analyze", log, "--target", saved, "--context", "day", "--output", answer)[0] == 0
    value = json.loads(answer.read_text())["solution"]
    assert 0.5 < value["interval"][0] < 0.6 < value["interval"][1] < 0.7
    assert cli("verify", log, answer, "--target", saved)[0] == 0
    frame = pl.read_csv(log, schema_overrides={"context_day": pl.String})
    for order in sorted(frame.columns), frame.columns[::-1]:
        for target in saved, lambda context: "AB"[context.get("day") == "02"]:
            assert evaluate_policy(frame[order], target).solution.ips == pytest.approx(value["ips"])
    digits = evaluate_policy(frame.cast({"context_day": int}), saved).solution
    assert (digits.estimate, "is 1 where the target knows 01" in digits.sentence) == (None, True)


def test_a_long_text_or_a_column_named_format_is_no_obstacle(tmp_path):
    log = logged().with_columns(format=pl.lit("wide"), address=pl.lit("x" * 600))
    table = tmp_path / "target.json"
    table.write_text(json.dumps([{"format": "wide", "arm": "B", "probability": 1}]))
    for target in table, lambda _: "B":
        found = evaluate_policy(log, target).solution.ips
        assert found == pytest.approx(evaluate_policy(log, "B").solution.ips)
