"""Rules for looks keep their error rates, and reach verdicts within the units that were planned."""

import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.power import NormalIndPower
from statsmodels.stats.proportion import proportion_effectsize

from regretless import InputError
from regretless.experiments import analyze, baseline, units_needed
from regretless.experiments._checkers.looks import Looks


@pytest.mark.parametrize(
    ("looks", "horizon"),
    [(Looks(any_time=True), 30), (Looks(any_time=True, size=50_000), 30), (Looks(end=50_000), 1)],
)
def test_a_brownian_motion_seldom_crosses(looks, horizon):
    times = np.geomspace(1e-3, horizon, 400)
    steps = np.random.default_rng(0).normal(0, np.diff(times, prepend=0) ** 0.5, (20_000, 400))
    bars = np.array([looks.at(round(50_000 * t)).critical(0.025) for t in times])
    scores = steps.cumsum(axis=1) / times**0.5
    assert 0.01 < (scores > bars).any(axis=1).mean() < 0.025
    assert (scores > 1.96).any(axis=1).mean() > 0.15


def test_one_look_is_sized_as_by_statsmodels():
    each = NormalIndPower().solve_power(proportion_effectsize(0.0525, 0.05), alpha=0.05, power=0.8)
    assert units_needed(0.05, 0.0025, design="one_look") == 2 * np.ceil(each) == 244_214
    each = NormalIndPower().solve_power(2 / 30 / 0.8, alpha=0.05, power=0.9)
    ours = units_needed(70, 2, sd=30, correlation=0.6, power=0.9, design="one_look")
    assert ours == 2 * np.ceil(each)


@pytest.mark.parametrize(
    ("design", "stated", "arms", "most"),
    [
        ("planned_end", "planned_end", 2, 1.15 * 244_214),
        ("tuned", "expected_size", 2, 440_000),
        ("tuned", "least_effect", 2, 440_000),
        ("one_look", None, 4, np.inf),
    ],
)
def test_four_in_five_have_a_verdict_at_the_planned_size(design, stated, arms, most):
    units, rng = units_needed(0.05, 0.0025, design=design, arms=arms), np.random.default_rng(0)
    terms = {stated: 0.0025 if stated == "least_effect" else units} if stated else {}
    log, shipped = pd.DataFrame({"arm": list("ABCD")[:arms], "users": units // arms}), 0
    for _ in range(200):
        log["converted"] = rng.binomial(log.users, 0.05 + 0.0025 * (log.arm == "B"))
        shipped += analyze(log, **terms).solution.sentence.startswith("Ship B")
    assert units <= most
    assert 145 <= shipped <= 175


def test_a_wide_range_costs_nothing_once_a_size_is_stated():
    def cost(design):
        sizes = [
            units_needed(50, 2.5, sd=100, reward_range=(0, w), design=design) for w in (2e3, 5e4)
        ]
        return sizes[1] / sizes[0]

    assert cost("tuned") == cost("planned_end") == 1 < cost("sequence") < 3


def test_a_past_log_gives_the_mean_the_spread_and_the_correlation(cli, tmp_path):
    rng = np.random.default_rng(0)
    user = rng.integers(0, 500, 2000)
    log = pd.DataFrame({"user_id": user, "earlier": user % 17, "paid": rng.poisson(user % 17)})
    users = log.groupby("user_id").agg({"paid": "sum", "earlier": "max"})
    expected = users.paid.mean(), users.paid.std(), users.corr().iloc[0, 1], len(users)
    assert baseline(log, reward="sum(paid)", covariate="earlier") == pytest.approx(expected)
    log.to_csv(path := tmp_path / "past.csv", index=False)
    flags = "--reward", "sum(paid)", "--covariate", "earlier", "--lift", "5%", "--json"
    sizes = json.loads(cli("experiment", "size", "--log", path, *flags)[1])["designs"]
    terms = {"sd": expected[1], "correlation": expected[2], "design": "one_look"}
    assert sizes["one_look"] == units_needed(expected[0], expected[0] / 20, **terms)


def test_past_conversions_need_no_spread_and_a_constant_is_refused():
    days = pd.DataFrame({"day": [1, 2], "users": [600, 400], "converted": [20, 30]})
    assert baseline(days) == (0.05, None, 0, 1000)
    with pytest.raises(InputError, match="never varies"):
        baseline(days.assign(converted=0))
