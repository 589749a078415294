"""Tree search and rollout, against exact values."""

import itertools

import numpy as np
import pytest

from regretless.planning import MDP, Simulator, optimal_policy, rollout, tree_search
from regretless.planning._simulated import checker as partial
from regretless.planning._simulated.checker import Advantage


def success(moves, rewards, policy, horizon):
    values, rows = np.zeros(len(moves)), np.arange(len(moves))
    for step in reversed(range(horizon)):
        picks = [int(policy.get((step, str(state)), 0)) for state in rows]
        values = (rewards + moves @ values)[rows, picks]
    return values[0]


def test_no_search_beats_the_lake_and_the_bound_covers_the_gap(case):
    mdp, moves, rewards = case("frozenlake-4x4-100-steps", horizon=100)
    result = tree_search(mdp, 0, runs=1000)
    gap = 0.744190 - success(moves, rewards, result.solution.policy, 100)
    assert 0 <= gap <= result.certificate.bound + 1e-6 <= 0.744192


def test_discounted_lake_and_endless_lake(case, worth):
    mdp, moves, rewards = case("frozenlake-4x4", discount=0.99)
    result = tree_search(mdp, 0, runs=500, depth=100)
    picks = [int(result.solution.policy.get(str(state), 0)) for state in range(17)]
    gap = 0.542026 - worth(moves, rewards, picks, 0.99)[0]
    assert -1e-6 <= gap <= result.certificate.bound + 1e-6
    endless = tree_search(case("frozenlake-4x4-reach")[0], 0, runs=200, depth=100)
    picks = [int(endless.solution.policy.get(str(state), 0)) for state in range(17)]
    assert worth(moves, rewards, picks, 1 - 1e-9)[0] <= 14 / 17 + 1e-6
    assert endless.certificate.kind == "none"


def test_the_gap_shrinks_with_more_simulations(dense):
    models = [MDP(*dense(seed), horizon=4) for seed in range(4)]
    gaps = [
        np.mean([tree_search(mdp, 0, runs=n).certificate.bound for mdp in models])
        for n in (30, 300, 5000)
    ]
    assert gaps[0] > gaps[1] > gaps[2]
    assert gaps[2] < 0.02


def test_search_is_repeatable_and_ignores_units_and_sign(dense):
    moves, rewards = dense(0)
    first, again, costs = (
        tree_search(MDP(moves, scale * rewards, horizon=4, cost=scale < 0), 0, runs=300)
        for scale in (1, 1, -1024)
    )
    assert first.solution == again.solution
    assert costs.solution.policy == first.solution.policy
    assert costs.solution.values[0] == pytest.approx(-1024 * first.solution.values[0])


def test_search_waits_for_a_late_reward_and_claims_no_bound():
    def step(state, action, rng):
        if action == "stop":
            return state, 1.0, True
        return state + 1, 5.0 * (state == 2) * (rng.random() < 0.8), state == 2

    result = tree_search(Simulator(step, ["stop", "go"]), 0, runs=1000)
    assert result.solution.action == "go"
    assert result.certificate.kind == "none"


def test_the_checker_is_shown_bad_and_missing_actions():
    table = {"transitions": [[[1.0], [1.0]]], "rewards": [[1.0, 2.0]]}
    for picks, loss in [({0: 0}, 1), ({}, 1), ({0: 1}, 0)]:
        endless = partial.loss_for_ever(MDP(**table, discount=0.9), 0, picks)
        assert 10 * loss <= endless <= 10 * loss + 1e-9
        short = partial.loss_within(MDP(**table, horizon=5), range(2, 5), 0, lambda _, p=picks: p)
        assert 3 * loss <= short <= 3 * loss + 1e-9


