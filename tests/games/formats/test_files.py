import io
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regretless import InputError
from regretless.games import StrategicGame
from regretless.games._formats.files import read, write

EXAMPLES = Path(__file__).parents[3] / "examples"
HEADER = 'NFG 1 R "t" { "a" "b" }'


def exact(game):
    return [(table.numbers.fractions() * table.sign).tolist() for table in game._tables]


def npy(array, **options):
    np.save(stream := io.BytesIO(), array, **options)
    return stream.getvalue()


def test_public_games_match_their_records(data):
    records = json.loads((data / "gambit" / "expected.json").read_text())["games"]
    records = [record for record in records if record["form"] == "nfg"]
    assert records
    for record in records:
        game = read(data / "gambit" / record["path"])
        sums = np.array(exact(game), dtype=object).sum(axis=0)
        found = (len(game.players), list(game.shape), len(set(sums.flat)) == 1)
        assert found == (record["players"], record["strategies"], record["constant_sum"]), record


def test_the_first_player_changes_fastest(saved):
    game = read(saved(f"{HEADER} {{ 2 3 }} 1 -1 2 -2 3 -3 4 -4 .5 1/3 6 {2**70 + 1}", "g.txt"))
    assert exact(game) == [
        [[1, 3, Fraction(1, 2)], [2, 4, 6]],
        [[-1, -3, Fraction(1, 3)], [-2, -4, 2**70 + 1]],
    ]


def test_outcomes_and_awkward_strings(saved):
    text = r"""NFG 1 D "say \"{hi}\"
in C:\games" {"" ""} {{"x" "x"} {" y"}} {{"}" 1, 2} {"" 3 4}} 2 0"""
    game = read(saved(text, "g.NFG"))
    assert game.title == 'say "{hi}"\nin C:\\games'
    assert (game.players, game.actions) == (("", ""), (("x", "x"), (" y",)))
    assert exact(game) == [[[3], [0]], [[4], [0]]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,4", "line 1, column 1: expected the header NFG"),
        ('NFG 1 R "t', "never closed"),
        ('NFG 1 R "t" { } { }', "0 players"),
        (f"{HEADER} {{ 1000000 1000000 }} 1 2", "2,000,000,000,000 cells.*--max-cells"),
        (f"{HEADER} {{ 5000 5000 }} 1 2", "ends after 2 of the 50,000,000"),
        (f"{HEADER} {{ 2 0 }}", "player 2 has no strategy"),
        (f"{HEADER} {{ 2 }}", "player 2's number of strategies"),
        (f"{HEADER} {{ 1 1 }}\r\n1 2\r\n3", 'line 3, column 1: .*"3" follows'),
        (f"{HEADER} {{ 1 1 }}\n1 nan", "line 2, column 3: .*nan"),
        (f'{HEADER} {{ 1 1 }} {{\n{{ "" 1 }} }} 1', "line 2.*1 payoff"),
        (f'{HEADER} {{ 1 1 }} {{\n{{ "" 1, 1/0 }} }} 1', "line 2, column 9.*zero"),
        (f'{HEADER} {{ 1 1 }} {{ {{ "" 1 2 }} }}\n2', "line 2, column 1: there is no outcome 2"),
        (f'{HEADER} {{ 1 1 }} {{ {{ "" 1', "whole outcome"),
        ('EFG 2 R "t"', "players' names"),
        ("#AGG\n2", "not supported"),
    ],
)
def test_faults_in_gambit_files(saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text, "g.nfg"))


LABEL = st.text('ab"\\{} \n\ré', max_size=5)
PAYOFF = st.one_of(
    st.fractions(-(10**30), 10**30, max_denominator=10**6),
    st.floats(-1e200, 1e200).filter(lambda x: x == 0 or abs(x) > 1e-200),
    st.integers(-(10**25), 10**25),
)


@st.composite
def games(draw):
    shape = draw(st.lists(st.integers(1, 3), min_size=1, max_size=3))
    size = len(shape) * int(np.prod(shape))
    cells = draw(st.lists(PAYOFF, min_size=size, max_size=size))
    payoffs = np.array(cells, dtype=draw(st.sampled_from([object, float]))).reshape(-1, *shape)
    labels = {
        "players": [draw(LABEL) for _ in shape],
        "actions": [[draw(LABEL) for _ in range(count)] for count in shape],
        "title": draw(LABEL),
    }
    if len(shape) == 2 and draw(st.booleans()):
        return StrategicGame.zero_sum(payoffs[0], **labels)
    return StrategicGame(payoffs, **labels)


@given(games())
def test_writing_and_reading_change_nothing(saved, game):
    path, copy = saved("", "copy.nfg"), game
    for _ in range(2):
        write(copy, path)
        copy = read(path)
        assert (copy.title, copy.players, copy.actions) == (game.title, game.players, game.actions)
        assert exact(copy) == exact(game)


def test_only_nfg_is_written(tmp_path):
    with pytest.raises(InputError, match=r"\.nfg"):
        write(StrategicGame.zero_sum([[1]]), tmp_path / "g.csv")


def test_npy(saved):
    matrix = np.asfortranarray([[1, 2, 3], [4, 5, 2**60 + 1]], dtype=">i8")
    assert exact(read(saved(npy(matrix), "g"))) == [matrix.tolist(), (-matrix).tolist()]
    three = np.arange(24.0).reshape(3, 2, 1, 4)
    assert exact(read(saved(npy(three), "g.npy"))) == three.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.ones((2, 2)))[:-1], "needs 32 bytes of data, but 31"),
        (npy(np.ones((2, 2)))[:20], "cut short"),
        (npy(np.ones((2, 2))).replace(b"(2, 2), }" + b" " * 12, b"(1000000, 1000000), }"), "--max"),
        (npy(np.array([[None]]), allow_pickle=True), "never loaded"),
        (npy(np.ones(3)), r"shape is \(3,\)"),
        (npy(np.ones((3, 2, 2))), r"shape is \(3, 2, 2\)"),
        (npy(np.array([[1, np.nan]])), r"entry \[0, 1\]: found nan"),
    ],
    ids=range(7),
)
def test_faults_in_npy_files(saved, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content, "g.npy"))


NAMES = ("penalty_kicks.csv", "prisoners_dilemma.csv", "market_entry.csv", "battle_of_sexes.nfg")
SAMPLES = [
    *((EXAMPLES / name).read_bytes() for name in NAMES),
    b"1;2,5\n3;4\n",
    f'{HEADER} {{ 1 2 }} {{ {{ "" 1, 2 }} }} 1 0'.encode(),
    npy(np.eye(2)),
]
PIECES = [bytes([byte]) for byte in b',;\t\n\r"(){}/\\%-.e09 #\x00\xff'] + [b"", b"Total", b"nan"]
EDITS = st.lists(st.tuples(st.integers(0, 400), st.integers(0, 30), st.sampled_from(PIECES)))
OPTIONS = [{}, {}, {"cells": "pair"}, {"layout": "long"}, {"labels": "both"}, {"labels": "rows"}]


@settings(max_examples=400)
@given(st.sampled_from(SAMPLES), EDITS, st.sampled_from(OPTIONS))
def test_a_mangled_file_is_a_game_or_an_error_that_names_it(saved, content, edits, options):
    for start, length, piece in edits:
        start %= len(content) + 1
        content = content[:start] + piece + content[start + length :]
    try:
        outcome = read(saved(content, "mangled"), **options)
    except InputError as error:
        outcome = str(error)
    assert isinstance(outcome, StrategicGame) or "mangled" in outcome
