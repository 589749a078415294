import json
import pickle
from dataclasses import replace
from fractions import Fraction as F
from itertools import count

import numpy as np
import pytest
from random_trees import random_tree, tree_from

from regretless import InputError, games
from regretless.games._nash.sequential import assessed

OUTCOMES = count(1)
ENTRY = "examples/entry.efg"
OUT_AND_FIGHT = {"start": "stay out", "entry": "fight"}


def sequential(game, answer, **options):
    return games.check(game, answer, question="sequential", **options)


def efg(tmp_path, players, text):
    names = " ".join(f'"{name}"' for name in players)
    (path := tmp_path / "game.efg").write_text(f'EFG 2 R "" {{ {names} }}\n{text}')
    return games.read(path)


def leaves(*payoffs):
    return "".join(f't "" {next(OUTCOMES)} "" {{ {own} }}\n' for own in payoffs)


def by_brute_force(game, solution):
    """Return beliefs and action values under the stated trembles, at an epsilon of 1e-30."""
    data, mixed, limit = solution.to_dict(), {}, {}
    for p, player in enumerate(game.players):
        for s, infoset in enumerate(game.infosets[p]):
            pairs = zip(
                *(data["trembles"][key][p][s] for key in ("weights", "orders")), strict=True
            )
            mixed[player, infoset] = [F(weight) / 10 ** (30 * order) for weight, order in pairs]
            limit[player, infoset] = solution.strategies[p][s]

    def odds(node, table):
        return table[node.player, node.infoset] if node.player else list(node.chances.values())

    def reach(node):
        if (parent := node.parent) is None:
            return 1
        own = odds(parent, mixed)[parent.actions.index(node.history[-1])]
        return reach(parent) * (own or F(1, 10**9000))

    def value(node, p):
        if node.is_leaf:
            return float(node.payoffs[p])
        each = zip(odds(node, limit), node.children.values(), strict=True)
        return sum(float(share) * value(child, p) for share, child in each if share)

    for p, own in enumerate(game.infosets):
        for s, infoset in enumerate(own):
            reaches = list(map(reach, nodes := list(game.nodes(infoset, player=p))))
            beliefs = np.array([float(one / sum(reaches)) for one in reaches])
            worth = [[value(child, p) for child in node.children.values()] for node in nodes]
            yield p, s, beliefs, beliefs @ np.array(worth), sum(reaches) > F(1, 10**8000)


@pytest.mark.parametrize("exact", [False, True])
def test_an_empty_threat_is_not_the_answer(exact):
    solution = games.nash(ENTRY, exact=exact).solution
    assert solution["Entrant"]["start"]["enter large"] == 1
    assert solution["Incumbent"]["entry"]["accommodate"] == 1
    assert solution.sequential
    assert solution.beliefs[1][0].tolist() == [1, 0]
    assert solution.action_values[0][0].tolist() == [0, 3, 2]
    assert solution.action_values[1][0].tolist() == [-1, 0]


def test_an_empty_threat_is_nash_but_not_sequential():
    assert games.check(ENTRY, OUT_AND_FIGHT)
    audit = sequential(ENTRY, OUT_AND_FIGHT)
    assert (audit.passed, audit.undecided) == (False, False)
    assert audit.findings[0].alternative == "entry: accommodate"
    assert audit.findings[0].gain == pytest.approx(1, abs=1e-4)
    assert audit.certificate.bound == pytest.approx(1.5)


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("players", [1, 2, 3, 4])
def test_answers_are_sequential_by_brute_force(players, ties):
    for seed in range(15):
        game = random_tree(seed, players, ties=ties)
        solution = games.nash(game).solution
        assert solution.sequential, seed
        for p, s, beliefs, values, possible in by_brute_force(game, solution):
            assert solution.beliefs[p][s] == pytest.approx(beliefs, abs=1e-9)
            assert solution.action_values[p][s] == pytest.approx(values, abs=1e-6)
            assert not possible or values.max() - values @ solution.strategies[p][s] < 1e-5


