import json
import pickle
from collections import Counter
from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import true_tree_regrets
from random_trees import random_tree

from regretless import InputError, games
from regretless.games._nash.checker.trees import (
    judge_regularized,
    regrets_in_floats,
    tree_tolerance,
)
from regretless.games._nash.methods.trees import METHODS, cfr, layout, sequence_lp, sweeps
from regretless.games._nash.methods.trees.subgames import Task
from regretless.games._trees.conversions import as_tree

KUHN = games.kuhn_poker()
LEDUC = games.leduc_poker()
SUITE = {
    "kuhn": KUHN,
    "ties": random_tree(3, zero_sum=True, ties=True, depth=3),
    "huge": random_tree(4, zero_sum=True, scale=10**30, depth=3),
    "tiny and offset": random_tree(4, zero_sum=True, scale=Fraction(1, 10**30), offset=7, depth=3),
    "perfect information": random_tree(6, zero_sum=True, seen=1, depth=3),
    "one player": random_tree(7, 1, depth=3),
    "only chance": random_tree(8, zero_sum=True, chance=1, depth=2),
    "one leaf": random_tree(9, zero_sum=True, depth=0),
}
CASES = [
    pytest.param(row.name, game, id=f"{row.name}-{name}")
    for row in METHODS
    for name, game in SUITE.items()
    if row.applies(Task(game._tree))
]


@pytest.mark.parametrize(("method", "game"), CASES)
def test_every_method_solves_what_it_accepts_and_repeats_itself(method, game):
    result = games.nash(game, method=method)
    assert (result.status, result.method) == ("solved", method)
    regrets = true_tree_regrets(game, result.solution.strategies)
    assert sum(regrets) <= result.certificate.bound
    assert all(r <= 1e-6 * t.spread for r, t in zip(regrets, game._tree.payoffs, strict=True))
    watched = games.nash(game, method=method, progress=lambda _: None)
    assert watched.solution.to_dict() == result.solution.to_dict()


@pytest.mark.parametrize("least", [1e-3, 0.45])
def test_pruning_solves_or_gives_way_to_the_whole_program(monkeypatch, least):
    monkeypatch.setattr(sequence_lp, "SLOW_PROGRAM_NODES", 0)
    monkeypatch.setattr(sequence_lp, "_LARGEST_SHARE", 1)
    monkeypatch.setattr(sequence_lp, "_ROUNDS", [(500, least)])
    minimise, programs = sequence_lp.minimise, []
    monkeypatch.setattr(
        sequence_lp, "minimise", lambda *args, **more: programs.append(1) or minimise(*args, **more)
    )
    result = games.nash(KUHN, method="sequence_lp")
    assert sum(true_tree_regrets(KUHN, result.solution.strategies)) < 1e-12
    assert len(programs) == (2 if least < 0.1 else 3)


def test_kuhn_poker_is_worth_minus_one_eighteenth():
    result = games.nash(KUHN, exact=True)
    assert result.solution.exact.payoffs == (Fraction(-1, 18), Fraction(1, 18))
    assert true_tree_regrets(KUHN, result.solution.exact.strategies) == [0, 0]


@pytest.mark.parametrize(
    ("make", "value"), [(games.leduc_poker, -0.0856064241), (games.liars_dice, -0.0271317829)]
)
def test_known_values(make, value):
    result = games.nash(make(), tol=1e-9)
    assert (result.status, result.method) == ("solved", "sequence_lp")
    assert result.solution.payoffs[0] == pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize("method", ["auto", "cfr_plus", "dcfr", "pcfr_plus", "mmd"])
def test_iterative_methods_approach_leducs_value(method):
    result = games.nash(LEDUC, method=method, tol=3e-3)
    assert (result.status, result.method) == ("solved", method.replace("auto", "pdcfr"))
    assert abs(result.solution.payoffs[0] + 0.0856064241) <= result.certificate.bound <= 3e-3


def test_sharing_the_work_among_threads_changes_only_rounding(monkeypatch):
    alone = games.nash(LEDUC, method="dcfr", tol=0.3).solution._profile
    monkeypatch.setattr(layout, "BRANCH_WORK", 1000)
    answers = []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        answers.append(games.nash(LEDUC, method="dcfr", tol=0.3).solution._profile.tolist())
    assert answers[0] == answers[1] == pytest.approx(alone, abs=1e-6)


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_the_loop_and_the_checker_measure_the_same_regret(seed, players):
    tree = random_tree(seed, players)._tree
    with patch.object(layout, "BRANCH_WORK", 10 ** (1 + seed % 3)):
        run = sweeps.Iteration(tree)
    gap = run.advance(sweeps.UpdateRule(prediction=0.5, taper=seed % 2), 3)
    found = regrets_in_floats(tree, run.answer()).regrets
    shares = (r.most / t.spread for r, t in zip(found, tree.payoffs, strict=True) if t.spread)
    assert gap == pytest.approx(sum(shares), abs=1e-9)


def test_cfr_that_falls_short_reports_a_limit_with_the_regret_reached():
    # Shapley's (1964) game, in which no-regret play cycles.
    table = games.StrategicGame(
        [[[0, 1, 0], [0, 0, 2], [3, 0, 0]], [[0, 0, 1], [2, 0, 0], [0, 3, 0]]]
    )
    game = games.ExtensiveGame._from_draft(as_tree(table).draft)
    result = games.nash(game, method="cfr_plus")
    assert result.status == "limit"
    truth = sum(true_tree_regrets(game, result.solution.strategies))
    assert 1e-3 < truth <= result.certificate.bound < truth + 1e-9


