"""What every policy promises. A new one is found through its catalogue row."""

import copy
import inspect
import json
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from regretless import InputError, bandits
from regretless.bandits._policy import policy_classes

CLASSES = policy_classes()
ARMS = ["a", "b", "c", "d"]
NEEDS = {"budget": 2000, "horizon": 2000, "features": 2, "blocks": 1, "gap": 1.0, "stock": 1e6}
"""Values for the settings that have no default."""
VARIANTS = {
    "ucb1": [{}, {"discount": 0.9}],
    "thompson": [{}, {"discount": 0.9, "prior": (0.5, 0.5)}],
    "exp3": [{}, {"exploration": 0.2}],
    "linucb": [{}, {"shared": True}],
    "linear_thompson": [{}, {"shared": True}],
}


class Driver:
    """Makes a policy of one kind, and gives it the contexts and feedback that it needs."""

    def __init__(self, name, settings):
        self.kind = CLASSES[name]
        takes = inspect.signature(self.kind).parameters
        needed = {
            k: v for k, v in NEEDS.items() if k in takes and takes[k].default is takes[k].empty
        }
        self.settings = {**needed, "reward_range": (0, 1), **settings}
        self.per_arm = settings.get("shared") or "features" in needed

    def make(self, rng=0):
        return self.kind(ARMS, rng=rng, **self.settings)

    def context(self, policy, step):
        if self.kind in (bandits.LinLUCB, bandits.RoundRobinOLS):
            return step // 3
        rng = np.random.default_rng(step)
        return rng.normal(size=(len(policy.arms), 2) if self.per_arm else 2)

    def choose(self, policy, step, available=None):
        return policy.choose(self.context(policy, step), available)

    def update(self, policy, decision, reward):
        policy.update(decision, reward, *[0.5] * (self.kind is bandits.PrimalDual))

    def run(self, policy, steps):
        """Rewards come late and out of order, and some stay open."""
        seen = []
        for step in steps:
            seen.append(self.choose(policy, step).arm)
            while len(policy.pending) > 3:
                self.update(policy, policy.pending[step % 3], step * 7 % 11 / 10)
        return seen


def cases():
    for name in sorted(CLASSES):
        for settings in VARIANTS.get(name, [{}]):
            yield pytest.param((name, settings), id="-".join([name, *settings]))


@pytest.fixture(params=cases())
def driver(request):
    return Driver(*request.param)


@pytest.fixture
def policy(driver):
    """A policy in mid-run, with open decisions."""
    made = driver.make()
    driver.run(made, range(30))
    return made


def test_every_public_policy_is_in_the_catalogue():
    public = {getattr(bandits, name) for name in bandits.__all__}
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, bandits.Policy)}
    assert kinds - {bandits.Policy} == set(CLASSES.values())


def test_a_seed_repeats_and_seeds_differ(driver):
    runs = [tuple(driver.run(driver.make(seed), range(40))) for seed in (0, 0)]
    assert runs[0] == runs[1]
    assert driver.make(0).to_dict() != driver.make(1).to_dict()


def test_a_policy_without_a_seed_draws_afresh_and_reports_what_repeats_it(driver):
    one, other = (Context().run(driver.kind, ARMS, **driver.settings) for _ in range(2))
    assert one.to_dict()["random"] != other.to_dict()["random"]
    again = driver.make(one.seed)
    assert driver.run(again, range(40)) == driver.run(one, range(40))
    assert bandits.Policy.from_dict(one.to_dict()).seed == one.seed
    assert f"seed {one.seed}" in repr(one)
    assert driver.make(np.random.default_rng(0)).seed is None


def test_a_loaded_policy_continues_identically(driver, policy, tmp_path):
    policy.save(tmp_path / "state.json")
    copies = [
        bandits.Policy.load(tmp_path / "state.json"),
        driver.kind.from_dict(policy.to_dict()),
        pickle.loads(pickle.dumps(policy)),
    ]
    expected = driver.run(policy, range(30, 90))
    for other in copies:
        assert type(other) is driver.kind
        assert driver.run(other, range(30, 90)) == expected
        assert other.to_dict() == policy.to_dict()


@pytest.mark.parametrize("available", [None, ["d", "b", "a"]])
def test_draws_follow_the_stated_probabilities(driver, policy, available):
    context, before = driver.context(policy, 30), policy.to_dict()
    stated = dict(zip(ARMS, policy.probabilities(context, available), strict=True))
    assert policy.to_dict() == before
    assert sum(stated.values()) == pytest.approx(1)
    assert available is None or stated["c"] == 0
    rng, drawn = np.random.default_rng(0), []
    for _ in range(600):
        other = driver.kind.from_dict(before)
        other._reseed(rng)
        drawn.append(other.choose(context, available))
    counts = Counter(decision.arm for decision in drawn)
    for arm, chance in stated.items():
        assert stats.binomtest(counts[arm], len(drawn), min(chance, 1)).pvalue > 1e-4
    driver.run(other, range(31, 40))  # A probability is that of its own moment, even asked late.
    last = drawn[-1]
    assert last.probability == pytest.approx(stated[last.arm], abs=1e-9 + last.probability_error)


