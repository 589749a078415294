"""Brackets against published figures, SciPy's LP and exact enumeration."""

import itertools
import json
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from regretless import InputError
from regretless.planning import MDP, check, from_gymnasium, optimal_policy

METHODS = ["value_iteration", "policy_iteration", "modified_policy_iteration", "linear_program"]


def random_model(seed, states=6, actions=3, period=1):
    rng = np.random.default_rng(seed)
    chances = rng.random((states, actions, states)) ** 4 + 1e-4  # HiGHS drops tiny entries.
    phase = np.arange(states) % period
    chances *= ((phase[:, None] + 1) % period == phase)[:, None, :]
    return chances / chances.sum(axis=2, keepdims=True), rng.normal(size=(states, actions))


def lp_values(chances, rewards, discount):
    states, actions = rewards.shape
    rows = discount * chances.reshape(-1, states) - np.repeat(np.eye(states), actions, axis=0)
    if discount == 1:
        rows, cost = np.c_[rows, -np.ones(len(rows))], np.r_[np.zeros(states), 1]
        return linprog(cost, rows, -rewards.ravel(), bounds=(None, None)).fun
    return linprog(np.ones(states), rows, -rewards.ravel(), bounds=(None, None)).x


def assert_brackets(result, truth, slack=0.0):
    found = result.solution
    assert result.status == "solved"
    assert (found.upper_bound - found.lower_bound).max() <= result.certificate.bound <= 1e-6
    assert (found.lower_bound - slack <= truth).all()
    assert (truth <= found.upper_bound + slack).all()


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_known_cases(data, method):
    cases = json.loads((data / "planning/cases.json").read_text())
    for case in cases if isinstance(cases, list) else cases["cases"]:
        if "horizon" in case and method not in ("auto", "value_iteration"):
            continue
        chances = np.zeros((case["states"], case["actions"], case["states"]))
        rewards = np.zeros(chances.shape[:2])
        for s, a, t, p in case["transitions"]:
            chances[s, a, t] += p
        for s, a, r in case["rewards"]:
            rewards[s, a] = r
        goal = {key: case.get(key) for key in ("discount", "horizon")}
        mdp = MDP(chances, rewards, average="gain" in case, **goal)
        result = optimal_policy(mdp, method=method)
        assert_brackets(result, np.array(case.get("values", case.get("gain"))), 1e-9)
        assert check(mdp, result).passed
        assert check(mdp, json.loads(json.dumps(result.to_dict()))).passed


@pytest.mark.parametrize(
    ("goal", "value"), [({"discount": 0.99}, 0.542026), ({}, 14 / 17), ({"horizon": 100}, 0.744190)]
)
def test_frozen_lake(goal, value):
    result = optimal_policy(from_gymnasium("FrozenLake-v1", **goal))
    assert result.status == "solved"
    assert result.solution.values[0] == pytest.approx(value, abs=5e-7)


def test_the_cliff_takes_thirteen_steps():
    assert optimal_policy(from_gymnasium("CliffWalking-v1")).solution.values[36] == pytest.approx(
        -13
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("discount", "period"), [(0, 1), (0.9, 1), (0.9999, 1), (0.99, 3), (1, 1), (1, 2), (1, 3)]
)
def test_the_bracket_holds_the_value_of_the_lp(method, discount, period):
    goal = {"average": True} if discount == 1 else {"discount": discount}
    for seed in range(3):
        chances, rewards = random_model(seed, period=period)
        truth = lp_values(chances, rewards, discount)
        slack = 1e-11 * np.abs(truth).max()
        assert_brackets(optimal_policy(MDP(chances, rewards, **goal), method=method), truth, slack)
        costs = MDP(chances, -rewards, cost=True, **goal)
        assert_brackets(optimal_policy(costs, method=method), -truth, slack)


