import json
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import assert_equilibrium, exactly, true_regrets, uniform, zero_sum_gap

from regretless import InputError, games
from regretless.games import StrategicGame

seeds = st.integers(0, 2**32)


@pytest.mark.parametrize(("n", "value"), [(100, 0.5020803009), (500, 0.5003004070)])
def test_random_zero_sum_values_match_other_solvers(n, value):
    table = uniform((n, n))[0]
    result = games.nash(StrategicGame.zero_sum(table))
    assert result.solution.payoffs == pytest.approx((value, -value), abs=1e-9)
    assert zero_sum_gap(table, result) <= result.certificate.bound <= 2e-9
    assert result.method == ("first_order" if n == 500 else "simplex")


def blotto(soldiers, fields):
    bars = np.array(list(combinations(range(soldiers + fields - 1), fields - 1)))
    plans = np.diff(bars, prepend=-1, append=soldiers + fields - 1)
    return np.sign(plans[:, None] - plans[None, :]).sum(axis=2)


LARGE = {
    "blotto": lambda rng: blotto(12, 4),
    "majority blotto": lambda rng: np.sign(blotto(13, 4)),
    "rank ten": lambda rng: rng.normal(size=(300, 10)) @ rng.normal(size=(10, 300)),
    "zeros and ones": lambda rng: rng.integers(0, 2, (300, 300)),
    "scaled": lambda rng: rng.normal(size=(300, 300)) * 10 ** rng.uniform(-6, 0, (300, 1)),
    "clones": lambda rng: rng.random((200, 200))[np.ix_(*rng.integers(0, 200, (2, 400)))],
    "identity": lambda rng: np.eye(300),
    "saddle point": lambda rng: np.add.outer(rng.random(300), rng.random(300)),
    "tall": lambda rng: rng.random((20_000, 4)),
    "wide": lambda rng: rng.random((100, 2000)),
    "one outlier": lambda rng: rng.random((300, 300)) - 1e7 * np.eye(1, 90_000).reshape(300, 300),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_structured_zero_sum_games(name):
    table = LARGE[name](np.random.default_rng(0))
    result = games.nash(StrategicGame.zero_sum(table))
    assert result.status == "solved"
    assert zero_sum_gap(table, result) <= 2e-9 * np.ptp(table)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_constant_sum_up_to_rounding_is_solved_as_zero_sum(dtype):
    table = uniform((30, 30))[0].astype(dtype)
    tables = [table.astype(float), (dtype(10.1) - dtype(3) * table).astype(float)]
    result = games.nash(StrategicGame(tables))
    assert_equilibrium(tables, result)
    assert result.method == "simplex"


@pytest.mark.parametrize("noise", [10.0, 0.3])
def test_large_bimatrix_games_with_short_and_long_paths(noise):
    a, b = np.random.default_rng(0).normal(size=(2, 180, 190))
    b = noise * b - a
    result = games.nash(StrategicGame([a, b]))
    x, y = result.solution.strategies
    assert result.method == "lemke_howson"
    assert (a @ y).max() - x @ a @ y + (x @ b).max() - x @ b @ y <= result.certificate.bound < 1e-7


@pytest.mark.parametrize("shape", [(10,) * 3, (5,) * 5])
def test_a_hundred_random_games_with_many_players(shape):
    results = [games.nash(StrategicGame(uniform(shape, seed))) for seed in range(100)]
    assert [result.status for result in results] == ["solved"] * 100
    seed = [result.method for result in results].index("newton")
    assert_equilibrium(uniform(shape, seed), results[seed])


@given(seeds, st.integers(1, 12), st.integers(1, 12), st.integers(2, 4))
def test_exact_answers_on_degenerate_games_have_no_regret(seed, m, n, levels):
    tables = np.random.default_rng(seed).integers(0, levels, (2, m, n))
    result = games.nash(StrategicGame(tables), exact=True)
    assert true_regrets(tables, result.solution.exact.strategies) == [0, 0]
    assert (result.certificate.bound, result.certificate.kind) == (0, "exact")


@given(seeds, st.integers(-30, 30), st.integers(0, 25), st.sampled_from([(9, 10), (3, 2, 3)]))
def test_scale_shift_and_order_do_not_matter(seed, scale, shift, shape):
    rng = np.random.default_rng(seed)
    tables = [exactly(table) for table in rng.integers(-9, 10, (len(shape), *shape))]
    order = rng.permutation(shape[0])
    moved = [table[order] for table in tables]
    moved[0] = (moved[0] + 10**shift) * Fraction(10) ** scale
    result = games.nash(StrategicGame(moved))
    assert_equilibrium(moved, result)
    first, *others = result.solution.strategies
    assert games.check(StrategicGame(tables), [first[np.argsort(order)], *others]).passed


def test_exact_answer_when_floats_cannot_see_the_difference():
    tables = [exactly(table) for table in np.random.default_rng(3).integers(0, 2, (2, 10, 10))]
    tables[0] += exactly(np.random.default_rng(4).integers(0, 9, (10, 10))) / 10**40
    result = games.nash(StrategicGame(tables), exact=True)
    assert true_regrets(tables, result.solution.exact.strategies) == [0, 0]


def test_tolerance_is_on_total_regret_in_payoff_units():
    table = 1000 * uniform((300, 300))[0]
    result = games.nash(StrategicGame.zero_sum(table), tol=5.0)
    assert result.status == "solved"
    assert 1e-6 < zero_sum_gap(table, result) <= result.certificate.bound <= 5.0


def test_a_tolerance_beyond_floats_is_a_limit():
    result = games.nash(StrategicGame.zero_sum(uniform((20, 20))[0]), tol=0)
    assert result.status == "limit"
    assert 0 < result.certificate.bound < 1e-13


def test_no_time_still_gives_a_true_bound():
    tables = uniform((6, 5, 4))
    result = games.nash(StrategicGame(tables), time_limit=0)
    assert result.status == "limit"
    assert 0 < sum(true_regrets(tables, result.solution.strategies)) <= result.certificate.bound


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tol": -1}, "tol"),
        ({"tol": float("nan")}, "tol"),
        ({"time_limit": "soon"}, "time_limit"),
        ({"rng": -1}, "seed"),
        ({"exact": True}, "two players"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(InputError, match=words):
        games.nash(StrategicGame(uniform((2, 2, 2))), **options)


def test_an_array_is_not_a_game():
    with pytest.raises(InputError, match="zero_sum"):
        games.nash(np.eye(2))


def test_hard_games(data):
    cases = json.loads((data / "hard-games" / "cases.json").read_text())
    assert len(cases) >= 32
    for case in cases:
        game = StrategicGame(case["payoffs"])
        assert_equilibrium(case["payoffs"], games.nash(game))
        exact = games.nash(game, exact=True).solution.exact
        assert exact.to_dict()["strategies"] in case["equilibria"], case["name"]
        assert "value" not in case or exact.payoffs[0] == Fraction(case["value"])


def test_gambit_games(data):
    records = json.loads((data / "gambit" / "expected.json").read_text())["games"]
    tables = [record for record in records if record["form"] == "nfg"]
    assert len(tables) == 35
    for record in tables:
        game = games.read(data / "gambit" / record["path"])
        assert_equilibrium([t.sign * t.numbers.fractions() for t in game._tables], games.nash(game))
        assert len(games.pure_nash(game).solution) == record["pure_equilibria"], record["path"]
        if "value" in record:
            assert games.nash(game, exact=True).solution.exact.payoffs[0] == Fraction(
                record["value"]
            )


@pytest.mark.parametrize("seed", range(6))
def test_first_order_finishes_lopsided_tables(seed):
    table = np.random.default_rng(seed).normal(size=(200, 2000))
    assert games.nash(StrategicGame.zero_sum(table), method="first_order").status == "solved"
