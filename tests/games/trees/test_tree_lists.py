"""Every equilibrium of a tree, as behaviour strategies."""

from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest

from regretless import games
from regretless._core.errors import InputError

BEER = "examples/beer_quiche.efg"


class Nested:
    """A node is (player, information set, children), and a leaf a list of payoffs."""

    def __init__(self, root):
        self.start = lambda: (root,)

    def player(self, state):
        return None if isinstance(state[-1], list) else state[-1][0]

    def actions(self, state):
        return range(len(state[-1][2]))

    def information(self, state):
        return state[-1][1]

    def after(self, state, action):
        return (*state, state[-1][2][action])

    def payoffs(self, state):
        return state[-1]


def tree(root):
    return games.ExtensiveGame(Nested(root))


def play(one):
    pairs = zip(one.infosets, one.exact.strategies, strict=True)
    return {name: mix for names, own in pairs for name, mix in zip(names, own, strict=True)}


ENTRY = tree((0, "enter", [[0, 2], (1, "react", [[-1, -1], [1, 1]])]))


def test_the_threat_to_fight_is_not_subgame_perfect():
    result = games.all_nash(ENTRY)
    assert (result.status, result.solution.components) == ("solved", ((0, 1), (2,)))
    assert [(*play(one).values(), one.subgame_perfect) for one in result.solution] == [
        ((1, 0), (1, 0), False),
        ((1, 0), (F(1, 2), F(1, 2)), False),
        ((0, 1), (0, 1), True),
    ]
    assert result.to_frame("polars")["subgame_perfect"].to_list() == [False] * 8 + [True] * 4


def test_a_subgame_that_both_players_avoid_gets_its_mixed_equilibrium():
    guess = [(1, "guess", [[2, 0], [0, 1]]), (1, "guess", [[0, 1], [1, 0]])]
    game = tree((0, "first", [[5, 5], (1, "second", [[0, 9], (0, "hide", guess)])]))
    (perfect,) = (one for one in games.all_nash(game).solution if one.subgame_perfect)
    assert (play(perfect)["hide"], play(perfect)["guess"]) == ((F(1, 2),) * 2, (F(1, 3), F(2, 3)))


def test_play_that_a_player_rules_out_is_chosen_to_suit_the_other():
    # Staying out, the first player can meet each of the three equilibria of the coordination game.
    meet = [(1, "b", [[2, 1], [0, 0]]), (1, "b", [[0, 0], [1, 2]])]
    found = games.all_nash(tree((0, "go", [[3, 3], (0, "a", meet)]))).solution
    assert [(play(one)["a"], one.subgame_perfect) for one in found] == [
        ((1, 0), True),
        ((0, 1), True),
    ]


def random_tree(rng, players, depth, name="r"):
    if depth == 0 or (len(name) > 1 and rng.random() < 0.2):
        return rng.integers(0, 3, players).tolist()
    children = [random_tree(rng, players, depth - 1, f"{name}{i}") for i in range(2)]
    return int(rng.integers(players)), name, children


def backward(node, choices):
    """Return the payoffs if every choice below is best, and otherwise None."""
    if isinstance(node, list):
        return node
    player, name, children = node
    values = [backward(child, choices) for child in children]
    if None in values:
        return None
    value = list(np.dot(choices[name], np.array(values, object)))
    return value if value[player] == max(own[player] for own in values) else None


def ruled_out(node, choices, away=frozenset()):
    if isinstance(node, tuple):
        player, name, children = node
        yield from [name] * (player in away)
        for chance, child in zip(choices[name], children, strict=True):
            yield from ruled_out(child, choices, away if chance else away | {player})


def assert_marks(root):
    for one in games.all_nash(tree(root)).solution:
        if one.exact:
            choices = play(one)
            assert one.subgame_perfect == (backward(root, choices) is not None)
            free = list(ruled_out(root, choices))
            for others in product([(1, 0), (0, 1)], repeat=len(free)):
                perfect = backward(root, choices | dict(zip(free, others, strict=True)))
                assert one.subgame_perfect or perfect is None


@pytest.mark.parametrize(("players", "trees"), [(1, 5), (2, 15), (3, 3)])
def test_no_pure_completion_is_subgame_perfect_where_ours_is_not(players, trees):
    for seed in range(trees):
        assert_marks(random_tree(np.random.default_rng(seed), players, 3))


def test_mixed_strategies_that_play_alike_are_listed_once():
    # Matching pennies at either of two tables, which the second player picks.
    def coins(name):
        return 0, name, [(1, f"{name}?", [[1, 0], [0, 1]]), (1, f"{name}?", [[0, 1], [1, 0]])]

    game = tree((1, "table", [coins("left"), coins("right")]))
    found = games.all_nash(game).solution
    assert len(games.all_nash(games.to_strategic(game)).solution) == 4
    assert [play(one)["table"] for one in found] == [(1, 0), (0, 1)]
    assert found.components == ((0, 1),)
    assert all(one.subgame_perfect and games.check(game, one, tol=0).passed for one in found)


def test_a_list_is_checked_in_every_form():
    result = games.all_nash(ENTRY)
    plain = [one.strategies for one in result.solution]
    table = games.all_nash(games.to_strategic(ENTRY))
    for answer in (
        result,
        result.solution,
        result.to_dict(),
        result.to_frame("polars"),
        plain,
        table,
    ):
        assert games.check(ENTRY, answer, question="all_nash").passed
    audit = games.check(ENTRY, plain[:2], question="all_nash")
    assert (audit.passed, audit.undecided) == (False, False)
    assert '"1" 1 at "react"' in str(audit.findings[0])
    wrong = [[[0, 1]], [[1, 0]]]
    assert not games.check(ENTRY, [*plain, wrong], question="all_nash").passed


def test_play_that_is_ruled_out_need_not_match_ours():
    game = tree((0, "go", [[3], (0, "then", [[1], [2]])]))
    assert games.check(game, [[[[1, 0], [1, 0]]]], question="all_nash").passed


@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_a_list_about_the_reduced_table_still_passes(cli, tmp_path, suffix):
    games.write(games.to_strategic(games.read(BEER)), table := tmp_path / "table.nfg")
    assert cli("solve", table, "--all", "--output", answer := tmp_path / f"a{suffix}")[0] == 0
    assert cli("verify", BEER, answer, "--all")[0] == 0


def test_the_screen_and_the_page_mark_subgame_perfection(cli, tmp_path):
    games.write(ENTRY, path := tmp_path / "entry.efg")
    code, out, _ = cli("solve", path, "--all", "--report", page := tmp_path / "page.html")
    assert (code, "1 of those listed is subgame perfect" in out) == (0, True)
    assert "Equilibrium 3, subgame perfect" in page.read_text("utf-8")


@pytest.mark.parametrize("ask", [games.all_nash, games.pure_nash])
def test_max_cells(ask):
    result = ask(ENTRY, max_cells=4)
    assert games.check(ENTRY, result, max_cells=4).passed
    with pytest.raises(InputError, match="the limit is 3"):
        ask(ENTRY, max_cells=3)
    with pytest.raises(InputError, match="the limit is 3"):
        games.check(ENTRY, result, max_cells=3)


def test_no_time_gives_an_incomplete_list():
    result = games.all_nash(ENTRY, time_limit=0)
    assert (result.status, result.solution.complete) == ("limit", False)
