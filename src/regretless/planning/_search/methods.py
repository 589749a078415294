"""Grow decision trees: greedily by information, by rollout of that, and by trying everything.

Rollout is after Bhambri, Bhattacharjee and Bertsekas 2022 (arXiv:2211.10298).
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.question import Method, Proposer, always
from regretless._numerics.arrays import Floats, Indices, Matrix
from regretless._numerics.jit import kernel
from regretless.planning._search.model import Codes, SearchNode, SearchProblem

Nodes = tuple[SearchNode, ...]


@kernel(small=20_000)
def _inform(
    work: int,
    first: int,
    codes: Matrix[Codes],
    members: Indices,
    shares: Floats,
    scratch: tuple[Floats, Indices, Floats],
    out: Floats,
) -> int:
    """Write each test's entropy, or -1 if it splits nothing. Return the next test to do."""
    mass, count, alone = scratch
    for i in range(len(members)):
        if shares[i] > 0:
            alone[i] = -shares[i] * math.log(shares[i])
    last = min(len(out), first + 1 + work // len(members))
    for test in range(first, last):
        for i in range(len(members)):
            code = codes[members[i], test]
            mass[code] += shares[i]
            count[code] += 1
        entropy, parts = 0.0, 0
        for i in range(len(members)):
            code = codes[members[i], test]
            if count[code] == 1:
                entropy += alone[i]
            elif mass[code] > 0:
                entropy -= mass[code] * math.log(mass[code])
            parts += count[code] > 0
            mass[code], count[code] = 0.0, 0
        out[test] = max(entropy, 0.0) if parts > 1 else -1.0
    return last


class Planner:
    """The policy that tries the `breadth` most informative tests at every node, and its costs."""

    def __init__(self, problem: SearchProblem, breadth: int) -> None:
        self._problem, self._breadth = problem, breadth
        self._width = max(map(len, problem._outcomes))
        self._prices = np.maximum(problem.costs / (problem.costs.max() or 1.0), 1e-100)
        self._known: dict[bytes, tuple[float, int]] = {}

    def shortlist(self, members: Indices, size: int) -> list[int]:
        """Rank tests by entropy per cost. Ties go to a test that may end the search."""
        problem, closing = self._problem, self._problem._closing
        if closing is not None and len(members) <= 2:
            return [int(closing[members[problem._weights[members].argmax()]])]
        weights = problem._weights[members]
        shares = (
            weights / weights.sum() if weights.any() else np.full(len(members), 1 / len(members))
        )
        scores, done = np.empty(len(problem.tests)), 0
        scratch = np.zeros(self._width), np.zeros(self._width, np.int64), np.zeros(len(members))
        while done < len(scores):
            done = _inform(done, problem._codes, members, shares, scratch, scores)
        useful = scores >= 0
        scores = np.where(useful, scores / self._prices, 0.0)
        scores = np.where(useful, np.rint(1e10 * scores / (scores.max() or 1.0)), -1.0)
        if closing is not None:
            scores[closing[members]] += 0.25 + shares / 2
        if size == 1:
            return [int(scores.argmax())]
        ranked = np.argsort(-scores, kind="stable")[:size]
        return list(ranked[useful[ranked]].tolist())

    def left(self, members: Indices, test: int) -> list[Indices]:
        """Return the parts that still need work after a test."""
        parts = self._problem._parts(members, test).values()
        return [part for part in parts if not self._problem._ends(part, test)]

    def cost(self, members: Indices, test: int, parts: list[Indices]) -> float:
        """Return the expected cost of a test followed by this policy."""
        now = self._problem.costs[test] * self._problem._weights[members].sum()
        return float(now) + sum(self.best(part)[0] for part in parts)

    def best(self, members: Indices) -> tuple[float, int]:
        """Return the policy's cost and test. A tree may be too deep for recursion."""
        stack: list[tuple[Indices, dict[int, list[Indices]] | None]] = [(members, None)]
        while stack:
            part, options = stack.pop()
            if part.tobytes() in self._known:
                continue
            checkpoint()
            if options is None:
                options = {t: self.left(part, t) for t in self.shortlist(part, self._breadth)}
                stack.append((part, options))
                stack += [(smaller, None) for parts in options.values() for smaller in parts]
            else:
                costs = ((self.cost(part, test, parts), test) for test, parts in options.items())
                self._known[part.tobytes()] = min(costs, key=lambda pair: pair[0])
        return self._known[members.tobytes()]


@dataclass(frozen=True)
class Task:
    """A problem with the caller's options."""

    problem: SearchProblem
    first: int | None
    shortlist: int

    @cached_property
    def base(self) -> Planner:
        """The greedy policy, whose costs are remembered from one method to the next."""
        return Planner(self.problem, 1)

    def grow(self, choose: Callable[[Indices], int]) -> Nodes:
        """Write out a policy as a tree, breadth first."""
        problem, nodes = self.problem, list[SearchNode]()
        queue: deque[tuple[Indices, int | None]] = deque([(problem._leaders, None)])
        while queue:
            members, last = queue.popleft()
            names = tuple(
                problem.hypotheses[h] for m in members.tolist() for h in problem._groups[m]
            )
            forced = None if nodes else self.first
            if forced is None and problem._ends(members, last):
                nodes.append(SearchNode(None, {}, names))
                continue
            test, branches = choose(members) if forced is None else forced, {}
            for code, part in sorted(problem._parts(members, test).items()):
                queue.append((part, test))
                branches[problem._outcomes[test][code]] = len(nodes) + len(queue)
            nodes.append(SearchNode(problem.tests[test], branches, names))
        return tuple(nodes)


def most_informative(task: Task, rng: object = None) -> Iterator[Nodes]:
    """Always run the test with most entropy for its cost."""
    yield task.grow(lambda members: task.base.best(members)[1])


def search_rollout(task: Task, rng: object) -> Iterator[Nodes]:
    """Run the listed test that costs least if the greedy policy takes over after it.

    The greedy test is on the list, so the tree is never worse than the greedy one.
    """
    base = task.base

    def choose(members: Indices) -> int:
        tests = base.shortlist(members, task.shortlist)
        return min(tests, key=lambda test: base.cost(members, test, base.left(members, test)))

    yield task.grow(choose)


def every_tree(task: Task, rng: object) -> Iterator[Nodes]:
    """Find the best tree by dynamic programming over the sets of hypotheses that can remain."""
    planner = Planner(task.problem, len(task.problem.tests))
    yield task.grow(lambda members: planner.best(members)[1])


def _row(
    propose: Callable[[Task, Any], Iterator[Nodes]],
    source: str,
    auto: Callable[[Task], bool] = always,
) -> Proposer[Task, Nodes]:
    return Method(
        name=propose.__name__,
        question="adaptive_search",
        source=source,
        accepts="any table of tests",
        certifies="expected cost above the best tree's",
        run=propose,
        auto=auto,
    )


def _small(task: Task) -> bool:
    hypotheses, tests = len(task.problem._leaders), len(task.problem.tests)
    return min(2**hypotheses, 3**tests) * tests <= 200_000 and hypotheses <= 64


METHODS = (
    _row(most_informative, "Shannon 1948"),
    _row(search_rollout, "Bhambri, Bhattacharjee and Bertsekas 2022"),
    _row(every_tree, "Garey 1972", _small),
)
