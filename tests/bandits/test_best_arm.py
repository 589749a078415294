import json
import pickle

import numpy as np
import pytest

from regretless import InputError, Interrupted, bandits
from regretless.bandits._checkers.shortfall import Model, Tallies, certify, lower_limits

METHODS = ["sequential_halving", "bracketing_sh", "top_two", "lucb", "round_robin"]


def coins(rates, seed=0):
    luck = np.random.default_rng([1, seed])
    return lambda arm: luck.random() < rates[arm]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("arms", "budget"), [(1, 3), (2, 1), (7, 5), (7, 13), (7, 400), (500, 90)])
def test_the_budget_is_spent_exactly_and_the_bound_covers_the_truth(method, arms, budget):
    pulled = []

    def pull(arm):
        pulled.append(arm)
        return arm / arms

    result = bandits.best_arm(pull, arms, budget=budget, method=method)
    assert len(pulled) == result.solution.n_pulls == budget
    assert (result.status, result.method) == ("solved", method)
    assert result.solution.n_untried == arms - len(set(pulled))
    assert result.certificate.bound >= (arms - 1 - result.solution.arm) / arms
    assert budget < 400 or result.solution.arm == arms - 1


def test_halving_follows_the_schedule_worked_by_hand():
    # Three stages of 40 pulls: 5 for each of 8 arms, 10 for each of 4, 20 for each of 2.
    counts = bandits.best_arm(lambda arm: arm / 8, 8, budget=120).solution.counts
    assert counts.tolist() == [5, 5, 5, 5, 15, 15, 35, 35]


def test_brackets_open_when_the_paper_says():
    policy, opened = bandits.BracketingSH(1000), {}
    for step in range(1, 70):
        opened.setdefault(len(policy.to_dict()["learned"]["brackets"][-1]["members"]), step)
        policy.update(policy.choose(), 0.5)
    assert opened == {2: 1, 4: 2, 8: 8, 16: 24, 32: 64}


@pytest.mark.parametrize("method", ["auto", "bracketing_sh"])
def test_a_million_arms_and_what_the_bound_says_of_those_never_pulled(method):
    result = bandits.best_arm(lambda arm: arm / 1e6, 10**6, budget=1000, method=method)
    assert result.solution.arm > 800_000
    assert result.solution.covers_untried
    assert "never pulled" in result.certificate.measure
    unbounded = bandits.best_arm(float, 1000, budget=100, noise=1)
    assert not unbounded.solution.covers_untried
    assert "among those pulled" in unbounded.certificate.measure


@pytest.mark.parametrize("method", ["top_two", "lucb", "round_robin"])
def test_a_confidence_ends_on_the_best_arm_and_on_ties(method):
    found = bandits.best_arm(coins([0.2, 0.7, 0.4]), 3, confidence=0.999999, method=method)
    assert (found.solution.arm, found.status) == (1, "solved")
    assert found.solution.n_pulls < 3000
    tie = bandits.best_arm(lambda arm: 0.5, 3, confidence=0.95, method=method)
    assert 0 < tie.certificate.bound <= 0.01


def test_a_cap_or_a_time_limit_is_not_called_a_success():
    capped = bandits.best_arm(coins([0.5, 0.5]), 2, budget=100, tol=0.01)
    assert (capped.status, capped.solution.n_pulls) == ("limit", 100)
    late = bandits.best_arm(coins([0.5, 0.5]), 2, budget=100, time_limit=0)
    assert (late.status, late.solution.arm, late.certificate.bound) == ("limit", None, 1)


@pytest.mark.parametrize(
    "bad", [float("nan"), 1.5, None, "1", OSError("down"), KeyboardInterrupt()]
)
def test_a_failed_pull_keeps_the_earlier_ones(bad):
    rewards = iter([0.5] * 41)

    def pull(arm):
        reward = next(rewards, bad)
        if isinstance(reward, BaseException):
            raise reward
        return reward

    with pytest.raises((bandits.PullError, Interrupted)) as caught:
        bandits.best_arm(pull, ["a", "b"], budget=100)
    result = caught.value.result
    assert (result.solution.n_pulls, result.status) == (41, "limit")
    assert result.method == "sequential_halving"
    if isinstance(caught.value, InputError):
        assert pickle.loads(pickle.dumps(caught.value)).result.solution.n_pulls == 41


def test_arms_may_be_any_objects():
    arms = [{"rate": 0.1}, {"rate": 0.9}, np.zeros(2), None]
    result = bandits.best_arm(lambda arm: arm is arms[1], arms, budget=40)
    assert result.solution.arm is arms[1]
    assert json.loads(json.dumps(result.to_dict()))["solution"]["arm"] == "{'rate': 0.9}"
    assert "<td>yes</td>" in result._repr_html_()


