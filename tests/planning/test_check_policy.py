"""The checker, shown wrong policies and wrong witnesses."""

import numpy as np
import pytest

from regretless import InputError
from regretless.planning import MDP, check
from regretless.planning._optimal import checker as brackets
from regretless.planning._optimal.checker import Choices


def shop(**goal):
    return MDP([[[1.0], [1.0]]], [[1.0, 2.0]], states=["open"], actions=["low", "high"], **goal)


@pytest.mark.parametrize(
    ("goal", "policy", "loss"),
    [
        ({"discount": 0.9}, [0], 10),
        ({"discount": 0.9}, ["low"], 10),
        ({"discount": 0.9}, [[0.25, 0.75]], 2.5),
        ({"discount": 0.9}, {"Open": {"low": 0.5, "high": 0.5}}, 5),
        ({"average": True}, {"open": "low"}, 1),
        ({"horizon": 3}, [0], 3),
        ({"horizon": 3}, [[1], [0], [1]], 1),
        ({"horizon": 2}, {1: {"open": "low"}, 2: {"open": "high"}}, 1),
    ],
)
def test_the_bound_is_the_loss_by_hand(goal, policy, loss):
    audit = check(shop(**goal), policy)
    assert not audit.passed
    assert loss <= audit.certificate.bound <= loss + 1e-9
    assert (audit.findings[-1].who, audit.findings[-1].alternative) == ("open", "high")


@pytest.mark.parametrize(
    "policy", [[2], [0.5], [0, 1], {}, {"shut": "low"}, [[0.5, 0.2]], [[-1, 2]], [np.nan], None]
)
def test_what_is_no_policy_fails_with_no_bound(policy):
    audit = check(shop(discount=0.9), policy)
    assert (audit.passed, audit.certificate.bound) == (False, None)


def waiting(reward):
    chances = {"here": {"wait": {"here": 1}, "go": {"there": 1}}, "there": {}}
    return MDP(chances, {"here": {"wait": reward, "go": 1}})


def test_waiting_for_ever_loses_although_each_wait_is_greedy():
    assert 1 <= check(waiting(0), {"here": "wait"}).certificate.bound <= 1 + 1e-6
    assert "never ends" in str(check(waiting(-1), {"here": "wait"}).findings[0])


def test_false_witnesses_of_a_total_prove_nothing():
    mdp = waiting(0)
    assert np.isinf(brackets.upper_values(mdp, np.array([0.9, 0.0]))).all()
    assert np.isinf(brackets.upper_values(mdp, np.array([0.5, -1.0]))).all()
    assert np.isinf(brackets.lower_values(mdp, Choices.always([0, 2]), np.array([1.0, 0]))).all()


def test_any_witness_gives_a_true_bracket():
    mdp = MDP([[[0, 1]], [[1, 0]]], [[3], [0]], discount=0.5)
    for witness in np.random.default_rng(0).normal(0, 9, (50, 2)):
        assert (brackets.lower_values(mdp, Choices.always([0, 1]), witness) <= [4, 2]).all()
        assert (brackets.upper_values(mdp, witness) >= [4, 2]).all()


@pytest.mark.parametrize(
    ("goal", "stated", "passes"),
    [
        ({"discount": 0.7}, {"values": {"open": 6.67}}, True),
        ({"discount": 0.7}, {"values": [6.66]}, False),
        ({"discount": 0.7}, {"values": [6.67], "criterion": "average"}, True),
        ({"discount": 0.7}, {"values": {"shut": 6.67}}, False),
        ({"discount": 0.7}, {"values": ["many"]}, False),
        ({"horizon": 3}, {"values": [6]}, True),
        ({"horizon": 3}, {"values": [4]}, False),
        ({"average": True}, {"gain": 2, "values": [77]}, True),
        ({"average": True}, {"gain": 2.1}, False),
    ],
)
def test_values_beside_the_best_policy_are_judged(goal, stated, passes):
    assert check(shop(**goal), {"policy": {"open": "high"}, **stated}).passed == passes


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"person": [[1, 0]]}, "give adherence="),
        ({"first": 0}, "does not apply"),
        ({"question": "nash"}, "optimal_policy"),
    ],
)
def test_terms_must_fit_the_question(terms, words):
    with pytest.raises(InputError, match=words):
        check(shop(discount=0.9), [0], **terms)


def test_only_the_loss_from_the_start_counts():
    # Two states that stay put. By hand: the policy forgoes 1 a step in the second alone.
    mdp = MDP([[[1, 0]] * 2, [[0, 1]] * 2], [[1, 0], [0, 1]], discount=0.5, states=["a", "b"])
    assert check(mdp, [0, 0], start="a")
    assert check(mdp, [0, 0], start=["a", "b"]).certificate.bound == pytest.approx(2)
    with pytest.raises(InputError, match="no state"):
        check(mdp, [0, 0], start="c")
