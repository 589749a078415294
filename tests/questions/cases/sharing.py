from functools import partial

from questions.cases import LABEL, Case
from regretless import sharing

HOMES = {LABEL: (0, 0), "b": (1, 4), "c": (5, 1)}

CASES = [
    Case(
        "locate",
        partial(sharing.locate, HOMES),
        partial(sharing.check, HOMES, question="locate"),
        wrong=[4, 4],
    ),
]
