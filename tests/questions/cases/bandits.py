from functools import partial

from questions.cases import LABEL, Case
from regretless import bandits

RATES = {LABEL: 0.9, "b": 0.1}
PULLS = list(RATES.items()) * 100
SHIFTED = [
    (arm, day, day + rate + k / 50)
    for arm, rate in RATES.items()
    for day in (1, 2)
    for k in range(3)
]

CASES = [
    Case(
        "best_arm",
        partial(bandits.best_arm, RATES.get, RATES, budget=200),
        partial(bandits.check, PULLS),
        wrong="b",
    ),
    Case(
        "compare_arms",
        partial(bandits.compare_arms, SHIFTED),
        partial(bandits.check, SHIFTED),
        wrong="b",
    ),
    Case(
        "simulate",
        partial(
            bandits.simulate,
            {LABEL: "thompson", "b": "uniform"},
            bandits.Bernoulli(RATES),
            horizon=50,
            runs=4,
        ),
    ),
]
