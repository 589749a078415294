from itertools import islice, pairwise

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import minimize

from regretless import InputError
from regretless._core.clock import OutOfTime
from regretless.planning import MDP, check, optimize_proxy, reward_angle, worst_case_policy
from regretless.planning._goodhart.checker import best_sure_gain, largest_fall
from regretless.planning._goodhart.methods import early_stop, optimum, soft_policies
from regretless.planning._goodhart.model import cone


class World:
    """A random model, with its geometry worked out in dense arrays."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.moves, self.rewards = (
            self.rng.dirichlet(np.full(4, 0.3), (4, 3)),
            self.rng.random((4, 3)),
        )
        self.mdp = MDP(self.moves, self.rewards, discount=0.9)
        self.basis = null_space(np.repeat(np.eye(4), 3, axis=1) - 0.9 * self.moves.reshape(12, 4).T)
        proxy = self.basis @ self.basis.T @ self.rewards.ravel()
        self.length = np.linalg.norm(proxy)
        self.axis, self.origin = proxy / self.length, self.visits(np.full(12, 1 / 3))

    def visits(self, policy):
        policy = np.reshape(policy, (4, 3))
        chain = np.einsum("sa,san->sn", policy, self.moves)
        return (
            np.linalg.solve(np.eye(4) - 0.9 * chain.T, np.full(4, 0.25))[:, None] * policy
        ).ravel()

    def tilted(self, degrees, towards):
        side, q = towards - (towards @ self.axis) * self.axis, np.radians(degrees)
        return self.length * (np.cos(q) * self.axis + np.sin(q) * side / np.linalg.norm(side))


def chances(result):
    return np.array([list(row.values()) for row in result.solution.policy.values()])


@pytest.mark.parametrize("seed", range(5))
def test_the_stop_is_safe_and_no_earlier_than_needed(seed):
    world = World(seed)
    posed = cone(world.mdp, 40, None)
    path = [world.visits(policy) for policy in next(early_stop(posed, None)).path]
    result = optimize_proxy(world.mdp, angle=40)
    assert (result.status, len(result.solution.path)) == ("solved", len(path))
    assert len(path) > 10
    for degrees in np.linspace(0, 40, 50):
        truth = world.tilted(degrees, world.basis @ world.rng.normal(size=8))
        assert all(truth @ (b - a) >= 0 for a, b in pairwise(path))
        assert truth @ (path[-1] - path[0]) >= result.solution.sure_gain > 0
    assert reward_angle(world.mdp, truth.reshape(4, 3)) == pytest.approx(40)
    refused = world.visits(list(soft_policies(posed))[len(path) - 1])
    move = refused - path[-1]
    fall = -world.tilted(40, -move) @ move
    assert 0 < fall <= largest_fall(posed, [*path, refused])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("question", [optimize_proxy, worst_case_policy])
def test_no_angle_reaches_the_optimum_and_shaping_changes_nothing(seed, question):
    world, best = World(seed), np.zeros(4)
    for _ in range(400):
        best = (world.rewards + 0.9 * world.moves @ best).max(axis=1)
    assert question(world.mdp, angle=0).solution.proxy_return == pytest.approx(best.mean())
    result, potential = question(world.mdp, angle=50), 10 * world.rng.normal(size=4)
    assert result.solution.given_up == pytest.approx(
        best.mean() - result.solution.proxy_return, abs=1e-8
    )
    shaped = world.rewards + 0.9 * world.moves @ potential - potential[:, None]
    other = question(MDP(world.moves, -shaped, discount=0.9, cost=True), angle=50)
    assert chances(other) == pytest.approx(chances(result), abs=1e-6)


@pytest.mark.parametrize("degrees", [5, 30, 60, 85])
@pytest.mark.parametrize("seed", range(3))
def test_the_worst_case_against_a_general_optimiser(seed, degrees):
    world = World(seed)

    def loss(z):
        return -world.tilted(degrees, -world.basis @ z) @ world.basis @ z

    inside = {"type": "ineq", "fun": lambda z: world.origin + world.basis @ z}
    peer = minimize(loss, np.full(8, 0.01), constraints=inside, tol=1e-12, options={"maxiter": 500})
    result = worst_case_policy(world.mdp, angle=degrees)
    assert result.status == "solved"
    assert result.solution.sure_gain == pytest.approx(-peer.fun, abs=1e-4)
    assert result.solution.sure_gain + result.certificate.bound >= -peer.fun - 1e-7
    assert check(world.mdp, result, angle=degrees)
    posed, false = cone(world.mdp, degrees, None), np.zeros(12)
    assert best_sure_gain(posed, false, optimum(world.mdp, false)[1], world.origin) >= -peer.fun


def test_the_checker_refuses_the_proxy_optimum():
    mdp = MDP([[[1.0]] * 3], [[0, 1, 1]], discount=0.5)
    audit = check(mdp, [[0, 1, 0]], angle=60)
    # By hand: the move, of length sqrt(24) / 3, is 60 degrees from a proxy of length sqrt(6) / 3.
    assert not audit
    assert audit.certificate.bound == pytest.approx(2 / 3)


def test_limits_flat_rewards_and_bad_input():
    mdp = World(0).mdp
    for question in (optimize_proxy, worst_case_policy):
        assert question(mdp, angle=30, time_limit=0).status == "limit"
        assert question(MDP([[[1.0]] * 2], [[3, 3]], discount=0.5), angle=30).status == "solved"
    for options, words in [
        ({"angle": 90}, "below 90"),
        ({"angle": 9, "start": "x"}, 'no state "x"'),
    ]:
        with pytest.raises(InputError, match=words):
            optimize_proxy(mdp, **options)


def test_a_limit_keeps_the_steps_taken(monkeypatch):
    def five_steps(posed):
        yield from islice(soft_policies(posed), 5)
        raise OutOfTime

    monkeypatch.setattr("regretless.planning._goodhart.methods.soft_policies", five_steps)
    result = optimize_proxy(World(0).mdp, angle=10)
    assert (result.status, len(result.solution.path)) == ("limit", 6)