def test_annealing_reaches_the_default_tolerance_on_leduc(monkeypatch):
    monkeypatch.setattr(cfr, "_MOST_MIRROR_STEPS", 60_000)
    assert games.nash(LEDUC, method="mmd").status == "solved"


def test_temperature_on_a_table():
    game = games.StrategicGame.zero_sum([[1, "-1/3"], ["-1/3", "1/3"]])
    result = games.nash(game, temperature=0.5)
    x, y = result.solution.strategies
    assert (round(x[0], 6), round(y[0], 6)) == (0.503119, 0.336453)
    assert np.log(x[0] / x[1]) == pytest.approx(-np.diff(game.payoffs[0] @ y)[0] / 0.5)
    assert result.solution.regularized.regret < 1e-9 < result.certificate.bound
    assert result.certificate.bound == pytest.approx(games.check(game, [x, y]).certificate.bound)


def test_temperature_on_a_tree_gives_the_logit_equilibrium_of_its_reduced_table():
    on_tree = games.nash(KUHN, temperature=0.05)
    on_table = games.nash(games.to_strategic(KUHN), temperature=0.05)
    assert (on_tree.status, on_tree.method) == ("solved", "mmd")
    assert on_tree.solution.payoffs == pytest.approx(on_table.solution.payoffs, abs=1e-8)
    assert on_tree.certificate.bound == pytest.approx(on_table.certificate.bound, abs=1e-8)


def test_a_nash_equilibrium_does_not_pass_at_a_temperature():

    tree, profile = KUHN._tree, games.nash(KUHN).solution._profile
    assert not judge_regularized(tree, profile, tree_tolerance(tree, None), 0.05).passed


@pytest.mark.parametrize(
    ("game", "options", "words"),
    [
        (random_tree(1), {"temperature": 1}, "zero-sum"),
        (KUHN, {"temperature": 1, "exact": True}, "neither"),
        (KUHN, {"method": "simplex"}, "sequence_lp"),
        (random_tree(8, 3, seen=0, subgames=0), {"exact": True}, "Exact answers need"),
    ],
)
def test_bad_options(game, options, words):
    with pytest.raises(InputError, match=words):
        games.nash(game, **options)


class Corridor:
    """A hidden coin, then a long walk in which only the first player may stop."""

    depth = 100_000

    def start(self):
        return None

    def player(self, state):
        if state is None:
            return games.CHANCE
        return None if state[1] < 0 else int(state[1] == self.depth)

    def chances(self, state):
        return {"heads": 0.3333333333333333, "tails": 2 * 0.3333333333333333, "edge": 0}

    def actions(self, state):
        return ["stop", "go"]

    def information(self, state):
        return state if state[1] < self.depth else "guess"

    def after(self, state, action):
        if state is None:
            return (action, self.depth * (action == "edge"))
        if state[1] == self.depth:
            return ((state[0] == "heads") == (action == "go"), -2)
        return (0, -1) if action == "stop" else (state[0], state[1] + 1)

    def payoffs(self, state):
        won = -5 if state[1] == -1 else -1 if state[0] else 1
        return won, -won


def test_a_tree_100000_moves_deep():
    result = games.nash(games.ExtensiveGame(Corridor()))
    assert result.status == "solved"
    assert result.solution.payoffs[0] == pytest.approx(1 / 3 - 2 / 3, abs=1e-5)  # Tails is guessed.


def test_look_up_sample_save_and_load(tmp_path):
    solution = games.nash(KUHN, exact=True).solution
    assert solution.probabilities("K bet") == {"fold": 0.0, "call": 1.0}
    rng = np.random.default_rng(0)
    draws = Counter(solution.sample("Q bet", player=1, rng=rng) for _ in range(3000))
    assert draws["call"] / 3000 == pytest.approx(1 / 3, abs=0.03)  # Kuhn (1950): unique.
    solution.save(tmp_path / "kuhn.json")
    for copy in (
        games.ExtensiveEquilibrium.load(tmp_path / "kuhn.json"),
        pickle.loads(pickle.dumps(solution)),
    ):
        assert copy.to_dict() == solution.to_dict()
        assert games.check(KUHN, copy).certificate.bound == 0
    with pytest.raises(InputError, match='no information set "A bet"'):
        solution.probabilities("A bet")


@pytest.mark.parametrize(
    "damage",
    [
        lambda t: t[:-20],
        lambda t: t.replace("1.0", "2.0"),
        lambda t: "[]",
        lambda t: t.replace('"schema": 1', '"schema": 2'),
    ],
)
def test_a_damaged_or_newer_strategy_file_is_refused(tmp_path, damage):
    games.nash(KUHN).solution.save(path := tmp_path / "kuhn.json")
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=r"kuhn\.json"):
        games.ExtensiveEquilibrium.load(path)


def test_gambit_trees(data, cli):
    records = json.loads((data / "gambit" / "expected.json").read_text())["games"]
    trees = [record for record in records if record["form"] == "efg"]
    assert len(trees) == 104
    for record in trees:
        code, out, err = cli("solve", path := data / "gambit" / record["path"], "--json")
        if not record["perfect_recall"]:
            assert (code, "perfect recall: the nodes of information set" in err) == (2, True)
            continue
        assert (code, json.loads(out)["solution"]["subgame_perfect"]) == (0, True), path
        if "value" in record:
            assert json.loads(out)["solution"]["payoffs"][0] == pytest.approx(
                Fraction(record["value"])
            )
            exact = json.loads(cli("solve", path, "--exact", "--json")[1])["solution"]["exact"]
            assert exact["payoffs"][0] == record["value"]
