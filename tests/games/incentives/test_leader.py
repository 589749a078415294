import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from regretless import InputError
from regretless.games import ContradictionError, IncentiveGame, IncentiveLeader, Offer
from regretless.games._incentives import methods as regions
from regretless.games._incentives.study import Study, simulate

pytestmark = pytest.mark.usefixtures("fixed_entropy")
EXAMPLE = IncentiveGame(
    [[[0.2, 0.2], [1, 1]]], [[[0.8, 0.2], [0.2, 0.2]]], leader_weights=[0.5, 0.5]
)
SAVED = Path(__file__).with_name("leader_format_1.json")
VARIANTS = ["full", "middle", "random"]


def drawn(seed, depth, scale=1.0):
    rng = np.random.default_rng(seed)
    game = IncentiveGame(*rng.random((2, 2, 3, depth)) * scale, leader_weights=rng.random(depth))
    return game, rng.dirichlet(np.ones(depth))


def play(leader, weights, rounds):
    made = []
    for _ in range(rounds):
        made.append(leader.choose())
        leader.update(made[-1], leader.game.respond(made[-1], weights))
    return made


def example_regret(method, horizon):
    made = play(IncentiveLeader(EXAMPLE, horizon=horizon, method=method), [0.25, 0.75], horizon)
    paid = np.array([offer.payment for offer in made])
    taken = paid @ [0.25, 0.75] >= 0.15 - 1e-9
    return (0.9 - np.where(taken, 1 - paid.mean(axis=1), 0.2)).sum()


def test_regret_in_the_example():
    assert example_regret("eu", 40) == pytest.approx(8.0)
    assert example_regret("long_eu", 40) < 4
    assert example_regret("long_eu", 1000) < 4


def test_looking_ahead_halves_regret_on_random_games():
    policies = {name: {"method": name} for name in ("long_eu", "eu", "no_offers")}
    outcome = simulate(Study(game=(2, 2, 2), policies=policies, runs=200)).solution
    long_eu, eu, no_offers = (outcome.curve(name).mean[-1] for name in policies)
    assert 0 < long_eu < eu / 2
    assert eu < no_offers


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("depth", [2, 5])
def test_the_true_weights_never_leave_the_shrinking_region(depth, variant):
    for seed in range(8):
        game, weights = drawn(seed, depth)
        leader = IncentiveLeader(game, horizon=500, candidates=variant, rng=seed)
        before = np.array([[0, 1]] * depth)
        for _ in range(15):
            play(leader, weights, 1)
            ranges = np.array(list(leader.weight_ranges.values()))
            assert (leader.region @ weights >= 0).all()
            assert ((ranges[:, 0] <= weights) & (weights <= ranges[:, 1])).all()
            assert ((ranges - before) * [1, -1] >= -1e-9).all()
            before = ranges


@pytest.mark.parametrize("depth", [2, 3, 4])
def test_ties_and_extreme_weights_are_no_contradiction(depth):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        game = IncentiveGame(*rng.integers(3, size=(2, 2, 3, depth)), leader_weights=[1] * depth)
        weights = np.append(rng.integers(2, size=depth - 1), 1)
        leader = IncentiveLeader(game, horizon=10**6)
        play(leader, weights, 12)
        assert (leader.region @ weights >= 0).all()


def test_samples_match_rejection_sampling():
    rng = np.random.default_rng(0)
    rows = np.array([[1, -1, 0, 0, 0], [-1, 1.1, 0, 0, 0], [0, 0, 1, -2, 0.0]])
    truth = rng.dirichlet(np.ones(5), 400_000)
    truth = truth[(truth @ rows.T >= 0).all(axis=1)]
    points = np.vstack([regions.Region(rows, seed).points for seed in range(10)])
    assert (points @ rows.T >= -1e-12).all()
    assert points.mean(axis=0) == pytest.approx(truth.mean(axis=0), abs=0.015)
    assert points.std(axis=0) == pytest.approx(truth.std(axis=0), abs=0.015)


def test_highs_takes_over_if_the_simplex_method_fails(monkeypatch):
    monkeypatch.setattr("regretless._numerics.simplex.maximise", lambda *_: None)
    leader = IncentiveLeader(EXAMPLE, method="eu")
    for amount, answer in [(0.3, 1), (0.15, 0)]:
        leader.update(Offer(0, 1, [0, amount]), answer)
    assert leader.choose().certificate.bound == pytest.approx(0.925 - 0.85)


