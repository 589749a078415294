import json
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regretless import InputError, games

KUHN = games.kuhn_poker()
PENNIES = games.StrategicGame.zero_sum([[1, -1], [-1, 1]], actions=[["h", "t"]] * 2)
KICKS = "examples/penalty_kicks.csv"


def kuhn_value(first, second):
    """The first player's winnings, from the rules. A strategy gives the chance to bet or call."""
    total = 0
    for a, b in product("JQK", repeat=2):
        if a != b:
            win = 1 if "JQK".index(a) > "JQK".index(b) else -1
            call, raised, late = second[f"{b} bet"], second[f"{b} check"], first[f"{a} check bet"]
            checked = (1 - raised) * win + raised * (late * 2 * win - (1 - late))
            total += first[a] * (call * 2 * win + 1 - call) + (1 - first[a]) * checked
    return total / 6


def kuhn_best(player, other, fixed=None):
    names = KUHN.infosets[player]
    pure = (
        dict(zip(names, bits, strict=True)) | (fixed or {}) for bits in product((0, 1), repeat=6)
    )
    return max(-kuhn_value(other, own) if player else kuhn_value(own, other) for own in pure)


def mixes(chances):
    return {name: [1 - p, p] for name, p in chances.items()}


@pytest.mark.parametrize(("player", "value"), [(0, 1 / 2), ("Player 2", 5 / 12), ("2", 5 / 12)])
def test_uniform_play_in_kuhn_poker(player, value):
    result = games.best_response(KUHN, "uniform", player=player)
    assert (result.solution.value, result.certificate.bound) == (value, 0)


@pytest.mark.parametrize(("seed", "player"), list(product(range(4), range(2))))
def test_a_tree_against_brute_force(seed, player):
    other = dict(zip(KUHN.infosets[1 - player], np.random.default_rng(seed).random(6), strict=True))
    found = games.best_response(KUHN, mixes(other)).solution
    assert found.player == KUHN.players[player]
    assert found.value == pytest.approx(kuhn_best(player, other))
    even = dict.fromkeys(KUHN.infosets[player], 0.5)
    audit = games.check(KUHN, mixes(even), against=mixes(other))
    earned = -kuhn_value(other, even) if player else kuhn_value(even, other)
    assert not audit.passed
    assert audit.certificate.bound == pytest.approx(found.value - earned)


@pytest.mark.parametrize("player", range(3))
def test_a_table_of_three_against_brute_force(player):
    rng = np.random.default_rng(player)
    payoffs, policy = rng.normal(size=(3, 4, 5, 6)), [rng.dirichlet([1] * n) for n in (4, 5, 6)]
    policy[player] = np.ones(4 + player)
    values = np.einsum(f"abc,a,b,c->{'abc'[player]}", payoffs[player], *policy)
    policy[player] = None
    found = games.best_response(games.StrategicGame(payoffs), policy).solution
    assert found.value == pytest.approx(values.max())
    assert found.strategy[str(values.argmax() + 1)] == 1


@pytest.mark.parametrize(
    "text",
    [
        "player,action,probability\nColumn,h,25%\nColumn,t,75%\n",
        "player;action;probability\nColumn;h;0,250\nColumn;t;0,750\n",
        "player,h,t\nColumn,0.25,0.75\n",
        "Column,1/4,3/4\n",
        "[null, [0.25, 0.75]]",
        '{"Row": null, "Column": {"h": 0.25, "t": 0.75}}',
    ],
)
def test_only_the_opponent_is_needed(tmp_path, text):
    (path := tmp_path / "policy.txt").write_text(text)
    found = games.best_response(PENNIES, path).solution
    assert (found.player, found.value, found.strategy) == ("Row", 0.5, {"h": 0, "t": 1})


def test_results_and_frames_are_policies():
    first = games.best_response(KUHN, "uniform", player=0)
    chances = {name: list(mix.values())[1] for name, mix in first.solution.strategy.items()}
    best = pytest.approx(kuhn_best(1, chances))
    assert games.best_response(KUHN, first.to_frame()).solution.value == best
    assert games.best_response(KUHN, first, player=1).solution.value == best
    against_nash = games.best_response(KUHN, games.nash(KUHN), player=0)
    assert against_nash.solution.value == pytest.approx(-1 / 18)


@pytest.mark.parametrize(
    ("policy", "player", "message"),
    [
        ("uniform", None, "--player.*leaves out no player"),
        ("uniform", 2, "position from 0 to 1"),
        ("uniform", "0", "position from 1 to 2"),
        ("uniform", True, "no player True"),
        ({"Q bet": "call"}, None, '"Q check" of "Player 2" and 4 more.*--lock'),
        ({"Z": "call"}, 0, 'no information set "Z"'),
        ([None, [[0.5, 0.2]] * 6], None, "add up to 0.7"),
        ([None, [[0, 0]] * 6], None, "add up to 0,"),
        ([None, [[np.nan, 1]] * 6], None, "between 0 and 1"),
    ],
)
def test_refusals(policy, player, message):
    with pytest.raises(InputError, match=message):
        games.best_response(KUHN, policy, player=player)


def test_a_file_named_uniform_is_not_guessed_at(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "uniform").write_text("Column,1,0\n")
    with pytest.raises(InputError, match=r"\./uniform"):
        games.best_response(PENNIES, "uniform", player=0)
    assert games.best_response(PENNIES, "./uniform").solution.value == 1


def test_the_audit_holds_an_answer_to_its_value_and_to_the_policy():
    policy = {"Column": [0.25, 0.75]}
    data = games.best_response(PENNIES, policy).to_dict()
    data["solution"]["value"] = 0.6
    assert "states the value 0.6" in str(games.check(PENNIES, data, against=policy).findings[0])
    assert games.check(PENNIES, ["h", "h"], against=policy).certificate.bound == 1
    assert games.check(PENNIES, {"Column": "h"}, against=policy).certificate.bound is None
    assert games.check(PENNIES, {"Row": [0, 2]}, against=policy).certificate.bound is None


