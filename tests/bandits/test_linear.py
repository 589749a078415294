from functools import partial

import flint
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from regretless import InputError, bandits
from regretless.bandits._regression import predict
from regretless.bandits._steps import ADD_NOISE, ANY_ARM


def belief(policy, x):
    """Arm 0's predicted mean and spread."""
    return predict(np.array(policy.to_dict()["learned"]["arms"][0][1:]), x, np.zeros(x.size + 1))


def exact_belief(rows, rewards, x):
    """Ridge regression in rational arithmetic, on whole numbers."""
    halves = np.hstack(np.divmod(np.column_stack([rows, rewards]).astype(int), 1 << 16))
    join = np.kron([[1 << 16], [1]], np.eye(len(x) + 1, dtype=int)).astype(object)
    moments = (join.T @ (halves.T @ halves).astype(object) @ join).tolist()[:-1]
    gram = [[entry + (i == j) for j, entry in enumerate(row[:-1])] for i, row in enumerate(moments)]
    solved = flint.fmpq_mat(gram).solve(flint.fmpq_mat([[int(v)] for v in x])).entries()
    mean = sum(s * row[-1] for s, row in zip(solved, moments, strict=True))
    return float(mean), float(sum(s * int(v) for s, v in zip(solved, x, strict=True))) ** 0.5


@pytest.mark.parametrize("kind", [bandits.LinUCB, bandits.LinearThompson])
def test_a_million_collinear_badly_scaled_updates_stay_accurate(kind):
    rng = np.random.default_rng(0)
    draws = rng.integers(-9, 10, (1_000_000, 3))
    # A constant, a copy, a near copy, and a feature a hundred million times the others.
    small, big, jitter = draws[:, 0], 1e8 * draws[:, 1], draws[:, 2] % 2
    rows = np.column_stack([np.ones(len(draws)), small, small, big, big + jitter])
    rewards = 3.0 * small + draws[:, 1] + rng.integers(-2, 3, len(draws))
    policy = kind(1, features=5)
    policy._play((rows[:, None], rewards[:, None], 0 * rewards, np.array([ANY_ARM]), ADD_NOISE))
    for x in (rows[0], np.array([1.0, 5, -5, 2e8, 2e8])):
        assert belief(policy, x) == pytest.approx(exact_belief(rows, rewards, x), rel=1e-4)


@pytest.mark.parametrize("shared", [False, True])
def test_linucb_follows_the_textbook_step_for_step(shared):
    rng, policy = np.random.default_rng(1), bandits.LinUCB(4, width=0.7, ridge=2, shared=shared)
    grams, sums = np.tile(2 * np.eye(3), (4, 1, 1)), np.zeros((4, 3))
    for _ in range(200):
        rows = rng.normal(size=(4, 3)) if shared else np.tile(rng.normal(size=3), (4, 1))
        solved = np.linalg.solve(grams, rows[..., None])[..., 0]
        scores = (solved * sums).sum(axis=1) + 0.7 * np.sqrt((solved * rows).sum(axis=1))
        decision = policy.choose(rows if shared else rows[0])
        assert scores[decision.arm] == pytest.approx(scores.max())
        x, reward, who = rows[decision.arm], rng.normal(), ... if shared else decision.arm
        policy.update(decision, reward)
        grams[who] += np.outer(x, x)
        sums[who] += reward * x


def test_shared_thompson_knows_that_the_arms_are_correlated():
    policy = bandits.LinearThompson(list("abc"), shared=True, noise=0.5)
    context = {"c": [1.0, 1.0], "a": [1.0, 0.0], "b": [1.0, 0.0]}
    policy.observe("c", 1.0, context)
    # "c" wins if the second weight is positive. Its mean is 1/3 and its variance 0.25 * 2/3.
    truth = stats.norm.cdf((1 / 3) / np.sqrt(1 / 6))
    expected = [(1 - truth) / 2, (1 - truth) / 2, truth]
    assert policy.probabilities(context) == pytest.approx(expected, abs=0.005)
    drawn = [policy.choose(context) for _ in range(5000)]
    assert np.mean([decision.arm == "c" for decision in drawn]) == pytest.approx(truth, abs=0.02)
    assert drawn[0].probability_error == 0.005


@pytest.mark.parametrize(
    ("policy", "published", "error"),
    [(partial(bandits.LinUCB, width=0.3), 75, 5), ("linear_thompson", 119, 8)],
)
def test_regret_matches_other_implementations(policy, published, error):
    weights = np.random.default_rng(0).normal(size=(10, 20))
    world = bandits.Linear(weights / np.linalg.norm(weights, axis=1, keepdims=True))
    curve = bandits.simulate({"it": policy}, world, runs=20).solution.curve("it")
    assert curve.mean[-1] == pytest.approx(published, abs=error)


def test_named_features_may_come_in_any_order():
    policy = bandits.LinearThompson(2)
    policy.observe(0, 1.0, {"age": 2, "member": True})
    expected = policy.probabilities([3, 0]).tolist()
    assert policy.probabilities({"member": False, "age": 3}).tolist() == expected
    assert policy.probabilities(pd.Series({"member": 0, "age": 3})).tolist() == expected


def test_a_shared_model_reads_a_frame_by_its_labels():
    policy = bandits.LinUCB(["a", "b"], shared=True, width=0)
    policy.observe("a", 1.0, pd.DataFrame({"x": [1, 0], "y": [0, 1]}, index=["a", "b"]))
    assert policy.choose(pd.DataFrame({"y": [0, 1], "x": [1, 0]}, index=["b", "a"])).arm == "b"


def test_a_context_is_copied():
    kept, fresh, buffer = bandits.LinUCB(1), bandits.LinUCB(1), np.array([1.0, 2.0])
    decision = kept.choose(buffer)
    buffer[:] = 9
    kept.update(decision, 1.0)
    fresh.observe(0, 1.0, [1, 2])
    assert kept.to_dict()["learned"] == fresh.to_dict()["learned"]


@pytest.mark.parametrize("features", [None, ["x", "y"]])
@pytest.mark.parametrize(
    "context",
    [None, "ab", [1, np.nan], [1, None], [1e200, 0], ["1", "2"], [[1, 2], [3, 4]], [], {"x": "a"}],
)
def test_a_bad_context_is_refused_and_changes_nothing(context, features):
    policy = bandits.LinUCB(2, features=features)
    before = policy.to_dict()
    with pytest.raises(InputError, match=r"context|features"):
        policy.choose(context)
    assert policy.to_dict() == before


def test_a_misspelt_feature_is_named():
    with pytest.raises(InputError, match='lacks the feature "age"'):
        bandits.LinUCB(2, features=["age", "size"]).choose({"size": 1, "agee": 2})


def test_a_frame_of_one_row_is_read_by_its_names():
    policy = bandits.LinUCB(["coat", "hat"], width=0.1)
    policy.observe("coat", 1.0, pd.DataFrame({"rain": [1], "sun": [0]}, index=[7]))
    policy.observe("hat", 1.0, {"rain": 0, "sun": 1})
    assert policy.choose(pd.DataFrame({"sun": [1], "rain": [0]})).arm == "hat"
    with pytest.raises(InputError, match="one row, not 2"):
        policy.choose(pd.DataFrame({"sun": [1, 0], "rain": [0, 1]}))


def test_a_masked_feature_is_refused():
    with pytest.raises(InputError, match="Feature 1 of the context is nan"):
        bandits.LinUCB(2).choose(np.ma.array([1, 2], mask=[False, True]))


def test_text_is_no_switch():
    with pytest.raises(InputError, match="shared must be true or false"):
        bandits.LinUCB(2, shared="no")
