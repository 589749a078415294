import json

import numpy as np
import polars as pl
import pytest

from regretless._core.errors import InputError
from regretless.experiments import evaluate_policy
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
