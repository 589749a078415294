"""The same checks for every row of the catalogue."""

import numpy as np
import pytest
from oracles import assert_equilibrium, uniform

from regretless import InputError, games
from regretless.games import StrategicGame
from regretless.games._nash.methods.tables import METHODS

rng = np.random.default_rng(0)
KICKS = np.array([["58.30", "94.97"], ["92.91", "69.92"]])


def opposed(table):
    return [table, -table]


SUITE = {
    "saddle point": opposed(np.array([[4, 2, 3], [1, 0, 9]])),
    "random zero-sum": opposed(rng.normal(size=(12, 9))),
    "cloned actions": opposed(rng.normal(size=(4, 4))[np.ix_([0, 1, 2, 3] * 3, [0, 1, 2, 3] * 2)]),
    "zeros and ones": opposed(rng.integers(0, 2, (14, 14))),
    "huge": opposed(rng.normal(size=(9, 9)) * 1e30),
    "tiny": opposed(rng.normal(size=(9, 9)) * 1e-30),
    "offset": opposed(rng.integers(0, 20, (9, 9)) + 10**14),
    "one row": opposed(np.array([[3, 1, 2]])),
    "constant": opposed(np.full((3, 4), 7)),
    "bimatrix": uniform((10, 12), 1),
    "bimatrix with ties": list(rng.integers(0, 3, (2, 10, 10))),
    "three players": uniform((3, 4, 2), 2),
    "four players with ties": list(rng.integers(0, 3, (4, 2, 3, 2, 2))),
    "a player with one action": uniform((3, 1, 3), 3),
    "one player": [np.array([1, 5, 2])],
}
CASES = [
    pytest.param(row.name, tables, id=f"{row.name}-{name}")
    for row in METHODS
    for name, tables in SUITE.items()
    if row.applies(game := StrategicGame(tables))
    and (row.name != "pure" or len(games.pure_nash(game).solution))
]


@pytest.mark.parametrize(("method", "tables"), CASES)
def test_every_method_solves_what_it_accepts_and_repeats_itself(method, tables):
    game = StrategicGame(tables)
    result = games.nash(game, method=method)
    assert_equilibrium(tables, result)
    assert result.method == method
    assert games.nash(game, method=method).solution.to_dict() == result.solution.to_dict()


@pytest.mark.parametrize("method", [row.name for row in METHODS if row.name != "pure"])
def test_penalty_kicks_match_palacios_huerta(method):
    kicker, keeper = games.nash(StrategicGame.zero_sum(KICKS), method=method).solution.strategies
    assert (round(100 * kicker[0], 2), round(100 * keeper[0], 2)) == (38.54, 41.99)


@pytest.mark.parametrize("method", ["newton", "logit", "auto"])
def test_three_player_matching_pennies(method):
    # By hand: each player is indifferent only at one mix of the next, and the best replies cycle.
    p, q, r = np.indices((2, 2, 2))
    tables = [p * (3 * q - 1), q * (4 * r - 1), r * (1 - 5 * p)]
    strategies = games.nash(StrategicGame(tables), method=method).solution.strategies
    assert [mix[1] for mix in strategies] == pytest.approx([1 / 5, 1 / 3, 1 / 4], abs=1e-8)


def test_pure_reports_a_limit_when_every_equilibrium_is_mixed():
    result = games.nash(StrategicGame.zero_sum(KICKS), method="pure")
    assert result.status == "limit"
    assert result.certificate.bound > 1


@pytest.mark.parametrize(("method", "words"), [("simplex", "accepts only"), ("nope", "unknown")])
def test_an_unusable_method_names_the_usable_ones(method, words):
    with pytest.raises(InputError, match=f"{words}.*auto, pure, newton, logit"):
        games.nash(StrategicGame(uniform((2, 2, 2))), method=method)
