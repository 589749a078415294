from functools import partial

from questions.cases import LABEL, Case
from regretless import games

DILEMMA = games.StrategicGame([[[3, 0], [4, 1]], [[3, 4], [0, 1]]], actions=[[LABEL, "b"]] * 2)

CASES = [
    Case(
        "quantal",
        partial(games.quantal, DILEMMA, rationality=1),
        partial(games.check, DILEMMA, question="quantal", rationality=1),
        wrong=[[0.5, 0.5], [0.5, 0.5]],
    ),
]
