import json

import numpy as np
import pytest
from scipy.optimize import linprog

from regretless import games
from regretless._core.errors import InputError
from regretless.games._sampled.checker import SampledChecker, SampledGame
from regretless.games._sampled.methods import gradient, softmax


def oracles(table):
    return (
        lambda row, column: table[row, column],
        lambda mix: int((table[:, list(mix)] @ list(mix.values())).argmax()),
        lambda mix: int((list(mix.values()) @ table[list(mix)]).argmin()),
    )


def true_regret(table, found):
    (rows, columns), (x, y) = map(list, found.actions), found.strategies
    return (table[:, columns] @ y).max() - (x @ table[rows]).min()


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
def test_double_oracle_finds_the_value_of_the_whole_table(scale):
    table = np.random.default_rng(0).random((40, 30)) + 1
    value = -1 / linprog(-np.ones(30), table, np.ones(40)).fun
    result = games.oracle_nash(*oracles(table * scale), start=(0, 0))
    assert result.status == "solved"
    assert result.solution.payoffs[0] / scale == pytest.approx(value)
    assert true_regret(table * scale, result.solution) <= result.certificate.bound <= 1e-9 * scale
    assert "best responses" in result.certificate.assumes
    assert json.loads(json.dumps(result.to_dict()))["question"] == "oracle_nash"


@pytest.mark.parametrize("limit", [{"max_rounds": 3}, {"time_limit": 0}])
def test_a_limit_has_a_true_bound(limit):
    table = np.random.default_rng(1).random((40, 30)) + 1
    result = games.oracle_nash(*oracles(table), start=(0, 0), **limit)
    assert result.status == "limit"
    assert result.certificate.bound == pytest.approx(true_regret(table, result.solution))
    low, high = result.solution.lower_bound, result.solution.upper_bound
    assert low < -1 / linprog(-np.ones(30), table, np.ones(40)).fun < high


def test_an_oracle_that_is_caught_out_is_named():
    table = np.random.default_rng(0).random((9, 9))
    payoff, best_row, _ = oracles(table)
    with pytest.raises(InputError, match=r"best_column returned .* does better"):
        games.oracle_nash(payoff, best_row, oracles(-table)[2], start=(0, 0))
    with pytest.raises(InputError, match="hashable"):
        games.oracle_nash(payoff, lambda mix: [0], best_row, start=(0, 0))
    with pytest.raises(InputError, match="returned nan"):
        games.oracle_nash(*oracles(table * np.nan), start=(0, 0))


def simulator(tables, noisy=False):
    def play(actions, rng):
        means = tables[(slice(None), *actions.T)].T
        return rng.random(means.shape) < means if noisy else means

    return play


def test_the_gradient_is_unbiased():
    rng, shape = np.random.default_rng(0), (2, 3, 2)
    tables, logits = rng.random((3, *shape)), rng.normal(size=7)
    game = SampledGame(simulator(tables, noisy=True), shape, 0, 1)

    def loss(logits):
        x, y, z = np.split(softmax(game, logits), [2, 5])
        values = (
            np.einsum("abc,b,c", tables[0], y, z) - 0.1 * np.log(x),
            np.einsum("abc,a,c", tables[1], x, z) - 0.1 * np.log(y),
            np.einsum("abc,a,b", tables[2], x, y) - 0.1 * np.log(z),
        )
        return sum(own.size * own.var() for own in values)

    exact = np.array([(loss(logits + h) - loss(logits - h)) / 2e-6 for h in 1e-6 * np.eye(7)])
    drawn = np.array([gradient(game, logits, 0.1, 8, rng) for _ in range(6000)])
    assert (np.abs(drawn.mean(axis=0) - exact) < 4 * drawn.std(axis=0) / 6000**0.5).all()


def test_the_checker_covers_a_wrong_answer():
    pennies = np.array([np.eye(2), 1 - np.eye(2)])
    game = SampledGame(simulator(pennies, noisy=True), (2, 2), 0, 1)
    for seed in range(100):
        checker = SampledChecker(game, 0.95, np.random.default_rng(seed))
        certificate, _ = checker.check(np.array([0.75, 0.25] * 2), 0.01, 4000)
        assert 0.5 <= certificate.bound < 0.8  # By hand: 1/8 for one player, 3/8 for the other.


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("method", ["auto", "sampled_regret_matching", "nash_loss_descent"])
def test_sampled_bound_covers_the_true_regret(noisy, method):
    tables = np.random.default_rng(0).random((4, 3, 3, 3, 3))
    result = games.sampled_nash(
        simulator(tables, noisy), [3] * 4, payoff_range=(0, 1), method=method
    )
    exact = games.check(games.StrategicGame(tables), result.solution.strategies).certificate
    assert exact.bound <= result.certificate.bound
    assert (result.status == "solved") == (result.certificate.bound <= 0.08)
    assert result.status == "solved" or method == "sampled_regret_matching"  # It stalls here.


def test_scale_changes_nothing():
    tables = np.random.default_rng(1).random((3, 2, 2, 2))
    small, large = (
        games.sampled_nash(simulator(tables * k), [2] * 3, payoff_range=(0, k), max_steps=400)
        for k in (1e-9, 1e9)
    )
    assert np.allclose(small.solution.strategies, large.solution.strategies)


def test_sampled_limits_and_bad_input():
    play = simulator(np.array([[[1, 1], [0, 0]], [[1, 0], [1, 0]]]))
    result = games.sampled_nash(play, {"A": ["x", "y"], "B": 2}, payoff_range=(0, 1), time_limit=0)
    assert (result.status, result.solution.actions[0]) == ("limit", ("x", "y"))
    assert result.certificate.bound >= 1  # Each of two uniform players forgoes a half.
    with pytest.raises(InputError, match="outside payoff_range"):
        games.sampled_nash(play, [2, 2], payoff_range=(0, 0.5))
    with pytest.raises(InputError, match="returned shape"):
        games.sampled_nash(lambda actions, rng: actions[:, 0], [2, 2], payoff_range=(0, 1))
