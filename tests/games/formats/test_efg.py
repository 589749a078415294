import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regretless import InputError, games
from regretless.games._formats.gambit import braced, quote

HEADER = 'EFG 2 R "t" { "Ann" "Bo" }\n'
LEAVES = 't "" 1 "" { 1 -1 }\nt "" 0\n'
ROOT = 'p "" 1 1 "s" { "a" "b" } 0\n'
EXAMPLE = (Path(__file__).parents[3] / "examples" / "beer_quiche.efg").read_text()


def leaf_payoffs(game):
    leaves = game._tree.outcome[game._tree.infoset < 0]
    return np.array([t.numbers.fractions()[leaves] for t in game._tree.payoffs]).T.tolist()


def test_a_recurring_line_may_go_on_in_the_next(tmp_path):
    path = tmp_path / "game.efg"
    leaves = 't "" 1 "" { 1 -1 }\nt "" 1\nt "" 1\n"" { 1 -1 }\nt "" 1\n{ 2 -2 }\n'
    path.write_text(HEADER + 'p "" 1 1 "" { "a" "b" "c" "d" } 0\n' + leaves)
    with pytest.raises(InputError, match=r"line 7.*other payoffs"):
        games.read(path)


def everything(game):
    tree, draft = game._tree, game._tree.draft
    outcomes = draft.outcomes.fractions().tolist()
    return (
        (game.title, game.players, tree.infoset.tolist(), tree.owner.tolist(), draft.node_names),
        [(draft.names[i], draft.actions[i]) for i in tree.drafted],
        [(outcomes[i], draft.outcome_names.get(i)) if i >= 0 else None for i in draft.outcome],
        tree.chance.fractions().tolist(),
    )


def rewritten(game, saved):
    games.write(game, path := saved("", "copy.efg"))
    return games.read(path)


def test_public_games_match_their_records_and_survive_writing(data, saved):
    records = json.loads((data / "gambit" / "expected.json").read_text())["games"]
    records = [record for record in records if record["form"] == "efg"]
    assert len(records) == 104
    for record in records:
        game = games.read(data / "gambit" / record["path"])
        found = {
            "players": len(game.players),
            "nodes": game.n_nodes,
            "terminal_nodes": game.n_leaves,
            "infosets": list(map(len, game.infosets)),
            "perfect_recall": game.perfect_recall,
            "constant_sum": len(set(map(sum, leaf_payoffs(game)))) == 1,
        }
        assert record | found == record
        assert everything(rewritten(game, saved)) == everything(game)


def test_short_forms_inner_outcomes_and_awkward_strings(saved):
    text = """EFG 2 D "a \\"{b}\\"" { "Ann" "" } "two
        lines" c "root" 1 { "x" .25 "y" 3/4 "never" 0 } 7 "ante" { -1, .5 }
        p "" 2 9 "s}" { "a" "a" } 0 t "" 7 t "" 0
        p "" 2 9 0 t "" 2 { 1/3 36893488147419103233 } t "" 7 "ante" { -1.0 1/2 } t "" 0"""
    game = games.read(saved(text, "tree.txt"))
    assert (game.title, game.infosets) == ('a "{b}"', ((), ("s}",)))
    assert game._tree.chance.floats.tolist() == [0.25, 0.75, 0]
    big = [Fraction(-2, 3), 2**65 + Fraction(3, 2)]
    assert leaf_payoffs(game) == [[-2, 1], [-1, 0.5], big, [-2, 1], [-1, 0.5]]
    assert game._notes == ("Read a Gambit .efg file with 8 nodes.",)