@pytest.mark.parametrize("players", [2, 3])
def test_trembles_are_found_for_bare_strategies(players, monkeypatch):
    monkeypatch.setattr("regretless.games._nash.audit._our_trembles", lambda tree: [])
    for seed in range(40):
        game = random_tree(seed, players, subgames=0, seen=0.4)
        solution = games.nash(game).solution
        assert sequential(game, solution.strategies), seed
        stated = {"strategies": solution.to_dict()["strategies"], "beliefs": solution.beliefs}
        assert sequential(game, stated), seed


@pytest.mark.parametrize("exact", [False, True])
def test_poker_on_request(exact):
    game = games.leduc_poker(ranks=2)
    result = games.nash(game, sequential=True, exact=exact)
    assert result.status == "solved"
    assert result.solution.sequential
    assert result.solution.payoffs == pytest.approx(games.nash(game).solution.payoffs, abs=1e-4)
    assert sequential(game, result)
    assert sequential(game, result.solution.strategies)


def test_a_method_that_ignores_unreached_sets_does_not_pass():
    with pytest.raises(InputError, match="dcfr"):
        games.nash(games.kuhn_poker(), sequential=True, method="dcfr")


def shared_doubt(tmp_path, cut):
    """B and C cannot see A's slip. B stays if 2/3 sure of l, and C if `cut` sure of r."""

    def branch(b, c):
        b_moves, c_moves = 'p "" 2 1 "B" { "stay" "go" } 0\n', 'p "" 3 1 "C" { "stay" "go" } 0\n'
        return (
            b_moves
            + c_moves
            + leaves("0 0 0", f"0 0 {c}")
            + c_moves
            + leaves(f"0 {b} 0", f"0 {b} {c}")
        )

    start = 'p "" 1 1 "A" { "out" "l" "r" } 0\n' + leaves("1 0 0")
    return efg(tmp_path, "ABC", start + branch(-1, cut) + branch(2, cut - 1))


def test_players_must_explain_one_slip_alike(tmp_path):
    play = {"A": [[1, 0, 0]], "B": [[1, 0]], "C": [[1, 0]]}
    assert sequential(shared_doubt(tmp_path, F(1, 4)), play)
    assert sequential(shared_doubt(tmp_path, F(1, 3)), play, tol=0)
    audit = sequential(shared_doubt(tmp_path, F(1, 2)), play)
    assert (audit.passed, audit.undecided) == (False, False)
    assert "B gains" in str(audit.findings[0])
    assert "C gains" in str(audit.findings[0])


def test_an_action_that_only_a_mix_beats(tmp_path):
    moves = 'p "" 2 1 "B" { "x" "y" "z" } 0\n'
    start = 'p "" 1 1 "A" { "out" "l" "r" } 0\n' + leaves("1 0")
    game = efg(
        tmp_path,
        "AB",
        start + moves + leaves("0 3", "0 0", "0 1") + moves + leaves("0 0", "0 3", "0 1"),
    )
    audit = sequential(game, [["out"], ["z"]])
    assert (audit.passed, audit.undecided) == (False, False)
    assert sequential(game, [["out"], [[0.3, 0.7, 0]]])


def test_stated_beliefs_are_held_to(tmp_path):
    game, play = shared_doubt(tmp_path, F(1, 4)), [[[1, 0, 0]], [[1, 0]], [[1, 0]]]

    def believing(b, c):
        return sequential(game, {"strategies": play, "beliefs": {"B": {"B": b}, "C": {"C": c}}})

    assert believing([0.7, 0.3], [0.7, 0, 0.3, 0])
    assert "another action gains" in str(believing([0.1, 0.9], [0.1, 0, 0.9, 0]).findings[0])
    assert "consistency gives" in str(believing([0.7, 0.3], [0, 0.7, 0.3, 0]).findings[0])
    assert not believing([1, 0], [0.7, 0, 0.3, 0])
    assert "2 probabilities" in str(believing([1], [1]).findings[0])


