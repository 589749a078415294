"""What the page about a tree draws and says."""

from dataclasses import replace
from fractions import Fraction

import pytest
from report.cases import audited, centipede, entry_game, page, played, tree, words

from regretless import InputError, games
from regretless._core.view import Text
from regretless._numerics.exact import from_fractions
from regretless.games._nash.checker.trees import judge_exactly
from regretless.games._trees.drawing import Layout, excerpt, odds_of, tree_section


def drawn(game, weights=None):
    return Layout(game._tree, excerpt(game._tree, played(game, weights).solution))


def test_an_empty_threat_is_not_called_subgame_perfect():
    game = entry_game()
    threat, credible = (words(page(game, played(game, w))) for w in ([1, 0, 1, 0], [0, 1, 0, 1]))
    assert "Entrant plays out, and expects a payoff of 0." in threat
    assert "entered never reached" in threat
    assert "Subgame perfect not established" in threat
    assert "Subgame perfect yes" in credible


def test_branches_carry_probabilities_and_leaves_payoffs():
    layout = drawn(entry_game(), [1, 3, 0, 1])
    branches = [(node.action, odds_of(node), node.off) for node in layout.nodes[1:]]
    assert branches == [
        ("out", "25%", False),
        ("in", "75%", False),
        ("fight", "0%", True),
        ("share", "100%", False),
    ]
    texts = [mark for mark in layout.drawing().marks if isinstance(mark, Text)]
    rows = [layout.y[node] + 4 for node in layout.nodes if node.kind == "leaf"]
    leaves = [[text.text for text in texts if text.y == y] for y in rows]
    assert leaves == [["0", "2", "25%"], ["-1", "-1", "0%"], ["1", "1", "75%"]]


def test_each_information_set_of_kuhn_poker_joins_two_nodes():
    layout = drawn(games.kuhn_poker())
    links = [((layout.x[own[0]], lane), [layout.y[n] for n in own]) for own, lane in layout.lanes]
    assert [len(ys) for _, ys in links] == [2] * 12
    for x, ys in links:
        sharing = [other for place, other in links if other is not ys and place == x]
        assert all(other[-1] < ys[0] or ys[-1] < other[0] for other in sharing)


def test_an_information_set_across_depths_is_drawn_in_one_column():
    first, second, third = ((player, "", ("down", "across")) for player in range(3))
    end = [0, 0, 0]
    horse = tree(list("ABC"), [first, third, end, end, second, third, end, end, end])
    assert [len(group) for group, _ in drawn(horse).lanes] == [2]


def test_information_sets_that_no_order_of_columns_suits_are_still_drawn():
    a, b, end = (0, "a", ("l", "r")), (1, "b", ("l", "r")), [0, 0]
    game = tree(["A", "B"], [(None, "", ("h", "t")), a, b, end, end, end, b, a, end, end, end])
    assert len(drawn(game).nodes) == game.n_nodes


@pytest.mark.parametrize("make", [games.leduc_poker, lambda: centipede(1500)])
def test_a_large_tree_accounts_for_every_node(make):
    game = make()
    result = played(game)
    nodes = excerpt(game._tree, result.solution)
    hidden = game.n_nodes - sum(node.kind != "cut" for node in nodes)
    assert sum(node.reach for node in nodes if not node.children) == pytest.approx(1)
    text = page(game, result)
    assert f"Left out: {hidden:,} of the {game.n_nodes:,} nodes" in words(text)
    assert all(name in text for own in game.infosets for name in own)
    assert len(text) < 300_000


def test_leducs_boxes_read_differently():
    pytest.importorskip("pyspiel")
    game = games.from_openspiel("leduc_poker")
    (drawing,) = tree_section(game._tree, played(game).solution).figures
    names = {*game.infosets[0], *game.infosets[1]}
    boxes = {m.whole: m.text for m in drawing.marks if isinstance(m, Text) and m.whole in names}
    assert all("[Private: " in text for text in boxes.values())
    for own in game.infosets:
        texts = [text for name, text in boxes.items() if name in own]
        assert len(set(texts)) == len(texts) > 1
    with pytest.raises(InputError, match="no information set") as error:
        played(game).solution.probabilities("none")
    offered = str(error.value).split('"')[3::2]
    assert len(set(offered)) == len(offered) == 8


@pytest.mark.parametrize(
    ("suffix", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_a_figure_holds_the_tree_alone(tmp_path, suffix, start):
    for shown in (game := entry_game()), games.nash(game):
        shown.report(path := tmp_path / f"tree.{suffix}")
        assert path.read_bytes().startswith(start)
        assert len(shown.plot().axes) == 1


def test_the_most_played_of_many_actions_is_drawn():
    actions = tuple(f"bid {i}" for i in range(100))
    game = tree(["Solo"], [(0, "", actions), *([i] for i in range(100))])
    labels = [node.action for node in drawn(game, [0] * 99 + [1]).nodes[1:]]
    assert labels[-2:] == ["bid 99", "96 others"]


def test_a_game_without_moves_has_a_page():
    game = tree(["A", "B"], [[1, 2]])
    assert "B never moves, and expects a payoff of 2." in words(page(game, played(game)))


def test_an_audit_draws_the_tree_with_the_odds_of_chance_alone():
    shown = words(audited(games.kuhn_poker(), [[[0.5, 0.5]] * 6] * 2))
    assert "1/3" in shown
    assert "%" not in shown


def test_a_solvers_traces_are_neither_hidden_nor_spelled_out():
    game = entry_game()
    nodes = drawn(game, [1, 1e-12, 1, 0]).nodes[1:3]
    assert [(odds_of(node), node.off) for node in nodes] == [
        (">99.99%", False),
        ("<0.01%", True),
    ]


def test_an_exact_answer_is_drawn_in_fractions():
    hide, seek = (0, "hide", ("a", "b")), (1, "seek", ("c", "d"))
    game = tree(["A", "B"], [hide, seek, [3, -3], [0, 0], seek, [0, 0], [1, -1]])
    mixes = from_fractions([Fraction(1, 4), Fraction(3, 4)] * 2)  # By hand: 3p = 1 - p.
    solution = judge_exactly(game._tree, mixes).solution
    shown = words(page(game, replace(played(game), solution=solution)))
    assert "-0.75 (exactly -3/4)" in shown
    assert "a 1/4 c 1/4 d 3/4 b 3/4" in shown
    assert "c 1/4 25.00% d 3/4 75.00%" in shown
