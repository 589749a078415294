"""What is an item, a person or neither in a file of points."""

import json

import pandas as pd
import pytest

from regretless import InputError, sharing

POINTS = {
    "Ana": {"piano": 50, "car": 30, "clock": 20},
    "Max": {"piano": 30, "car": 50, "clock": 20},
}


@pytest.fixture
def read(tmp_path):
    def points(text, **options):
        (path := tmp_path / "points").write_text(text.replace("|", "\n"), encoding="utf-8")
        return sharing.read_points(path, **options)

    return points


def plain(points):
    rows = zip(points.people, points.values, strict=True)
    return {person: dict(zip(points.items, row, strict=True)) for person, row in rows}


@pytest.mark.parametrize(
    "text",
    [
        "id,person,piano,car,clock|1,Ana,50,30,20|2,Max,30,50,20",
        "id,person,piano,car,clock|1.0,Ana,50,30,20|2.0,Max,30,50,20|Total,,80,80,40",
        "car,person,piano,clock|30,Ana,50,20|50,Max,30,20",
        "Lfd,Erbe,piano,car,clock|1,Ana,50,30,20|2,Max,30,50,20",
        "person,piano,car,clock,member_id|Ana,50,30,20,4711|Max,30,50,20,815",
        "person,piano,car,clock,Total points|Ana,50,30,20,100|Max,30,50,20,100",
        "person,Σ,piano,car,clock|Ana,100,50,30,20|Max,100,30,50,20|Total,200,80,80,40",
        "sent,name,email,piano,car,clock|2024-01-02,Ana,a1@x.org,50,30,20|2024-01-03,Max,,30,50,20",
        "item,Ana,Max|piano,50,30|car,30,50|clock,20,20|Total,100,100",
        "id,person,item,points|1,Ana,piano,50|2,Ana,car,30|3,Ana,clock,20|,Ana,Total,100"
        "|4,Max,piano,30|5,Max,car,50|6,Max,clock,20|,Max,Total,100",
        json.dumps(POINTS),
        json.dumps({"valuations": POINTS}, indent=2),
        "|".join(json.dumps({"name": name, **row}) for name, row in POINTS.items()),
    ],
)
def test_only_items_and_people_are_read(read, text):
    assert plain(read(text)) == POINTS


def test_a_named_index_holds_the_people():
    frame = pd.DataFrame([[7, 3], [4, 6]], pd.Index([101, 102], name="person"), ["car", "cat"])
    assert sharing.read_points(frame).people == ("101", "102")


@pytest.mark.parametrize(
    "text",
    [
        "person,piano,car,clock,Guztira|Ana,50,30,20,100|Max,30,50,20,100",
        "person,piano,car,clock,Total points|Ana,50,30,20,100|Max,30,50,25,100",
        "person,piano,car,clock,age|Ana,50,30,20,34|Max,30,50,20,41",
        "Akte,person,piano,car,clock|4711,Ana,50,30,20|815,Max,30,50,20",
    ],
)
def test_a_doubtful_column_stops_until_it_is_settled(read, text):
    with pytest.raises(InputError, match="--keep-all"):
        read(text)
    assert len(read(text, keep_all=True).items) == 4


def test_mistyped_points_are_not_skipped_as_text(read):
    with pytest.raises(InputError, match="50 pts"):
        read("person,piano,car|Ana,50 pts,30|Max,30 pts,50")


def test_preflib_orders_are_scored_as_rankings(read):
    names = "".join(f"# ALTERNATIVE NAME {i}: {x}|" for i, x in enumerate("abc", start=1))
    points = read(f"# DATA TYPE: toc|{names}2: 3,1,2|1: {{1, 2}},3")
    assert points.items == ("a", "b", "c")
    assert points.values == ((2, 1, 3), (2, 1, 3), (2.5, 2.5, 1))
    with pytest.raises(InputError, match=r"line 3.*each of 2 items"):
        read("# DATA TYPE: soc|1: 1,2|1: 2")
