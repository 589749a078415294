import json
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

from regretless import InputError, games
from regretless.games import StrategicGame, check, dominance
from regretless.games._checkers.dominance import Choices, Standing, Weights

HEDGE = StrategicGame.zero_sum([[3, 0], [0, 3], [1, 1]], actions=[["u", "d", "h"], ["l", "r"]])
RULES = list(product([False, True], repeat=2))


def alone(rows):
    """The column player is indifferent, so only rows can go."""
    return StrategicGame([rows, np.zeros(np.shape(rows))])


def is_dominated(matrix, action, weak, pure):
    """By the textbook's programs, which floats solve safely for small whole numbers."""
    gains = matrix - matrix[action]
    if pure:
        return any((row >= 0).all() and row.any() if weak else (row > 0).all() for row in gains)
    m, n = gains.shape
    cost = np.append(-gains.sum(axis=1), 0) if weak else np.append(np.zeros(m), -1)
    rows = np.column_stack([-gains.T, np.ones(n)])
    return -linprog(cost, rows, np.zeros(n), [[1] * m + [0]], [1]).fun > 1e-7


def by_the_book(payoffs, weak, pure):
    alive = [list(range(size)) for size in payoffs[0].shape]
    while True:
        left = []
        for i, own in enumerate(alive):
            matrix = np.moveaxis(payoffs[i][np.ix_(*alive)], i, 0).reshape(len(own), -1)
            left.append([a for k, a in enumerate(own) if not is_dominated(matrix, k, weak, pure)])
        if left == alive:
            return tuple(tuple(str(a + 1) for a in own) for own in alive)
        alive = left


def test_a_mix_dominates_where_no_action_does():
    found = dominance(HEDGE).solution
    assert found.steps == (games.Elimination(1, "Row", "h", dict.fromkeys("ud", Fraction(1, 2))),)
    assert found["Row"] == ("u", "d")
    assert not dominance(HEDGE, pure=True).solution.steps


@pytest.mark.parametrize(("weak", "pure"), RULES)
@pytest.mark.parametrize("shape", [(7, 3), (5, 5), (6, 2, 2), (4,)])
def test_tied_games_agree_with_the_textbook(shape, weak, pure):
    for seed in range(6):
        payoffs = np.random.default_rng(seed).integers(3 + seed, size=(len(shape), *shape))
        result = dominance(game := StrategicGame(payoffs), weak=weak, pure=pure)
        assert result.solution.surviving == by_the_book(payoffs, weak, pure)
        assert (result.status, result.certificate.bound) == ("solved", 0)
        assert check(game, result)
        # Adding to a column, or scaling it, changes no comparison within it.
        factors = 10 ** (11 * np.arange(shape[-1]).astype(object) % 23) if shape[1:] else 7
        stretched = StrategicGame([(payoffs[0].astype(object) + 10**20) * factors, *payoffs[1:]])
        again = dominance(stretched, weak=weak, pure=pure)
        assert again.solution.surviving == result.solution.surviving


@pytest.mark.parametrize("weak", [False, True])
def test_every_survivor_is_a_best_reply_to_its_belief(weak):
    rows = np.array([[4, 0, 1], [0, 4, 1], [2, 2, 1], [3, 1, 1], [3, 1, 1], [1, 1, 2]])
    found = dominance(alone(rows), weak=weak, rounds=1).solution
    assert len(found["Row"]) == 6
    for action, row in enumerate(rows):
        belief = found.belief("Row", str(action + 1))
        values = rows.dot([belief.get((cell,), 0) for cell in "123"])
        assert sum(belief.values()) == 1
        assert values[action] == values.max()
        assert not weak or len(belief) == 3 or (rows[values == values.max()] == row).all()


@pytest.mark.parametrize("margin", [Fraction(1, 10**9), Fraction(1, 10**40)])
@pytest.mark.parametrize("penalty", [0, -(10**15)])
def test_the_smallest_margin_decides(margin, penalty):
    def removed(first, second, weak):
        third = Fraction(1, 3)
        rows = [[1, 0], [0, 2 * third], [Fraction(2, 5) + first, Fraction(2, 5) + second]]
        found = dominance(alone([*rows, [penalty, -1]]), weak=weak).solution
        return "3" not in found["Row"]

    for weak in (False, True):
        assert removed(-margin, 0, weak)
        assert not removed(0, 0, weak)
        assert not removed(margin, 0, weak)


def test_payoffs_that_round_to_one_float_are_told_apart():
    game = alone([["0.1", "5"], ["0.10000000000000000000001", "5.0"]])
    assert dominance(game, weak=True, pure=True).solution["Row"] == ("2",)
    assert dominance(game).solution["Row"] == ("1", "2")