def test_refusals_change_nothing(driver, policy):
    done, waiting = driver.choose(policy, 30), driver.choose(policy, 31)
    driver.update(policy, done, 1.0)
    before = policy.to_dict()
    bad_rewards = np.nan, np.inf, -0.1, 1.5, 10**400, "1", None, [1.0], 1j
    refused = [
        *((lambda r=r: driver.update(policy, waiting, r), "reward") for r in bad_rewards),
        (lambda: driver.update(policy, done, 1.0), "already has its reward"),
        (lambda: driver.update(policy, done.id, 0.0), "already has its reward"),
        (lambda: driver.update(policy, 999, 1.0), "not made by this policy"),
        (lambda: driver.update(policy, "a", 1.0), "Expected a decision"),
        (lambda: policy.cancel(done), "already has its reward"),
        (lambda: driver.choose(policy, 32, ["a", "B"]), 'no arm "B". Did you mean "b"'),
        (lambda: driver.choose(policy, 32, []), "No arm is available"),
        (lambda: driver.choose(policy, 32, "ab"), "list of arms"),
        (lambda: policy.retire_arm("z"), 'no arm "z"'),
        (lambda: policy.add_arm("a"), 'already an arm "a"'),
    ]
    for call, message in refused:
        with pytest.raises(InputError, match=message):
            call()
        assert policy.to_dict() == before


def test_a_new_arm_is_explored_and_a_retired_one_is_not(driver, policy):
    waiting = driver.choose(policy, 30)
    policy.retire_arm(waiting.arm)
    policy.add_arm("new")
    policy = copy.deepcopy(policy)
    driver.update(policy, waiting, 1.0)
    seen = driver.run(policy, range(31, 400))
    assert "new" in seen
    assert waiting.arm not in seen


def test_a_cancelled_decision_is_closed(driver, policy):
    decision = driver.choose(policy, 30)
    policy.cancel(decision)
    assert decision.id not in policy.pending
    with pytest.raises(InputError, match="cancelled"):
        driver.update(policy, decision, 1.0)


def test_the_state_does_not_grow(driver):
    def numbers(data):
        parts = data.values() if isinstance(data, dict) else data
        return sum(map(numbers, parts)) if isinstance(data, dict | list) else 1

    policy = driver.make()
    driver.run(policy, range(300))
    early = numbers(policy.to_dict())
    driver.run(policy, range(300, 1500))
    assert numbers(policy.to_dict()) <= 1.5 * early


def test_a_damaged_state_is_refused(policy):
    good = policy.to_dict()
    for key in good.keys() - {"seed"}:
        with pytest.raises(InputError):
            bandits.Policy.from_dict({name: good[name] for name in good if name != key})
    for change, message in [
        ({"version": 2}, "Upgrade"),
        ({"seed": "7"}, "seed"),
        ({"policy": "nonesuch"}, "no policy"),
        ({"pending": [[0, "a", [1.0] * 99]]}, "damaged"),
    ]:
        with pytest.raises(InputError, match=message):
            bandits.Policy.from_dict(good | change)


@pytest.mark.parametrize(
    "name", ["epsilon_greedy", "ucb1", "kl_ucb", "thompson", "exp3", "linucb", "linear_thompson"]
)
def test_impossible_counts_never_reach_compiled_code(name):
    driver = Driver(name, {})
    driver.run(policy := driver.make(), range(30))
    state = policy.to_dict()
    state["learned"] = {key: (-np.array(part)).tolist() for key, part in state["learned"].items()}
    with pytest.raises(InputError, match="damaged"):
        driver.kind.from_dict(state)


def test_a_negative_sum_of_successes_is_refused():
    state = bandits.Thompson(2).to_dict()
    state["learned"]["arms"][0][1] = -5.0  # No gamma draw with this shape would ever end.
    with pytest.raises(InputError, match="damaged"):
        bandits.Thompson.from_dict(state)


@pytest.mark.parametrize(
    "name", ["linucb", "linear_thompson", "colstim", "explore_models_then_commit"]
)
def test_only_available_arms_need_features(name):
    driver = Driver(name, {"shared": True} if name.startswith("lin") else {})
    driver.run(policy := driver.make(), range(300))
    rows, some = dict(zip(ARMS, driver.context(policy, 0), strict=True)), ["d", "b"]
    fewer, twin = {arm: rows[arm] for arm in some}, copy.deepcopy(policy)
    assert policy.probabilities(fewer, some) == pytest.approx(policy.probabilities(rows, some))
    policy.update(policy.choose(fewer, some), 1.0)
    twin.update(twin.choose(rows, some), 1.0)
    assert policy.to_dict() == twin.to_dict()
    with pytest.raises(InputError, match='no features for arm "a"'):
        policy.choose(fewer, ["a", "b"])


def test_a_state_of_format_1_opens_whole(driver):
    saved = json.loads((Path(__file__).parent / "format_1.json").read_text())
    states = [state for state in saved if state["policy"] == driver.kind._name]
    assert states
    for state in states:
        assert driver.kind.from_dict(state).to_dict() == state


def test_a_file_that_is_cut_short_or_of_another_kind_is_named(tmp_path):
    path = tmp_path / "state.json"
    bandits.UCB1(2).save(path)
    with pytest.raises(InputError, match="saved UCB1, not a Thompson"):
        bandits.Thompson.load(path)
    path.write_text(path.read_text()[:50])
    with pytest.raises(InputError, match=r"state\.json: this is not JSON"):
        bandits.UCB1.load(path)


def test_threads_can_share_a_policy():
    policy = bandits.Thompson(3)

    def serve(_):
        for _ in range(5000):
            policy.update(policy.choose(), 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, range(4)))
    state = policy.to_dict()
    assert state["decisions"] == sum(row[0] for row in state["learned"]["arms"]) == 20_000


def test_names_keep_their_type():
    policy = bandits.Policy.from_dict(json.loads(json.dumps(bandits.UCB1([1, "1"]).to_dict())))
    assert policy.arms == (1, "1")
    for arms in ([], 0, "abc", [1.5], [True], [None]):
        with pytest.raises(InputError, match="arm"):
            bandits.UCB1(arms)