@pytest.mark.parametrize("third", ["0.3333333333333333", "0.3333"])
def test_rounded_chances_are_divided_by_their_sum(saved, third):
    text = f'{HEADER}c "" 1 "" {{ "a" {third} "b" {third} "c" {third} }} 0 {LEAVES} t "" 1'
    game = games.read(saved(text, "g.efg"))
    assert game._tree.chance.fractions().tolist() == [Fraction(1, 3)] * 3
    assert "divided by their sum" in game._notes[1]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "line 1, column 27: the file ends where a node"),
        (ROOT + 't "" 0', "line 3, column 7: the file ends where a node"),
        (ROOT + 't "" 0\nt "" 1 "" { 1', "line 4, column 14: the file ends"),
        (ROOT + 't "" 0\nt "" 1 "', "line 4, column 8: .*never closed"),
        (ROOT + LEAVES + 't "" 0', 'line 5, column 1: the tree is complete, but "t"'),
        ('x "" 0', 'line 2, column 1: expected a node .*"x"'),
        ('p "" 3 1 "" { "a" } 0', "line 2, column 6: there is no player 3"),
        ('p "" 0 1 "" { "a" } 0', "there is no player 0"),
        ('p "" 1 1.5 "" { "a" } 0', "line 2, column 8: expected the information set's number"),
        ('p "" 1 1 "" { } 0', "line 2, column 8: .*no actions"),
        ('p "" 1 1 0', "no actions"),
        ('p "" 1 1 "" { a } 0', "line 2, column 15: expected } or an action's name"),
        (ROOT + 'p "" 1 1 "s" { "a" } 0', "line 3, column 8: .*other actions than at line 2"),
        (ROOT + 'p "" 1 1 "z" 0', "another name than at line 2"),
        ('c "" 1 { "a" 1 "b" 0 } 0\nc "" 1 { "a" 0 "b" 1 } 0', "other probabilities"),
        ('c "" 1 "" { "a" .5 "b" .4 } 0', "line 2, column 11: .*add up to 0.9,"),
        ('c "" 1 "" { "a" 1.5 "b" -.5 } 0', "-0.5 is negative"),
        ('c "" 1 "" { "a" nan "b" 1 } 0', 'line 2, column 17: found "nan"'),
        ('c "" 1 "" { "a" "b" } 0', 'expected the probability of "a"'),
        ('t "" 1', "line 2, column 6: outcome 1 has 0 payoffs for 2 players"),
        ('t "" 1 "" { 0,5 1 }', "3 payoffs for 2 players"),
        ('t "" 0 "" { 1 2 }', "outcome 0 stands for no payoffs"),
        (ROOT + 't "" 0\nt "" 1 "" { 1, NaN }', 'line 4, column 16: found "NaN"'),
        (ROOT + 't "" 1 { 1 2 }\nt "" 1 { 1 3 }', "line 4, column 6: .*other payoffs .* line 3"),
        (ROOT + 't "" 1 "x" { 1 2 }\nt "" 1 "y"', "outcome 1 has another name"),
        ('t "" 1 "" { 1e300 0 }', 'g.efg: A payoff of "Ann"'),
    ],
)
def test_faults(saved, body, message):
    with pytest.raises(InputError, match=message):
        games.read(saved(HEADER + body, "g.efg"))


def test_the_node_limit(saved):
    path = saved(HEADER + ROOT + LEAVES, "g.efg")
    assert games.read(path, max_nodes=3).n_nodes == 3
    with pytest.raises(InputError, match=r"line 4.*limit of 2.*--max-nodes"):
        games.read(path, max_nodes=2)
    with pytest.raises(InputError, match=r"--max-nodes.*whole number"):
        games.read(path, max_nodes=0)


def test_a_very_deep_tree(saved):
    moves = "".join(f'p "" {1 + i % 2} {i} "" {{ "on" }} 1 {{ 1 -1 }}\n' for i in range(100_000))
    game = rewritten(games.read(saved(f'{HEADER}{moves}t "" 0', "g.efg")), saved)
    assert (game._tree.depth, leaf_payoffs(game)) == (100_000, [[100_000, -100_000]])


LABEL = st.text('ab"\\{} \n\ré', max_size=5)


@given(st.lists(LABEL, min_size=8, max_size=8), st.fractions(0, 1), st.fractions(-99, 99))
def test_writing_and_reading_change_nothing(saved, labels, chance, payoff):
    a, b, c, d, e, f, g, h = map(quote, labels)
    text = f"""EFG 2 R {a} {braced(labels[:2])} c {c} 1 {d} {{ {e} {chance} {f} {1 - chance} }}
        1 {g} {{ {payoff} 0.1 }} p {h} 2 5 {a} {{ {b} }} 1 t {d} 0 t "" 1"""
    game = games.read(saved(text, "g.efg"))
    assert game._tree.decisions.action_labels == ((labels[1],),)
    assert everything(rewritten(game, saved)) == everything(game)


@given(st.integers(0, len(EXAMPLE)), st.integers(0, 9), st.text('"{} 012pct,./-\\', max_size=3))
def test_a_mangled_file_is_a_game_or_an_error_that_names_it(saved, start, cut, patch):
    try:
        games.read(saved(EXAMPLE[:start] + patch + EXAMPLE[start + cut :], "mangled.efg"))
    except InputError as error:
        assert "mangled.efg" in str(error)  # noqa: PT017 (either result is right)


def test_trees_are_written_only_as_efg(tmp_path):
    with pytest.raises(InputError, match=r"\.efg"):
        games.write(games.kuhn_poker(), tmp_path / "g.nfg")


def test_each_written_chance_node_has_a_set_of_its_own(tmp_path):
    games.write(games.liars_dice(sides=3), tmp_path / "dice.efg")
    lines = (tmp_path / "dice.efg").read_text().splitlines()
    assert [line.split()[2] for line in lines if line.startswith("c ")] == ["1", "2", "3", "4"]
