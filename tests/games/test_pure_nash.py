from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from oracles import true_regrets

from regretless import games
from regretless.games import StrategicGame


@given(st.integers(0, 2**32), st.lists(st.integers(1, 3), min_size=1, max_size=3))
def test_agrees_with_brute_force(seed, shape):
    tables = np.random.default_rng(seed).integers(0, 3, (len(shape), *shape))
    expected = [
        list(cell)
        for cell in product(*map(range, shape))
        if not any(true_regrets(tables, [np.eye(n)[a] for n, a in zip(shape, cell, strict=True)]))
    ]
    solution = games.pure_nash(StrategicGame(tables)).solution
    assert solution.profiles.tolist() == expected
    assert [e.payoffs for e in solution] == [tuple(tables[:, *cell]) for cell in expected]


def test_a_difference_below_double_precision_counts():
    game = StrategicGame([[[2**53 + 1, 0], [2**53, 0]], [[1, 0], [1, 0]]])
    assert games.pure_nash(game).solution.profiles.tolist() == [[0, 0]]


def test_none_is_a_complete_answer():
    result = games.pure_nash(StrategicGame.zero_sum([[1, -1], [-1, 1]]))
    assert (result.status, len(result.solution), result.solution.complete) == ("solved", 0, True)


def test_all_ties_and_a_limit():
    game = StrategicGame.zero_sum(np.zeros((70, 70)))
    assert len(games.pure_nash(game).solution) == 4900
    result = games.pure_nash(game, time_limit=0)
    assert (result.status, result.solution.complete) == ("limit", False)