@pytest.mark.parametrize("tol", [1e-6, 0])
def test_the_bracket_includes_rounding(tol):
    found = optimal_policy(MDP([[[0, 1]], [[1, 0]]], [[0.1], [0.7]], discount=0.9999), tol=tol)
    g = Fraction(0.9999)
    exact = (Fraction(0.1) + g * Fraction(0.7)) / (1 - g * g)
    assert (
        Fraction(found.solution.lower_bound[0]) <= exact <= Fraction(found.solution.upper_bound[0])
    )
    assert found.status == ("solved" if tol else "limit")


@pytest.mark.parametrize("method", METHODS)
def test_totals_against_every_policy(method):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        chances = np.eye(5)[rng.integers(5, size=(5, 2, 2))].mean(axis=2)
        chances[:, 0], chances[4] = (chances[:, 0] + np.eye(5)[4]) / 2, np.eye(5)[4]
        rewards = (
            np.c_[rng.integers(-3, 4, 5), -rng.integers(2, size=5)] * (np.arange(5) < 4)[:, None]
        )
        totals = []
        for rule in itertools.product(range(2), repeat=5):
            step = np.eye(6)
            step[:5] = np.c_[chances[range(5), rule], rewards[range(5), rule]]
            totals.append(np.linalg.matrix_power(step, 2**14)[:5, 5])
        result = optimal_policy(MDP(chances, rewards), method=method)
        assert_brackets(result, np.max(totals, axis=0), 1e-12)


@pytest.mark.parametrize("goal", [{"discount": 0.99}, {"average": True}, {}])
def test_sweeps_and_linear_solves_agree_on_a_long_corridor(goal):
    count = 1200
    here = np.arange(count)
    moves = [sparse.eye_array(count).tocsr()[(here + step).clip(0, count - 1)] for step in (-1, 1)]
    chances = [0.8 * moves[0] + 0.2 * moves[1], 0.2 * moves[0] + 0.8 * moves[1]]
    mdp = MDP(chances, np.ones(count) + (here % 3), cost=True, terminal=[count // 2], **goal)
    exact = optimal_policy(mdp, method="policy_iteration").solution
    assert_brackets(optimal_policy(mdp), exact.gain if mdp.average else exact.values, 1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_gain_that_differs_by_state_is_refused(method):
    mdp = MDP(np.eye(2)[:, None], [[1], [2]], average=True, states=["poor", "rich"])
    with pytest.raises(InputError, match=r'least 2 from state "rich".*most 1 from state "poor"'):
        optimal_policy(mdp, method=method)


@pytest.mark.parametrize("method", METHODS)
def test_separate_classes_with_one_gain_are_solved(method):
    chances = np.eye(3)[[[0, 0], [1, 1], [0, 1]]]
    mdp = MDP(chances, [[2, 1], [0, 2], [5, 9]], average=True)
    assert_brackets(optimal_policy(mdp, method=method), 2)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("rewards", "value"), [([[3, 9], [-2, 0]], np.inf), ([[1], [-2]], -np.inf)]
)
def test_an_unbounded_total_is_reported(method, rewards, value):
    chances = np.eye(3)[[[1, 2], [0, 2], [2, 2]]][:, : len(rewards[0])]
    result = optimal_policy(MDP(chances, [*rewards, [0] * len(rewards[0])]), method=method)
    assert (result.status, result.certificate.bound) == ("unbounded", None)
    assert result.solution.values[0] == value
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_a_total_that_never_settles_is_refused():
    with pytest.raises(InputError, match="need not settle"):
        optimal_policy(MDP([[[0, 1]], [[1, 0]]], [[1], [-1]]))


@pytest.mark.parametrize("goal", [{"discount": 0.9}, {"horizon": 4}, {"average": True}])
def test_a_limit_is_no_success_and_its_bracket_holds(goal):
    mdp = MDP(*random_model(0), **goal)
    cut, full = optimal_policy(mdp, time_limit=0), optimal_policy(mdp).solution
    assert cut.status == "limit"
    assert (cut.solution.lower_bound <= full.lower_bound).all()
    assert (full.upper_bound <= cut.solution.upper_bound).all()