def test_the_commands(cli, tmp_path):
    against, answer = ("--against", "examples/keeper.csv"), tmp_path / "answer.json"
    assert cli("solve", KICKS, *against, "--output", answer)[0] == 0
    value = json.loads(answer.read_text())["solution"]["value"]
    assert value == pytest.approx(0.6 * 92.91 + 0.4 * 69.92)
    assert cli("verify", KICKS, answer, *against)[0] == 0
    assert cli("verify", KICKS, answer, "--against", "uniform")[0] == 1
    assert "--against" in cli("verify", KICKS, answer)[2]
    assert "--against" in cli("solve", KICKS, "--player", 1)[2]
    for flag, other in product(("--against", "--lock"), ("--all", "--temperature=1")):
        assert "cannot go with" in cli("solve", KICKS, flag, against[1], other)[2]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("options", [{}, {"exact": True}, {"method": "dcfr", "tol": 1e-3}])
def test_a_locked_tree_against_brute_force(seed, options):
    rng = np.random.default_rng(seed)
    names = rng.choice([*KUHN.infosets[0], *KUHN.infosets[1]], 4, replace=False).tolist()
    fixed = dict(zip(names, (rng.integers(5, size=4) / 4).tolist(), strict=True))
    result = games.nash(KUHN, lock=mixes(fixed), **options)
    first, second = (
        {name: list(mix.values())[1] for name, mix in result.solution[player].items()}
        for player in KUHN.players
    )
    assert fixed.items() <= (first | second).items()
    assert result.solution.payoffs[0] == pytest.approx(kuhn_value(first, second))
    regret = kuhn_best(0, second, fixed) + kuhn_best(1, first, fixed)
    assert regret - 1e-12 <= result.certificate.bound <= options.get("tol", 1e-5)
    assert "not locked" in result.certificate.measure
    assert "not locked" in result._view().promise
    assert games.check(KUHN, result, lock=mixes(fixed), tol=options.get("tol")).passed


@pytest.mark.parametrize("exact", [False, True])
def test_a_locked_table_of_three_by_hand(exact):
    # The middle player's mix makes the others' game [[2, -1], [-1, 1]], whose value is 1/5.
    first = np.stack([[[8, -4], [-4, 4]], np.zeros((2, 2))], axis=1)
    game, lock = games.StrategicGame([first, 2 * first, -first]), [None, ["1/4", "3/4"], None]
    result = games.nash(game, lock=lock, exact=exact)
    assert np.allclose(result.solution.strategies, [[0.4, 0.6], [0.25, 0.75], [0.4, 0.6]])
    assert result.solution.payoffs == pytest.approx((0.2, 0.4, -0.2))
    assert (result.status, result.solution.locked) == ("solved", ("Player 2",))
    assert not exact or result.solution.exact.payoffs[1] == Fraction(2, 5)
    assert games.check(game, result, lock=lock).passed
    assert not games.check(game, result).passed


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"method": "mmd", "tol": 1e-3}])
def test_the_only_free_player_responds(options):
    result = games.nash(PENNIES, lock={"Row": [0.25, 0.75]}, **options)
    assert result.status == "solved"
    assert result.solution.payoffs == pytest.approx((-0.5, 0.5), abs=1e-3)


def test_a_lock_at_an_equilibrium_accepts_that_equilibrium():
    game = games.StrategicGame(np.random.default_rng(0).normal(size=(2, 12, 12)))
    found = games.nash(game).solution
    assert games.check(game, found, lock=[None, found.strategies[1]]).passed
    assert games.nash(game, lock=[None, found.strategies[1]]).status == "solved"


def test_a_rounded_answer_may_keep_to_a_lock():
    first = np.stack([[[3, -1], [-1, 2]]] * 2, axis=1)
    table, lock = games.StrategicGame([first, first, -first]), [None, ["1/3", "2/3"], None]
    for game, own in (table, lock), (KUHN, {"J": ["6/7", "1/7"]}):
        frame = games.nash(game, lock=own).to_frame().round(3)
        assert games.check(game, frame, lock=own).passed


def test_the_audit_of_a_lock_fails_wrong_answers():
    lock = pd.read_csv(Path(__file__).parents[2] / "examples" / "kuhn_lock.csv")
    departed = games.check(KUHN, games.nash(KUHN), lock=lock)
    assert not departed.passed
    assert '"Q bet" of "Player 2" gives "fold" the probability 0.25' in str(departed.findings[0])
    first, fixed = dict.fromkeys(KUHN.infosets[0], 0.5), {"Q bet": 0.75, "J check": 0}
    second = dict.fromkeys(KUHN.infosets[1], 0.5) | fixed
    audit = games.check(KUHN, mixes(first | second), lock=lock)
    assert not audit.passed
    assert audit.certificate.bound == pytest.approx(
        kuhn_best(0, second) + kuhn_best(1, first, fixed)
    )
    assert games.check(PENNIES, ["t", "h"], lock={"Column": "h"}).certificate.bound == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lock": {}}, "fixes no play"),
        ({"lock": ["h", "h"]}, "nothing is left"),
        ({"lock": {"Row": [0.5, 0.2]}}, "add up to 0.7"),
        ({"lock": {"Rook": "h"}}, 'The lock names "Rook"'),
        ({"lock": {"Row": "h"}, "temperature": 1}, "temperature"),
    ],
)
def test_refused_locks(options, message):
    with pytest.raises(InputError, match=message):
        games.nash(PENNIES, **options)
