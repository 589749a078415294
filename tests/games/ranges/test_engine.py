"""Range games against the trees that list their deals, which other code solves and checks."""

import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from random_ranges import Listed, RandomRules, on_tree

from regretless import InputError, Interrupted, games
from regretless._core import run
from regretless.games._nash.checker.trees import regrets_in_fractions
from regretless.games._nash.methods.ranges import layout
from regretless.games._trees.tree import infoset_reach

SEEDS = range(40)


def both(seed, offset=0):
    rules = RandomRules(seed, offset)
    return games.RangeGame(rules), games.ExtensiveGame(Listed(rules))


def at_random(game, seed):
    solution, rng = games.nash(game, time_limit=0).solution, np.random.default_rng(seed)
    weights = rng.random(solution._profile.size) * (rng.random(solution._profile.size) < 0.7)
    return replace(solution, _profile=weights.astype(np.float32))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_checker_agrees_with_the_listed_tree(seed):
    game, tree = both(seed)
    profile = at_random(game, seed)
    mixes = (mix for own in on_tree(tree, profile) for mix in own.values())
    exact = [Fraction(p) / sum(map(Fraction, mix.values())) for mix in mixes for p in mix.values()]
    found = regrets_in_fractions(tree._tree, np.array(exact, object)).regrets
    truth = sum(regret.most for regret in found)
    assert truth <= games.check(game, profile).certificate.bound <= truth + 1e-9


@pytest.mark.parametrize("seed", SEEDS)
def test_the_solution_is_an_equilibrium_of_the_listed_tree(seed):
    game, tree = both(seed, offset=10**7 * (seed % 2))
    result = games.nash(game, tol=1e-3)
    assert result.status == "solved"
    assert games.check(tree, on_tree(tree, result.solution), tol=1e-3 + 1e-6)
    assert result.solution.payoffs == pytest.approx(games.nash(tree).solution.payoffs, abs=1.1e-3)


@pytest.mark.parametrize("seed", range(15))
def test_a_best_response_earns_what_it_does_in_the_listed_tree(seed):
    game, tree = both(seed)
    policy, player = at_random(game, seed), seed % 2
    result = games.best_response(game, policy, player=player)
    truth = games.best_response(tree, on_tree(tree, policy), player=player).solution.value
    assert result.solution.value == pytest.approx(truth, abs=1e-6)
    assert result.certificate.bound < 1e-6
    assert games.check(game, result, against=policy)


