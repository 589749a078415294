"""Knapsacks: the books are kept apart from the policy, in fractions."""

import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regretless import InputError, bandits
from regretless.bandits import Knapsacks, PrimalDual

EXAMPLE = {"means": [1, 0.6, 0], "costs": [1, 0.1, -0.5], "allowance": 0.1, "void": 2}
COST = st.sampled_from([1.0, 1.0, 0.1, -1.0]) | st.floats(-1, 1)
ACTION = st.sampled_from(["choose"] * 4 + ["update"] * 2 + ["cancel", "reload"])


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.tuples(st.floats(0, 6), st.floats(0, 6)),
    st.lists(st.tuples(ACTION, st.integers(0, 99), COST, COST), min_size=20, max_size=60),
)
def test_no_order_of_feedback_can_overspend(stock, script):
    policy = PrimalDual(["a", "b", "c", "rest"], stock=stock, horizon=50, void="rest")
    left, waiting = [Fraction(repr(x)) for x in stock], []
    for action, which, *costs in script:
        if action == "reload":
            policy = PrimalDual.from_dict(json.loads(json.dumps(policy.to_dict())))
        elif action == "choose" or not waiting:
            waiting.append(policy.choose())
        elif action == "cancel":
            policy.cancel(waiting.pop(which % len(waiting)))
        else:
            made = waiting.pop(which % len(waiting))
            costs = [-abs(cost) for cost in costs] if made.arm == "rest" else costs
            policy.update(made, which % 2, costs)
            left = [x - Fraction(repr(cost)) for x, cost in zip(left, costs, strict=True)]
        assert min(left) >= sum(made.arm != "rest" for made in waiting)
        assert policy.stock == list(map(float, left))


def test_it_nears_the_linear_program_where_a_blind_policy_cannot():
    world = Knapsacks(**EXAMPLE)
    assert world.optimum == pytest.approx(0.6)
    curves = bandits.simulate(["primal_dual", "thompson"], world, horizon=100_000, runs=1).solution
    assert 0.57 < curves.curve("primal_dual", measure="reward").mean[-1] <= 0.6
    assert curves.curve("primal_dual", measure="least_stock").mean[-1] >= 0
    # By hand: the first arm takes a share x with x - (1 - x) / 2 = 0.1, so x = 0.4.
    assert curves.curve("thompson").mean[-1] == pytest.approx(0.2 * 100_000, rel=0.01)


def test_two_resources_with_random_costs():
    means, costs = {"a": 0.9, "b": 0.8, "rest": 0}, {"rest": [0, 0], "b": [0, 0.8], "a": [0.8, 0]}
    world = Knapsacks(means, costs=costs, allowance=[0.2, 0.4], void="rest", random_costs=True)
    assert world.optimum == pytest.approx(0.9 / 4 + 0.8 / 2)
    short, long = (
        bandits.simulate("primal_dual", world, horizon=n, runs=2).solution.curves[0].mean[-1] / n
        for n in (1000, 16_000)
    )
    assert 0 < long < short / 2  # Regret near the root of the horizon would give a quarter.


def test_the_environment_catches_a_policy_that_overspends():
    rich = PrimalDual(3, stock=1e6, horizon=1000, void=2)
    with pytest.raises(InputError, match="spent more"):
        bandits.simulate(rich, Knapsacks(**EXAMPLE | {"allowance": 0.01}), horizon=1000)


def test_ten_tenths_make_one_and_then_there_is_no_more():
    policy = PrimalDual(2, stock=1, horizon=10, max_cost=0.1)
    for _ in range(10):
        policy.update(policy.choose(), 1, 0.1)
    assert policy.stock == 0
    with pytest.raises(InputError, match="might not cover"):
        policy.choose()


def test_units_do_not_matter():
    small = PrimalDual(3, stock=20, horizon=200, void=2, rng=0)
    large = PrimalDual(3, stock=160, horizon=200, void=2, max_cost=8, reward_range=(0, 4), rng=0)
    for _ in range(200):
        arm = (made := small.choose()).arm
        small.update(made, EXAMPLE["means"][arm], EXAMPLE["costs"][arm])
        large.update(large.choose(), 4 * EXAMPLE["means"][arm], 8 * EXAMPLE["costs"][arm])
    assert large.probabilities() == pytest.approx(small.probabilities())
    assert large.stock == pytest.approx(8 * small.stock)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.update(0, 1), "costs are missing"),
        (lambda p: p.update(0, 1, [0.5]), "must be 2 numbers"),
        (lambda p: p.update(0, 1, [0.5, np.nan]), 'costs for "staff"'),
        (lambda p: p.update(0, 1, {"cash": 2, "staff": 0}), "larger max_cost"),
        (lambda p: p.update(0, 1, {"cash": 0, "stuff": 0}), "stuff"),
        (lambda p: p.update(0, 2, [0, 0]), "declared range"),
        (lambda p: p.update(1, 0, [0.1, 0]), "void arm"),
        (lambda p: p.choose(available=["go"]), "might not cover"),
        (lambda p: p.observe("go", 1, probability=0.5, costs=[1, 0]), "exceed the stock"),
        (lambda p: p.retire_arm("rest"), "cannot be retired"),
    ],
)
def test_a_refusal_changes_nothing(call, message):
    policy = PrimalDual(["go", "rest"], stock={"cash": 1.5, "staff": 9}, horizon=9, void="rest")
    assert [policy.choose(available=["go"]).arm, policy.choose().arm] == ["go", "rest"]
    before = policy.to_dict()
    with pytest.raises(InputError, match=message):
        call(policy)
    assert policy.to_dict() == before


@pytest.mark.parametrize(
    "change", [{"void": 0}, {"costs": [2, 0, 0]}, {"costs": [0, 0]}, {"allowance": [1, 1]}]
)
def test_impossible_worlds_are_refused(change):
    with pytest.raises(InputError):
        Knapsacks(**EXAMPLE | change)
