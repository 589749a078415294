"""The simulator: its luck, its executors, its limits and its intervals."""

import json
import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextvars import Context
from functools import partial

import numpy as np
import pytest
from scipy import stats

from regretless import InputError, Interrupted, bandits
from regretless._numerics.curves import Curves, standings, summarised
from regretless.bandits._policy import policy_classes
from regretless.bandits._regret import methods as catalogue
from regretless.bandits._simulation.rounds import play

CLICKS = bandits.Bernoulli({"old": 0.3, "new": 0.5})


class First:
    """Always plays the first arm, and keeps what it is told."""

    def __init__(self, arms, heard=None):
        self.arms, self.heard = arms, [] if heard is None else heard

    def choose(self, context, available):
        return self.arms[0]

    def update(self, decision, reward):
        self.heard.append(reward)


class Ramp:
    arms = ("flat", "rising")

    def draw(self, step, rng):
        return bandits.Round(rewards=[0, step], means={"flat": 0, "rising": step})


def curves(*arguments, **options):
    return bandits.simulate(*arguments, **{"horizon": 200, "runs": 6} | options).solution


def test_policies_meet_the_same_luck_and_seeds_do_not():
    one, other = [], []
    curves([partial(First, heard=one), partial(First, heard=other)], CLICKS, runs=2)
    assert one == other
    assert one[:200] != one[200:]


def test_a_curve_depends_only_on_its_own_policy_and_the_seed():
    alone = curves("thompson", CLICKS).curve("thompson").finals
    crowd = curves(["ucb1", "thompson"], [bandits.Bernoulli([0, 1]), CLICKS], runs=9, points=7)
    assert crowd.curve("thompson", "bernoulli #2").finals[:6] == pytest.approx(alone)
    assert (curves("thompson", CLICKS, rng=1).curve("thompson").finals != alone).any()


@pytest.mark.parametrize(
    "pool",
    [
        ThreadPoolExecutor,
        partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn")),
    ],
    ids=["threads", "processes"],
)
def test_an_executor_changes_no_number(pool):
    policies = ["thompson", bandits.UCB1(CLICKS.arms)]
    with pool(2) as executor:
        shared = curves(policies, CLICKS, runs=131, executor=executor, time_limit=600)
    assert shared.to_dict() == curves(policies, CLICKS, runs=131).to_dict()


def test_processes_name_what_cannot_be_sent():
    with ProcessPoolExecutor(1) as executor, pytest.raises(InputError, match=r'"mine".*threads'):
        curves({"mine": lambda arms: First(arms)}, CLICKS, executor=executor)


@pytest.mark.parametrize("name", [row.name for row in catalogue.METHODS])
def test_a_compiled_run_is_the_live_run_step_for_step(name):
    linear = policy_classes()[name]._reads_context
    world = bandits.Linear([[1, 0], [0, 1], [0.5, 0.5]]) if linear else CLICKS
    (rounds,) = world._deal(300, np.random.default_rng(1))
    compiled, live = (
        policy_classes()[name](world.arms, rng=5),
        policy_classes()[name](world.arms, rng=5),
    )
    chosen, earned = play(compiled, rounds, world._arms)
    for step, noise in enumerate(rounds.noise):
        decision = live.choose(rounds.contexts[step] if linear else None)
        level = rounds.levels[step if linear else 0, chosen[step]]
        reward = level + noise if linear else float(noise < level)
        assert (decision.arm, reward) == (world.arms[chosen[step]], earned[step])
        live.update(decision, reward)
    assert live.to_dict() == compiled.to_dict()


def test_own_policy_in_own_environment():
    curve = curves(First, Ramp(), horizon=10, points=3).curve("First")
    assert (curve.steps.tolist(), curve.mean.tolist()) == ([4, 7, 10], [6, 21, 45])


def test_regret_adds_up_across_blocks_and_phases():
    world = bandits.Bernoulli([[0, 1], [0.5, 0.5]], period=10_000)
    curve = curves(First, world, horizon=40_000, runs=1, points=4).curve("First")
    assert curve.mean.tolist() == [5000, 5000, 10_000, 10_000]


def test_the_interval_is_students():
    curve = curves("uniform", CLICKS).curve("uniform")
    expected = stats.ttest_1samp(curve.finals, 0).confidence_interval()
    assert (curve.intervals[-1, 0], curve.intervals[-1, 1]) == pytest.approx(tuple(expected))


def test_one_seed_has_no_interval():
    data = json.dumps(curves("ucb1", CLICKS, runs=1).to_dict(), allow_nan=False)
    assert json.loads(data)["curves"][0]["intervals"][-1] is None


def standing(measure, table):
    made = (
        summarised(("world", str(i), measure), np.ones(1, int), row[:, None], np.zeros(1))
        for i, row in enumerate(np.array(table, float))
    )
    return standings(Curves(tuple(made), len(table[0])))


