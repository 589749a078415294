import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

from regretless import InputError
from regretless.games._formats.files import read

ROWS, COLUMNS, NUMBERED = ("up", "down"), ("l", "r"), ("1", "2")


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        ("3,0\n5,1", (NUMBERED, NUMBERED)),
        ("3.0e+00 0.0e+00\n5.0e+00 1.0e+00", (NUMBERED, NUMBERED)),
        (",l,r\nup,3,0\ndown,5,1", (ROWS, COLUMNS)),
        ("anything,l,r\nup,3,0\ndown,5,1", (ROWS, COLUMNS)),
        ("l,r\n3,0\n5,1", (NUMBERED, COLUMNS)),
        ("up,3,0\ndown,5,1", (ROWS, NUMBERED)),
        ('"l" "r"\n"up" 3 0\n"down" 5 1', (ROWS, COLUMNS)),
        ('"l","r"\n"1",3,0\n"2",5,1', (NUMBERED, COLUMNS)),
        (",0,1\n0,3,0\n1,5,1", (("0", "1"), ("0", "1"))),
        (",K,l,r\n0,up,3,0\n1,down,5,1", (ROWS, COLUMNS)),
        (",1.5,2\n1.5,3,0\n2,5,1", (("1.5", "2"), ("1.5", "2"))),
        ("Firm,10,20\n15,3,0\n25,5,1", (("15", "25"), ("10", "20"))),
        ("A \\ B,20,10\nup,3,0\ndown,5,1", (ROWS, ("20", "10"))),
        (",None,Low\nNone,3,0\nLow,5,1", (("None", "Low"), ("None", "Low"))),
        (",'=l,r\n'-up,3,0\ndown,5,1", (("-up", "down"), ("=l", "r"))),
        (",,Bo,\n,,l,r\nAnn,up,3,0\n,down,5,1", (ROWS, COLUMNS)),
        ("l,r,K\n3,0,up\n5,1,down", (ROWS, COLUMNS)),
        ("K,l,r,Remarks\nup,3,0,fine\ndown,5,1,", (ROWS, COLUMNS)),
        (",l,r,Total\nup,3,0,3\ndown,5,1,6\nTotal,8,1,9", (ROWS, COLUMNS)),
        (",l,r,Row min\nup,3,0,0\ndown,5,1,1\nColumn max,5,1,", (ROWS, COLUMNS)),
    ],
)
def test_labels_are_told_from_payoffs(saved, text, actions):
    game = read(saved(text))
    assert game.actions == actions
    assert [table.tolist() for table in game.payoffs] == [[[3, 0], [5, 1]], [[-3, 0], [-5, -1]]]


@pytest.mark.parametrize("corner", ["Kicker \\ Keeper", "Kicker/Keeper", "Kicker vs Keeper"])
def test_the_corner_names_the_players(saved, corner):
    assert read(saved(f"{corner},l,r\nup,3,0\ndown,5,1")).players == ("Kicker", "Keeper")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('"3, 1","0, 5"\n"5, 0","1, 2"', {}),
        ("(3,1),(0,5)\n(5,0),(1,2)", {}),
        ("(3, 1) (0, 5)\n(5, 0) (1, 2)", {}),
        (";l;r\nup;(3,1);(0,5)\ndown;(5,0);(1,2)", {}),
        (";l;r\nup;(3,0; 1,0);(0; 5)\ndown;(5; 0);(1; 2)", {}),
        (",l,r\nup,3;1,0;5\ndown,5;0,1;2", {}),
        ("\t20\t10\n7\t3, 1\t0, 5\n-2\t5, 0\t1, 2", {}),
        ('"3,1","0,5"\n"5,-0","1,2"', {}),
        ('"3,1","0,5"\n"5,0","1,2"', {"cells": "pair"}),
        ("3,1;0,5\n5,0;1,2", {"cells": "pair"}),
        ("3;1,0;5\n5;0,1;2", {"cells": "pair"}),
    ],
)
def test_pairs(saved, text, options):
    payoffs = read(saved(text), **options).payoffs
    assert [table.tolist() for table in payoffs] == [[[3, 0], [5, 1]], [[1, 5], [0, 2]]]


