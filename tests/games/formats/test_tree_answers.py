import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from regretless import InputError, games
from regretless._io.answers import Answer
from regretless._io.writing import csv_text
from regretless.games._formats.answers import read_answer
from regretless.games._formats.gambit import quote

GAME = games.read(Path(__file__).parents[3] / "examples" / "beer_quiche.efg")
PROFILE = [1, 0, Fraction(1, 4), Fraction(3, 4), 0, 1, Fraction(1, 2), Fraction(1, 2)]
LISTS = [[[1, 0], [0.25, 0.75]], [[0, 1], [0.5, 0.5]]]
GUEST = {"weak": {"quiche": 0.75, "beer": "1/4"}, "strong": {"beer": 1}}
BULLY = {"sees beer": [0, 1], "Sees_Quiche": [0.5, 0.5]}
SHUFFLED = {
    "players": ["Bully", "Guest"],
    "infosets": [["sees quiche", "sees beer"], ["strong", "weak"]],
    "actions": [[["fight", "leave"], ["leave", "fight"]], [["beer", "quiche"]] * 2],
    "strategies": [[[0, 0], [0, 0]], [[0, 0], [0, 0]]],
    "exact": {"strategies": [[["1/2", "1/2"], ["1", "0"]], [["1", "0"], ["1/4", "3/4"]]]},
}
ROWS = """player,infoset,action,probability
Guest,strong,beer,1
Guest,weak,beer,0.25
Guest,weak,quiche,0.75
Bully,sees beer,leave,1
2,sees quiche,fight,0.5
Bully,sees quiche,leave,0.5
"""


def profiles(saved, content, game=GAME):
    text = content if isinstance(content, str) else json.dumps(content)
    return [
        a.strategies[0].fractions().tolist() for a in read_answer(Answer(saved(text, "a")), game)
    ]


@pytest.mark.parametrize(
    "content",
    [
        LISTS,
        [*LISTS[0], *LISTS[1]],
        list(map(str, PROFILE)),
        [GUEST, BULLY],
        {"Guest": GUEST, "Bully": LISTS[1]},
        GUEST | BULLY,
        SHUFFLED,
        {"schema": 1, "solution": SHUFFLED},
        ROWS,
        ROWS + "Total,,,4",
        ROWS.replace("infoset", "Information Set").replace(",", ";").replace(".", ","),
        "\n".join(line.partition(",")[2] for line in ROWS.splitlines()),
        "NE,1,0,1/4,3/4,0,1,1/2,1/2",
    ],
)
def test_forms(saved, content):
    assert profiles(saved, content) == [PROFILE]


@pytest.mark.parametrize(
    "content",
    [[LISTS] * 2, [SHUFFLED] * 2, {"equilibria": [SHUFFLED] * 2}, "NE,1,0,.25,.75,0,1,.5,.5\n" * 2],
)
def test_several_profiles(saved, content):
    assert profiles(saved, content) == [PROFILE] * 2


def test_weights_and_decimals_are_as_written(saved):
    (answer,) = read_answer(Answer(saved(ROWS.replace("0.25", "-0.333"), "a.csv")), GAME)
    assert (answer.strategies[0].fractions()[2], answer.decimals) == (Fraction(-333, 1000), 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROWS.replace("Guest,strong,beer,1\n", ""), 'no strategy for .* "strong" of "Guest"'),
        (GUEST, 'no strategy for information set "sees beer" of "Bully" and 1 more'),
        (ROWS.replace("strong", "tough"), 'row 2, column 2 .*no information set "tough"'),
        (ROWS.replace("Guest,strong", "Bully,strong"), '"Bully" has no information set "strong"'),
        (ROWS.replace("leave,1", "flee,1"), 'row 5.*"sees beer" of "Bully" has no action "flee"'),
        (ROWS + "Guest,weak,beer,1", "row 8: .*already has a probability"),
        ("player,action,probability\nGuest,beer,1", "needs the columns player, infoset"),
        ("NE,1,0,1,0", "found 4 numbers, but the players have 8 actions"),
        ([LISTS[0], [[0, 1]]], '1 list of probabilities, but "Bully" has 2 information sets'),
        ([LISTS[0], [[0, 1], [1]]], r'\[1\]\[1\]: found 1 number, but .*"sees quiche"'),
        ([LISTS[0], [[0, 1], [1, None]]], r'\[1\]\[1\]\[1\]: found "null"'),
        ([LISTS[0], 5], "expected probabilities for each information set"),
        (SHUFFLED | {"actions": [[], []]}, '"actions" needs a list'),
    ],
)
def test_faults(saved, content, message):
    with pytest.raises(InputError, match=message):
        profiles(saved, content)


def chain(saved, names, players):
    nodes = (
        f'p "" {player} {i} {quote(name)} {{ "-1" "=2" }} 0 t "" 0'
        for i, (name, player) in enumerate(zip(names, players, strict=True))
    )
    return games.read(saved(f'EFG 2 R "" {{ "" "" "idle" }} {" ".join(nodes)} t "" 0', "g.efg"))


def test_a_shared_name_needs_its_player(saved):
    with pytest.raises(InputError, match=r"could be .*Player 1.* or .*Player 2"):
        profiles(saved, {"x": [1, 0]}, chain(saved, ["x", "x"], [1, 2]))


def test_our_own_output_with_awkward_names(saved):
    names = ["a;b\tc\n" * 70, "", "x", "x", "X", " =1+1", '# "q",\r\n(1', "1.0", "y " * 5000]
    game = chain(saved, names, [1, 1, 2, 2, 2, 1, 2, 1, 1])
    weights = np.array([[i / 16, 1 - i / 16] for i in range(len(names))]).ravel()
    solution = games.ExtensiveEquilibrium(game._tree.decisions, weights, (0, 0, 0), False)
    for content in (
        solution.to_dict(),
        solution.to_dict()["strategies"],
        csv_text(solution._rows()),
    ):
        assert profiles(saved, content, game) == [weights.tolist()]
