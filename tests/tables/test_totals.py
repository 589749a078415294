"""Summaries are skipped, look-alikes are kept, and what could be either stops the reading."""

import numpy as np
import pytest

from regretless import InputError, games
from regretless._io.reading import read_table
from regretless._io.source import Source
from regretless._io.totals import without_margins, without_totals

CLAIMS = "player,claim|Ann,100|Bob,200|Cat,300"
ARMS = "arm,users,conversions|A,1000,50|B,1000,120"
DAYS = "day,arm,users,conversions"


def table(text):
    return read_table(Source("t.csv", text.replace("|", "\n").encode()))


def rows(text, **options):
    return without_totals(table(text).below_header(), **options).cells.tolist()


# A star marks the rows that are to be skipped.
@pytest.mark.parametrize(
    "text",
    [
        f"{CLAIMS}|*Total claims,600",
        f"{CLAIMS}|*Total owed,600",
        f"{CLAIMS}|*Yhteensä,600",
        f"{CLAIMS}|*,600",
        f"{CLAIMS}|*Total,600|*Average,200|*Min,100|*Max,300",
        f"{CLAIMS}|*Sum,600|*Mean,200|*Std,100|*Count,3",
        f"{CLAIMS}|*Mean,200|*SD,81.65",
        f"{CLAIMS}|Count,40",
        "state,claim|ND,100|MN,300|SD,100",
        "player,claim|Ann,1|Bob,2|*Subtotal north,3|Cat,4|Dan,5|*South total,9|*Total,12",
        "player,claim|*Total,600|Ann,100|Bob,200|Cat,300",
        "player,claim|Ann,100|*TOTAL:,600|Max,200|Zoe,300",
        "player,claim|Ann,100|Bob,200|Max,200|*Total,500",
        "player,claim|Ann,100|Total Energies,250|Cat,300|*Total owed,650",
        "player;claim|Ann;1.000,50 €|Bob;2.000,25 €|*Summe;3.000,75 €",
        "player,claim|Ann,1.000 €|Bob,2.000 €|Cat,500 €|*Gesamt,3.500 €",
        "player,share|Ann,33.3%|Bob,33.3%|Cat,33.3%|*Total,100.0%",
        "player,claim|Ann,1|Bob,2|*Subtotal,3|Cat,4|Dan,5|*Subtotal,9|*Grand total,12",
        ",player,claim|0,Ann,100|1,Bob,250|*2,Total,350",
        "arm,day,users|A,1,10|A,2,12|*A Total,,22|B,1,9|*B Total,,9|*Grand Total,,31",
        f"{ARMS}|*Overall,2000,170",
        f"{ARMS}|*All,2000,170",
        'arm,users,conversions|A,"10,000",500|B,"10,000",650|*Total,"20,000","1,150"',
        "arm,days,users,sales,rate|A,14,1000,50,5.0%|B,14,3000,120,4.0%|*Total,14,4000,170,4.25%",
        "arm,users,sales,note|A,1000,50,old|B,1000,120,|*Total,2000,170,both arms",
        f"{DAYS}|1,A,1000,50|1,B,1000,61|2,A,1000,50|2,B,1000,61|*Total,A,2000,100|*Total,B,2000,122",
        f"{DAYS}|1,A,1000,50|1,B,1000,65|*1,Total,2000,115|2,A,900,50|2,B,900,60|*2,Total,1800,110",
        f"{DAYS}|1,A,10,5|1,B,10,6|*1 Total,,20,11|2,A,9,5|2,B,9,1|*2 Total,,18,6"
        "|*Grand Total,,38,17",
        f"{DAYS}|1,A,10,5|1,B,10,6|*1,All,20,11|2,A,9,5|2,B,9,1|*2,All,18,6"
        "|*All,A,19,10|*All,B,19,7|*All,All,38,17",
        f"{DAYS}|1,A,900,50|1,B,800,61|2,A,700,55|2,B,600,61|*Guztira,A,1600,105|*Guztira,B,1400,122",
        f"{ARMS}|*arm,users,conversions|C,900,70|*Arm,Users,Conversions|D,800,1",
        "player,claim|Ann,100|Bob,200|Max,300",
        "player,claim|Ann,100|Bob,200|Max,200",
        "player,claim|Ann,300|Bob,200|Min,200",
        "player,claim|Ann,100|Bob,200|Average,300",
        "player,claim|Low,100|Average,200|High,300",
        "player,claim,note|Ann,100,paid|Bob,200,late|Cat,300,",
        "player,weight|Ann,1|Bob,1|Max,1",
        "player,weight|A,50|B,49|C,1",
        "player,weight|A,1|B,1|C,1|D,3",
        "arm,days,users,conversions|Basic,14,1000,50|Pro,14,1000,80|Max,14,1000,160",
        "arm,days,users,conversions|Basic,14,1000,50|Pro,14,1000,80|Max,14,1000,80",
        f"{ARMS}|All,2000,100",
        "arm,users,conversions|A,1000,50|B,1000,50|C,2000,100",
        "segment,arm,users|Total,A,1000|Total,B,900",
        "a,b|a,b|b,a|a,c",
    ],
)
def test_rows_are_skipped_only_if_label_and_numbers_agree(text):
    data = "|".join(line for line in text.split("|") if not line.startswith("*"))
    assert rows(text.replace("*", "")) == table(data).cells[1:].tolist()


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (f"{CLAIMS}|Guztira,600", "row 5"),
        ("player,claim|Ann,137|Bob,251|Guztira,388", "row 4"),
        ("player,claim|Ann,120|Bob,230|Guztira,350", "row 4"),
        ("item,Ana,Ben|piano,5,3|car,3,5|clock,2,1|Guztira,10,9", "row 5"),
        ("player,claim|Guztira,1388|Ann,1137|Bob,251", "row 2"),
        ("player,claim|Ann,11375|Guztira,13886|Zoe,2511", "row 3"),
        (f"{ARMS}|Guztira,2000,170", "row 4"),
        (f"{DAYS}|1,A,10,5|1,B,11,6|1,Denak,21,11|2,A,9,5|2,B,8,2|2,Denak,17,7", "row 7"),
        ("name,x,y|Ann,1,4|Bob,3,2|Max,3,4", "row 4"),
    ],
)
def test_a_striking_fit_under_another_label_stops_until_it_is_settled(text, place):
    with pytest.raises(InputError, match=f"{place}.*--keep-all"):
        rows(text, keep=False)
    assert len(rows(text, keep=True)) == text.count("|")