def test_the_travellers_dilemma_unravels_a_claim_a_round():
    claims = np.arange(2, 31)
    own = np.minimum.outer(claims, claims) + 2 * np.sign(claims - claims[:, None])
    game = StrategicGame([own, own.T], actions=[claims] * 2)
    for weak in (False, True):
        assert dominance(game, weak=weak).solution.surviving == (("2",), ("2",))
    two = dominance(game, weak=True, rounds=2)
    assert [(s.round, s.action) for s in two.solution.steps] == [(1, "30")] * 2 + [(2, "29")] * 2
    assert check(game, two)
    assert not check(game, two, rounds=1)
    assert not check(game, two, rounds=3)
    assert not dominance(game, pure=True).solution.steps


def test_three_players_face_correlated_opponents():
    """The hedge is no best reply to independent mixes, but is one if the others coordinate."""
    hedge = [[[9, 0], [0, 0]], [[0, 9], [9, 0]], [[0, 0], [0, 9]], [[6, 0], [0, 6]]]
    found = dominance(StrategicGame([hedge, *np.zeros((2, 4, 2, 2))])).solution
    assert not found.steps
    assert set(found.belief("Player 1", "4")) >= {("1", "1"), ("2", "2")}


def test_a_tree_stands_for_its_reduced_table():
    found = dominance(games.kuhn_poker(), weak=True, pure=True, rounds=1).solution
    assert list(map(len, found.actions)) == [27, 64]
    assert len(found.surviving[0]) < 27
    with pytest.raises(InputError, match="max_cells"):
        dominance(games.kuhn_poker(), max_cells=100)


def step(action="h", by=None, **more):
    return {"player": "Row", "action": action, "by": by or {"u": 0.5, "d": "1/2"}, **more}


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({"steps": []}, '"h" of Row is kept'),
        ({"steps": [step(by="u")]}, 'pays less against "r"'),
        ({"steps": [step(by={"u": "2/3", "d": "1/3"})]}, "pays the same"),
        ({"steps": [step(by="h")], "weak": True}, "never pays more"),
        ({"steps": [step(by={"u": 5, "d": 5})]}, "add up to 1"),
        ({"steps": [step(by={"u": 2, "d": -1})]}, "A weight is"),
        ({"steps": [step()], "pure": True}, "only single actions"),
        ({"steps": [step(), step("u", "h")]}, "an earlier round removed"),
        ({"steps": [step()], "surviving": [["u"], ["l", "r"]]}, "neither removed nor"),
        ({"steps": [step(round=0)]}, "A round is"),
    ],
)
def test_a_wrong_answer_fails(answer, said):
    assert check(HEDGE, {"steps": [step()]}, question="dominance")
    audit = check(HEDGE, answer, question="dominance")
    assert not audit
    assert said in audit.findings[0].message


def test_another_order_of_weak_elimination_passes():
    game = StrategicGame([[[1, 0], [0, 0]], [[1, 0], [0, 0]]])
    slowly = [{"player": player, "action": "2", "by": "1"} for player in ("Row", "Column")]
    assert check(game, {"steps": slowly, "weak": True}, question="dominance")
    assert not check(game, {"steps": slowly, "weak": True, "rounds": 2}, question="dominance")


def test_the_checker_refuses_false_beliefs():
    standing = Standing(Choices(alone([[1, 0], [1, 1], [0, 5]]), 0), weak=True)
    first = np.array([0])
    standing.scan_cells(first)
    standing.offer_beliefs(first, np.arange(2), np.array([[1.0, 0.0]]))
    standing.offer_beliefs(first, np.arange(2), np.array([[1.0, -1.0]]))
    standing.offer_belief(0, Weights(first, np.array([1], object)))
    standing.offer_belief(0, Weights(first, np.array([10**30], object), floor=1))
    standing.offer_belief(0, Weights(np.array([1]), np.array([-1], object), floor=1))
    assert not standing.safe


def test_no_time_proves_nothing():
    result = dominance(HEDGE, time_limit=0)
    assert (result.status, result.solution.complete) == ("limit", False)
    assert result.certificate.bound >= 1


def test_the_command_and_its_audit(cli, tmp_path):
    (game := tmp_path / "game.csv").write_text(",l,r\nu,3,0\nd,0,3\nh,2,1\nx,1,1\ny,2,0\n")
    flags = ("--concept", "dominance", "--weak", "--rounds", 1)
    found = json.loads(cli("solve", game, *flags, "--json")[1])["solution"]
    assert found["surviving"] == [["u", "d", "h"], ["l", "r"]]
    cli("solve", game, *flags, "--output", answer := tmp_path / "answer.csv")
    assert cli("verify", game, answer, "--weak", "--rounds", 1)[0] == 0
    code, out, _ = cli("verify", game, answer)
    assert (code, "--weak" in out) == (1, True)


def test_the_picture_of_a_large_table_keeps_the_survivors():
    own = np.arange(20)[:, None] * np.ones(20)
    (maps,) = games.dominance(games.StrategicGame([own, own.T]))._view().charts()[-1].figures
    marked = [cell.text for row in maps.maps[0].cells for cell in row if cell.marked]
    assert marked == ["19"]
