import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from regretless import InputError
from regretless.planning import MDP, AdviceLearner, advise, check

SAVED = Path(__file__).parent / "advice_learner_format_1.json"


def draw(seed):
    rng = np.random.default_rng(seed)
    moves, rewards = rng.dirichlet(np.full(3, 0.4), (3, 3)), rng.normal(size=(3, 3))
    own = rng.dirichlet(np.ones(3), 3)
    own[0] = [0, 1, 0]
    return moves, rewards, own, own + (1 - own) * rng.random((3, 3))


def worth(moves, rewards, own, taken, plan, charge):
    """Follow the definition: advice is taken, or the other actions keep their proportions."""
    acts = own.copy()
    for s, a in enumerate(plan):
        if a is not None and own[s, a] < 1:
            acts[s] *= (1 - taken[s, a]) / (1 - own[s, a])
            acts[s, a] = taken[s, a]
    net = (acts * rewards).sum(axis=1) - charge * np.array([a is not None for a in plan])
    return np.linalg.solve(np.eye(3) - 0.9 * np.einsum("sa,san->sn", acts, moves), net)


def values(result):
    return np.array(list(result.solution.values.values()))


@pytest.mark.parametrize("seed", range(6))
def test_against_every_plan(seed):
    moves, rewards, own, taken = model = draw(seed)
    mdp = MDP(moves, rewards, discount=0.9)
    plans = {plan: worth(*model, plan, 0.2) for plan in product([None, 0, 1, 2], repeat=3)}
    best = np.max(list(plans.values()), axis=0)
    result = advise(mdp, own, taken, charge=0.2)
    assert result.status == "solved"
    assert values(result) == pytest.approx(best)
    for plan, value in list(plans.items())[::7]:
        audit = check(mdp, dict(enumerate(plan)), person=own, adherence=taken, charge=0.2)
        assert (best - value).max() <= audit.certificate.bound <= (best - value).max() + 1e-8
        assert audit.passed == (not audit.findings) == ((best - value).max() < 1e-6)
    long = MDP(moves, -rewards, discount=0.9, horizon=250, cost=True)
    assert values(advise(long, own, taken, charge=0.2)) == pytest.approx(-best)
    silent = check(long, {}, person=own, adherence=taken, charge=0.2).certificate.bound
    assert silent == pytest.approx((best - plans[None, None, None]).max(), abs=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_the_extremes(seed):
    moves, rewards, own, taken = model = draw(seed)
    mdp, plain = MDP(moves, rewards, discount=0.9), np.zeros(3)
    for _ in range(400):
        plain = (rewards + 0.9 * moves @ plain).max(axis=1)
    assert values(advise(mdp, own, 1.0)) == pytest.approx(plain)
    for result in (advise(mdp, own, own), advise(mdp, own, taken, charge=1e12)):
        assert values(result) == pytest.approx(worth(*model, [None] * 3, 0))
        assert (result.status, result.solution.at(1)) == ("solved", None)
    counts, naive = [], (rewards + 0.9 * moves @ plain).argmax(axis=1)
    for charge in (0, 0.1, 0.3, 1, 9):
        result = advise(mdp, own, taken, charge=charge)
        counts.append(list(result.solution.expected_advice.values()))
        assert (values(result) >= worth(*model, naive, charge) - 1e-9).all()
    assert (np.diff(counts, axis=0) <= 1e-9).all()
    assert sum(counts[0]) > sum(counts[-1]) == 0


def test_the_learner_finds_the_best_advice_and_survives_saving(tmp_path):
    # The best action is seldom taken on advice; the second best nearly always is.
    mdp = MDP([[[1.0]] * 3], [[0, 0.8, 1]], discount=0.5, actions=["sit", "walk", "run"])
    learner, rng = AdviceLearner(mdp, {0: "sit"}, charge=0.1), np.random.default_rng(0)
    taken, twin, said = {"walk": 0.9, "run": 0.2}, None, []
    for turn in range(500):
        if turn == 15:
            learner.save(tmp_path / "a.json")
            twin = AdviceLearner.load(tmp_path / "a.json")
        said.append(advice := learner.choose(0))
        action = advice if rng.random() < taken[advice] else "sit"
        if twin:
            assert twin.choose(0) == advice
            twin.update(0, advice, action)
        learner.update(0, advice, action)
    assert said[0] == "run"
    assert said.count("walk") > 450
    assert all(
        low < taken[a] < high for a, (low, high) in learner.intervals()["0"].items() if a in taken
    )


def test_format_1_still_loads_and_damage_is_named(tmp_path):
    learner = AdviceLearner.load(SAVED)
    assert [learner.choose(state, step=0) for state in ("home", "park", "bed")] == [
        None,
        "walk",
        None,
    ]
    assert "0 of 40" in repr(learner)
    for change in ({"taken": [99] * 5}, {"model": {}}, {"upper": [1]}):
        (tmp_path / "a.json").write_text(json.dumps(json.loads(SAVED.read_text()) | change))
        with pytest.raises(InputError, match="damaged"):
            AdviceLearner.load(tmp_path / "a.json")


def test_bad_input():
    mdp = MDP([[[1.0]] * 2], [[0, 1]], horizon=2, actions=["sit", "walk"])
    for call, words in [
        (lambda: advise(mdp, [[0.5, 0.2]], 1), "add up to 0.7"),
        (lambda: advise(mdp, {0: "fly"}, 1), 'no action "fly"'),
        (lambda: advise(mdp, {0: "sit"}, {0: {"sit": 1}}), '"walk" is missing'),
        (lambda: advise(mdp, {0: "sit"}, 80), "at most 1"),
        (lambda: AdviceLearner(mdp, {0: "sit"}).choose(0), "step="),
    ]:
        with pytest.raises(InputError, match=words):
            call()