def test_forged_trembles_and_marks_convince_nobody():
    data = games.nash(ENTRY).solution.to_dict() | {"strategies": [[[1, 0, 0]], [[1, 0]]]}
    del data["beliefs"]
    for orders in ([0, 0, 0], [0, 2**41, 2**41], [0, 1, 2], [5, -1, 1]):
        data["trembles"]["orders"][0][0] = orders
        audit = sequential(ENTRY, data)
        assert (audit.passed, audit.undecided) == (False, False)


def test_a_rounded_answer_passes(tmp_path):
    game = games.kuhn_poker()
    rounded = [[mix.round(3) for mix in own] for own in games.nash(game).solution.strategies]
    assert sequential(game, rounded, decimals=3)
    assert not sequential(game, rounded)


def test_beliefs_survive_underflow():
    depth, nodes = 1200, [(0, -1)]
    for side in range(2):  # Chance halves the reach 1,200 times before the second player guesses.
        nodes += [(1, -1), (-1, 0)] * depth + [(2, -1), (-1, 1 - side), (-1, side)]
    game = tree_from(2, nodes, [[0, 0], [0, 1]], [0, -1, 1], [2, 2, 2], {1: [F(1), F(1)]})
    solution = games.nash(game, lock=[[[0.25, 0.75]], None]).solution
    assert solution.beliefs[1][0] == pytest.approx([0.25, 0.75])


def test_a_lock_is_not_judged():
    solution = games.nash(ENTRY, lock={"entry": "fight"}).solution
    assert solution["Entrant"]["start"]["stay out"] == 1
    assert solution.sequential
    for entry in "fight", "accommodate":  # A set that only the lock keeps play from is judged.
        found = replace(
            solution, _profile=np.array([1, 0, 0, entry == "fight", entry != "fight"], float)
        )
        found = assessed(games.read(ENTRY), replace(found, locked=(("start",), ())), None)
        assert found.sequential == (entry != "fight")


def test_marks_in_a_file_are_checked():
    data = games.nash(ENTRY).solution.to_dict()
    assert games.check(ENTRY, data)
    assert not games.check(ENTRY, data | {"strategies": [[[1, 0, 0]], [[1, 0]]]})
    data = games.all_nash(threat := "examples/entry_threat.efg").solution.to_dict()
    assert games.check(threat, data, question="all_nash")
    data["equilibria"][0]["subgame_perfect"] = True
    assert not games.check(threat, data, question="all_nash")


def test_small_gains_at_many_sets_add_up():
    nodes = [node for step in range(100) for node in ((step, -1), (-1, step))] + [(-1, 100)]
    game = tree_from(1, nodes, [[step] for step in range(101)], [0] * 100, [2] * 100)
    assert not sequential(game, [[[1, 0]] * 100], tol=1.01)


@pytest.mark.parametrize("decimals", [4, 6])
def test_rounding_moves_beliefs_at_a_rare_set_further(tmp_path, decimals):
    def hand(number, win):
        calls = 'p "" 2 1 "bet" { "call" "fold" } 0\n' + leaves(f"{win} {-win}", "1 -1", "-1 1")
        return f'p "" 1 {number} "{number}" {{ "bet" "fold" }} 0\n{calls}'

    deal = 'c "" 1 "" { "strong" 1/1000 "weak" 999/1000 } 0\n'
    game = efg(tmp_path, "AB", deal + hand(1, 2) + hand(2, -2))
    bluff, call = round(1 / 2997, decimals), round(2 / 3, decimals)
    assert sequential(game, [[[1, 0], [bluff, 1 - bluff]], [[call, 1 - call]]], decimals=decimals)
    assert not sequential(game, [[[1, 0], [0.01, 0.99]], [[call, 1 - call]]], decimals=decimals)


def test_beliefs_are_saved(tmp_path):
    solution = games.nash(games.kuhn_poker()).solution
    solution.save(tmp_path / "saved.json")
    loaded = games.ExtensiveEquilibrium.load(tmp_path / "saved.json")
    assert loaded.sequential
    assert loaded.to_dict() == solution.to_dict()


