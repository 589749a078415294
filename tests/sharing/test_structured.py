"""Games with a structure, against published figures and against listing every coalition."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest

from regretless import InputError, sharing
from regretless.sharing import Airport, Bankruptcy, CoalitionGame, WeightedVoting
from regretless.sharing._splits.checker.structured import certify_average, certify_nucleolus

RULES = sharing.shapley, sharing.banzhaf, sharing.nucleolus, sharing.prenucleolus


def draw(kind, rng):
    """Return a game, and the same game written from its definition."""
    amounts = rng.integers(0, rng.choice([4, 30]), rng.integers(1, 7))
    amounts[0] += 1
    level, players = int(rng.integers(1, amounts.sum() + 1)), amounts.size
    if kind == "voting":
        game = WeightedVoting(amounts / 10, quota=level / 10)
        return game, CoalitionGame(lambda s: amounts[list(s)].sum() >= level, players)
    if kind == "bankruptcy":
        spare = amounts.sum() - level
        plain = CoalitionGame(lambda s: max(amounts[list(s)].sum() - spare, 0) / 10, players)
        return Bankruptcy(amounts / 10, estate=level / 10), plain
    counts = rng.integers(1, 4 if players < 4 else 2, players)
    each = np.repeat(amounts, counts)
    plain = CoalitionGame(lambda s: each[list(s)].max(), each.size, cost=True)
    return Airport(amounts, counts=counts), plain


@pytest.mark.parametrize("kind", ["voting", "bankruptcy", "airport"])
@pytest.mark.parametrize("rule", RULES)
def test_agrees_with_enumeration(kind, rule):
    rng = np.random.default_rng(0)
    for _ in range(60):
        game, plain = draw(kind, rng)
        try:
            truth = rule(plain).solution
        except InputError:
            with pytest.raises(InputError, match="no nucleolus"):
                rule(game)
            continue
        result = rule(game)
        split, counts = result.solution, getattr(game, "counts", 1)
        assert result.status == "solved"
        assert np.repeat(split.shares, counts) == pytest.approx(truth.shares, abs=1e-10)
        assert np.repeat(split.alone, counts) == pytest.approx(truth.alone)
        assert (split.stable, split.core_empty) == (truth.stable, truth.core_empty)
        assert bool(split.proof) == split.core_empty
        if truth.closest:
            assert split.closest.excess == pytest.approx(truth.closest.excess, abs=1e-10)
        if truth.unscaled is not None:
            assert np.repeat(split.unscaled, counts) == pytest.approx(truth.unscaled, abs=1e-10)


def test_published_cases(data):
    for case in json.loads((data / "sharing/structured.json").read_text()):
        if case["kind"] == "airport":
            split = sharing.shapley(Airport(case["runway_cost"], counts=case["movements"])).solution
            assert split.shares == pytest.approx(case["shapley_per_movement"], abs=1e-9)
            continue
        game = WeightedVoting(case["weights"], quota=case["quota"])
        result = sharing.shapley(game)
        pairs = zip(result.solution.shares, case["shapley_exact"], strict=True)
        assert max(abs(Fraction(x) - Fraction(y)) for x, y in pairs) <= result.certificate.bound
        assert result.certificate.bound < 1e-12
        swings = sharing.banzhaf(game).solution.unscaled * 2 ** (len(game.players) - 1)
        assert swings == pytest.approx(case["banzhaf_swings"], rel=1e-12)
        if "nucleolus" in case:
            assert sharing.nucleolus(game).solution.shares.tolist() == case["nucleolus"]


def test_published_estates(data):
    cases = [c for c in json.loads((data / "sharing/cases.json").read_text()) if "claims" in c]
    assert cases
    for case in cases:
        game = Bankruptcy(case["claims"], estate=case["estate"])
        assert sharing.shapley(game).solution.shares == pytest.approx(case["shapley"], abs=1e-9)
        assert sharing.nucleolus(game).solution.shares == pytest.approx(case["nucleolus"])
        closest = sharing.least_core(game).solution.closest
        assert closest.excess == pytest.approx(case["least_core_epsilon"])


@pytest.mark.parametrize("quota", [50, 230, 390])
def test_one_large_voter_among_hundreds(quota):
    game = WeightedVoting([40] + [1] * 400, quota=quota)
    result = sharing.shapley(game)  # It is decisive in 40 of the 401 places in the queue.
    assert abs(result.solution.shares[0] - 40 / 401) <= result.certificate.bound < 1e-10
    swings = sum(math.comb(400, size) for size in range(quota - 40, quota))
    power = sharing.banzhaf(game)
    assert power.status == "solved"
    assert power.solution.unscaled[0] == pytest.approx(swings / 2**400, rel=1e-10, abs=0)
    assert sum(claim.weight * claim.value for claim in result.solution.proof) > 1
    assert sum(c.weight for c in result.solution.proof if "7" in c.members) == pytest.approx(1)


@pytest.mark.parametrize(
    "game",
    [WeightedVoting([5, 2, 1, 1], quota=7), Bankruptcy([1, 2, 7], estate=5), Airport([3, 4, 9])],
)
def test_checkers_and_audits_see_wrong_answers(game, tmp_path):
    moved = np.zeros(len(game.players))
    moved[:2] = -0.125, 0.125
    wrong = sharing.shapley(game).solution.shares + moved
    assert certify_average(game, "shapley", wrong).bound >= 0.125 - 1e-15
    wrong = sharing.nucleolus(game).solution.shares + moved
    assert certify_nucleolus(game, wrong, list(map(Fraction, wrong))).bound is None
    for rule in sharing.shapley, sharing.nucleolus, sharing.least_core:
        right = rule(game).solution.shares
        (rounded := tmp_path / "split.json").write_text(str(right.round(3).tolist()))
        assert sharing.check(game, rounded, question=rule.__name__)
        audit = sharing.check(game, right + moved, question=rule.__name__)
        assert not audit.passed
        assert audit.findings


def test_weights_with_many_digits_are_listed_or_refused():
    weights = np.random.default_rng(0).random(30)
    assert sharing.shapley(WeightedVoting(weights[:8], quota=2)).method == "enumeration"
    game = WeightedVoting(weights, quota=8)
    with pytest.raises(InputError, match="Round the amounts"):
        sharing.banzhaf(game)
    with pytest.raises(InputError, match="without a veto player"):
        sharing.nucleolus(game)
    assert sharing.shapley(game, method="sampling", tol=0.2).status == "solved"


@pytest.mark.parametrize("rule", RULES)
def test_nothing_to_share(rule):
    assert rule(Bankruptcy([1, 2], estate=0)).solution.shares.tolist() == [0, 0]


def test_a_limit_is_no_success():
    result = sharing.shapley(WeightedVoting([1, 2, 3], quota=4), time_limit=0)
    assert (result.status, result.certificate.bound) == ("limit", None)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: WeightedVoting({"A": 1, "B": -1}, quota=1), 'weight of "B"'),
        (lambda: WeightedVoting([1, math.nan], quota=1), "not nan"),
        (lambda: WeightedVoting([1, 1], quota=3), "sum of the weights"),
        (lambda: Bankruptcy([1, 1], estate=3), "paid in full"),
        (lambda: Airport([]), "at least one player"),
        (lambda: Airport({"A": 1}, counts={"B": 1}), "same names"),
        (lambda: Airport([1], counts=[1.5]), "whole number"),
        (lambda: sharing.nucleolus(Airport([1]), method="talmud"), "auto, airport"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_fees_are_per_user_in_the_total_and_in_audits():
    game = Airport({"small": 120, "large": 200}, counts=[4, 2])
    for rule in sharing.shapley, sharing.banzhaf:
        assert rule(game).solution.total == pytest.approx(200)
        assert sharing.check(game, rule(game))
    assert sharing.check(game, [20, 60], question="core")
    assert not sharing.check(game, [40, 20], question="core")  # The small would pay 160 for 120.