def test_standings_are_paired_and_follow_the_measure():
    table = [[10, 200, 3000], [11, 201.1, 3000.9]]
    assert [(one.leader, one.clear) for one in standing("regret", table)] == [("0", True)]
    assert [(one.leader, one.clear) for one in standing("reward", table)] == [("1", True)]
    assert standing("spent", table) == []
    assert not standing("error", [[0, 0], [1, 1]])[0].clear


def test_equal_policies_seldom_have_a_clear_winner():
    tables = np.random.default_rng(0).normal(size=(300, 3, 10))
    assert np.mean([standing("regret", table)[0].clear for table in tables]) <= 0.05


def test_ctrl_c_keeps_the_finished_seeds():
    made = []

    def third_is_interrupted(arms):
        made.append(arms)
        if len(made) == 3:
            raise KeyboardInterrupt
        return bandits.UCB1(arms)

    with pytest.raises(Interrupted) as caught:
        curves(third_is_interrupted, CLICKS)
    assert (caught.value.result.status, caught.value.result.solution.runs) == ("limit", 2)


@pytest.mark.parametrize("threads", [False, True])
def test_a_limit_ends_an_endless_run(threads):
    with ThreadPoolExecutor(1) as pool:
        limits = {"executor": pool if threads else None, "time_limit": 0.05}
        result = bandits.simulate("ucb1", CLICKS, horizon=10**14, **limits)
    assert (result.status, result.solution.curves) == ("limit", ())


def test_memory_does_not_grow_with_the_horizon():
    def peak(horizon):
        tracemalloc.start()
        curves("ucb1", CLICKS, horizon=horizon, runs=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    curves("ucb1", CLICKS)
    assert peak(5_000_000) < 1.2 * peak(100_000)


@pytest.mark.parametrize(
    ("policies", "world", "options", "words"),
    [
        ("ucb9", CLICKS, {}, "no policy"),
        ([], CLICKS, {}, "no policies"),
        (3, CLICKS, {}, "must be a name"),
        (partial(bandits.UCB1, wdth=1), CLICKS, {}, "setting that it does not have"),
        (bandits.UCB1(3), CLICKS, {}, "arms must be the environment's"),
        ("ucb1", [0.1, 0.2], {}, "not an environment"),
        ("thompson", bandits.Gaussian([0, 1]), {}, "bounded rewards"),
        (bandits.UCB1(Ramp.arms), Ramp(), {}, "outside the declared range"),
        (lambda arms: First(["typo"]), CLICKS, {}, 'no arm "typo"'),
        ("linucb", CLICKS, {}, "context"),
        ("ucb1", CLICKS, {"horizon": 0}, "horizon"),
        ("ucb1", CLICKS, {"runs": 1.5}, "runs"),
        ("ucb1", CLICKS, {"executor": 4}, "executor"),
    ],
)
def test_bad_input(policies, world, options, words):
    with pytest.raises(InputError, match=words):
        curves(policies, world, **options)


class Wrapped:
    def __init__(self, arms):
        self.inner = bandits.Thompson(arms)
        self.choose, self.update = self.inner.choose, self.inner.update


@pytest.mark.parametrize(
    "entrant",
    [
        lambda arms: lambda names: bandits.Thompson(names),
        lambda arms: bandits.Thompson(arms),
        lambda arms: bandits.SequentialHalving(arms, budget=20),
        lambda arms: Wrapped,
        lambda arms: Wrapped(arms),
    ],
    ids=["function", "instance", "sampling instance", "wrapper", "wrapper's instance"],
)
def test_policies_made_without_a_seed_repeat_in_a_simulation_and_differ_between_runs(entrant):
    world = bandits.Gaussian(list(np.linspace(0.2, 0.8, 60)), noise=1e-9)

    def finals():
        found = bandits.simulate(entrant(world.arms), world, horizon=20, runs=6)
        return found.solution.curves[0].finals.tolist()

    first, second = (Context().run(finals) for _ in range(2))
    assert first == second
    assert len(set(first)) > 1


def test_solutions_are_looked_up_by_label_and_environments_are_shown():
    assert curves("ucb1", CLICKS)["ucb1"].measure == "regret"
    assert bandits.best_arm(len, ["", "a"], budget=4).solution["a"] == 1
    found = bandits.compare_arms([("A", 1, 2), ("A", 1, 3), ("B", 1, 1)]).solution
    assert found["B"] == pytest.approx(-1.5)
    with pytest.raises(InputError, match='no arm "C"'):
        found["C"]
    assert "<td>0.25</td>" in bandits.Bernoulli({"old": [0.25, 0.5]}, period=2)._repr_html_()
