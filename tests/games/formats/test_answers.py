import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regretless import InputError
from regretless._io.answers import Answer
from regretless._io.writing import csv_text
from regretless.games import StrategicGame
from regretless.games._formats.answers import read_answer

GAME = StrategicGame.zero_sum(
    [[1, 2, 3], [4, 5, 6]], players=["Ann", "Bo"], actions=[["up", "down"], ["l", "=m", "r"]]
)
PROFILE = [["1/4", "3/4"], ["1/2", "0", "1/2"]]
REORDERED = {
    "players": ["Bo", "Ann"],
    "actions": [["=m", "r", "l"], ["down", "up"]],
    "strategies": [[0, 0.5, 0.5], [0.75, 0.25]],
}
FORMS = [
    ("[[0.25, 0.75], [0.5, 0, 0.5]]", 2),
    ('[["1/4", "3/4"], ["1/2", 0, "1/2"]]', None),
    ('{"bo": {"l": 0.5, "R": 0.5}, "Ann": [2.50e-1, 0.75]}', 3),
    (json.dumps({"solution": REORDERED}), 2),
    (json.dumps({"solution": {"strategies": [[], []], "exact": {"strategies": PROFILE}}}), None),
    ("Player,Action,Probability\nAnn,up,25%\nAnn,down,75.0%\nBo,l,50%\nBo,r,50%", 3),
    (
        csv_text(
            [
                ("player", "action", "probability", "exact"),
                *(("Ann", a, 0.3, p) for a, p in zip(GAME.actions[0], PROFILE[0], strict=True)),
                *(("Bo", a, 0.3, p) for a, p in zip(GAME.actions[1], PROFILE[1], strict=True)),
            ]
        ),
        None,
    ),
    ("0.25,0.75\n0.5,0,0.5", 2),
    ("1/4 3/4\n1/2 0 1/2", None),
    ("Bo;0,5;0;0,5\nAnn;0,25;0,75", 2),
    ("1,0.25,0.75\n2,0.5,0,0.5", 2),
    (",up,down,l,r\nAnn,0.25,0.75,,\nBo,,,0.5,0.5", 2),
    ("NE,1/4,3/4,1/2,0,1/2", None),
]


def fractions(answer):
    return [list(map(str, strategy.fractions())) for strategy in answer.strategies]


@pytest.mark.parametrize(("text", "decimals"), FORMS)
def test_every_form_gives_the_same_profile(saved, text, decimals):
    (answer,) = read_answer(Answer(saved(text, "answer")), GAME)
    assert (fractions(answer), answer.decimals) == (PROFILE, decimals)
    assert [own.floats.tolist() for own in answer.strategies] == [[0.25, 0.75], [0.5, 0, 0.5]]


@pytest.mark.parametrize(
    "text",
    [
        "NE,1,0,0,0,1\nNE,0,1,1,0,0\n",
        "[[[1, 0], [0, 0, 1]], [[0, 1], [1, 0, 0]]]",
        '{"solution": {"equilibria": [{"strategies": [[1, 0], [0, 0, 1]]},'
        ' {"strategies": [[0, 1], [1, 0, 0]]}]}}',
        "equilibrium,component,player,action,probability\n"
        "1,1,Ann,up,1\n1,1,Bo,r,1\n2,1,Ann,down,1\n2,1,Bo,l,1",
    ],
)
def test_several_answers(saved, text):
    first, second = map(fractions, read_answer(Answer(saved(text, "answer")), GAME))
    assert (first, second) == ([["1", "0"], ["0", "0", "1"]], [["0", "1"], ["1", "0", "0"]])


def test_probabilities_are_not_judged(saved):
    (answer,) = read_answer(Answer(saved("-1,3\n0,0,0", "answer")), GAME)
    assert fractions(answer) == [["-1", "3"], ["0", "0", "0"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[1, 0], [1, 0]]", r'\[1\]: found 2 numbers, but "Bo" has 3 actions'),
        ("[[1, 0]]", "1 player, but the game has 2"),
        ("[[1, NaN], [1, 0, 0]]", r"\[0\]\[1\]: .*NaN"),
        ("[[1, 0], [1, 0", "line 1, column 15"),
        ("[" * 100_000, "nested too deeply"),
        ('{"Ann": [1, 0], "Ann": [0, 1]}', "repeated"),
        ('{"Ann": [1, 0]}', 'no strategy for "Bo"'),
        (json.dumps(REORDERED).replace("down", "left"), '"Ann" has no action "left"'),
        (json.dumps(REORDERED).replace("Bo", "Cy"), 'no player "Cy"'),
        ("player,action,probability\nAnn,up,1\nAnn,UP,0", 'row 3: "Ann" already has'),
        ("player,action,probability\nAnn,up,0,5", "row 2, column 4.*quotes"),
        ("NE,1,0,1,0", r"row 1: found 4 numbers, but the players have 2 \+ 3"),
        ("1,0\n1,,0", "row 2, column 2: the cell is empty"),
    ],
    ids=range(13),
)
def test_answers_that_do_not_fit(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_answer(Answer(saved(text, "answer")), GAME)


EDITS = st.tuples(st.integers(0, 200), st.integers(0, 12), st.sampled_from([*',;\n"[]{}:1x', ""]))


@settings(max_examples=300)
@given(st.sampled_from(FORMS), st.lists(EDITS, max_size=3))
def test_a_mangled_answer_fits_the_game_or_is_refused(saved, form, edits):
    text = form[0]
    for start, length, piece in edits:
        start %= len(text) + 1
        text = text[:start] + piece + text[start + length :]
    with contextlib.suppress(InputError):
        for answer in read_answer(Answer(saved(text, "answer")), GAME):
            assert tuple(len(own.floats) for own in answer.strategies) == GAME.shape
