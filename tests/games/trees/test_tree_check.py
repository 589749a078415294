import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from oracles import true_tree_regrets
from random_trees import random_tree

from regretless import games
from regretless._numerics.exact import Numbers
from regretless.games._nash.checker.trees import regrets_in_floats, regrets_in_fractions

KUHN = games.kuhn_poker()


def random_play(game, seed, concentration=0.5):
    rng = np.random.default_rng(seed)
    return [[rng.dirichlet([concentration] * len(a)) for a in own] for own in game.actions]


def small(game):
    return all(math.prod(map(len, own)) <= 30 for own in game.actions)


@given(
    st.integers(0, 10**6),
    st.integers(1, 3),
    st.sampled_from([Fraction(1, 10**30), 1, 10**30]),
    st.sampled_from([0, 10**20]),
)
def test_bounds_match_brute_force_in_the_game_and_its_subgames(seed, players, scale, offset):
    game = random_tree(seed, players, depth=3, subgames=0.3, scale=scale, offset=offset * scale)
    assume(small(game))
    tree, play = game._tree, random_play(game, seed)
    roots = np.flatnonzero(tree.links.subgame >= 0).tolist() or [0]
    truth = [true_tree_regrets(game, play, node) for node in roots]
    flat = np.concatenate([np.empty(0), *(mix for own in play for mix in own)])
    found = regrets_in_floats(tree, flat)
    for player, (regret, table) in enumerate(zip(found.regrets, tree.payoffs, strict=True)):
        slack = 1e-10 * table.spread
        assert regret.least <= truth[0][player] <= regret.most <= regret.least + slack
        worst = max(own[player] for own in truth)
        assert worst <= found.worst_subgame[player] <= worst + Fraction(slack)
    assert sum(truth[0]) <= games.check(game, play).certificate.bound


def test_exact_and_float_passes_agree():
    tree = KUHN._tree
    even = np.full(24, 0.5)
    exact = regrets_in_fractions(tree, Numbers(even).fractions()).regrets
    # Even play in Kuhn poker has a total regret of 11/12, and is worth 1/8 to the first player.
    assert sum(regret.most for regret in exact) == pytest.approx(11 / 12)
    assert exact[0].exact_payoff == Fraction(1, 8)
    assert [r.most for r in regrets_in_floats(tree, even).regrets] == pytest.approx(
        [r.most for r in exact]
    )


@pytest.mark.parametrize(
    "name", ["kuhn_poker(players=3)", "leduc_poker", "first_sealed_auction(max_value=3)"]
)
@pytest.mark.parametrize("good", [False, True])
def test_regret_equals_openspiels_nash_conv(name, good):
    pyspiel = pytest.importorskip("pyspiel")
    theirs, game = pyspiel.load_game(name), games.from_openspiel(name)
    play = (
        games.nash(game, method="dcfr", tol=0.01).solution.strategies
        if good
        else random_play(game, 0)
    )
    table = pyspiel.UniformRandomPolicy(theirs).policy_table()
    for names, mixes in zip(game.infosets, play, strict=True):
        for key, mix in zip(names, mixes, strict=True):
            table[key] = [(action, p) for (action, _), p in zip(table[key], mix, strict=True)]
    truth = pyspiel.nash_conv(theirs, table)
    assert games.check(game, play).certificate.bound == pytest.approx(truth, abs=1e-10)


def test_a_finding_names_the_place_and_the_better_action():
    answer = games.nash(KUHN, exact=True).solution
    named = {name: answer.probabilities(name) for own in KUHN.infosets for name in own}
    assert games.check(KUHN, named).passed
    audit = games.check(KUHN, named | {"K bet": "fold"})
    assert not audit.passed
    assert (audit.findings[-1].who, audit.findings[-1].alternative) == ("Player 2", "K bet: call")


class Entry:
    def start(self):
        return ""

    def player(self, state):
        return {"": 0, "in": 1}.get(state)

    def actions(self, state):
        return ["fight", "share"] if state else ["out", "in"]

    def information(self, state):
        return "respond" if state else "enter"

    def after(self, state, action):
        return action

    def payoffs(self, state):
        return {"out": (0, 2), "fight": (-1, -1), "share": (1, 1)}[state]


def test_an_empty_threat_is_an_equilibrium_but_not_subgame_perfect():
    game = games.ExtensiveGame(Entry())
    threat = games.check(game, [["out"], ["fight"]])
    assert threat.passed
    assert "not subgame perfect" in threat.findings[0].message
    assert games.check(game, [["in"], ["share"]]).findings == ()


@pytest.mark.parametrize("bad", [[0.6, 0.6], [-0.5, 1.5], [np.nan, 1], [0, 0]])
def test_non_probabilities_fail_and_are_named(bad):
    audit = games.check(games.ExtensiveGame(Entry()), [[[1, 0]], [bad]])
    assert (audit.passed, audit.certificate.kind) == (False, "none")
    assert '"respond"' in audit.findings[0].message


@pytest.mark.parametrize(
    "answer", [[["out"]], [["out"], []], {"enter": "out"}, {"enter": "up", "respond": "fight"}, 1]
)
def test_an_answer_to_another_game_fails(answer):
    audit = games.check(games.ExtensiveGame(Entry()), answer)
    assert (audit.passed, audit.certificate.measure) == (False, "a malformed answer")


@pytest.mark.parametrize(
    "game", [KUHN, games.leduc_poker(ranks=2), random_tree(5), random_tree(8, 3, seen=0)]
)
def test_only_a_true_rounding_is_allowed_for(game):
    exact = games.nash(game, tol=1e-8).solution.strategies
    printed = [[mix.round(3) for mix in own] for own in exact]
    assert games.check(game, printed, decimals=3).passed
    blurred = [[(0.98 * mix + 0.02 / mix.size).round(3) for mix in own] for own in exact]
    assert not games.check(game, blurred, decimals=3).passed