def test_rollout_is_never_worse_than_its_base_and_often_better(dense, worth):
    gains = []
    for seed in range(5):
        moves, rewards = dense(seed)
        mdp, base = MDP(moves, rewards, discount=0.5), [seed % 3] * 4
        results = [rollout(mdp, dict(enumerate(base)), s, runs=120, depth=8) for s in range(4)]
        assert {result.certificate.kind for result in results} == {"statistical"}
        better = [int(result.solution.action) for result in results]
        gains.append(worth(moves, rewards, better, 0.5) - worth(moves, rewards, base, 0.5))
    assert np.min(gains) >= -1e-12
    assert np.mean(gains) > 0.2


def test_rollout_keeps_an_optimal_policy_at_every_step(dense):
    mdp = MDP(*dense(1), horizon=3)
    best = optimal_policy(mdp).solution
    for step in range(3):
        chosen = rollout(mdp, best, 0, step=step, runs=200).solution.action
        assert int(chosen) == best.actions[step, 0]


def test_a_rare_disaster_fools_the_mean_but_not_the_test():
    def step(state, action, rng):
        return state, 0.0 if action == "hold" else -100.0 if rng.random() < 0.02 else 1.0

    bet = Simulator(step, ["hold", "sell"], horizon=1, reward_range=(-100, 1))

    def sales(**options):
        picks = (rollout(bet, {0: "hold"}, 0, runs=20, rng=seed, **options) for seed in range(30))
        return sum(result.solution.action == "sell" for result in picks)

    assert sales(confidence=None) > 10
    assert sales() == 0


def test_the_bet_rarely_backs_an_equal_action():
    rng, proven = np.random.default_rng(0), []
    for chance in [0.5] * 100 + [0.8]:
        bet = Advantage(1.0, 0.0, 0.1)
        for win in rng.random(200) < chance:
            bet.add(1.0 if win else -1.0)
        proven.append(bet.proven)
    assert sum(proven[:-1]) <= 10
    assert proven[-1]


def test_a_cut_run_cannot_hide_a_late_cost():
    def step(state, action, rng):
        late = action == "borrow" or state == "debt"
        return ("debt" if late else "clear"), 0.5 * (action == "borrow") - (state == "debt")

    offers = {"new": ["save", "borrow"], "debt": ["wait"], "clear": ["wait"]}
    base = {"new": "save", "debt": "wait", "clear": "wait"}
    for certain in (False, True):
        loan = Simulator(
            step, offers.get, discount=0.9, reward_range=(-1, 1), deterministic=certain
        )
        assert rollout(loan, base, "new", depth=1).solution.action == "save"


@pytest.mark.parametrize("seed", range(8))
def test_a_tour_by_rollout_lies_between_greedy_and_the_best(seed):
    points = np.random.default_rng(seed).random((7, 2))
    far = np.linalg.norm(points[:, None] - points, axis=2)

    def left(path):
        return [city for city in range(7) if city not in path]

    def greedy(path):
        return min(left(path), key=lambda city: far[path[-1], city])

    def length(path):
        return far[path[:-1], path[1:]].sum()

    def step(path, city, rng):
        return [*path, city], far[path[-1], city]

    tour = Simulator(step, left, cost=True, deterministic=True)
    plain, better = [0], [0]
    while left(plain):
        result = rollout(tour, greedy, better)
        assert (result.certificate.bound, result.certificate.kind) == (0, "numerical")
        plain, better = [*plain, greedy(plain)], [*better, result.solution.action]
    best = min(length([0, *rest]) for rest in itertools.permutations(range(1, 7)))
    assert best - 1e-12 <= length(better) <= length(plain) + 1e-12


def test_rollout_bounds_only_what_a_range_allows():
    def step(state, action, rng):
        return state, action * rng.random(), rng.random() < 0.5

    game = Simulator(step, [1, 2])
    plain = rollout(game, lambda state: 1, 0, runs=300)
    assert (plain.solution.action, plain.certificate.kind) == (2, "none")
    ranged = rollout(game, lambda state: 1, 0, runs=600, return_range=(0, 20))
    assert (ranged.solution.action, ranged.certificate.kind) == (2, "statistical")
    cut = rollout(game, lambda state: 1, 0, runs=50, return_range=(0, 20), depth=2)
    assert cut.certificate.kind == "none"
