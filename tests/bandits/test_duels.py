"""CoLSTIM against hand calculations, a full maximum-likelihood fit and random pairs."""

import json
from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, ndtr

from regretless import InputError, bandits
from regretless.bandits import CoLSTIM, Duels

ROWS = np.array([[1, 0], [0, 1], [0.5, 0]])


@pytest.mark.parametrize(("width", "rival"), [(1, 1), (0.5, 0)])
def test_worked_example(width, rival):
    """With weights (1, 0) and M = I, the second arm scores -1 + width * sqrt(2)."""
    state = CoLSTIM(3, features=2, horizon=100, width=width, exploration=0).to_dict()
    state["learned"]["weights"] = [1, 0]
    policy = CoLSTIM.from_dict(state)
    duels = [policy.choose(ROWS) for _ in range(50)]
    led = [duel.rival for duel in duels if duel.arm == 0]
    assert len(led) > 25
    assert set(led) == {rival}


@pytest.mark.parametrize("link", ["logistic", "normal"])
def test_regret_per_round_falls_while_that_of_random_pairs_stays_level(link):
    world = Duels([2, -1, 1], arms=6, link=link)
    result = bandits.simulate(["colstim", "random_duels"], world, horizon=1500, runs=3, points=3)
    ours, blind = (
        np.diff(result.solution.curve(p).mean, prepend=0) for p in ("colstim", "random_duels")
    )
    assert ours[2] < min(ours[0] / 2, blind[2] / 10)
    # The largest of six standard normals has mean 1.267, and utilities have variance 6 / 3.
    assert blind / 500 == pytest.approx(1.267 * np.sqrt(2), rel=0.07)


@pytest.mark.parametrize("scales", [(1, 1, 1), (1, 30, 1000)])
@pytest.mark.parametrize(("link", "curve"), [("logistic", expit), ("normal", ndtr)])
def test_one_step_a_duel_lands_near_the_full_fit(link, curve, scales):
    rng, policy = np.random.default_rng(1), CoLSTIM(2, features=3, horizon=2000, link=link)
    rows = rng.normal(0, 0.5, (2000, 2, 3))
    z = rows[:, 0] - rows[:, 1]
    won = rng.random(2000) < curve(z @ [1, -2, 0.5])
    for context, outcome in zip(rows * scales, won, strict=True):
        policy.observe(0, outcome, context, rival=1)
    full = minimize(lambda w: -np.log(curve(np.where(won, 1, -1) * (z @ w))).mean(), np.zeros(3))
    assert policy.weights * scales == pytest.approx(full.x, abs=0.12)


def test_draws_match_the_stated_probabilities():
    policy = CoLSTIM(4, features=2, horizon=50, exploration=0)
    rows = np.vstack([ROWS, ROWS[:1]])
    policy.observe(0, 1, rows, rival=1)
    stated = policy.probabilities(rows, available=[0, 1, 3])
    duels = [policy.choose(rows, available=[0, 1, 3]) for _ in range(3000)]
    assert np.bincount([duel.arm for duel in duels]) / 3000 == pytest.approx(stated, abs=0.03)
    assert duels[0].probability == pytest.approx(stated[duels[0].arm], abs=0.01)
    assert stated[0] == pytest.approx(stated[3], abs=0.01)
    assert 2 not in {duel.rival for duel in duels}


def test_a_policy_reloaded_every_round_keeps_step():
    kept, loaded = (CoLSTIM(5, features=3, horizon=99, rng=0) for _ in range(2))
    rng, waiting = np.random.default_rng(2), []
    for _ in range(80):
        loaded = bandits.Policy.from_dict(json.loads(json.dumps(loaded.to_dict())))
        waiting.append(duel := kept.choose(rows := rng.normal(size=(5, 3))))
        assert repr(duel) == repr(loaded.choose(rows))
        if len(waiting) > 3:
            late, won = waiting.pop(rng.integers(4)), rng.random() < 0.5
            kept.update(late, won)
            loaded.update(late.id, won)
    assert kept.to_dict() == loaded.to_dict()


def test_a_new_arm_leads_and_a_retired_rival_still_teaches():
    policy = CoLSTIM(2, features=2, horizon=99, exploration=0)
    policy.add_arm(2)
    duel = policy.choose(ROWS)
    policy.retire_arm(duel.rival)
    policy.update(duel, 1)
    assert duel.arm == 2
    assert policy.weights @ (ROWS[2] - ROWS[duel.rival]) > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bandits.simulate("ucb1", Duels([1, 2])), "rival"),
        (lambda: bandits.simulate(partial(CoLSTIM, features=3), Duels([1, 2])), "3 numbers"),
        (lambda: CoLSTIM(3, features=2, horizon=9).observe(0, 1, ROWS), "rival"),
        (lambda: Duels([1, np.nan]), "finite"),
        (lambda: Duels([1], link="probit"), "logistic, normal"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