def test_a_large_tree_is_assessed_when_asked():
    solution = games.nash(games.leduc_poker(ranks=5), tol=0.1).solution
    assert "beliefs" not in solution.to_dict()
    solution = pickle.loads(pickle.dumps(solution))
    assert solution.beliefs[0][0] == pytest.approx(np.full(9, 1 / 9))
    assert not solution.sequential


def test_every_tree_of_gambits_catalogue(data):
    entries = json.loads((data / "gambit/expected.json").read_text())["games"]
    for entry in (own for own in entries if own["form"] == "efg" and own["perfect_recall"]):
        game = games.read(data / "gambit" / entry["path"])
        solution = games.nash(game).solution
        assert solution.sequential
        assert sequential(game, solution.strategies), entry["path"]


def test_walking_a_tree():
    game = games.kuhn_poker()

    def total(node):
        if node.is_leaf:
            return 1
        assert all(child.parent == node for child in node.children.values())
        return sum(map(total, node.children.values()))

    assert total(game.root) == game.n_leaves
    assert [node.index for node in game.nodes()] == list(range(game.n_nodes))
    assert sum(game.root.chances.values()) == 1
    assert game.root.player is None
    assert "stay out" in games.read(ENTRY).root
    leaf = games.read(ENTRY).root["enter large"]["fight"]
    assert (leaf.history, leaf.payoffs, leaf.children) == (("enter large", "fight"), (-1, -1), {})
    with pytest.raises(KeyError, match="no action"):
        game.root["nothing"]


def test_gambit_logits_path_is_passed_over(tmp_path):
    path = "0.000000,0.333333,0.333333,0.333333,0.5,0.5\n# bifurcation: lambda in [0.7, 0.8]\n"
    for last, passes in ("NE,1.7e-24,1,1.2e-08,1.2e-08,1", True), ("NE,0,0,1,0,1", False):
        (tmp_path / "logit.txt").write_text(f"{path}{last}\n")
        audit = games.check(ENTRY, tmp_path / "logit.txt")
        assert (audit.passed, audit.certificate.bound is None) == (passes, False)
    (tmp_path / "logit.txt").write_text("0.000000,0.5,0.5,0.5,0.5\nNE,1,2.57365e-13,1,4.04606e-09")
    assert games.check("examples/battle_of_sexes.nfg", tmp_path / "logit.txt")


def test_a_trace_of_play_is_taken_for_a_tremble(tmp_path):
    moves = 'p "" 2 1 "B" { "x" "y" } 0\n'
    start = 'p "" 1 1 "A" { "out" "l" "r" } 0\n' + leaves("1 0")
    game = efg(tmp_path, "AB", start + moves + leaves("0 1", "0 0") + moves + leaves("0 0", "0 1"))
    (tmp_path / "logit.txt").write_text("0.000000,0.33,0.33,0.33,0.5,0.5\nNE,1,1e-9,3e-9,1,0\n")
    assert sequential(game, tmp_path / "logit.txt")


@pytest.mark.parametrize("by_player", [False, True])
def test_a_file_may_name_one_action_at_each_set(tmp_path, by_player):
    nested = {"Entrant": {"start": "stay out"}, "Incumbent": {"entry": "fight"}}
    (tmp_path / "play.json").write_text(json.dumps(nested if by_player else OUT_AND_FIGHT))
    assert games.check(ENTRY, tmp_path / "play.json")
    assert sequential(ENTRY, tmp_path / "play.json").findings[0].alternative == "entry: accommodate"


def test_a_list_says_which_equilibria_are_sequential():
    for one in games.all_nash(ENTRY).solution:
        assert one.subgame_perfect
        assert one.sequential == (one["Incumbent"]["entry"]["fight"] == 0)


def test_selecting_in_a_tree_uses_its_reduced_table():
    result = games.nash(ENTRY, select="welfare")
    assert (result.solution.welfare.total, result.solution.welfare.proved) == (3, True)
    assert games.check(ENTRY, result, select="welfare")
    kuhn = games.kuhn_poker()
    assert games.check(kuhn, games.nash(kuhn, select="undominated").to_dict())
