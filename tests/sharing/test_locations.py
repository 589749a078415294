import itertools
from fractions import Fraction as F
from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize

from regretless import InputError
from regretless.sharing import audit_mechanism, check, locate
from regretless.sharing._locations import checker as places
from regretless.sharing._locations.checker import claims
from regretless.sharing._locations.judging import setting_of
from regretless.sharing._locations.methods import fair_intervals
from regretless.sharing._locations.people import read_people

audit = partial(check, question="locate")
UNIT = (0, 1)


def placed(positions, rule, **options):
    return locate(positions, rule=rule, range=UNIT, **options).solution


def towns(n, steps=12):
    return itertools.combinations_with_replacement(np.arange(steps + 1) / steps, n)


def lines(count=60):
    rng = np.random.default_rng(0)
    for trial in range(count):
        line = rng.random(rng.integers(1, 12))
        yield line.round(1) if trial % 2 else line


def by_definition(objective, line, y):
    u = 1 - np.abs(line - y)
    if objective == "equality":
        return 1 - np.abs(u[:, None] - u).sum() / (2 * len(u) * u.sum()) if u.any() else 1.0
    return u.sum() if objective == "total_utility" else u.prod() ** (1 / len(u))


@pytest.mark.parametrize(
    ("rule", "objective", "n", "worst"),
    [
        ("median", "equality", 2, 2),
        ("median", "equality", 3, 1.5),
        ("mid_or_nearest", "equality", 3, 1.2),
        ("uniform_phantom", "equality", 3, 1.235),
        ("uniform_phantom", "total_utility", 2, 1),
        ("uniform_phantom", "total_utility", 3, 1.2),
        ("mid_or_nearest", "nash_welfare", 2, 1.125),
        ("mid_or_nearest", "nash_welfare", 3, 2),
        ("uniform_phantom", "nash_welfare", 3, 1.5),
        ("median", "nash_welfare", 2, np.inf),
        ("inner_point", "total_distance", 4, 1),
        ("inner_point", "largest_distance", 4, 2),
    ],
)
def test_worst_ratios_on_twelfths(rule, objective, n, worst):
    found = max(placed(town, rule, objective=objective).ratio for town in towns(n))
    assert found ** (n if objective == "nash_welfare" else 1) == pytest.approx(worst, abs=6e-4)


@pytest.mark.parametrize("k", [3, 4])
def test_inner_point_loses_k_less_one(k):
    found = locate([0] * (k - 1) + [1] * (k + 1), rule="inner_point").solution
    assert found.ratio == k - 1
    assert found.assignment.tolist() == [0] * k + [1] * k


@pytest.mark.parametrize("rule", ["uniform_phantom", "nash_welfare"])
def test_a_minority_pulls_in_proportion(rule):
    found = locate([110] * 2 + [10] * 3, rule=rule, range=(10, 110)).solution
    assert found.locations == pytest.approx([50])
    assert all(found.fair.values())


def test_the_gini_optimum_matches_all_midpoints():
    for line in lines():
        sites = [0, 1, *((line[:, None] + line) / 2).ravel()]
        result = locate(line, rule="gini", range=UNIT)
        best = max(by_definition("equality", line, y) for y in sites)
        assert by_definition("equality", line, *result.solution.locations) >= best - 1e-12
        assert result.certificate.bound < 1e-10


@pytest.mark.parametrize("objective", places.WELFARES)
def test_no_witness_makes_a_welfare_bound_false(objective):
    rng = np.random.default_rng(1)
    for line in lines():
        site = rng.random()
        best = max(by_definition(objective, line, y) for y in [*line, *np.linspace(0, 1, 101)])
        verdict = places.judge_welfare(line, site, objective, rng.random(3))
        assert verdict.loss >= best - by_definition(objective, line, site)


@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
@pytest.mark.parametrize("objective", places.COSTS)
def test_optima_in_the_plane_match_a_direct_search(objective, distance):
    rng = np.random.default_rng(2)
    gather, power = np.sum if "total" in objective else np.max, 1 + (distance == "euclidean")
    for trial in range(20):
        points = rng.integers(0, 4 if trial % 2 else 1000, (2 * rng.integers(0, 5) + 1, 2)) * 1.0
        found = locate(points, objective=objective, distance=distance).solution

        def cost(y, points=points):
            return gather(np.linalg.norm(points - y, power, axis=1))

        starts = points.mean(axis=0), found.locations[0] + 0.1
        best = min(minimize(cost, y, method="Nelder-Mead", tol=1e-10).fun for y in starts)
        assert best * (1 - 1e-4) - 1e-8 <= found.optimum <= best + 1e-9
        if power == 2:
            assert found.ratio <= (2**0.5 if "total" in objective else 2) + 1e-9
        assert places.least_total(points, distance, rng.normal(size=2)) <= min(
            np.linalg.norm(points - y, power, axis=1).sum() + 1e-9 for y in points
        )


