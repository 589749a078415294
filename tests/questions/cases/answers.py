from functools import partial

import pandas as pd
import polars as pl

from questions.cases import LABEL, Case
from regretless import answers

SAMPLES = [LABEL, "b", LABEL]
JUDGED = {"answers": [LABEL, "b"], "preferences": [[0.5, 0.8], [0.2, 0.5]]}
SAFE = {
    "candidates": [{"text": LABEL, "helpful": 0.9, "harmful": 0.3}],
    "fallback": {"text": "No.", "helpful": 0.1, "harmful": 0.0},
    "cap": 0.15,
}
LABELLED = [
    SAFE | {"candidates": [{"helpful": 1.0, "harmful": i / 10, "is_harmful": i > 6}]}
    for i in range(10)
]
PASSES = pd.DataFrame([[1, 1, 0], [1, 1, 0], [0, 0, 1]], index=[LABEL, "b", "c"])
RECORDED = [{"model": LABEL, "answers": [i, i, 9], "gold": i} for i in range(4)]

OUTCOMES = pl.DataFrame(
    [
        (n, "ab"[n % 2], option, int(cost > 1 or n % 2), cost)
        for n in range(60)
        for option, cost in ((LABEL, 1), ("large", 9))
    ],
    ["request", "group", "option", "score", "cost"],
    orient="row",
)

CASES = [
    Case(
        "route",
        partial(answers.route, OUTCOMES, 5),
        partial(answers.check, OUTCOMES, budget=5),
        wrong=["large"] * 60,
    ),
    Case("safest", partial(answers.safest, **SAFE, rng=0), partial(answers.check, SAFE), wrong=0),
    Case("calibrate", partial(answers.calibrate, LABELLED, level=0.2), labelled=False),
    Case(
        "best_program",
        partial(answers.best_program, PASSES),
        partial(answers.check, {"passes": PASSES}),
        wrong=2,
    ),
    Case("plan_budget", partial(answers.plan_budget, RECORDED, budget=2)),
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
