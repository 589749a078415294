from functools import partial

from questions.cases import LABEL, Case
from regretless import sharing

HOMES = {LABEL: (0, 0), "b": (1, 4), "c": (5, 1)}
GAME = sharing.CoalitionGame([0, 1, 2, 6, 3, 7, 9, 20], [LABEL, "b", "c"])
RUNWAY = sharing.Airport({LABEL: 120, "b": 200}, counts=[4, 2])
SAMPLES = {(LABEL,): [1, 3] * 500, "b": [1, 3] * 500, (LABEL, "b"): [10]}
POINTS = {LABEL: {"car": 7, "cat": 3}, "b": {"car": 4, "cat": 6}}


def split(rule, game, wrong):
    check = partial(sharing.check, game, question=rule)
    return Case(rule, partial(getattr(sharing, rule), game), check, wrong)


CASES = [
    *(
        split(rule, GAME, [20, 0, 0])
        for rule in ("nucleolus", "prenucleolus", "least_core", "shapley", "banzhaf")
    ),
    split("nucleolus", RUNWAY, [50, 0]),
    Case("shapley", partial(sharing.shapley, GAME, method="sampling", tol=1)),
    Case(
        "expected_core",
        partial(sharing.expected_core, SAMPLES, reward_range=(0, 4)),
        partial(sharing.check, SAMPLES, reward_range=(0, 4)),
        wrong=[1, 9],
    ),
    Case(
        "divide",
        partial(sharing.divide, POINTS),
        partial(sharing.check, POINTS, question="divide"),
        wrong=[["cat"], ["car"]],
    ),
    Case("maximin_shares", partial(sharing.maximin_shares, POINTS)),
    Case(
        "locate",
        partial(sharing.locate, HOMES),
        partial(sharing.check, HOMES, question="locate"),
        wrong=[4, 4],
    ),
]
