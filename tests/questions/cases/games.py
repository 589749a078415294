from functools import partial

from questions.cases import LABEL, Case
from regretless import games

DILEMMA = games.StrategicGame([[[3, 0], [4, 1]], [[3, 4], [0, 1]]], actions=[[LABEL, "b"]] * 2)
TARGETS = games.SecurityGame(
    defender_covered=[0, 0],
    defender_uncovered=[-4, -1],
    attacker_covered=[0, 0],
    attacker_uncovered=[3, 1],
    resources=1,
    targets=[LABEL, "b"],
)
COORDINATION = games.StrategicGame([[[2, 0], [0, 1]]] * 2, actions=[[LABEL, "b"]] * 2)
REPEATED = games.StochasticGame([DILEMMA.payoffs], [[[[1], [1]], [[1], [1]]]], states=[LABEL])
MATCHES = [(LABEL, "b"), (LABEL, "b"), ("b", LABEL)]


def plain(question, problem, wrong):
    ask = partial(getattr(games, question), problem)
    return Case(question, ask, partial(games.check, problem, question=question), wrong)


OFFERS = games.IncentiveGame(
    [[[0.2, 0.2], [1, 1]]],
    [[[0.8, 0.2], [0.2, 0.2]]],
    leader_weights=[1, 1],
    responses=["a", LABEL],
)
KUHN = games.kuhn_poker()
SPOT = games.holdem("Td 9d 6h Qc 2s", pot=2, stack=2, ranges=["AA,43s", "KK"], players=[LABEL, "b"])
FOLDING = {"check": "check", "all-in": "fold"}

CASES = [
    Case(
        "nash",
        partial(games.nash, SPOT),
        partial(games.check, SPOT),
        wrong={"": "all-in", **FOLDING},
    ),
    Case(
        "best_response",
        partial(games.best_response, SPOT, FOLDING),
        partial(games.check, SPOT, question="best_response", against=FOLDING),
        wrong={"": "check", "check all-in": "fold"},
    ),
    Case("nash", partial(games.nash, DILEMMA), partial(games.check, DILEMMA), [[1, 0], [1, 0]]),
    Case(
        "nash",
        partial(games.nash, KUHN),
        partial(games.check, KUHN),
        wrong=[[[0.5, 0.5]] * 6] * 2,
        labelled=False,
    ),
    Case(
        "nash",
        partial(games.nash, COORDINATION, lock={"Column": [0.25, 0.75]}),
        partial(games.check, COORDINATION, lock={"Column": [0.25, 0.75]}),
        wrong=[[1, 0], [1, 0]],
    ),
    Case(
        "best_response",
        partial(games.best_response, COORDINATION, {"Column": [0.5, 0.5]}),
        partial(games.check, COORDINATION, against={"Column": [0.5, 0.5]}),
        wrong={"Row": "b"},
    ),
    Case(
        "best_response",
        partial(games.best_response, KUHN, "uniform", player=1),
        partial(games.check, KUHN, question="best_response", against="uniform"),
        wrong=[None, [[0.5, 0.5]] * 6],
        labelled=False,
    ),
    Case(
        "all_nash",
        partial(games.all_nash, DILEMMA),
        partial(games.check, DILEMMA, question="all_nash"),
        wrong=[],
    ),
    Case(
        "pure_nash",
        partial(games.pure_nash, DILEMMA),
        partial(games.check, DILEMMA, question="pure_nash"),
        wrong=[LABEL, "b"],
    ),
    Case(
        "optimal_offer",
        partial(games.optimal_offer, OFFERS, [1, 3]),
        partial(games.check, OFFERS, question="optimal_offer", weights=[1, 3]),
        wrong=games.Offer(0),
    ),
    Case(
        "quantal",
        partial(games.quantal, DILEMMA, rationality=1),
        partial(games.check, DILEMMA, question="quantal", rationality=1),
        wrong=[[0.5, 0.5], [0.5, 0.5]],
    ),
    Case(
        "quantal",
        partial(games.quantal, KUHN, rationality=1, agent=True),
        partial(games.check, KUHN, question="quantal", rationality=1, agent=True),
        wrong=[[[0.5, 0.5]] * 6] * 2,
        labelled=False,
    ),
    Case(
        "levels",
        partial(games.levels, DILEMMA, observed=[10, 30]),
        partial(games.check, DILEMMA, question="levels", observed=[10, 30]),
        wrong=[1, 0, 0, 0],
    ),
    Case(
        "stochastic_nash",
        partial(games.stochastic_nash, REPEATED, discount=0.5),
        partial(games.check, REPEATED, discount=0.5),
        wrong={LABEL: [[1, 0], [1, 0]]},
    ),
    plain("correlated", DILEMMA, [[1, 0], [0, 0]]),
    plain("coarse_correlated", DILEMMA, [[1, 0], [0, 0]]),
    plain("stackelberg", DILEMMA, [1, 0]),
    plain("stackelberg", TARGETS, [0.5, 0.5]),
    plain("sink", COORDINATION, {(LABEL, LABEL): 0.5, ("b", "b"): 0.5}),
    plain("dominance", DILEMMA, {"steps": []}),
    plain("stable_strategies", DILEMMA, [1, 0]),
    Case(
        "replicator",
        partial(games.replicator, DILEMMA, 0.5, duration=2),
        partial(games.check, DILEMMA, question="replicator"),
        wrong={"times": [0, 2], "shares": [[[0.5, 0.5], [0.5, 0.5]]]},
    ),
    Case("k_level", partial(games.k_level, DILEMMA, "Row")),
    plain("rank", MATCHES, [0, 1]),
    Case(
        "oracle_nash",
        partial(games.oracle_nash, lambda *_: 1, lambda _: LABEL, lambda _: 0, start=(LABEL, 0)),
    ),
    Case(
        "sampled_nash",
        partial(games.sampled_nash, lambda acts, _: acts, [[LABEL, "b"]] * 2, payoff_range=(0, 1)),
    ),
]
