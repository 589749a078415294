from functools import partial

from questions.cases import LABEL, Case
from regretless import answers

SAMPLES = [LABEL, "b", LABEL]
JUDGED = {"answers": [LABEL, "b"], "preferences": [[0.5, 0.8], [0.2, 0.5]]}

CASES = [
    Case(
        "vote",
        partial(answers.vote, SAMPLES),
        partial(answers.check, {"answers": SAMPLES}, question="vote"),
        wrong="b",
    ),
    Case(
        "minimax_winner",
        partial(answers.minimax_winner, JUDGED["preferences"], candidates=JUDGED["answers"]),
        partial(answers.check, JUDGED, question="minimax_winner"),
        wrong="b",
    ),
]
