"""`read` on DataFrames, and looking an answer up by their labels."""

import pandas as pd
import polars as pl
import pytest

from regretless import InputError, games

KICKS = pd.DataFrame([[3, 0], [0, 1]], index=["left", "right"], columns=["dive", "stay"])


@pytest.mark.parametrize(
    ("frame", "players"),
    [
        (KICKS, ("Row", "Column")),
        (KICKS.rename_axis(index="Kicker", columns="Keeper/Coach"), ("Kicker", "Keeper/Coach")),
        (KICKS.rename_axis(index="Kicker"), ("Kicker", "Column")),
        (KICKS.rename_axis(columns="Keeper"), ("Row", "Keeper")),
        (KICKS.rename_axis(index="Kicker/Keeper"), ("Kicker", "Keeper")),
        (pl.DataFrame({"A/B": ["left", "right"], "dive": [3, 0], "stay": [0, 1]}), ("A", "B")),
    ],
)
def test_axis_names_are_the_players(frame, players):
    game = games.read(frame)
    assert (game.players, game.actions) == (players, (("left", "right"), ("dive", "stay")))
    assert game.payoffs[1].tolist() == [[-3, 0], [0, -1]]


def test_numbers_on_the_axes_are_never_payoffs():
    assert games.read(pd.DataFrame(KICKS.to_numpy())).payoffs[0].tolist() == [[3, 0], [0, 1]]
    prices = pd.DataFrame(KICKS.to_numpy(), index=[10, 20], columns=[5, 15])
    for frame in prices, prices.rename_axis(index="A", columns="B"):
        game = games.read(frame)
        assert game.actions == (("10", "20"), ("5", "15"))
        assert game.payoffs[0].tolist() == [[3, 0], [0, 1]]


@pytest.mark.parametrize("name", ["market_entry.csv", "prisoners_dilemma.csv"])
def test_a_frame_reads_like_its_file(name):
    path = f"examples/{name}"
    for frame in pd.read_csv(path), pl.read_csv(path):
        ours, theirs = games.read(frame), games.read(path)
        assert (ours.players, ours.actions) == (theirs.players, theirs.actions)
        assert [own.tolist() for own in ours.payoffs] == [own.tolist() for own in theirs.payoffs]


def test_a_shuffled_long_frame_keeps_its_players():
    frame = pd.read_csv("examples/market_entry.csv")
    assert games.read(frame.sample(frac=1, random_state=0)).players == games.read(frame).players


def test_solutions_are_looked_up_by_label():
    solution = games.nash(games.read(KICKS.rename_axis(index="Kicker", columns="Keeper"))).solution
    assert solution["Keeper"] == {"dive": 0.25, "stay": 0.75}  # By hand: 3p = 1 - p.
    with pytest.raises(InputError, match=r'no player "Coach"\. Choose from "Kicker", "Keeper"'):
        solution["Coach"]
    tree = games.nash(games.read("examples/beer_quiche.efg")).solution
    assert tree["Guest"]["weak"] == tree.probabilities("weak")
