from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

from regretless import InputError, games
from regretless.games import StrategicGame


@pytest.mark.parametrize("tenth", [Fraction(1, 10), Decimal("0.1"), "0.1", "1/10"])
def test_exact_kinds_of_number_stay_exact(tenth):
    result = games.nash(StrategicGame.zero_sum([[tenth]]), exact=True)
    assert result.solution.exact.payoffs == (Fraction(1, 10), Fraction(-1, 10))


@pytest.mark.parametrize("wrap", [list, lambda rows: np.array(rows, dtype=object)])
def test_a_large_integer_survives_beside_a_float(wrap):
    game = StrategicGame.zero_sum(wrap([[2**53], [2**53 + 1], [0.5]]))
    assert games.nash(game, exact=True).solution.exact.payoffs[0] == 2**53 + 1


def test_payoffs_are_copied_and_read_only():
    table = np.eye(2)
    game = StrategicGame.zero_sum(table)
    table[0, 0] = 9
    assert game.payoffs[0][0, 0] == 1
    with pytest.raises(ValueError, match="read-only"):
        game.payoffs[1][0, 0] = 9


def test_dataframes_give_labels_and_are_matched_by_them():
    first = pd.DataFrame([[1, 2], [3, 4]], index=["up", "down"], columns=["left", "right"])
    second = pl.DataFrame({"move": ["down", "up"], "right": [8, 6], "left": [7.0, 5.0]})
    game = StrategicGame([first, second])
    assert game.actions == (("up", "down"), ("left", "right"))
    assert game.payoffs[1].tolist() == [[5, 6], [7, 8]]
    with pytest.raises(InputError, match="different row labels"):
        StrategicGame([first, first.T])


@pytest.mark.parametrize(
    ("payoffs", "words"),
    [
        ([[[1, np.nan]], [[1, 2]]], '"Row", at actions "1", "2": found nan'),
        ([[[1, 2]], [[np.inf, 2]]], '"Column", at actions "1", "1": found inf'),
        ([[[1, 2], [3]], [[1, 2], [3, 4]]], r"row \[1\] has shape \(1,\)"),
        ([[[1, 2]], [[1], [2]]], r"shape \(2, 1\)"),
        ([[1, 2], [3, 4]], "zero_sum"),
        ([[[1, "x"]], [[1, 2]]], r"entry \[0, 1\]"),
        ([[[1, None]], [[1, 2]]], r"entry \[0, 1\]"),
        ([[[1j]], [[1]]], "entry"),
        ([[[10**400]], [[1]]], "huge"),
        ([[[1e300]], [[1]]], "1e290"),
        ([[["1e-400", 0]], [[1, 2]]], "1e-290"),
        ([np.empty((0, 2))] * 2, "empty"),
        ([], "empty"),
        (pd.DataFrame([[1, 2], [3, 4]]), "zero_sum"),
    ],
)
def test_bad_payoffs_name_the_place(payoffs, words):
    with pytest.raises(InputError, match=words):
        StrategicGame(payoffs)


@pytest.mark.parametrize(
    "labels", [{"players": ["a"]}, {"players": "ab"}, {"actions": [["a"]] * 2}]
)
def test_labels_must_fit(labels):
    with pytest.raises(InputError, match="names"):
        StrategicGame.zero_sum(np.eye(2), **labels)


def test_a_textbook_table_of_pairs_is_not_taken_for_two_arrays():
    with pytest.raises(InputError, match="pair in each cell"):
        StrategicGame([[(3, 3), (0, 5)], [(5, 0), (1, 1)]])


def test_a_saved_index_is_not_a_column_of_payoffs():
    frame = pd.DataFrame({"Unnamed: 0": [0, 1], "a": [1, 2], "b": [3, 4]})
    assert StrategicGame.zero_sum(frame).payoffs[0].tolist() == [[1, 3], [2, 4]]


def test_a_default_index_is_matched_with_a_shuffled_one():
    frame = pd.DataFrame([[1, 2], [3, 4]])
    game = StrategicGame({"Ann": frame, "Bo": frame.iloc[::-1]})
    assert (game.players, game.payoffs[1].tolist()) == (("Ann", "Bo"), [[1, 2], [3, 4]])


def test_the_axis_names_of_a_frame_are_the_players():
    frame = pd.DataFrame([[1, 0], [0, 1]]).rename_axis(index="Kicker", columns="Keeper")
    assert StrategicGame.zero_sum(frame).players == ("Kicker", "Keeper")
    assert StrategicGame([frame, -frame]).players == ("Kicker", "Keeper")
    assert StrategicGame.zero_sum(frame, players=["A", "B"]).players == ("A", "B")
    assert StrategicGame.zero_sum(frame.rename_axis(columns=None)).players == ("Row", "Column")
