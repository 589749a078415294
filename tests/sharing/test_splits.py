import json
import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import linprog

from regretless import InputError, sharing
from regretless._core.clock import OutOfTime
from regretless.sharing._checkers.excess import Level
from regretless.sharing._splits.checker import distance_to_kohlberg

TALMUD = {"A": 0, "B": 0, "C": 0, "A+B": 0, "A+C": 0, "B+C": 100, "A+B+C": 200}


def inside(players):
    return np.arange(1 << players)[:, None] >> np.arange(players) & 1


def degenerate(seed):
    """Few distinct values, so that ties abound. Every third game has an empty core."""
    rng = np.random.default_rng(seed)
    members = inside(players := int(rng.integers(2, 8)))
    weights, sizes = members @ rng.integers(0, 4, players), members.sum(axis=1)
    values = [
        rng.integers(0, 4, len(sizes)) * (sizes > 1),
        np.maximum(weights - weights[-1] // 2, 0),
        1 * (weights > weights[-1] // 2),
        rng.integers(0, 3, len(sizes)) * sizes,
    ][seed % 4].astype(float)
    values[-1] = max(values[-1], values[sizes == 1].sum())
    return values


def meets_kohlberg(values, shares, floors=True):
    """The criterion as published, on every level, with a general solver."""
    members = inside(len(shares))
    excess = (values - members @ shares)[1:-1].round(7)
    at_floor = np.eye(len(shares))[
        floors & (abs(values[1 << np.arange(len(shares))] - shares) < 1e-7)
    ]
    for level in np.unique(excess)[::-1]:
        rows = members[1:-1][excess >= level]
        limits = np.vstack([rows, at_floor])
        found = linprog(-rows.sum(0), -limits, 0 * limits[:, 0], members[-1:], [0], (-1, 1))
        if found.fun < -1e-7:
            return False
        if np.linalg.matrix_rank(np.vstack([rows, members[-1]])) == len(shares):
            break
    return math.isclose(shares.sum(), values[-1], abs_tol=1e-7)


def test_the_talmud():
    result = sharing.nucleolus(TALMUD)
    assert result.solution.shares.tolist() == [50, 75, 75]
    assert result.solution.closest == sharing.Complaint(("A",), 0, 50, -50)
    assert (result.status, result.solution.core_empty) == ("solved", False)
    assert not meets_kohlberg(np.array([0, 0, 0, 0, 0, 0, 100, 200]), np.array([50, 50, 100]))


def test_the_published_cases(data):
    rejected = 0
    for case in json.loads((data / "sharing" / "cases.json").read_text()):
        game = sharing.CoalitionGame(case["values"], case["players"], cost=case["kind"] == "cost")
        close = {"abs": 1e-9 * max(map(abs, case["values"].values())), "rel": 0}
        for question in ("nucleolus", "prenucleolus", "shapley"):
            result = getattr(sharing, question)(game)
            truth = case.get(question, case["nucleolus"])
            assert result.solution.shares == pytest.approx(truth, **close), case["name"]
            assert (result.status, result.solution.core_empty) == ("solved", case["core_empty"])
            assert sharing.check(game, truth, question=question)
        if "least_core_epsilon" in case:
            found = sharing.least_core(game).solution.closest.excess
            assert found == pytest.approx(case["least_core_epsilon"], **close)
        if "published_wrong_nucleolus" in case:
            assert not sharing.check(game, case["published_wrong_nucleolus"])
            rejected += 1
    assert rejected


def test_degenerate_games_at_any_scale():
    for seed in range(400):
        values = degenerate(seed)
        shares = sharing.nucleolus(values).solution.shares
        assert meets_kohlberg(values, shares), seed
        for scale in (1e-9, 1e9):
            result = sharing.nucleolus(values * scale)
            assert result.status == "solved", seed
            assert result.solution.shares / scale == pytest.approx(shares, abs=1e-12)


def test_the_prenucleolus_and_the_core_against_a_general_solver():
    empty = 0
    for seed in range(80):
        split = sharing.prenucleolus(values := degenerate(seed)).solution
        members = inside(players := len(split.players))
        assert meets_kohlberg(values, split.shares, floors=False)
        least = linprog(np.ones(players), -members, -values, bounds=(None, None)).fun
        for question in (sharing.nucleolus, sharing.shapley, sharing.least_core):
            found = question(values).solution
            assert found.core_empty == (least > values[-1] + 1e-7) == bool(found.proof)
            if found.proof:
                empty += 1
                assert sum(claim.weight * claim.value for claim in found.proof) > values[-1]
                for player in found.players:
                    weights = (claim.weight for claim in found.proof if player in claim.members)
                    assert sum(weights) == pytest.approx(1)
    assert empty > 30


def test_costs_shifts_and_order_change_the_answer_as_they_should():
    rng = np.random.default_rng(0)
    for seed in range(40):
        shares = sharing.nucleolus(values := degenerate(seed)).solution.shares
        members, order = inside(len(shares)), rng.permutation(len(shares))
        alone = 1e6 * rng.random(len(shares))
        costs = sharing.CoalitionGame(members @ alone - values, cost=True)
        assert sharing.nucleolus(costs).solution.shares == pytest.approx(alone - shares, abs=1e-7)
        moved = sharing.nucleolus(values[members @ (1 << order)]).solution.shares
        assert moved == pytest.approx(shares[order])


def test_a_prohibitive_cost_does_not_blur_the_rest():
    costs = {"A": 5, "B": 6, "C": 7, "A+B": 1e15, "A+C": 9, "B+C": 9.5, "A+B+C": 13}
    found, mild = (
        sharing.nucleolus(sharing.CoalitionGame(c, cost=True)) for c in (costs, costs | {"A+B": 99})
    )
    assert found.solution.shares.tolist() == mild.solution.shares.tolist()
    assert found.certificate.bound < 1e-12


def test_sixteen_players_with_a_known_answer():
    # The Talmud rule: an estate below half the claims goes by equal awards, up to half a claim.
    claims = np.arange(1, 17) * 10.0
    values = np.maximum(inside(16) @ claims - (claims.sum() - 410), 0)
    assert sharing.nucleolus(values).solution.shares == pytest.approx(np.minimum(claims / 2, 30.5))


def test_wrong_shares_get_no_small_bound():
    rng = np.random.default_rng(0)
    for seed in range(100):
        shares = sharing.nucleolus(values := degenerate(seed)).solution.shares.copy()
        shares[rng.permutation(len(shares))[:2]] += [1e-5, -1e-5]
        audit = sharing.check(values, shares)
        assert not audit.passed
        assert audit.certificate.bound > 1e-6
        assert audit.findings


@pytest.mark.parametrize(
    "levels",
    [
        [],
        [Level((1, 6))],
        [Level((1, 2, 6))],
        [Level((1, 6)), Level((1, 6))],
        [Level((1, 6)), Level((2, 3))],
        [Level((1, 6)), Level((), (2, 4))],
    ],
)
def test_false_witnesses_prove_nothing(levels):
    values = np.array([0, 0, 0, 0, 0, 0, 100, 200.0])
    assert distance_to_kohlberg(values, np.array([50, 50, 100.0]), levels, True) is None


def test_balanced_levels_do_not_hide_a_larger_complaint():
    values = np.array([0, 0, 0, 0, 0, 0, 100, 200.0])
    assert distance_to_kohlberg(values, np.full(3, 200 / 3), [Level((1, 2, 4))], True) > 33


@pytest.mark.parametrize("seed", range(8))
def test_shapley_and_banzhaf_against_their_definitions(seed):
    values = np.append(0, np.random.default_rng(seed).normal(1, 3, 31))
    exact = list(map(Fraction, values))
    truth = [Fraction(0)] * 5
    for order in permutations(range(5)):
        for place, player in enumerate(order):
            before = sum(1 << other for other in order[:place])
            truth[player] += (exact[before | 1 << player] - exact[before]) / 120
    result = sharing.shapley(values)
    errors = [abs(Fraction(x) - y) for x, y in zip(result.solution.shares, truth, strict=True)]
    assert max(errors) <= result.certificate.bound < 1e-12
    swings = (2 * inside(5) - 1).T @ values / 16
    found = sharing.banzhaf(values).solution
    assert found.unscaled == pytest.approx(swings)
    assert found.shares == pytest.approx(swings * values[-1] / swings.sum())
    assert not sharing.check(values, found.shares, question="shapley")


def test_shapley_beyond_one_block():
    # Player i adds its weight times the total, on average.
    weights = np.arange(1.0, 18)
    result = sharing.shapley((inside(17) @ weights) ** 2)
    assert result.status == "solved"
    assert result.solution.shares == pytest.approx(weights * weights.sum())


@pytest.mark.parametrize(
    "question", ["nucleolus", "prenucleolus", "least_core", "shapley", "banzhaf"]
)
@pytest.mark.parametrize("values", [[0, 7], [0, 0, 0, 0], [0, 0.1, 0.2, 0.3]])
def test_games_with_nothing_to_argue_about(question, values):
    result = getattr(sharing, question)(values)
    assert (result.status, result.solution.stable) == ("solved", True)
    assert result.solution.shares == pytest.approx(result.solution.alone)
    json.dumps(result.to_dict(), allow_nan=False)


def test_no_imputation_is_explained():
    values = {"A": 6, "B": 6, "A+B": 10}
    with pytest.raises(
        InputError, match=r"gain 12 in all, but together only 10.*--cost.*prenucleolus"
    ):
        sharing.nucleolus(values)
    assert sharing.prenucleolus(values).solution.shares.tolist() == [5, 5]


def test_a_function_is_called_once_a_coalition_even_across_a_limit():
    calls = []

    def worth(group):
        if len(calls) == 9 and not stopped:
            raise OutOfTime
        calls.append(group)
        return len(group) ** 2

    game, stopped = sharing.CoalitionGame(worth, list("abcd")), None
    stopped = sharing.nucleolus(game)
    assert (stopped.status, stopped.certificate.bound, stopped.solution.core_empty) == (
        "limit",
        None,
        None,
    )
    with ThreadPoolExecutor(2) as pool:
        assert sharing.nucleolus(game, executor=pool).solution.shares.tolist() == [4] * 4
    sharing.shapley(game)
    assert len(calls) == len(set(calls)) == 16
