import numpy as np
import pytest
from scipy.optimize import linprog

from regretless import InputError
from regretless.games import IncentiveGame, IncentiveLeader, Offer, check, optimal_offer
from regretless.games._incentives import checker as offers
from regretless.games._incentives.model import Move

OURS, THEIRS = [[[0.2, 0.2], [1, 1]]], [[[0.8, 0.2], [0.2, 0.2]]]
EXAMPLE = IncentiveGame(OURS, THEIRS, leader_weights=[0.5, 0.5])


def optimum_by_lp(game, weights, margin=0.0):
    values = []
    for action, target in np.ndindex(game.leader.shape[:2]):
        worth = game.follower[action] @ weights
        gap = np.delete(worth, target).max() - worth[target] + margin
        bounds = [(0, most) for most in game.cap[action, target]]
        found = linprog(game.leader_weights, [-weights], [-gap], bounds=bounds)
        if found.success:
            values.append(game.leader[action, target] @ game.leader_weights - found.fun)
    return max(values)


def checked(offer, **terms):
    terms = {"weights": [0.25, 0.75], "tol": None, "decimals": None} | terms
    return check(EXAMPLE, offer, question="optimal_offer", **terms)


def test_the_example_by_hand():
    result = optimal_offer(EXAMPLE, [1, 3])
    assert result.status == "solved"
    assert result.solution.payoff == pytest.approx(0.9)
    assert result.solution["2"] == pytest.approx(0.2)
    assert result.solution.payment == pytest.approx((0, 0.2))
    assert checked(result)
    assert checked(result.to_dict())


@pytest.mark.parametrize("seed", range(24))
def test_the_knapsack_agrees_with_a_linear_program_at_any_scale(seed):
    rng, depth, margin = np.random.default_rng(seed), 1 + seed % 5, 0.01 * (seed % 2)
    ours, theirs = rng.random((2, 2, 3, depth))
    own, weights = rng.random((2, depth))
    if seed % 3 == 0 and depth > 2:
        own[0] = weights[1] = 0
    weights /= weights.sum()
    truth = optimum_by_lp(IncentiveGame(ours, theirs, leader_weights=own), weights, margin)
    for scale in (1, 1e-9, 1e9):
        game = IncentiveGame(ours * scale, theirs * scale, leader_weights=own)
        result = optimal_offer(game, weights, margin=margin * scale)
        assert result.status == "solved"
        assert result.solution.payoff / scale == pytest.approx(truth, abs=1e-9)
        assert game.respond(result.solution, weights) == result.solution.target


@pytest.mark.parametrize(
    ("offer", "loss"),
    [(Offer(0, 1, [0.6, 0]), 0.2), (Offer(0, 1, [0, 0.19]), 0.7), (Offer(0), 0.7)],
)
def test_the_checker_measures_wrong_offers(offer, loss):
    found = checked(offer)
    assert not found.passed
    assert loss <= found.certificate.bound <= loss + 1e-8


def test_an_offer_without_the_margin_fails():
    assert "falls short" in str(checked(Offer(0, 1, [0, 0.2]), margin=0.1).findings[0])


def test_false_witnesses_cannot_lower_the_bound_or_prove_a_conflict():
    rng, move = np.random.default_rng(0), Move(0, 1, (0.0, 0.3))
    shown = [offers.Preference(move, 1, 0)]

    def dual(size):
        return offers.Dual(rng.normal(size=size), 3 * rng.normal(size=1))

    for _ in range(200):
        witness = offers.Witness({(0, 1): dual(2)}, [dual(1), dual(1)], [dual(1), dual(1)])
        # A follower who cares only for the second objective needs no payment: 1 - 0.85.
        assert offers.learned_regret(EXAMPLE, move, shown, witness, True).bound >= 0.15
        low = Move(0, 1, (0.0, 0.1))  # Refused at weights (0.25, 0.75): 0.9 - 0.2.
        assert offers.learned_regret(EXAMPLE, low, shown, witness, False).bound >= 0.7
        assert not offers.impossible(EXAMPLE, shown, rng.normal(size=1))


@pytest.mark.parametrize(
    ("depth", "variant"), [(1, "full"), (2, "middle"), (3, "random"), (5, "full")]
)
def test_each_bound_covers_the_regret_of_its_offer(depth, variant):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        game = IncentiveGame(*rng.random((2, 2, 3, depth)), leader_weights=rng.random(depth))
        weights = rng.dirichlet(np.ones(depth))
        best = optimum_by_lp(game, weights)
        leader = IncentiveLeader(game, horizon=100, candidates=variant, rng=0)
        for _ in range(8):
            offer = leader.choose()
            response = game.respond(offer, weights)
            unpaid = game.leader[int(offer.action) - 1, int(response) - 1] @ game.leader_weights
            earned = offer.payoff if response == offer.target else unpaid
            assert -1e-7 <= best - earned <= offer.certificate.bound + 1e-12
            leader.update(offer, response)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"follower": [[[1, 2]]]}, "same shape"),
        ({"leader": [[[0, np.nan], [1, 1]]]}, r"leader\[0\]\[0\]\[1\]"),
        ({"leader": [[[0, -1], [1, 1]]]}, "Set cap"),
        ({"leader_weights": [1, -1]}, "none negative"),
        ({"cap": [1, 2, 3]}, "cap must be"),
        ({"responses": ["one"]}, "2 labels"),
    ],
)
def test_bad_games(change, message):
    with pytest.raises(InputError, match=message):
        IncentiveGame(**{"leader": OURS, "follower": THEIRS, "leader_weights": [1, 1]} | change)


def test_a_cap_allows_negative_payoffs():
    game = IncentiveGame(np.subtract(OURS, 5), THEIRS, leader_weights=[0.5, 0.5], cap=[1e12, 0.1])
    result = optimal_offer(game, [0.25, 0.75])
    assert result.status == "solved"
    assert result.solution.payment == pytest.approx((0.3, 0.1))
