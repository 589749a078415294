"""Tables with a row per player."""

import pytest

from regretless import InputError, sharing
from regretless._io.flags import Reading
from regretless.sharing._splits.command import Structure


@pytest.fixture
def read(tmp_path):
    def game(text, **flags):
        (tmp_path / "game.csv").write_text(text)
        return Structure(**flags).game(str(tmp_path / "game.csv"), Reading())

    return game


def test_no_flag_means_no_game(read):
    assert read("A,1\n") is None


@pytest.mark.parametrize(
    "text",
    [
        "A,0.1\nB,0.7\n",
        "Votes;Country\n0,1;A\n0,7;B\n0,8;Total\n",
        "state,year,weight\nA,1990,10%\nB,1991,70%\n",
        "A,2/15\nB,2/3\n",
    ],
)
def test_weights_reach_the_quota_as_written(read, text):
    split = sharing.shapley(read(text, quota=0.8)).solution
    assert split.players == ("A", "B")
    assert split.shares == pytest.approx([0.5, 0.5])


def test_claims_and_counts(read):
    estate = read("creditor,claim\nA,100\nB,200\nC,300\n", estate=200)
    assert sharing.nucleolus(estate).solution.shares.tolist() == [50, 75, 75]
    airport = read("type,count,cost\nsmall,4,120\nlarge,2,200\n", airport=True)
    assert sharing.shapley(airport).solution.shares.tolist() == [20, 60]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("A,1\na,2\n", {"quota": 1}, "row 2.*also in row 1"),
        ("A,1\nB,-2\n", {"estate": 1}, "row 2.*a claim must be"),
        ("A,1,2.5\nB,1,1\n", {"airport": True}, "row 1.*whole number"),
        ("player,cost,length\nA,1,2\n", {"airport": True}, 'name that column "count"'),
        ("a,b,c\nA,1,2\n", {"quota": 1}, 'needs the columns "player" and "weight"'),
        ("A,1\n", {"quota": 1, "airport": True}, "only one of"),
    ],
)
def test_bad_tables(read, text, flags, message):
    with pytest.raises(InputError, match=message):
        read(text, **flags)