@pytest.mark.parametrize(
    ("arms", "options", "words"),
    [
        (2, {}, "when to stop"),
        (2, {"tol": 0}, "tie never ends"),
        (2, {"confidence": 95}, "below 1"),
        (2, {"confidence": 0.9, "reward_range": None}, "reward_range or noise"),
        (2, {"confidence": 0.9, "method": "sequential_halving"}, "accepts only a budget"),
        (2, {"budget": 9, "method": "ucb"}, "unknown"),
        (["a", "a"], {"budget": 9}, "already an arm"),
        ([], {"budget": 9}, "no arms"),
        ("ab", {"budget": 9}, "list or a count"),
    ],
)
def test_bad_settings_are_refused_before_any_pull(arms, options, words):
    with pytest.raises(InputError, match=words):
        bandits.best_arm(lambda arm: pytest.fail("pulled"), arms, **options)


@pytest.mark.parametrize("kind", [bandits.LUCB, bandits.TopTwo, bandits.BracketingSH])
def test_ask_and_tell_in_batches_with_a_save_between(kind):
    policy, pull = kind(["a", "b", "c"], tol=0.05), coins({"a": 0.2, "b": 0.8, "c": 0.4})
    assert (policy.best, policy.done, policy.result().status) == (None, False, "undecided")
    while not policy.done:
        batch = [policy.choose() for _ in range(12)]
        policy = kind.from_dict(json.loads(json.dumps(policy.to_dict())))
        for decision in reversed(batch):
            policy.update(decision.id, pull(decision.arm))
    assert (policy.best, policy.result().status) == ("b", "solved")
    policy.add_arm("d")
    assert not policy.done
    assert "d" in {policy.choose().arm for _ in range(6)}


@pytest.mark.parametrize(
    ("values", "chances"),
    [
        ([0, 1], [0.5, 0.5]),
        ([0, 1], [0.97, 0.03]),
        ([0, 0.8], [0.02, 0.98]),
        ([0.1, 1], [0.9, 0.1]),
    ],
)
def test_a_limit_holds_at_all_times_at_once(values, chances):
    rewards = np.random.default_rng(0).choice(values, (300, 1000), p=chances)
    looks = np.unique(np.geomspace(1, 1000, 50).astype(int))
    means = rewards.cumsum(axis=1)[:, looks - 1] / looks
    spreads = np.maximum((rewards**2).cumsum(axis=1)[:, looks - 1] - looks * means**2, 0)
    limits = lower_limits(np.tile(looks, 300) * 1.0, means.ravel(), spreads.ravel(), 0.2)
    limits, truth = limits.reshape(300, -1), np.dot(values, chances)
    assert (limits > truth).any(axis=1).mean() <= 0.2
    assert limits[:, -1].mean() > truth - 0.05


def test_limits_lie_between_the_one_look_limit_and_hoeffdings():
    from scipy.stats import beta

    (limit,) = lower_limits(np.array([1000.0]), np.array([0.05]), np.array([47.5]), 0.025)
    assert 0.05 - np.sqrt(np.log(40) / 2000) < limit < beta.ppf(0.025, 50, 951)


@pytest.mark.parametrize("noise", [None, 0.5])
@pytest.mark.parametrize("method", ["top_two", "lucb"])
def test_stated_confidence_holds_under_adaptive_sampling_and_stopping(method, noise):
    rates = [0.3, 0.3, 0.3, 0.55]
    options = {"confidence": 0.8, "tol": 0.24, "method": method, "noise": noise}
    results = [bandits.best_arm(coins(rates, s), 4, rng=s, **options) for s in range(40)]
    wrong = [0.55 - rates[r.solution.arm] > r.certificate.bound for r in results]
    assert np.mean(wrong) <= 0.2


@pytest.mark.parametrize("model", [Model(0.95, [0, 1], None), Model(0.95, None, 0.5)])
def test_the_checker_exposes_a_wrong_arm(model):
    evidence = Tallies(np.full(2, 1e6), np.array([0.3, 0.5]), np.array([21e4, 25e4]))
    assert 0.2 < certify(evidence, 0, model).bound < 0.21
    assert certify(evidence, 1, model).bound == 0


def test_the_bound_follows_the_units():
    unit = bandits.best_arm(coins([0.4, 0.5]), 2, budget=300)
    pull = coins([0.4, 0.5])
    wide = bandits.best_arm(lambda a: 7 + 1e3 * pull(a), 2, budget=300, reward_range=(7, 1007))
    assert wide.certificate.bound == pytest.approx(1e3 * unit.certificate.bound)
