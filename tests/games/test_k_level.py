from fractions import Fraction

import numpy as np
import pytest

from regretless import InputError, Interrupted, games

ASKS = np.arange(11, 21)
REQUEST = ASKS[:, None] + 20 * (ASKS[:, None] == ASKS - 1)
MONEY = games.StrategicGame([REQUEST, REQUEST.T], actions=[ASKS, ASKS])
COUNTS = [4, 0, 3, 6, 1, 6, 32, 30, 12, 6]


def test_each_level_undercuts_the_one_below():
    for level in range(1, 6):
        result = games.k_level(MONEY, "Row", level=level, observed=["20", "20"])
        assert result.solution.choice == {str(21 - level): 1}
        assert result.certificate.bound == (0 if level > 1 else None)


def test_the_reply_to_observed_requests_is_17():
    assert games.k_level(MONEY, "Column", observed=[COUNTS, None]).solution.choice == {"17": 1}


@pytest.mark.parametrize("observed", [COUNTS, "examples/money_request_plays.csv"])
def test_play_may_come_from_a_file_and_name_no_players(observed):
    assert games.k_level(MONEY, "Row", observed=observed).solution.choice == {"17": 1}


def test_ties_are_exact_and_split_evenly():
    game = games.StrategicGame([[["0.1", "0.2"], ["0.3", 0], [0, 0]], np.zeros((3, 2))])
    assert games.k_level(game, "Row").solution.choice == dict.fromkeys("12", Fraction(1, 2))


@pytest.mark.parametrize("own", range(3))
def test_replies_among_three_players(own):
    rng = np.random.default_rng(own)
    payoffs, seen = rng.normal(size=(3, 4, 5, 6)), [rng.integers(0, 9, n) for n in (4, 5, 6)]
    values = np.einsum("abc,b,c", np.moveaxis(payoffs[own], own, 0), *seen[:own], *seen[own + 1 :])
    result = games.k_level(games.StrategicGame(payoffs), f"Player {own + 1}", observed=seen)
    assert result.solution.choice == {str(values.argmax() + 1): 1}


@pytest.mark.parametrize(("players", "calls"), [("ab", 8), ("abcde", 1 + 4 + 5 * 6)])
def test_calls_grow_linearly_and_see_only_the_rivals_one_level_down(players, calls):
    asked = []

    def chooser(player, predictions):
        level = 1 + max(predictions.values(), default=0)
        assert predictions == {own: level - 1 for own in players if own != player and level > 1}
        asked.append((level, player))
        return level

    found = games.k_level(chooser, "a", level=8, players=list(players)).solution
    assert (found.choice, list(found.steps), len(set(asked))) == (8, asked, calls)


def test_ctrl_c_keeps_the_calls_already_paid_for():
    def chooser(player, predictions):
        if predictions:
            raise KeyboardInterrupt
        return 50

    with pytest.raises(Interrupted) as stop:
        games.k_level(chooser, "a", players=["a", "b"])
    found = stop.value.result
    assert (found.status, found.solution.choice) == ("limit", None)
    assert found.solution.steps == {(1, "b"): 50}


def test_the_depth_of_a_guess():
    assert round(games.guessing_depth(32.79, 0.8), 2) == 1.89
    assert games.guessing_depth(25, 0.5, anchor=100) == pytest.approx(2)


@pytest.mark.parametrize(
    "call",
    [
        lambda: games.guessing_depth(0, 0.8),
        lambda: games.guessing_depth(30, 1),
        lambda: games.k_level(max, "a"),
        lambda: games.k_level(MONEY, "nobody"),
        lambda: games.k_level(MONEY, "Row", level=0),
        lambda: games.k_level(MONEY, "Row", observed=[None, [-1] * 10]),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call()
