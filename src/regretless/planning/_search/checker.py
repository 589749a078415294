"""Replay a decision tree against every hypothesis, and bound the cost of the best tree."""

import math
from collections.abc import Sequence

import numpy as np

from regretless._core.certificate import Certificate, Finding
from regretless._io.labels import listed, quoted
from regretless._numerics.arrays import ROUNDOFF, Floats, Indices, row_blocks
from regretless.planning._search.model import SearchNode, SearchProblem

MEASURE = "expected cost above the best tree's"

_CELLS = 20_000_000
"""The work allowed for looking more than one test ahead, in cells of the table."""
_CELLS_PER_SET = 4_000
_DEEPEST = 64


def replay(
    problem: SearchProblem, nodes: Sequence[SearchNode], first: int | None
) -> tuple[Floats, tuple[Finding, ...]]:
    """Return the cost of finding each hypothesis, and where the tree fails to find one."""
    columns = {name: column for column, name in enumerate(problem.tests)}
    costs, faults = np.zeros(len(problem.hypotheses)), []
    if first is not None and nodes[0].test != problem.tests[first]:
        faults.append(Finding(f"The tree does not start with {quoted(problem.tests[first])}."))
    for group in problem._groups.values():
        names = [problem.hypotheses[member] for member in group]
        path, fault = _walk(problem, nodes, columns, group[0], names)
        costs[group] = math.fsum(problem.costs[path])
        if fault:
            faults.append(Finding(f"If {quoted(names[0])} is true, {fault}.", who=names[0]))
    return costs, tuple(faults)


def _walk(
    problem: SearchProblem,
    nodes: Sequence[SearchNode],
    columns: dict[str, int],
    truth: int,
    names: list[str],
) -> tuple[list[int], str | None]:
    node, path = nodes[0], list[int]()
    while node.test is not None:
        if node.test not in columns:
            return path, f"the tree asks for {quoted(node.test)}, which is not a test"
        if len(path) >= len(nodes):
            return path, "the tree goes round in a circle"
        path.append(columns[node.test])
        outcome = problem._outcomes[path[-1]][int(problem._codes[truth, path[-1]])]
        if not 0 <= node.branches.get(outcome, -1) < len(nodes):
            return path, f"{quoted(node.test)} shows {quoted(outcome)}, which has no branch"
        node = nodes[node.branches[outcome]]
    if sorted(node.hypotheses) != sorted(names):
        return path, f"the tree concludes {listed(node.hypotheses) or 'nothing'}"
    if problem._closing is not None and problem._closing[truth] not in path[-1:]:
        return path, "the tree does not end by playing it"
    return path, None


def certificate(
    problem: SearchProblem, cost: float, lower: float, first: int | None
) -> Certificate:
    """Bound what a better tree could save."""
    measure = MEASURE + ("" if first is None else " with the same first test")
    return Certificate(measure, max(0.0, cost * (1 + _rounding(problem)) - lower), "numerical")


def _rounding(problem: SearchProblem) -> float:
    # Costs are sums of positive terms. Entropies are differences of terms up to 750 times larger.
    return 4096 * (len(problem.hypotheses) + _DEEPEST) * ROUNDOFF


def lower_bound(problem: SearchProblem, first: int | None) -> float:
    """Return an expected cost that no tree can beat."""
    bounds, members = _Bounds(problem), problem._leaders
    if first is not None:
        bound = bounds.after(members, first, _CELLS, 0, shared=True)
    else:
        bound = 0.0 if problem._ends(members, None) else bounds.least(members, _CELLS, 0)
    return bound * (1 - _rounding(problem))


class _Bounds:
    """Look one test ahead, then further behind whichever test has the lowest bound."""

    def __init__(self, problem: SearchProblem) -> None:
        self._problem, self._spent = problem, 0
        self._known: dict[bytes, float] = {}
        self._cheapest = float(problem.costs.min())
        outcomes = np.array([max(2, len(labels)) for labels in problem._outcomes])
        self._cost_per_nat = float((problem.costs / np.log(outcomes)).min())

    def after(
        self, members: Indices, test: int, until: int, depth: int, shared: bool = False
    ) -> float:
        """Bound the trees that start with this test. `shared` divides the work among its parts."""
        problem = self._problem
        parts = [p for p in problem._parts(members, test).values() if not problem._ends(p, test)]
        total = float(problem.costs[test] * problem._weights[members].sum())
        for part in parts:
            limit = self._spent + until * len(part) // len(members) if shared else until
            total += self.least(part, limit, depth + 1)
        return total

    def least(self, members: Indices, until: int, depth: int) -> float:
        """Bound all trees for these hypotheses. It is exact unless the work runs out."""
        problem, name = self._problem, members.tobytes()
        if problem._closing is not None and len(members) == 1:
            return float(problem._weights[members[0]] * problem.costs[problem._closing[members[0]]])
        if name not in self._known:
            self._spent += _CELLS_PER_SET + len(members) * len(problem.tests)
            blocks = row_blocks(len(problem.tests), len(members))
            bounds = np.concatenate([self._one_ahead(members, block) for block in blocks])
            best = math.inf
            for test in np.argsort(bounds).tolist():
                if bounds[test] >= best * (1 - 1e-13) or self._spent >= until or depth >= _DEEPEST:
                    best = min(best, float(bounds[test]))
                    break
                self._spent += _CELLS_PER_SET // 40 + len(members)
                best = min(best, max(float(bounds[test]), self.after(members, test, until, depth)))
            self._known[name] = best
        return self._known[name]

    def _one_ahead(self, members: Indices, block: slice) -> Floats:
        """Bound each test's trees. One that splits nothing is never needed, and gets infinity."""
        problem, size = self._problem, len(members)
        codes = np.ascontiguousarray(problem._codes[members, block].T)
        order = np.argsort(codes, axis=1, kind="stable")
        codes = np.take_along_axis(codes, order, axis=1)
        opens = np.ones(codes.shape, dtype=bool)
        opens[:, 1:] = codes[:, 1:] != codes[:, :-1]
        starts, own = np.flatnonzero(opens), problem._weights[members]
        tests, weights = starts // size, own[order].ravel()
        mass = np.add.reduceat(weights, starts)
        if problem._closing is None:
            # A test with k outcomes tells at most log k, and an open part needs at least one.
            entropy = _x_log_x(mass) - np.add.reduceat(_x_log_x(own)[order].ravel(), starts)
            unfinished = np.diff(starts, append=codes.size) > 1
            rest = unfinished * np.maximum(self._cheapest * mass, self._cost_per_nat * entropy)
        else:
            # The next guess can be right for one answer at most; the others need two.
            rest = self._cheapest * (2 * mass - np.maximum.reduceat(weights, starts))
            rest[problem._closing[members[order.ravel()[starts]]] == tests + block.start] = 0.0
        bounds = problem.costs[block] * own.sum() + np.bincount(tests, rest)
        return np.where(np.bincount(tests) > 1, bounds, np.inf)


def _x_log_x(x: Floats) -> Floats:
    return x * np.log(np.where(x > 0, x, 1.0))
