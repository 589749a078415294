import json
import subprocess
import sys
import time
from dataclasses import replace
from fractions import Fraction as F
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from random_trees import random_tree, tree_from

from regretless import games
from regretless._core.clock import Clock, OutOfTime, running
from regretless._numerics.exact import Numbers, from_fractions
from regretless.games._nash.checker import trees as tree_regret
from regretless.games._nash.methods.trees import METHODS
from regretless.games._nash.methods.trees import lemke as sparse_lemke
from regretless.games._nash.methods.trees.lemke import lemke
from regretless.games._nash.methods.trees.many_players import logit, newton, reduced_table
from regretless.games._nash.methods.trees.subgames import Task, backward_induction
from regretless.games._trees.draft import CHANCE, NONE

ANY_PLAYERS = [logit, newton, reduced_table]
seeds = st.integers(0, 10**6)


def propose(method, game, exact=False):
    found = method(Task(game._tree, 1e-6, exact), np.random.default_rng(0))
    return [getattr(proposal, "limit", proposal) for proposal in found]


def solved(method, game, share=1e-10):
    (proposal,) = propose(method, game)
    weights = proposal.floats if isinstance(proposal, Numbers) else proposal
    verdict = tree_regret.judge(
        game._tree, weights, tree_regret.tree_tolerance(game._tree, None, share)
    )
    assert verdict.passed
    assert verdict.solution.subgame_perfect
    return verdict.solution


def solved_exactly(method, game):
    (proposal,) = propose(method, game, exact=True)
    solution = tree_regret.judge_exactly(game._tree, proposal).solution
    assert solution.subgame_perfect
    return solution.exact


def suits(method, game, exact=False):
    return next(row for row in METHODS if row.run is method).applies(Task(game._tree, 1e-6, exact))


def build(players, shape, payoffs, owners, chances=None):
    """`shape` lists information sets depth first, with "." for the next row of payoffs."""
    rows = iter(range(len(payoffs)))
    nodes = [(NONE, next(rows)) if mark == "." else (int(mark), NONE) for mark in shape]
    return tree_from(players, nodes, payoffs, owners, [2] * len(owners), chances)


@cache
def centipede(moves):
    """Taking the pile pays 1 more than passing it to an opponent who takes."""
    nodes = [node for k in range(moves) for node in [(k, NONE), (NONE, k)]] + [(NONE, moves)]
    payoffs = [[k, k + 2] if k % 2 else [k + 2, k] for k in range(moves + 1)]
    return tree_from(2, nodes, payoffs, [k % 2 for k in range(moves)], [2] * moves)


def raked(game):
    draft = game._tree.draft
    payoffs = draft.outcomes.fractions()
    outcomes = from_fractions(np.where(payoffs > 0, payoffs * F(19, 20), payoffs))
    return games.ExtensiveGame._from_draft(replace(draft, outcomes=outcomes))


@pytest.mark.parametrize("method", [backward_induction, lemke, *ANY_PLAYERS])
def test_an_empty_threat_does_not_deter_entry(method):
    game = build(2, "0.1..", [[0, 2], [-1, -1], [1, 1]], [0, 1])
    assert solved(method, game).payoffs == (1, 1)


@pytest.mark.parametrize("method", [backward_induction, lemke, *ANY_PLAYERS])
def test_a_game_without_moves(method):
    assert solved(method, build(2, ".", [[3, 4]], [])).payoffs == (3, 4)


@pytest.mark.parametrize("method", [backward_induction, lemke])
def test_a_deep_centipede_ends_at_once(method):
    solution = solved(method, centipede(100_000), share=1e-6)
    assert solution.payoffs == (2, 0)
    assert solution._profile[::2].all()


def test_backward_induction_sees_a_difference_that_floats_lose():
    game = build(1, "01...", [[0], [10**30], [10**30 + 1]], [0, 0])
    assert solved_exactly(backward_induction, game).payoffs == (10**30 + 1,)


