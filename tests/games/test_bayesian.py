from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from regretless import games
from regretless._core.errors import InputError

EXAMPLE = (Path(__file__).parents[2] / "examples/hidden_costs.csv").read_text()


def read(tmp_path, text):
    (path := tmp_path / "game.csv").write_text(text)
    return games.read(path)


def regret(payoffs, prior, strategies):
    """Total regret of two players, from the definition."""
    x, y = map(np.array, strategies)
    first = np.einsum("st,stab,tb->sa", prior, payoffs[0], y)
    second = np.einsum("st,stab,sa->tb", prior, payoffs[1], x)
    return sum(v.max(axis=1).sum() - (v * p).sum() for v, p in ((first, x), (second, y)))


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
@pytest.mark.parametrize("seed", range(4))
def test_correlated_types_against_the_definition(seed, scale):
    rng = np.random.default_rng(seed)
    payoffs, prior = scale * rng.random((2, 2, 3, 3, 2)), rng.dirichlet(np.ones(6)).reshape(2, 3)
    game = games.bayesian_game(payoffs, prior)
    assert regret(payoffs, prior, games.nash(game).solution.strategies) <= 1e-6 * scale
    wrong = [rng.dirichlet(np.ones(3), 2), rng.dirichlet(np.ones(2), 3)]
    audit = games.check(game, wrong)
    assert not audit.passed
    assert audit.certificate.bound == pytest.approx(regret(payoffs, prior, wrong), rel=1e-9, abs=0)


def test_a_table_in_any_order_is_the_game_of_its_arrays(tmp_path):
    rng = np.random.default_rng(0)
    payoffs = rng.integers(9, size=(3, *[2] * 6))
    prior = np.array([Fraction(k, 28) for k in range(8)]).reshape(2, 2, 2)
    lines = [
        f"t{s},t{t},t{u},a{a},a{b},a{c},{prior[s, t, u]},"
        + ",".join(map(str, payoffs[:, s, t, u, a, b, c]))
        for t, s, u, a, b, c in rng.permutation(list(product(range(2), repeat=6)))
    ]
    header = "type_A,type_B,type_C,action_A,action_B,action_C,Prior,payoff_A,payoff_B,payoff_C"
    table = read(tmp_path, "\n".join([header, *lines]))
    names = {"types": [["t0", "t1"]] * 3, "actions": [["a0", "a1"]] * 3}
    arrays = games.bayesian_game(payoffs, prior, players=["A", "B", "C"], **names)
    answer = {
        p: {t: dict(zip(["a0", "a1"], rng.dirichlet([1, 1]), strict=True)) for t in ("t0", "t1")}
        for p in "ABC"
    }
    found, expected = (games.check(game, answer).certificate.bound for game in (table, arrays))
    assert found == pytest.approx(expected)
    assert games.check(arrays, games.nash(table)).passed


def test_strategies_by_type_name(tmp_path):
    game = read(tmp_path, EXAMPLE)
    # By hand: entry earns 0.4 * -2 + 0.6 * 2 > 0, and each type has a dominant action.
    assert games.check(game, {"efficient": "expand", "costly": "hold", "Entrant": "enter"})
    audit = games.check(game, {"efficient": "hold", "costly": "hold", "Entrant": "enter"})
    assert audit.certificate.bound == pytest.approx(0.4)


def test_types_may_have_their_own_actions_and_one_stated_prior(tmp_path):
    text = "Bo type,Ann,Bo,Ann payoff,probability\n"
    text += "x,up,l,1,25%\nx,down,l,0,\ny,up,m,0,75%\ny,down,m,1,\ny,up,r,2,\ny,down,r,2,\n"
    game = read(tmp_path, text)
    assert game.actions[1] == (("l",), ("m", "r"))
    assert games.nash(game).solution.payoffs == pytest.approx([0.75, -0.75])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.6", "0.5", "add up to 0.9"),
        ("0.6,hold,enter", "0.5,hold,enter", "row 8.*another prior in row 6"),
        ("costly,0.6,hold,enter,2,2\n", "", 'no row has the types "costly"'),
        ("hold,enter,2,2", "expand,enter,2,2", "also in row 6"),
        ("costly,0.6,hold,enter", "Costly,0.6,hold,enter", "also spelled"),
        ("Incumbent type", "type", "whose type"),
        ("0.6", "", "no prior"),
    ],
)
def test_bad_tables(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, EXAMPLE.replace(old, new))


@pytest.mark.parametrize(
    ("shape", "prior", "message"),
    [
        ((2, 2, 2, 2, 2), [0.5, 0.5], "an axis for each"),
        ((2, 2, 2, 2, 2), [[0.5, 0.5], [0, 0]], "probability 0"),
        ((2, 2, 2, 2, 2), [[1, 1], [1, 1]], "add up to 4"),
        ((2, 3, 2, 2, 2), [[0.5, 0], [0, 0.5]], "have shape"),
    ],
)
def test_bad_arrays(shape, prior, message):
    with pytest.raises(InputError, match=message):
        games.bayesian_game(np.zeros(shape), prior)


def test_command_line_round_trip(cli, tmp_path):
    answer = tmp_path / "answer.csv"
    code, out, _ = cli("solve", "examples/hidden_costs.csv", "--output", answer)
    assert (code, "Bayesian game" in out) == (0, True)
    assert cli("verify", "examples/hidden_costs.csv", answer)[0] == 0


@pytest.mark.parametrize(("column", "advice"), [(0, 'like "Ann type"'), (1, 'named "prior"')])
def test_a_missing_column_is_named(tmp_path, column, advice):
    rows = [np.delete(line.split(","), column) for line in EXAMPLE.splitlines()]
    with pytest.raises(InputError, match=advice):
        read(tmp_path, "\n".join(map(",".join, rows)))


def test_an_auction_with_few_moves_and_many_leaves_is_iterated_first():
    grid = np.indices([5] * 6)
    values, bids = grid[:3], grid[3:]
    wins = bids == bids.max(axis=0)
    game = games.bayesian_game(wins / wins.sum(axis=0) * (values - bids), np.full([5] * 3, 1 / 125))
    result = games.nash(game)
    assert (result.status, result.method) == ("solved", "dcfr")