@pytest.mark.parametrize("seed", range(15))
def test_a_lock_gives_the_value_that_it_does_in_the_listed_tree(seed):
    game, tree = both(seed)
    sets = [
        (p, n, a) for p in (0, 1) for n, a in zip(tree.infosets[p], tree.actions[p], strict=True)
    ]
    lock, listed = {}, [{}, {}]
    for player, name, actions in sets[::3]:
        kind, line = name.split("|")
        lock.setdefault(line, {})[kind] = listed[player][name] = actions[-1]
    if not any(len(actions) > 1 for *_, actions in sets[1::3]):
        return
    result = games.nash(game, lock=lock, tol=1e-3)
    assert result.status == "solved"
    truth = games.nash(tree, lock=listed).solution.payoffs
    assert result.solution.payoffs == pytest.approx(truth, abs=1.1e-3)
    assert games.check(tree, on_tree(tree, result.solution), lock=listed, tol=1.1e-3)
    assert games.check(game, result, lock=lock, tol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_small_pieces_on_threads_give_an_equilibrium_and_the_same_bits(seed, monkeypatch):
    for name, value in {
        "_PIECE_CELLS": 0,
        "_SMALLEST_PIECE": 3,
        "_JOB_CELLS": 1,
        "_OPENING_SHARE": 0,
    }.items():
        monkeypatch.setattr(layout, name, value)
    game, tree = both(seed)
    found = []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(games.nash(game, tol=1e-3).solution)
    assert np.array_equal(found[0]._profile, found[1]._profile)
    assert games.check(tree, on_tree(tree, found[0]), tol=1.1e-3)


class Clairvoyant:
    """Ann holds the nuts or nothing, and may bet the pot of 2. Bo holds a middling hand."""

    def types(self, player):
        return ["middling"] if player else {"nuts": 1, "air": 1}

    def strength(self, kind, board):
        return ["air", "middling", "nuts"].index(kind)

    def start(self):
        return ""

    def player(self, state):
        return {"": 0, "bet": 1}.get(state)

    def actions(self, state):
        return ["fold", "call"] if state else ["check", "bet"]

    def after(self, state, action):
        return action

    def payoff(self, state):
        return {"check": games.Showdown(1), "fold": 1, "call": games.Showdown(3)}[state]


def test_the_textbook_bluffing_game():
    # By hand: one bluff per two value bets, half of the bets are called, and Ann wins 1/2.
    solution = games.nash(games.RangeGame(Clairvoyant(), players=["Ann", "Bo"])).solution
    assert solution.payoffs[0] == pytest.approx(0.5, abs=1e-3)
    assert solution["Ann"][""]["air"]["bet"] == pytest.approx(0.5, abs=0.01)
    facing = solution.play("bet")
    assert (facing.player, facing.reached) == ("Bo", pytest.approx(0.75, abs=0.01))
    assert facing.frequencies["call"] == pytest.approx(0.5, abs=0.01)
    assert list(solution["Bo"]) == ["bet"]
    assert "bet" in solution["Bo"]
    assert "" not in solution["Bo"]


def test_the_audit_names_the_costliest_mistake():
    # By hand: if Ann never bluffs and Bo always calls, he gains 1 by folding, and she nothing.
    audit = games.check(
        games.RangeGame(Clairvoyant()), {"": {"nuts": "bet", "air": "check"}, "bet": "call"}
    )
    assert not audit
    assert 1 <= audit.certificate.bound <= 1 + 1e-4
    assert list(map(str, audit.findings)) == [
        'Player 2 could gain 1, above all by switching to "fold" with "middling" after "bet".'
    ]


def test_a_tolerance_beyond_single_precision_is_a_limit_with_a_true_bound():
    game, tree = both(0)
    result = games.nash(game, tol=0)
    assert result.status == "limit"
    assert (
        games.check(tree, on_tree(tree, result.solution)).certificate.bound
        <= result.certificate.bound
        < 1e-3
    )


def test_ctrl_c_leaves_the_latest_mean_with_its_own_bound(monkeypatch):
    monkeypatch.setattr(run, "_REPORT_SECONDS", 0)
    game = games.read("examples/river.toml")

    def press(progress):
        if progress.bound is not None:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        games.nash(game, tol=0, progress=press)
    result = caught.value.result
    assert (result.status, result.method) == ("limit", "range_dcfr")
    assert result.certificate.bound == games.check(game, result).certificate.bound < 5


def changed(**methods):
    return type("Changed", (Clairvoyant,), methods)()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (object(), "lack these methods: types"),
        (changed(types=lambda *_: {"a": -1}), "weight of type 'a'"),
        (changed(types=lambda *_: []), "needs from 1"),
        (changed(types=lambda *_: ["a", "a"]), "listed twice"),
        (changed(payoff=lambda *_: [1, -1]), r'After "check": payoff\(\) returned \[1, -1\]'),
        (changed(payoff=lambda *_: np.ones((1, 2))), r"shape \(2, 1\)"),
        (changed(payoff=lambda *_: float("nan")), "finite"),
        (changed(payoff=lambda *_: None), "finite"),
        (changed(player=lambda *_: 2), "returned 2"),
        (changed(cards=lambda *_: "same"), "never or hardly ever meet"),
        (changed(cards=lambda _, kind: kind[: len(kind) - 2].split("i")), "equally many"),
        (changed(cards=lambda *_: ["a", "b"]), "hold the same two cards"),
        (changed(cards=lambda _, kind: kind, deck=lambda _: ["air"]), r"which deck\(\) lacks"),
        (
            changed(player=lambda _, s: games.DEAL if s == "" else None, after=lambda *_: "fold"),
            "deck",
        ),
        (changed(strength=lambda *_: None), "None or NaN"),
    ],
)
def test_faulty_rules_are_named(rules, message):
    with pytest.raises(InputError, match=message):
        games.nash(games.RangeGame(rules))


@pytest.mark.parametrize("ask", [games.all_nash, games.pure_nash, games.correlated, games.sink])
def test_other_questions_refuse_a_range_game(ask):
    with pytest.raises(InputError, match="needs a table or a tree"):
        ask(games.RangeGame(Clairvoyant()))


@pytest.mark.parametrize(
    ("build", "sizes"),
    [
        (games.leduc_poker, {"ranks": 2, "raises": 3}),
        (games.leduc_poker, {"ranks": 5, "raises": 1}),
        (games.leduc_poker, {"ranks": 13}),
        (games.liars_dice, {"sides": 4}),
        (games.liars_dice, {"dice": 2, "sides": 2}),
    ],
)
def test_a_built_in_games_twin_has_the_trees_labels_and_bound(build, sizes):
    game = build(**sizes)
    result = games.nash(game, tol=1e-3, method="range_dcfr")
    assert "_tree" not in vars(game)
    assert (result.solution.infosets, result.solution.actions) == (game.infosets, game.actions)
    assert game.n_nodes == game._tree.infoset.size
    assert game._twin.payoff_range == game._tree.payoffs[0].spread
    assert games.check(game, result).certificate.bound == pytest.approx(
        result.certificate.bound, abs=1e-9
    )


def test_a_solved_leduc_is_shown_as_its_tree_would_be_without_building_that():
    game = games.leduc_poker(ranks=5)
    result = games.nash(game, tol=1e-3)
    before, reach = result._view(), game._twin.reach(result.solution._profile)
    assert "_tree" not in vars(game)
    assert reach == pytest.approx(infoset_reach(game._tree, result.solution._profile), abs=1e-15)
    after = result._view()
    assert (before.title, before.about, before.headline) == (
        after.title,
        after.about,
        after.headline,
    )