@pytest.mark.parametrize(
    ("text", "options", "last"),
    [
        ("3,1;0,5\n5,0;1,2", {}, 1.2),
        ('"3,1","0,5"\n"5,0","1,2"', {"cells": "single"}, 1.2),
        ('"3,1","0,5"\n"5,0","1,2"', {"decimal": "comma"}, 1.2),
        ('"3,1","0,5"\n5,"1,2"', {}, 1.2),
        ("3,1;0,5\n5;(1,2)", {"cells": "single"}, -1.2),
    ],
)
def test_decimal_commas(saved, text, options, last):
    game = read(saved(text), **options)
    assert game.payoffs[0].tolist() == [[3.1, 0.5], [5, last]]
    assert "decimal commas" in " ".join(game._notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"3,1","0,5"\n"5,0","1,2"', "row 1, column 1.*--cells"),
        ("3,1\t0,5\n5,0\t1,2", "--cells"),
        ("3;1,0;5\n5;0,1;2", "--cells"),
        ("up,3;1,0;5\ndown,5;0,1;2", "--cells"),
        ("(3,1),(0,5)\n5,(1,2)", "row 2, column 1.*is one payoff"),
        ('"3, 1","0, 5"\n"5, x","1, 2"', "row 2, column 1"),
        ("a,b,c\n1,2,3\n4,5,6", "column 1.*--labels"),
        ("0,1\n0.5,2\n3,4\n1,1", "row 1.*--labels"),
        ("up,3,x\ndown,5,1", "row 1.*--labels"),
        (",-2,3\n0.25,4,1\n7,8,0", "row 1, column 1: the cell is empty"),
        ("1,x\n3,4", 'row 1, column 2: found "x"'),
        (",l,r\nup,n/a,n/a\ndown,5,1", 'row 2, column 2 .*"n/a"'),
        ("1,2\n3,NaN", "row 2, column 2.*NaN"),
        ("-inf,2\n3,4", "row 1, column 1.*inf"),
        ("1,2\n3,1e300", r"game\.csv: .*1e290"),
        ("1,2\n3,4,5\n6,7,8", "row 1, column 3: the row has 2 cells"),
        ("1,2\n3,4,5\n6,7", "row 2, column 3: the row has 3 cells"),
        (",l,r\nup,3,0\ndown", "row 3, column 2: the row has 1 cell"),
        (",l,r\nup,3,1,0,5\ndown,5,0,1,2", "row 2.*needs quotes"),
        (",l,r", "no data"),
        ("K,l,r", "no data"),
        ("some words\nand more words", "game.csv"),
        ("B,x,y\nl,1,2\nr,3,4\nl,5,6\nr,7,8", "row 4: the row labels repeat"),
        (',l,r\nup,"3, 1","0, 5"\nTotal,"3, 1","0, 6"', "row 3.*total"),
    ],
)
def test_doubt_and_damage_are_reported_by_place(saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text))


@pytest.mark.parametrize(
    ("labels", "shape"), [("none", (3, 3)), ("rows", (3, 2)), ("columns", (2, 3)), ("both", (2, 2))]
)
def test_the_labels_option_is_obeyed(saved, labels, shape):
    assert read(saved("1,2,3\n4,5,6\n7,8,0"), labels=labels).shape == shape


def test_a_wrong_option_lists_the_right_ones(saved):
    with pytest.raises(InputError, match="single, pair"):
        read(saved("1"), cells="pairs")


@pytest.mark.parametrize("text", ["5", "1,2,3", "1\n2\n3", "0,1\n1,0", "0,1,2\n1,0,1\n2,1,0"])
def test_small_bare_matrices(saved, text):
    expected = [list(map(int, line.split(","))) for line in text.split()]
    assert read(saved(text)).payoffs[0].tolist() == expected


def test_decimals_stay_exact_in_a_table_of_many_blocks(saved):
    thousandths = np.random.default_rng(0).integers(-(10**6), 10**6, (300, 300))
    game = read(saved("\n".join(",".join(f"{v / 1000:.3f}" for v in row) for row in thousandths)))
    assert (game.payoffs[0] == thousandths / 1000).all()
    exact = game._tables[0].numbers[-1].fractions().tolist()
    assert exact == [Fraction(int(v), 1000) for v in thousandths[-1]]


def test_what_dataframes_write(tmp_path):
    frame = pd.DataFrame([[0.1, 2], [3, 4]], index=ROWS, columns=COLUMNS)
    frame.to_csv(tmp_path / "g.TSV", sep="\t")
    frame.to_excel(tmp_path / "g.xlsx")
    pl.DataFrame({"K": ROWS, "l": [0.1, 3.0], "r": [2, 4]}).write_parquet(tmp_path / "g.parquet")
    for path in tmp_path.iterdir():
        game = read(path)
        assert (game.actions, game.payoffs[0].tolist()) == ((ROWS, COLUMNS), [[0.1, 2], [3, 4]])


def test_a_small_file_imports_nothing_heavy(saved):
    script = (
        "import sys; from regretless.games._formats.files import read; read(sys.argv[1]);"
        "assert not {'polars', 'python_calamine', 'pandas', 'llvmlite'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, saved("1,2\n3,4")], check=True)


@pytest.mark.parametrize(
    "text",
    [
        ",L,L,R,R\nT,3,1,0,0\nB,0,0,1,3\n",
        ",L,R\nT,3,0\n,1,0\nB,0,1\n,0,3\n",
        "3 0\n0 1\n\n1 0\n0 3\n",
    ],
)
def test_payoffs_in_cells_of_their_own_do_not_pass_for_zero_sum(tmp_path, text):
    (path := tmp_path / "game.csv").write_text(text)
    with pytest.raises(InputError, match="both payoffs in one cell"):
        read(path)
    assert sorted(read(path, layout="matrix").shape) == [2, 4]


def test_a_square_that_may_begin_with_a_pandas_header(tmp_path):
    (path := tmp_path / "game.csv").write_text("0,1,2\n3,-1,2\n-2,4,0\n")
    assert "--labels columns" in read(path)._notes[-1]
    path.write_text("0,1,2,3\n3,-1,2,0\n-2,4,0,1\n1,1,1,5\n")
    with pytest.raises(InputError, match="pandas header"):
        read(path)