def test_claims_match_all_groups():
    for line in map(np.sort, lines(12)):
        n, best = len(line), np.zeros(len(line))
        for size in range(1, n + 1):
            for group in map(list, itertools.combinations(range(n), size)):
                best[group] = np.maximum(best[group], size / n - np.ptp(line[group]))
        assert claims(line, 1 / n, "proportional") == pytest.approx(best)


def test_an_unwanted_facility_is_placed_exactly():
    town = [0, F(17, 24), F(3, 4)]
    setting = setting_of(read_people(town), "unwanted", UNIT)
    fair = [F(end, setting.integers[3]) for pair in fair_intervals(setting) for end in pair]
    assert fair == [F(1, 6), F(5, 12)]
    strict, loose = placed(town, "unwanted"), placed(town, "unwanted", fairness="unanimous")
    assert (strict.exact, strict.value) == ((F(1, 6),), 31 / 24)
    assert (loose.exact, loose.value) == ((1,), 37 / 24)
    assert placed([0.1, 0.3, 0.5, 0.7, 0.9], "unwanted").exact == (0,)  # Only isolated points.


def test_the_lottery_is_fair_in_expectation():
    found = [placed(town, "unwanted_lottery") for n in (1, 2, 3) for town in towns(n, 6)]
    assert all(one.fair["unanimous"] for one in found)
    assert 1 < max(one.ratio for one in found) <= 1.5


@pytest.mark.parametrize(
    "rule", ["median", "uniform_phantom", "mid_or_nearest", "inner_point", "unwanted_lottery"]
)
def test_no_lie_pays_and_that_is_no_proof(rule):
    found = audit_mechanism(rule, range=UNIT, max_tries=30)
    assert "not a proof" in found.findings[-1].message
    assert found.certificate.bound is None


@pytest.mark.parametrize("rule", ["nash_welfare", "gini", "unwanted"])
def test_a_reported_lie_really_pays(rule):
    town = {"a": 0.2, "b": 0.8}
    lie = audit_mechanism(rule, town, range=UNIT).findings[0]
    honest, moved = placed(town, rule), placed(town | {lie.who: float(lie.alternative)}, rule)
    before, after = (abs(one.locations[0] - town[lie.who]) for one in (honest, moved))
    assert (after - before) * (1 if rule == "unwanted" else -1) == pytest.approx(lie.gain)
    assert not honest.strategyproof


def test_the_audit_names_the_wronged():
    unfair = audit_mechanism("median", {"a": 0, "b": 0, "c": 1}, range=UNIT)
    assert [f.who for f in unfair.findings if "unanimous fair share" in f.message] == ["c"]
    assert not unfair.passed
    assert audit_mechanism("uniform_phantom", [0, 0, 1], range=UNIT).passed
    assert "(0.3333333333, 0.33" in audit_mechanism("median", np.eye(3)).findings[0].alternative
    assert "anonymous" in audit_mechanism(lambda x: x[0], [0, 1]).findings[0].message
    assert "lie pays" in audit_mechanism(np.mean, range=UNIT).findings[0].message
    with pytest.raises(InputError, match="add up to 1"):
        audit_mechanism(lambda x: {0: 0.5}, [0, 1])


@pytest.mark.parametrize("rule", ["median", "uniform_phantom", "nash_welfare", "gini", "unwanted"])
def test_a_wrong_answer_fails(rule):
    town = [0, 1, 1.5, 2, 9, 12]
    right = locate(town, rule=rule, range=(0, 12))
    assert audit(town, right, range=(0, 12)).passed
    assert audit(town, round(right.solution.locations[0], 4), rule=rule, range=(0, 12)).passed
    for wrong in (2.2, 13, [1, 2], np.nan, {}):
        assert not audit(town, wrong, rule=rule, range=(0, 12)).passed


@pytest.mark.parametrize(
    ("positions", "options", "message"),
    [
        ([0, 1], {"rule": "gini"}, "could be gamed"),
        ({"Zed": 5}, {"range": UNIT}, '"Zed" is at 5'),
        ([0, 1, 2], {"rule": "inner_point"}, "no rule is at once"),
        ([0, 1], {"rule": "inner_point", "capacities": (2, 2)}, "no rule is at once"),
        ([[0, 1]], {"rule": "gini", "range": UNIT}, "on a line"),
        ([0, np.nan], {}, "person 2"),
        ([], {}, "for each person"),
    ],
)
def test_bad_questions(positions, options, message):
    with pytest.raises(InputError, match=message):
        locate(positions, **options)