def test_the_twin_is_used_where_it_is_quicker():
    dice = games.nash(pickle.loads(pickle.dumps(games.liars_dice())), tol=1e-3)
    assert (dice.method, dice.solution.payoffs[0]) == (
        "range_dcfr",
        pytest.approx(-0.0271317829, abs=1e-3),
    )
    assert games.nash(games.leduc_poker(ranks=6)).method == "range_dcfr"
    assert games.nash(games.leduc_poker(), tol=1e-3).method == "pdcfr"


def test_a_built_in_tree_beyond_the_limit_is_read_as_a_range_game():
    assert len(games.read("builtin:leduc_poker(ranks=100)").types[0]) == 200
    with pytest.raises(InputError, match="more than the limit"):
        games.read("builtin:leduc_poker(ranks=100)", max_nodes=10**6)
    with pytest.raises(InputError, match="GB of memory"):
        games.read("builtin:liars_dice(dice=4)")


def test_payoffs_that_round_to_one_float_do_not_get_a_bound_of_zero():
    for low, high in (10**17, 10**17 + 4), (0, 1e-322):
        game = games.RangeGame(changed(payoff=lambda _, s, x=(low, high): x[s != "check"]))
        assert games.check(game, {"": "check", "bet": "call"}).certificate.bound >= high - low


def test_a_game_keeps_the_strengths_that_it_was_built_with_and_can_be_pickled():
    rules = Clairvoyant()
    game = games.RangeGame(rules)
    rules.strength = lambda *_: 0
    assert games.nash(pickle.loads(pickle.dumps(game))).solution.payoffs[0] == pytest.approx(
        0.5, abs=1e-3
    )


class Twice:
    """Each player in turn picks one of these actions, and the first wins its own position."""

    def __init__(self, *actions):
        self.actions = lambda state: actions
        self.payoff = lambda state: actions.index(state[0])

    def types(self, player):
        return [0, 1]

    def start(self):
        return ()

    def player(self, state):
        return len(state) % 2 if len(state) < 3 else None

    def after(self, state, action):
        return (*state, action)


@pytest.mark.parametrize("actions", [("<", ">"), ("1", "12", "2"), ("a/b", "a>b"), (None, "None ")])
def test_any_names_of_actions_make_lines_that_read_back(actions):
    game = games.RangeGame(Twice(*actions))
    solution = games.nash(game).solution
    for line, step in game._public.decisions():
        assert solution.play(line)._step == step
    assert games.check(game, games.nash(game).to_frame("polars"))
    assert games.best_response(game, solution["Player 2"]).solution.player == "Player 1"
    assert games.check(game, {name: solution[name] for name in game.players})


def test_text_with_two_readings_is_refused():
    solution = games.nash(games.RangeGame(Twice("bet", "2", "bet 2"))).solution
    with pytest.raises(InputError, match="two ways"):
        solution.play("bet 2")
    assert [solution.play(line).player for line in (["bet 2"], ["bet", 2])] == [
        "Player 2",
        "Player 1",
    ]
    with pytest.raises(InputError, match="could give types their actions"):
        games.nash(games.RangeGame(Twice(0, 1)), lock={"": {"0": "0", "1": "1"}})
    locked = games.nash(games.RangeGame(Twice("1x2", "2x2")), lock={"": {"1": "1x2"}})
    assert locked.solution.play()[1]["1x2"] == 1


def test_a_move_of_chance_named_none_deals_no_card():
    rules = changed(
        start=lambda _: "chance",
        player=lambda _, s: {"chance": games.CHANCE, "": 0, "bet": 1}.get(s),
        chances=lambda *_: {None: 1},
        after=lambda _, s, action: action or "",
    )
    assert games.nash(games.RangeGame(rules)).solution.play("None").player == "Player 1"


def test_a_matrix_in_a_dataframe_goes_by_its_labels():
    def game(frame):
        return games.RangeGame(changed(payoff=lambda _, s: frame if s == "check" else -9))

    frame = pd.DataFrame({"middling": [1, 5]}, index=["air", "nuts"])
    assert game(frame)._outcomes.matrices.tolist() == [[[5], [1]]]
    assert game(pd.DataFrame([[1], [5]]))._outcomes.matrices.tolist() == [[[1], [5]]]
    with pytest.raises(InputError, match='labels "air", "nut"'):
        game(frame.set_axis(["air", "nut"]))


def test_the_grid_of_many_types_leaves_none_out():
    rules = changed(types=lambda *_: range(400), strength=lambda _, kind, board: kind)
    groups = games.nash(games.RangeGame(rules)).solution.play()._groups(169)
    assert (len(groups), sum(group.share for group in groups)) == (134, pytest.approx(1))
