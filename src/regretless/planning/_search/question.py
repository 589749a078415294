"""Find a decision tree, or audit one."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.clock import running
from regretless._core.errors import InputError, non_negative, whole
from regretless._core.question import choose
from regretless._core.result import Result
from regretless._core.run import Progress, Verdict, drive
from regretless._io.labels import listed
from regretless.planning._checkers.search import MEASURE, certificate, lower_bound, replay
from regretless.planning._model.search import DecisionTree, SearchNode, SearchProblem
from regretless.planning._search.catalogue import METHODS
from regretless.planning._search.tables import as_search
from regretless.planning._search.trees import Nodes, Task, most_informative

_RELATIVE_TOL = 1e-6


def adaptive_search(
    problem: Any,
    *,
    first: str | int | None = None,
    shortlist: int = 10,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[DecisionTree]:
    """Find which test to run after each outcome, to identify the truth at least expected cost.

    The tree always identifies every hypothesis as far as the tests can. The status is "solved"
    only if it is also proved to be within `tol` of the best tree, and "limit" otherwise.

    Parameters
    ----------
    problem
        A `SearchProblem`, or what that class or `read_search` takes.
    first
        The test to start with. The bound then compares trees that start with it.
    shortlist
        How many of the most informative tests rollout tries at each node.
    tol
        In units of cost. The default is a millionth of the tree's expected cost.

    Examples
    --------
    >>> adaptive_search([[0, 0], [0, 1], [1, 0], [1, 1]]).solution.expected_cost
    2.0
    """
    table, opening = _posed(problem, first)
    task, allowed = Task(table, opening, whole("shortlist", shortlist, 1)), non_negative("tol", tol)
    methods = choose(METHODS, method, task)

    @cache
    def lower() -> float:
        with running(None):  # Even an answer cut short needs its bound.
            return lower_bound(table, opening)

    def judge(nodes: Nodes) -> Verdict[DecisionTree]:
        costs, faults = replay(table, nodes, opening)
        if faults:
            raise RuntimeError(f"A method proposed a faulty tree, which is a bug. {faults[0]}")
        cost = math.fsum(table.priors * costs)
        by_name = dict(zip(table.hypotheses, costs.tolist(), strict=True))
        tree = DecisionTree(nodes, by_name, cost, lower(), table.indistinguishable)
        promise = certificate(table, cost, lower(), opening)
        return Verdict(tree, promise, _within(promise, allowed, cost), cost)

    return drive(
        "adaptive_search",
        task,
        methods,
        judge,
        start=lambda: next(most_informative(task)),
        time_limit=time_limit,
        progress=progress,
    )


def audit(
    problem: Any, tree: Any, *, first: str | int | None = None, tol: float | None = None
) -> Audit:
    """Replay a tree against every hypothesis, and bound what a better one could save.

    `tree` is a `DecisionTree`, a result that holds one, or the `to_dict()` of either. It passes
    if it finds every hypothesis and is proved to be within `tol` of the best.
    """
    (table, opening), allowed = _posed(problem, first), non_negative("tol", tol)
    costs, faults = replay(table, _nodes(tree), opening)
    if faults:
        return Audit(Certificate(MEASURE, None, "none"), False, faults)
    cost, lower = math.fsum(table.priors * costs), lower_bound(table, opening)
    promise = certificate(table, cost, lower, opening)
    findings = [f"The tree is right and costs {cost:.6g} on average; none is below {lower:.6g}."]
    findings += [f"No test tells apart {listed(group)}." for group in table.indistinguishable]
    return Audit(promise, _within(promise, allowed, cost), tuple(map(Finding, findings)))


def _posed(problem: Any, first: str | int | None) -> tuple[SearchProblem, int | None]:
    table = as_search(problem)
    return table, None if first is None else table._test(first)


def _within(promise: Certificate, tol: float | None, cost: float) -> bool:
    allowed = _RELATIVE_TOL * cost if tol is None else tol
    return promise.bound is not None and promise.bound <= allowed


def _nodes(tree: Any) -> Nodes:
    data = tree if isinstance(tree, Mapping) or not hasattr(tree, "to_dict") else tree.to_dict()
    try:
        nodes = tuple(
            SearchNode(
                None if node.get("test") is None else str(node["test"]),
                {str(seen): whole("A branch", to) for seen, to in node.get("branches", {}).items()},
                tuple(map(str, node.get("hypotheses", ()))),
            )
            for node in data.get("solution", data)["nodes"]
        )
    except (AttributeError, KeyError, TypeError):
        nodes = ()
    if not nodes:
        raise InputError(
            'A tree needs a list of "nodes", the root first. Each has a "test" and "branches" '
            'from outcomes to positions in the list, or else the "hypotheses" it concludes.'
        )
    return nodes
