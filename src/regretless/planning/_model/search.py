"""A table of tests against hypotheses, and the decision tree that answers it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.result import Row
from regretless._io.labels import counted, listed, quoted
from regretless._io.options import MAX_CELLS
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless.planning._model.outcomes import Coded, Codes, amounts, from_array, position


@dataclass(frozen=True, init=False, eq=False, repr=False)
class SearchProblem:
    """What each test shows under each hypothesis. `read_search` and `wordle` also make one.

    Parameters
    ----------
    outcomes
        An array or lists of numbers or words, with a row per hypothesis and a column per test.
    priors, costs
        In order or by name. Priors may be counts. Both default to equal.
    hypotheses, tests
        Names for the rows and columns.

    Attributes
    ----------
    priors
        The chance of each hypothesis.
    costs
        The cost of each test.
    notes
        What had to be interpreted in reading the table.

    Examples
    --------
    >>> SearchProblem([[0, 0], [0, 1], [0, 1]], hypotheses=["a", "b", "c"]).indistinguishable
    (('b', 'c'),)
    """

    hypotheses: tuple[str, ...]
    tests: tuple[str, ...]
    priors: Floats
    costs: Floats
    _codes: Codes
    """By hypothesis and test, a position in that test's `_outcomes`."""
    _outcomes: tuple[tuple[str, ...], ...]
    _closing: Indices | None
    """By hypothesis, a test that must be run before the search may end, as in Wordle."""
    notes: tuple[str, ...]

    def __init__(
        self,
        outcomes: Any,
        *,
        priors: Any = None,
        costs: Any = None,
        hypotheses: Sequence[str] | None = None,
        tests: Sequence[str] | None = None,
        max_cells: int = MAX_CELLS,
    ) -> None:
        coded = outcomes
        if not isinstance(coded, Coded):
            coded = from_array(outcomes, hypotheses, tests, max_cells)
        chances = amounts(priors, coded.hypotheses, "prior")
        if not chances.any():
            raise InputError("All priors are 0. Give some hypothesis a chance.")
        chances /= chances.max()
        vars(self).update(
            hypotheses=coded.hypotheses,
            tests=coded.tests,
            priors=frozen(chances / chances.sum()),
            costs=frozen(amounts(costs, coded.tests, "cost")),
            notes=coded.notes,
            _codes=coded.codes,
            _outcomes=coded.outcomes,
            _closing=coded.closing,
        )

    @property
    def indistinguishable(self) -> tuple[tuple[str, ...], ...]:
        """The groups of hypotheses that no test tells apart."""
        groups = (group for group in self._groups.values() if len(group) > 1)
        return tuple(tuple(self.hypotheses[h] for h in group) for group in groups)

    def outcome(self, hypothesis: str, test: str) -> str:
        """Return what a test shows if the hypothesis is true."""
        row, column = position(self.hypotheses, hypothesis, "hypothesis"), self._test(test)
        return self._outcomes[column][int(self._codes[row, column])]

    def _test(self, name: object) -> int:
        return position(self.tests, name, "test")

    @cached_property
    def _groups(self) -> dict[int, list[int]]:
        """The hypotheses with equal rows, under the first of each."""
        groups: dict[bytes, list[int]] = {}
        for hypothesis, row in enumerate(self._codes):
            groups.setdefault(row.tobytes(), []).append(hypothesis)
        return {group[0]: group for group in groups.values()}

    @cached_property
    def _leaders(self) -> Indices:
        return np.array(list(self._groups), dtype=np.int64)

    @cached_property
    def _weights(self) -> Floats:
        """Each group's prior, held by its first member."""
        weights = np.zeros(len(self.hypotheses))
        weights[self._leaders] = [self.priors[group].sum() for group in self._groups.values()]
        return weights

    def _parts(self, members: Indices, test: int) -> dict[int, Indices]:
        """Split hypotheses by what a test shows."""
        parts: dict[int, list[int]] = {}
        for member, code in zip(members.tolist(), self._codes[members, test].tolist(), strict=True):
            parts.setdefault(code, []).append(member)
        return {code: np.array(part, dtype=np.int64) for code, part in parts.items()}

    def _ends(self, part: Indices, test: int | None) -> bool:
        """Whether the search is over when this test leaves this part."""
        return len(part) == 1 and (self._closing is None or self._closing[part[0]] == test)

    def __repr__(self) -> str:
        size = counted(len(self.hypotheses), "hypothesis", "hypotheses")
        return " ".join(
            (f"<SearchProblem: {size}, {counted(len(self.tests), 'test')}>", *self.notes)
        )


@dataclass(frozen=True)
class SearchNode:
    """A point in a decision tree.

    Attributes
    ----------
    test
        The test to run now, or None if the search is over.
    branches
        For each outcome, the position of the next node in `DecisionTree.nodes`.
    hypotheses
        Those still possible.
    """

    test: str | None
    branches: Mapping[str, int]
    hypotheses: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class DecisionTree:
    """Which test to run after each outcome. `print` shows it as an outline.

    Attributes
    ----------
    nodes
        The root comes first.
    costs
        What the search costs if each hypothesis is true.
    expected_cost
        The mean of those under the priors.
    lower_bound
        No tree (with the same first test, if that was fixed) has a lower expected cost.
    indistinguishable
        The groups of hypotheses that share a leaf, because no test tells them apart.
    """

    nodes: tuple[SearchNode, ...]
    costs: Mapping[str, float]
    expected_cost: float
    lower_bound: float
    indistinguishable: tuple[tuple[str, ...], ...]

    def after(self, *outcomes: object) -> SearchNode:
        """Return the node that these outcomes lead to: the next test, and what is left."""
        node = self.nodes[0]
        for outcome in outcomes:
            if node.test is None:
                raise InputError(
                    f"The search ended at {listed(node.hypotheses)}. Give fewer outcomes."
                )
            seen = tuple(node.branches)
            noun = f"hypothesis left under which {quoted(node.test)} shows"
            node = self.nodes[node.branches[seen[position(seen, outcome, noun)]]]
        return node

    def to_dict(self) -> dict[str, Any]:
        """Return the tree as JSON-ready data."""
        return {
            "expected_cost": self.expected_cost,
            "lower_bound": self.lower_bound,
            "costs": dict(self.costs),
            "indistinguishable": [list(group) for group in self.indistinguishable],
            "nodes": [
                {"test": n.test, "branches": dict(n.branches), "hypotheses": list(n.hypotheses)}
                for n in self.nodes
            ],
        }

    def _rows(self) -> Iterator[Row]:
        yield "hypothesis", "cost"
        yield from self.costs.items()

    def __str__(self) -> str:
        lines, stack = [], [(0, 0, "")]
        while stack:
            place, depth, seen = stack.pop()
            node = self.nodes[place]
            found = " or ".join(map(quoted, node.hypotheses))
            lines.append(
                "  " * depth + seen + (found if node.test is None else f"test {quoted(node.test)}")
            )
            stack += [
                (n, depth + 1, f"{quoted(o)}: ") for o, n in reversed(list(node.branches.items()))
            ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        first = self.nodes[0].test
        start = "no test" if first is None else f"first {quoted(first)}"
        alike = "".join(f"; no test tells apart {listed(g)}" for g in self.indistinguishable[:3])
        alike += "; ..." * (len(self.indistinguishable) > 3)
        return f"DecisionTree({start}, expected cost {self.expected_cost:.6g}{alike})"
