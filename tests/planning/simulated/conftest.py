"""Small models, with their true values worked out by dense linear algebra."""

import json

import numpy as np
import pytest

from regretless import planning


@pytest.fixture
def case(data):
    def load(name, **objective):
        cases = json.loads((data / "planning" / "cases.json").read_text())
        found = next(case for case in cases if case["name"] == name)
        moves = np.zeros((found["states"], found["actions"], found["states"]))
        rewards = np.zeros(moves.shape[:2])
        for state, action, to, chance in found["transitions"]:
            moves[state, action, to] += chance
        for state, action, reward in found["rewards"]:
            rewards[state, action] = reward
        return planning.MDP(moves, rewards, **objective), moves, rewards

    return load


@pytest.fixture
def dense():
    def make(seed, states=4, actions=3):
        rng = np.random.default_rng(seed)
        moves = rng.dirichlet(np.full(states, 0.5), (states, actions))
        return moves, rng.random((states, actions))

    return make


@pytest.fixture
def worth():
    def solve(moves, rewards, policy, discount):
        rows = np.arange(len(moves))
        chain = np.eye(len(moves)) - discount * moves[rows, policy]
        return np.linalg.solve(chain, rewards[rows, policy])

    return solve
