"""Looking answers up by label, and problems in a notebook."""

import pandas as pd
import polars as pl
import pytest

from regretless import InputError, sharing

TAXI = {"coalition": ["Ann", "Bo", "Ann+Bo"], "cost": [60, 80, 100]}
POINTS = {"person": ["Ann", "Bo"], "car": [7, 4], "cat": [3, 6]}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_go_in_and_labels_find_the_answer(frame):
    game, points = sharing.read(frame(TAXI)), sharing.read_points(frame(POINTS))
    for result, expected in [
        (sharing.shapley(game), 40),
        (sharing.divide(points), ("car",)),
        (sharing.maximin_shares(points), 3),
        (sharing.locate({"Ann": 0, "Bo": 4, "Cy": 5}), 4),
    ]:
        assert result.solution["Ann"] == expected
        with pytest.raises(InputError, match=r'"Zed".*"Ann", "Bo"'):
            result.solution["Zed"]


def test_problems_have_an_html_form():
    for problem in (
        sharing.read(pd.DataFrame(TAXI)),
        sharing.read_points(pd.DataFrame(POINTS)),
        sharing.Airport({"Ann": 1, "Bo": 2}, counts=[3, 4]),
        sharing.WeightedVoting({"Ann": 1, "Bo": 2}, quota=2),
    ):
        assert "<td>Ann</td>" in problem._repr_html_()
    assert "a function" in sharing.CoalitionGame(len, 3)._repr_html_()


def test_in_finds_the_labels_that_can_be_looked_up():
    split = sharing.nucleolus("examples/majority.csv").solution
    assert [name in split for name in ("Ann", "Cleo", "Zed", 0)] == [True, True, False, False]