@pytest.mark.parametrize(
    "text",
    [
        f"{CLAIMS}|Total,601",
        "player,claim|Total,590|Ann,100|Bob,200|Cat,300",
        f"{DAYS}|1,A,10,5|1,B,10,6|2,A,10,5|2,B,10,6|Total,A,19,10|Total,B,20,12",
    ],
)
def test_a_total_that_does_not_add_up_is_an_error(text):
    with pytest.raises(InputError, match="could not be confirmed"):
        rows(text, keep=True)


def test_a_header_repeated_in_another_order_is_an_error():
    with pytest.raises(InputError, match=r"row 3.*another order"):
        rows("winner,loser|A,B|loser,winner|B,C")


def test_subtotals_are_found_in_any_order():
    rng = np.random.default_rng(0)
    for _ in range(20):
        counts = rng.integers(1, 500, (3, 2, 2))
        data = [
            f"{d + 1},{'AB'[a]},{n},{k}" for d in range(3) for a, (n, k) in enumerate(counts[d])
        ]
        sums = [f"{d + 1},Total,{n},{k}" for d, (n, k) in enumerate(counts.sum(axis=1))]
        sums += [f"Total,{'AB'[a]},{n},{k}" for a, (n, k) in enumerate(counts.sum(axis=0))]
        found = rows("|".join([DAYS, *rng.permutation(data + sums)]))
        assert sorted(map(",".join, found)) == data


def test_random_rows_are_never_dropped_and_seldom_doubted():
    rng, doubted = np.random.default_rng(1), 0
    for _ in range(600):
        names = [*["Ann", "Bob", "Cat", "Dan"][: rng.integers(2, 5)], rng.choice(["Max", "Zoe"])]
        values = rng.integers(1, 10, (len(names), rng.integers(1, 4))) * rng.choice([1, 10])
        lines = [",".join([name, *map(str, row)]) for name, row in zip(names, values, strict=True)]
        try:
            assert len(rows("|".join(["name" + ",x" * values.shape[1], *lines]))) == len(names)
        except InputError:
            doubted += 1
    assert doubted <= 6


def test_margins_of_a_square_table():
    found = without_margins(table(",A,B,C,Total|A,0,6,4,10|B,4,0,7,11|C,6,3,0,9|Total,10,9,11,30"))
    assert found.column(0) == ["", "A", "B", "C"]


@pytest.mark.parametrize(
    ("text", "payoffs"),
    [
        ("Us/Them,A,B,C|Min,1,4,0|Mid,3,2,1|Max,3,4,9", [[1, 4, 0], [3, 2, 1], [3, 4, 9]]),
        (",l,r,Min|up,1,4,1|down,3,2,2|Max,3,4,", [[1, 4], [3, 2]]),
        (",l,r,Row min|up,1,4,1|down,3,2,2|Column max,3,4,3", [[1, 4], [3, 2]]),
        (",Total,l,r|Total,10,4,6|up,5,1,4|down,5,3,2", [[1, 4], [3, 2]]),
        (",l,r|heads,1,-1|tails,-1,1|pass,0,0", [[1, -1], [-1, 1], [0, 0]]),
        (",l,r|left,1,0|right,0,1|both,1,1", [[1, 0], [0, 1], [1, 1]]),
        ("id,plan,l,r|1,up,1,4|2,down,3,2", [[1, 4], [3, 2]]),
        (",l,r|up,1,4|,l,r|down,3,2", [[1, 4], [3, 2]]),
    ],
)
def test_matrices(tmp_path, text, payoffs):
    (path := tmp_path / "game.csv").write_text(text.replace("|", "\n"))
    assert games.read(path).payoffs[0].tolist() == payoffs


def test_a_column_that_adds_up_the_others_stops_a_matrix(tmp_path):
    (path := tmp_path / "game.csv").write_text(",l,r,Guztira\nup,13,41,54\ndown,37,22,59\n")
    with pytest.raises(InputError, match=r"column 4.*--layout matrix"):
        games.read(path)
    assert games.read(path, layout="matrix").shape == (2, 3)