@given(seeds, st.integers(1, 4), st.booleans())
def test_backward_induction_on_random_trees(seed, players, ties):
    game = random_tree(seed, players, seen=1, ties=ties, chance=0.3)
    assert suits(backward_induction, game)
    solved_exactly(backward_induction, game)


def test_compiled_backward_induction_agrees_with_fractions():
    game = random_tree(1, 3, seen=1, depth=10, early_end=0.02, chance=0.3)
    assert game.n_nodes > 8000
    exact = solved_exactly(backward_induction, game).payoffs
    assert solved(backward_induction, game).payoffs == pytest.approx(list(map(float, exact)))


@pytest.mark.parametrize("method", [lemke, *ANY_PLAYERS])
def test_a_subgame_behind_an_impossible_move_is_solved(method):
    # By hand: the row player mixes so that 1 - p = 3p, the column player so that 2q = 1 - q.
    payoffs = [[5, 5], [2, 0], [0, 3], [0, 1], [1, 0]]
    game = build(2, "0.12..2..", payoffs, [CHANCE, 0, 1], {0: [F(1), F(0)]})
    assert solved(method, game)._profile == pytest.approx([1 / 4, 3 / 4, 1 / 3, 2 / 3])


def test_nested_games_in_which_both_mix():
    # Matching pennies for a stake of 1 that is replayed if both show tails. By hand, the value
    # 1 / k with k - 1 rounds to go becomes 1 / (k + 1) with one more.
    rounds, nodes = 1500, []
    for k in range(0, 2 * rounds, 2):
        nodes += [(k, NONE), (k + 1, NONE), (NONE, 0), (NONE, 1), (k + 1, NONE), (NONE, 1)]
    game = tree_from(2, [*nodes, (NONE, 0)], [[1, -1], [0, 0]], [0, 1] * rounds, [2] * 2 * rounds)
    assert solved(lemke, game, share=1e-9).payoffs[0] == pytest.approx(1 / (rounds + 1))
    assert solved_exactly(lemke, game).payoffs[0] == F(1, rounds + 1)


def test_lemke_goes_on_from_paths_that_are_cut_off(monkeypatch):
    monkeypatch.setattr(sparse_lemke, "_FIRST_PIVOTS_PER_MOVE", 0.3)
    solved(lemke, raked(games.leduc_poker(ranks=2)))


def test_kuhn_poker_is_worth_minus_one_eighteenth():
    assert solved_exactly(lemke, games.kuhn_poker()).payoffs == (F(-1, 18), F(1, 18))
    for method in ANY_PLAYERS:
        assert solved(method, games.kuhn_poker()).payoffs[0] == pytest.approx(-1 / 18)


def test_lemke_finds_the_value_of_leduc_poker():
    assert solved(lemke, games.leduc_poker()).payoffs[0] == pytest.approx(-0.0856064241, abs=1e-10)


def test_leduc_poker_with_a_rake_in_fractions():
    assert sum(solved_exactly(lemke, raked(games.leduc_poker())).payoffs) < 0


@given(seeds, st.booleans(), st.booleans(), st.sampled_from([1, 10**30, F(1, 10**30)]), seeds)
def test_lemke_always_ends_exactly(seed, zero_sum, ties, scale, offset):
    game = random_tree(seed, 2, zero_sum, depth=5, ties=ties, scale=scale, offset=offset)
    solved_exactly(lemke, game)


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_lemke_on_parts_too_large_for_exact_pivoting(seed, ties):
    game = random_tree(seed, depth=7, seen=0.5, subgames=0.01, ties=ties, offset=10**30)
    solved(lemke, game)
    solved_exactly(lemke, game)


