import itertools
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from random_trees import random_tree, tree_from

from regretless import InputError, games
from regretless.games._trees.draft import CHANCE, NONE


def play(draft, choices):
    """Expected payoffs straight from the draft, given an action name per information set name."""
    nodes, rows = iter(zip(draft.infoset, draft.outcome, strict=True)), draft.outcomes.fractions()

    def value():
        here, outcome = next(nodes)
        own = rows[outcome] if outcome >= 0 else 0 * rows[0]
        if here < 0:
            return own
        weights = draft.chances.get(here) or [
            F(action == choices.get(draft.names[here], "a0")) for action in draft.actions[here]
        ]
        return own + sum(weight / sum(weights) * value() for weight in weights)

    return value().tolist()


def test_the_card_game_of_myerson():
    # Myerson 1991, figure 2.1 and table 2.1. The first action is to raise, or to meet.
    shape = [0, 1, 3, NONE, NONE, NONE, 2, 3, NONE, NONE, NONE]
    rows = iter(range(6))
    nodes = [(here, next(rows) if here == NONE else NONE) for here in shape]
    payoffs = [[value, -value] for value in (2, 1, 1, -2, 1, -1)]
    tree = tree_from(2, nodes, payoffs, [CHANCE, 0, 0, 1], [2] * 4, {0: [F(1), F(1)]})
    tree._notes = ("Read somehow.",)
    table = games.to_strategic(tree)
    assert table.players == tree.players
    assert table.actions == (
        ("h1: a0, h2: a0", "h1: a0, h2: a1", "h1: a1, h2: a0", "h1: a1, h2: a1"),
        ("h3: a0", "h3: a1"),
    )
    assert table.payoffs[0].tolist() == [[0, 1], [0.5, 0], [-0.5, 1], [0, 0]]
    assert table._notes[0] == "Read somehow."
    assert "reduced strategic form" in table._notes[1]


def test_kuhn_poker_is_27_by_64_and_keeps_its_value():
    table = games.to_strategic(games.kuhn_poker())
    assert table.shape == (27, 64)
    assert games.nash(table, exact=True).solution.exact.payoffs[0] == F(-1, 18)


@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([1, F(10**30, 7)]))
def test_every_cell_is_what_playing_the_tree_pays(seed, players, scale):
    tree = random_tree(seed, players, depth=3, chance=0.3, scale=scale)
    table = games.to_strategic(tree)
    assume(table._cells <= 300)
    exact = np.stack([own.numbers.fractions() for own in table._tables], axis=-1)
    for cell in itertools.product(*map(range, table.shape)):
        labels = [own[k] for own, k in zip(table.actions, cell, strict=True) if len(own) > 1]
        choices = dict(pair.split(": ") for label in labels for pair in label.split(", "))
        assert exact[cell].tolist() == play(tree._tree.draft, choices)
    if table._cells > 1:
        games.to_strategic(tree, max_cells=table._cells)
        with pytest.raises(InputError, match=f"has {table._cells} cells"):
            games.to_strategic(tree, max_cells=table._cells - 1)


def test_a_player_who_never_moves_has_one_strategy():
    table = games.to_strategic(tree_from(2, [(NONE, 0)], [[3, F(1, 2)]], [], []))
    assert table.actions == (("no choice",), ("no choice",))
    assert table.payoffs[1].tolist() == [[0.5]]


def test_a_large_table_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"about \d\.\de\d+ cells.*--max-cells"):
        games.to_strategic(games.leduc_poker())


@pytest.mark.parametrize("ask", [games.correlated, games.sink, games.pure_nash])
def test_the_advice_names_a_call_that_every_question_accepts(ask):
    with pytest.raises(InputError, match=r"games\.to_strategic\(tree, max_cells="):
        ask(games.leduc_poker())
    assert ask(games.to_strategic(games.kuhn_poker(), max_cells=4096)).status == "solved"


def test_few_strategies_with_endless_labels_are_refused():
    nodes = [node for k in range(1000) for node in [(k, NONE), (NONE, 0)]] + [(NONE, 0)]
    tree = tree_from(1, nodes, [[1]], [0] * 1000, [2] * 1000)
    with pytest.raises(InputError, match="501,500 actions in all"):
        games.to_strategic(tree, max_cells=2000)


def test_imperfect_recall_is_refused():
    driver = tree_from(1, [(0, NONE), (NONE, 0), (0, NONE), (NONE, 0), (NONE, 0)], [[1]], [0], [2])
    with pytest.raises(InputError, match="perfect recall"):
        games.to_strategic(driver)


@pytest.mark.parametrize("limit", [0, 1.5, True, None])
def test_the_limit_must_be_a_count(limit):
    with pytest.raises(InputError, match="max_cells"):
        games.to_strategic(games.kuhn_poker(), max_cells=limit)
