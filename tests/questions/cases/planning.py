from functools import partial

from questions.cases import LABEL, Case
from regretless import planning

SHOP = planning.MDP([[[1.0]] * 3], [[0, 0.9, 1]], discount=0.5, actions=["a", "b", LABEL])
ENDLESS = planning.MDP([[[1.0]] * 2], [[0, 1]], average=True, actions=["a", LABEL])
FAULTS = planning.SearchProblem([[0, 0], [0, 1], [1, 0]], hypotheses=[LABEL, "b", "c"])
PERSON = {"person": [[1, 0, 0]], "adherence": 0.8}
IDLE = {"0": "a"}

CASES = [
    Case(
        "optimal_policy",
        partial(planning.optimal_policy, SHOP),
        partial(planning.check, SHOP),
        wrong=IDLE,
    ),
    Case("tree_search", partial(planning.tree_search, SHOP, "0", runs=20)),
    Case("rollout", partial(planning.rollout, SHOP, IDLE, "0", runs=20)),
    Case(
        "estimate_value",
        partial(planning.estimate_value, SHOP, IDLE, "0", calls=100),
        labelled=False,
    ),
    Case("sampled_policy", partial(planning.sampled_policy, ENDLESS, samples=100)),
    Case(
        "adaptive_search",
        partial(planning.adaptive_search, FAULTS),
        partial(planning.check, FAULTS),
        wrong={"nodes": [{"hypotheses": ["b"]}]},
    ),
    Case(
        "advise",
        partial(planning.advise, SHOP, **PERSON),
        partial(planning.check, SHOP, **PERSON),
        wrong={"0": None},
    ),
    *(
        Case(
            ask.__name__,
            partial(ask, SHOP, angle=45),
            partial(planning.check, SHOP, angle=45),
            wrong=IDLE,
        )
        for ask in (planning.optimize_proxy, planning.worst_case_policy)
    ),
]