@pytest.mark.parametrize("method", ANY_PLAYERS)
def test_seltens_horse(method):
    # Selten 1975, figure 1: equilibria pay (1, 1, 1) or (3, 2, 2).
    payoffs = [[1, 1, 1], [4, 4, 0], [0, 0, 1], [3, 2, 2], [0, 0, 0]]
    found = solved(method, build(3, "01.2..2..", payoffs, [0, 1, 2])).payoffs
    assert found in (pytest.approx((1, 1, 1)), pytest.approx((3, 2, 2)))


@pytest.mark.parametrize("method", ANY_PLAYERS)
def test_three_players_whose_only_equilibrium_is_irrational(method):
    # Nau, Gomez Canovas and Hansen 2004, section 4.
    payoffs = [
        [3, 0, 2],
        [1, 0, 0],
        [0, 2, 0],
        [0, 1, 0],
        [0, 1, 0],
        [0, 3, 0],
        [1, 0, 0],
        [2, 0, 3],
    ]
    root = 601**0.5
    found = solved(method, build(3, "012..2..12..2..", payoffs, [0, 1, 2]))._profile[::2]
    assert found == pytest.approx([(53 - root) / 46, (root - 13) / 24, (root - 23) / 4])


@pytest.mark.parametrize("method", ANY_PLAYERS)
@given(seeds, st.integers(1, 4), st.booleans(), st.sampled_from([1, 10**30, F(1, 10**30)]))
def test_any_number_of_players(method, seed, players, ties, scale):
    solved(method, random_tree(seed, players, ties=ties, scale=scale, offset=7), share=1e-6)


@pytest.mark.parametrize("method", [logit, newton])
def test_kuhn_poker_for_three(method):
    pytest.importorskip("pyspiel")
    # Szafron, Gibson and Sturtevant 2013: in their equilibria the second player loses 1/48.
    found = solved(method, games.from_openspiel("kuhn_poker(players=3)")).payoffs
    assert found[1] == pytest.approx(-1 / 48)


def test_methods_decline_what_they_cannot_do():
    three = build(3, "012..2..12..2..", [[0, 0, 0]] * 8, [0, 1, 2])
    for method, game in [(backward_induction, three), (lemke, three), (logit, games.leduc_poker())]:
        assert not suits(method, game)
        assert propose(method, game) == []
    assert not any(suits(method, three, exact=True) for method in ANY_PLAYERS)


def test_lemke_takes_three_players_who_meet_two_at_a_time():
    payoffs = [[0, 0, 0], [1, 2, 0], [1, 0, 3], [1, 0, 1], [1, 1, 0]]
    game = build(3, "0.12..2..", payoffs, [0, 1, 2])
    assert solved_exactly(lemke, game).payoffs == (1, F(2, 3), F(3, 4))


@pytest.mark.parametrize("method", [backward_induction, lemke, *ANY_PLAYERS])
def test_a_time_limit_stops_the_search(method):
    with running(Clock(time.perf_counter(), lambda: None)), pytest.raises(OutOfTime):
        propose(method, centipede(4))


def test_small_trees_need_neither_machine_code_nor_scipy():
    script = """
import sys, numpy
from regretless import games
from regretless.games._nash.methods.trees import subgames as task
from regretless.games._nash.methods.trees.lemke import lemke
from regretless.games._nash.methods.trees.many_players import logit, newton, reduced_table
for method in (lemke, logit, newton, reduced_table):
    next(method(task.Task(games.kuhn_poker()._tree), numpy.random.default_rng(0)))
assert not {"llvmlite", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_gambit_trees(data):
    entries = json.loads((data / "gambit/expected.json").read_text())["games"]
    trees = [entry for entry in entries if entry["form"] == "efg" and entry["perfect_recall"]]
    assert trees
    for entry in trees:
        game = games.read(data / "gambit" / entry["path"])
        method = next(m for m in (backward_induction, lemke, logit) if suits(m, game))
        payoffs = solved(method, game, share=1e-6).payoffs
        if "value" in entry:
            assert payoffs[0] == pytest.approx(float(F(entry["value"]))), entry["path"]
