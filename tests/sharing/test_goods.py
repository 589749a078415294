"""Dividing items, against brute force and published cases."""

import json
import math
import random
from fractions import Fraction
from functools import partial
from itertools import permutations, product
from pathlib import Path

import numpy as np
import pytest

from regretless import InputError, sharing
from regretless.sharing._goods import checker
from regretless.sharing._goods.methods import search
from regretless.sharing._goods.methods.online import in_order
from regretless.sharing._goods.model import Incumbent


def outcomes(rows):
    people = range(len(rows))
    return {
        tuple(sum(v for v, k in zip(rows[i], owners, strict=True) if k == i) for i in people)
        for owners in product(people, repeat=len(rows[0]))
    }


def true_shares(rows, chores):
    splits = [outcomes([row] * len(rows)) for row in rows]
    return [min(map(max, each)) if chores else max(map(min, each)) for each in splits]


def ratio(loads, shares, chores):
    ratios = [load / share for load, share in zip(loads, shares, strict=True) if share]
    return (max if chores else min)(ratios, default=None)


def nash(loads):
    return sum(map(bool, loads)), math.prod(filter(None, loads))


def cases(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        people, top, zeros = rng.randint(1, 4), rng.choice([3, 20, 1000]), rng.choice([0, 0, 0.5])
        items = rng.randint(1, {1: 3, 2: 9, 3: 7, 4: 5}[people])
        rows = [
            [rng.randint(1, top) * (rng.random() >= zeros) for _ in range(items)]
            for _ in range(people)
        ]
        yield [rows[0]] * people if rng.random() < 0.15 else rows


@pytest.fixture(params=["exact search", "HiGHS"])
def count(request, monkeypatch):
    if request.param == "HiGHS":
        monkeypatch.setattr(search, "_WORK", 0)
    return 40 if request.param == "HiGHS" else 120


@pytest.mark.parametrize("chores", [False, True])
def test_the_ratio_is_best_and_efficient(chores, count):
    for rows in cases(1, count):
        result = sharing.divide(rows, chores=chores)
        found, shares, possible = result.solution, true_shares(rows, chores), outcomes(rows)
        assert result.status == "solved", rows
        assert list(found.maximin_shares) == shares
        if any(shares):
            assert found.ratio == (min if chores else max)(
                ratio(u, shares, chores) for u in possible
            )
        sign = -1 if chores else 1
        for loads in possible - {found.values}:
            assert any(sign * a < sign * b for a, b in zip(loads, found.values, strict=True)), rows


def test_nash_welfare_is_greatest(count):
    for rows in cases(2, count):
        result = sharing.divide(rows, rule="nash_welfare")
        assert result.status == "solved", rows
        assert nash(result.solution.values) == max(map(nash, outcomes(rows)))
        assert result.solution.envy_free_up_to_one


@pytest.mark.parametrize("chores", [False, True])
def test_shares_of_longer_rows_match_dynamic_programming(chores):
    rng = random.Random(3)
    for _ in range(60):
        people = rng.randint(3, 5)
        row = [rng.randint(8, rng.choice([14, 40])) for _ in range(rng.randint(8, 11))]
        states = {(0,) * people}
        for v in row:
            states = {
                tuple(sorted((*s[:k], s[k] + v, *s[k + 1 :])))
                for s in states
                for k in range(people)
            }
        share = min(map(max, states)) if chores else max(map(min, states))
        found = sharing.maximin_shares([row] * people, chores=chores).solution
        assert found.share_lower_bounds[0] == found.share_upper_bounds[0] == share


def test_known_cases(data):
    for case in json.loads((data / "sharing" / "fair_division.json").read_text()):
        found = sharing.divide(case["valuations"]).solution
        assert list(found.maximin_shares) == case["maximin_shares"]
        if "best_maximin_ratio" in case:
            assert found.ratio == pytest.approx(case["best_maximin_ratio"], abs=1e-9)
            values = sharing.divide(case["valuations"], rule="nash_welfare").solution.values
            assert math.prod(values) == case["max_nash_product"]


def test_cost_utilities_give_full_shares():
    rng = random.Random(4)
    laminar = [range(12), range(7), range(7, 12), range(4), range(4, 7)]
    for _ in range(25):
        costs = [rng.randint(1, 30) for _ in range(12)]
        three = [rng.sample(range(12), 9) for _ in range(3)]
        for approvals in (three, [laminar[0], *rng.choices(laminar, k=3)]):
            rows = [[c * (j in liked) for j, c in enumerate(costs)] for liked in approvals]
            assert sharing.divide(rows).solution.ratio >= 1


@pytest.mark.parametrize(
    ("people", "chores", "promise"), [(2, False, 0.5), (2, True, 2**0.5), (3, True, 5 / 3)]
)
def test_online_guarantees_hold_in_every_order(people, chores, promise):
    rng = random.Random(5)
    for _ in range(25):
        rows = [[Fraction(rng.randint(0, 6) ** 2) for _ in range(5)] for _ in range(people)]
        shares = true_shares([list(map(int, row)) for row in rows], chores)
        for order in permutations(range(5)):
            moved = [[row[j] for j in order] for row in rows]
            in_order(found := Incumbent(sharing.Points(moved), chores, moved, ()))
            worst = ratio(found.loads(), shares, chores)
            assert worst <= promise + 1e-12 if chores else worst >= promise


def test_nothing_is_promised_online_for_goods_among_three():
    result = sharing.divide([[1, 2, 3]] * 3, rule="online")
    assert (result.status, result.certificate.kind) == ("undecided", "none")
    assert sharing.OnlineDivider([6, 6, 6]).guarantee is None


def test_the_divider_survives_saving_and_bad_input(tmp_path):
    divider = sharing.OnlineDivider({"A": 1, "B": 1})
    divider.update([0.3, 0.1], divider.choose([0.3, 0.1]))
    with pytest.raises(InputError, match="more than the total"):
        divider.update([0.8, 0.1], "B")
    divider.save(tmp_path / "state.json")
    again = sharing.OnlineDivider.load(tmp_path / "state.json")
    assert (again.values, again.choose([0.6, 0.1]), again.guarantee) == ((0.3, 0), "B", 0.5)
    again.update([0.6, 0.1], "A")
    assert again.guarantee is None


def test_a_state_saved_in_format_1_goes_on():
    path = Path(__file__).with_name("online_divider_format_1.json")
    divider = sharing.OnlineDivider.load(path)
    assert (divider.people, divider.values, divider.guarantee) == (("Ana", "Ben"), (0, 50.5), 0.5)
    # Ben has half of an even split already, so Ana gets what he values more.
    assert divider.choose({"Ana": 5, "Ben": 40}) == "Ana"
    assert sharing.OnlineDivider.from_dict(divider.to_dict()).to_dict() == divider.to_dict()


def test_approvals_count_as_points():
    assert sharing.divide([[True, False], [False, True]]).solution.values == (1, 1)


def test_decimals_are_exact():
    result = sharing.maximin_shares([[0.1, 0.2, 0.3]] * 2)
    assert (result.solution.maximin_shares, result.certificate.bound) == ((0.3, 0.3), 0)


@pytest.mark.parametrize("limit", [0, 0.2])
def test_a_limit_returns_both_bounds(limit):
    rng = random.Random(6)
    rows = [[rng.randrange(10**14) for _ in range(50)] for _ in range(5)]
    result = sharing.divide(rows, time_limit=limit)
    assert result.status == "limit"
    ends = zip(result.solution.share_lower_bounds, result.solution.share_upper_bounds, strict=True)
    assert all(low < high for low, high in ends)
    assert result.solution.ratio < result.solution.best_ratio


def test_rankings_are_scored_with_ties():
    assert sharing.read_points([[1, 2, 2, 4]], rankings=True).values == ((4, 2.5, 2.5, 1),)
    orders = {"A": ["x", "y"], "B": ["y", "x"]}
    assert sharing.read_points(orders, rankings=True, chores=True).values == ((1, 2), (2, 1))


@pytest.mark.parametrize(
    "rows", [[], [[1], [1, 2]], [[-1]], [[math.nan]], [[math.inf]], [["a"]], 3]
)
def test_bad_points_are_refused(rows):
    with pytest.raises(InputError):
        sharing.divide(rows)


def test_checkers_reject_wrong_witnesses_and_grade_envy():
    for parts in ([[0], [1]], [[0, 1], [1, 2]], [[0, 1, 2]]):
        with pytest.raises(ValueError, match="every item once"):
            checker.witnessed([1, 2, 3], parts, 2)
    assert checker.envies([[1, 1, 1]] * 2, [[0, 1], [2]]) == [(1, 0, True)]
    assert checker.envies([[-1, -1, -1]] * 2, [[0, 1, 2], []]) == [(0, 1, False)]


def test_the_audit_finds_wrong_answers():
    rows = {"A": {"car": 7, "cat": 3}, "B": {"car": 4, "cat": 6}}
    audit = partial(sharing.check, question="divide")
    assert audit(rows, sharing.divide(rows))
    assert audit(rows, {"car": "A", "cat": "B"}, rule="nash_welfare")
    swapped = audit(rows, [["cat"], ["car"]])
    assert (swapped.passed, swapped.certificate.bound) == (False, 0.5)  # 6/4 against 1.
    assert not audit(rows, [["car", "cat"], []], rule="nash_welfare")
    assert not audit(rows, {"bundles": [["car"], ["cat"]], "maximin_shares": [5, 4]})
    assert "Nobody gets" in str(audit(rows, [["car"], []]).findings[0])
    assert "twice" in str(audit(rows, [["car", "cat"], ["cat"]]).findings[0])


@pytest.mark.parametrize("rule", ["maximin", "nash_welfare", "online"])
def test_a_large_problem_with_no_time_is_allocated_without_search(rule):
    points = np.random.default_rng(0).integers(1, 1000, (40, 400))
    result = sharing.divide(points, rule=rule, time_limit=0)
    assert result.status == "limit"
    owned = [[int(item.split()[1]) - 1 for item in bundle] for bundle in result.solution.bundles]
    assert sorted(item for bundle in owned for item in bundle) == list(range(400))
    assert result.solution.values == tuple(
        row[own].sum() for row, own in zip(points, owned, strict=True)
    )
