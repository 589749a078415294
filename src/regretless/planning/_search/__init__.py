"""`adaptive_search`: which test to run next, to find the true hypothesis at least cost."""

import math
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.clock import running
from regretless._core.errors import InputError, non_negative, whole
from regretless._core.question import Question, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Verdict
from regretless._core.view import Dot, Drawing, Section, Stroke, Table, Text, View
from regretless._io.answers import Answer
from regretless._io.display import fitted, width
from regretless._io.labels import counted, listed, quoted
from regretless.planning._search.checker import MEASURE, certificate, lower_bound, replay
from regretless.planning._search.methods import METHODS, Nodes, Task, most_informative
from regretless.planning._search.model import DecisionTree, SearchNode, SearchProblem
from regretless.planning._search.reading import as_search

_RELATIVE_TOL = 1e-6
_MOST_LINES = 40
_INDENT, _LINE = 22, 20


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

    run = Run("adaptive_search", time_limit=time_limit, progress=progress, notes=table.notes)
    return run.conclude(
        run.search(task, methods, judge, start=lambda: next(most_informative(task)))
    )


def view(result: Result[DecisionTree]) -> View:
    """Show the tree, and the tests that find each hypothesis."""
    tree, first = result.solution, result.solution.nodes[0].test
    rows = (
        [name, "; ".join(map(": ".join, tree._paths[name])), f"{cost:.6g}"]
        for name, cost in tree.costs.items()
    )
    header = ["Hypothesis", "Tests and outcomes", "Cost"]
    cut = counted(len(tree.nodes) - _MOST_LINES, "more node") + "."
    return View(
        headline="No test is needed" if first is None else f"Start with the test {quoted(first)}",
        body=[
            Table(header, rows, 2, "Hypotheses", total=len(tree.costs)),
            *(f"No test tells apart {listed(group)}." for group in tree.indistinguishable),
        ],
        promise=f"The tree costs {tree.expected_cost:.6g} on average, which is at most "
        f"{format_bound(result.certificate.bound or 0)} more than the best one.",
        charts=lambda: [
            Section("Decision tree", [_drawn(tree)], (), cut * (len(tree.nodes) > _MOST_LINES))
        ],
    )


def _drawn(tree: DecisionTree) -> Drawing:
    """Draw the first lines of the outline, each joined to the test above it."""
    marks: list[Stroke | Dot | Text] = []
    parents, right = dict[int, float](), 0.0
    for line, (depth, text) in enumerate(islice(tree._lines(), _MOST_LINES), 1):
        x, y, short = 6 + _INDENT * depth, _LINE * line, fitted(text, 45)
        parents[depth], right = y, max(right, x + 12 * width(short))
        if depth:
            marks.append(
                Stroke([(x - 16, parents[depth - 1] + 4), (x - 16, y - 4), (x - 4, y - 4)])
            )
        marks.append(Text(x, y, short, align="start", whole=text))
    return Drawing(right, y + 10, marks, "The decision tree")


def check(
    problem: Any, answer: Answer, *, tol: float | None, first: str | int | None = None
) -> Audit:
    """Replay a tree against every hypothesis, and bound what a better one could save.

    The answer is a `DecisionTree`, a result that holds one, or the `to_dict()` of either. It passes
    if it finds every hypothesis and is proved to be within `tol` of the best.
    """
    table, opening = _posed(problem, first)
    with answer.reading():
        nodes = _nodes(None if answer.is_table else answer.data)
    costs, faults = replay(table, nodes, opening)
    if faults:
        return Audit(Certificate(MEASURE, None, "none"), False, faults)
    cost, lower = math.fsum(table.priors * costs), lower_bound(table, opening)
    promise = certificate(table, cost, lower, opening)
    findings = [f"The tree is right and costs {cost:.6g} on average; none is below {lower:.6g}."]
    findings += [f"No test tells apart {listed(group)}." for group in table.indistinguishable]
    return Audit(promise, _within(promise, tol, cost), tuple(map(Finding, findings)))


def _posed(problem: Any, first: str | int | None) -> tuple[SearchProblem, int | None]:
    table = as_search(problem)
    return table, None if first is None else table._test(first)


def _within(promise: Certificate, tol: float | None, cost: float) -> bool:
    allowed = _RELATIVE_TOL * cost if tol is None else tol
    return promise.bound is not None and promise.bound <= allowed


def _nodes(data: Any) -> Nodes:
    try:
        nodes = tuple(
            SearchNode(
                None if node.get("test") is None else str(node["test"]),
                {str(seen): whole("A branch", to) for seen, to in node.get("branches", {}).items()},
                tuple(map(str, node.get("hypotheses", ()))),
            )
            for node in data["nodes"]
        )
    except (AttributeError, LookupError, TypeError):
        nodes = ()
    if not nodes:
        raise InputError(
            'A tree needs a list of "nodes", the root first. Each has a "test" and "branches" '
            'from outcomes to positions in the list, or else the "hypotheses" it concludes.'
        )
    return nodes


QUESTION = Question(
    methods=METHODS,
    view=view,
    check=check,
    meaning="How much the best of all decision trees could save on average.",
)
