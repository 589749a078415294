"""What the subgame-by-subgame methods have to show when they are stopped."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from random_trees import tree_from

from regretless import Interrupted, games
from regretless._core.clock import OutOfTime
from regretless._numerics.exact import from_fractions
from regretless.games._nash.methods import trees as catalogue
from regretless.games._nash.methods.trees import lemke as sparse_lemke
from regretless.games._nash.methods.trees.subgames import Interim
from regretless.games._trees.draft import NONE
from regretless.games._trees.parts import Cutter

# Staying out pays (0, 2). After entry, fighting pays (-1, -9) and sharing (1, 1).
ENTRY = tree_from(
    2,
    [(0, NONE), (NONE, 0), (1, NONE), (NONE, 1), (NONE, 2)],
    [[0, 2], [-1, -9], [1, 1]],
    [0, 1],
    [2, 2],
)


def raked_leduc():
    draft = games.leduc_poker()._tree.draft
    payoffs = draft.outcomes.fractions()
    outcomes = from_fractions(np.where(payoffs > 0, payoffs * Fraction(19, 20), payoffs))
    return games.ExtensiveGame._from_draft(replace(draft, outcomes=outcomes))


def stop_at_the_root(monkeypatch, stop):
    cut = Cutter.cut

    def cut_or_stop(self, root, solved):
        if root == 0:
            raise stop
        return cut(self, root, solved)

    monkeypatch.setattr(Cutter, "cut", cut_or_stop)


def outcome(game, **options):
    try:
        return games.nash(game, **options)
    except Interrupted as stop:
        return stop.result


@pytest.mark.parametrize("options", [{"tol": 1e-12}, {"exact": True}])
def test_a_limit_during_a_long_path_finds_a_good_answer_waiting(monkeypatch, options):
    def out_of_time(*_):
        raise OutOfTime

    monkeypatch.setattr(sparse_lemke, "_follow", out_of_time)
    game = raked_leduc()
    result = games.nash(game, **options)
    assert (result.status, result.method) == ("limit", "dcfr")
    assert games.check(game, result, tol=1e-3).passed


def test_pivoting_still_supplies_what_the_opening_cannot():
    result = games.nash(raked_leduc(), tol=1e-10)
    assert (result.status, result.method) == ("solved", "lemke")


@pytest.mark.parametrize("stop", [OutOfTime, KeyboardInterrupt])
@pytest.mark.parametrize("method", ["lemke", "logit", "newton", "reduced_table"])
def test_a_limit_keeps_the_subgames_already_solved(monkeypatch, method, stop):
    stop_at_the_root(monkeypatch, stop)
    result = outcome(ENTRY, method=method)
    assert (result.status, result.method) == ("limit", method)
    assert [own[0].tolist() for own in result.solution.strategies] == [[0.5, 0.5], [0, 1]]
    assert result.certificate.bound == pytest.approx(0.5)  # By hand: entering pays 1, not 1/2.


@pytest.mark.parametrize("stop", [None, OutOfTime, KeyboardInterrupt])
def test_an_empty_threat_is_returned_only_if_the_search_is_stopped(monkeypatch, stop):
    threat = Interim(np.array([1.0, 0.0, 1.0, 0.0]))
    monkeypatch.setattr(catalogue, "METHODS", [r for r in catalogue.METHODS if r.name == "lemke"])
    monkeypatch.setattr(catalogue.cfr, "needs_opening", lambda task, method: True)
    monkeypatch.setattr(catalogue.cfr, "opening", lambda task, rng: iter([threat]))
    if stop:
        stop_at_the_root(monkeypatch, stop)
    result = outcome(ENTRY)
    assert result.status == "solved"
    assert result.solution.payoffs == ((0, 2) if stop else (1, 1))
    assert result.solution.subgame_perfect == (stop is None)
