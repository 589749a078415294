"""The default tolerance depends neither on the units of reward nor on actions that nobody takes."""

import numpy as np
import pytest

from regretless import planning
from regretless.planning import MDP, advise, check, optimal_policy

CHANGES = [(1e-12, 0), (1e-8, 0), (1, 0), (1e12, 0), (1, 1e9), (1e-9, 1e9), (1e-6, 1e15)]
changes = pytest.mark.parametrize(("scale", "penalty"), CHANGES)
GOALS = [{"discount": 0.95}, {"horizon": 20}, {"average": True}, {}]


def parts(scale, penalty, **goal):
    """A cheap part costs 0.9 at every step, and a good one 1 once."""
    moves = {"s": {"cheap": {"s": 1}, "good": {"t": 1}}, "t": {"stay": {"t": 1}}}
    costs = {"s": {"cheap": 0.9 * scale, "good": scale}, "t": {"stay": 0}}
    if penalty:
        moves["s"]["wreck"], costs["s"]["wreck"] = {"t": 1}, penalty * scale
    return MDP(moves, costs, cost=True, **goal)


@changes
@pytest.mark.parametrize("goal", GOALS)
def test_a_costly_policy_never_passes(goal, scale, penalty):
    mdp = parts(scale, penalty, **goal)
    assert not check(mdp, {"s": "cheap", "t": "stay"}).passed
    assert check(mdp, {"s": "good", "t": "stay"}).passed
    assert optimal_policy(mdp).status == "solved"


@changes
@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("method", ["auto", "value_iteration", "modified_policy_iteration"])
def test_the_answer_scales(method, goal, scale, penalty):
    if "horizon" in goal and method == "modified_policy_iteration":
        method = "auto"
    rng = np.random.default_rng(0)
    chances, rewards = rng.dirichlet(np.ones(8), (8, 4)), rng.random((8, 4))
    ends = {} if goal else {"terminal": [0]}
    plain = optimal_policy(MDP(chances[:, :3], rewards[:, :3], **goal, **ends), tol=1e-10).solution
    rewards[:, 3] = -(penalty or 3) * (1 + rewards[:, 3])
    mdp = MDP(chances, rewards * scale, **goal, **ends)
    result = optimal_policy(mdp, method=method)
    assert result.status == "solved"
    assert result.certificate.bound <= 1e-4 * scale
    assert np.array_equal(result.solution.actions, plain.actions)
    assert result.solution.upper_bound / scale == pytest.approx(plain.upper_bound, abs=1e-4)
    assert check(mdp, result.to_dict()).passed
    assert not check(mdp, [(action + 1) % 3 for action in np.atleast_2d(plain.actions)[0]]).passed


def test_small_differences_between_large_rewards_count():
    mdp = MDP([[[1.0], [1.0]]], [[1.0, 1.0 + 1e-8]], discount=0.9)
    assert (check(mdp, [0]).passed, check(mdp, [1]).passed) == (False, True)


def test_a_penalty_whose_rounding_hides_the_rest_gives_a_limit():
    moves = {"s": {"a": {"s": 1}, "b": {"s": 1}}, "trap": {"stay": {"trap": 1}}}
    mdp = MDP(moves, {"s": {"a": 1, "b": 2}, "trap": {"stay": -1e18}}, discount=0.9)
    assert optimal_policy(mdp).status == "limit"
    assert not check(mdp, {"s": "a", "trap": "stay"}).passed


@changes
@pytest.mark.parametrize("goal", GOALS[:2])
def test_advice(goal, scale, penalty):
    rewards = np.array([[0.0, 1.0, -penalty]]) * scale
    mdp = MDP([[[1.0]] * 3], rewards, actions=["rest", "walk", "jump"], **goal)
    terms = {"person": [[0.5, 0.5, 0]], "adherence": 0.8, "charge": 0.2 * scale}
    result = advise(mdp, **terms)
    assert (result.status, result.solution.at(0, step=0)) == ("solved", "walk")
    assert not check(mdp, {}, question="advise", **terms).passed


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_proxy_reward(scale):
    mdp = MDP([[[1.0]] * 3], np.array([[0.0, 1.0, 2.0]]) * scale, discount=0.9)
    for question in planning.optimize_proxy, planning.worst_case_policy:
        result = question(mdp, angle=10)
        assert result.status == "solved"
        assert check(mdp, result, angle=10).passed
        assert not check(mdp, [[1, 0, 0]], question=question.__name__, angle=10).passed


@changes
def test_a_search_tree(scale, penalty):
    outcomes = [[0, 0, 0], [1, 1, 1]]
    costs = np.array([1, 2, penalty or 3]) * scale
    problem = planning.SearchProblem(outcomes, tests=["cheap", "dear", "ruin"], costs=costs)
    result = planning.adaptive_search(problem)
    assert result.status == "solved"
    assert check(problem, result).passed
    assert not check(problem, planning.adaptive_search(problem, first="dear")).passed