@pytest.mark.parametrize("depth", [2, 4])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_offers_do_not_move_with_the_scale(depth, scale):
    for seed in range(4):
        runs = []
        for factor in (1, scale):
            game, weights = drawn(seed, depth, factor)
            made = play(IncentiveLeader(game, horizon=40, rng=0), weights, 6)
            runs.append(np.array([[*one.payment, one.certificate.bound] for one in made]) / factor)
        assert runs[1] == pytest.approx(runs[0], abs=1e-6)


def test_the_bound_by_hand_and_the_last_round():
    leaders = [IncentiveLeader(EXAMPLE, horizon=2, method=name) for name in ("eu", "long_eu")]
    for leader in leaders:
        leader.update(Offer(0, 1, [0, 0.3]), 1)
    offer = leaders[0].choose()
    assert offer == leaders[1].choose()
    assert offer.certificate.bound == pytest.approx(1 - 0.85)


@pytest.mark.parametrize(
    ("payment", "response", "rounds"),
    [([0, 0.4], 0, (2, 4)), ([0, 0.3], 0, (2, 4)), ([0, 0.05], 1, (3, 4)), ([0.6, 0], 0, (4,))],
)
def test_a_contradiction_names_its_rounds_and_changes_nothing(payment, response, rounds):
    leader = IncentiveLeader(EXAMPLE, horizon=40)
    for amount, answer in [(0.9, 1), (0.3, 1), (0.1, 0)]:
        leader.update(Offer(0, 1, [0, amount]), answer)
    state, offer = leader.to_dict(), leader.choose()
    with pytest.raises(ContradictionError, match="Round 4: after") as caught:
        leader.update(Offer(0, 1, payment), response)
    assert caught.value.rounds == rounds
    assert (leader.to_dict(), leader.choose()) == (state, offer)


def test_a_conflict_of_three_rounds_leaves_out_the_innocent():
    # Response 1 to these actions says: w0 >= w1 / 9, w0 >= 2 w1, w1 >= 2 w2, w2 >= 2 w0.
    rows = [[9, -1, 0], [1, -2, 0], [0, 1, -2], [-2, 0, 1]]
    theirs = [[[0, 0, 0], row] for row in rows]
    game = IncentiveGame(np.ones((4, 2, 3)), theirs, leader_weights=[1, 1, 1])
    leader = IncentiveLeader(game, method="eu")
    for action in range(3):
        leader.update(Offer(action), 1)
    with pytest.raises(ContradictionError) as caught:
        leader.update(Offer(3), 1)
    assert pickle.loads(pickle.dumps(caught.value)).rounds == (2, 3, 4)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("depth", [2, 4])
def test_a_loaded_leader_continues_alike(tmp_path, depth, variant):
    game, weights = drawn(3, depth)
    leader = IncentiveLeader(game, horizon=99, candidates=variant, margin=1e-3, rng=5)
    play(leader, weights, 4)
    leader.save(tmp_path / "a.json")
    loaded = IncentiveLeader.load(tmp_path / "a.json")
    assert play(loaded, weights, 6) == play(leader, weights, 6)


def test_format_1_still_loads():
    leader = IncentiveLeader.load(SAVED)
    assert leader.n_rounds == 2
    assert leader.weight_ranges["money"] == pytest.approx((0.15 / 0.75, 0.3 / 0.9))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"rounds": [[0, 7, [0, 0], 0]]}, "damaged"),
        ({"game": 1}, "damaged"),
    ],
)
def test_bad_states(change, message):
    with pytest.raises(InputError, match=message):
        IncentiveLeader.from_dict(json.loads(SAVED.read_text()) | change)


@pytest.mark.parametrize(
    ("offer", "response", "message"),
    [
        (Offer(0, 1, [0, 2]), 1, "from 0 to 1"),
        (Offer(0, None, [0, 1]), 1, "needs a target"),
        (Offer(0), "maybe", "no response"),
        (Offer(0), True, "whole number"),
        (0, 1, "Expected an Offer"),
    ],
)
def test_bad_updates_change_nothing(offer, response, message):
    leader = IncentiveLeader(EXAMPLE, method="eu")
    with pytest.raises(InputError, match=message):
        leader.update(offer, response)
    assert leader.n_rounds == 0
