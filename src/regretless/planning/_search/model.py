"""A table of tests against hypotheses, and the decision tree that answers it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._core.errors import InputError, number
from regretless._core.labels import ByLabel, distinct
from regretless._core.result import Row
from regretless._core.view import Shown, Table, View
from regretless._io.labels import counted, listed, position_of, quoted
from regretless._io.options import MAX_CELLS, require_cells
from regretless._io.source import is_readable
from regretless._numerics.arrays import Floats, Indices, frozen

Codes = NDArray[np.uint16]

_MOST_OUTCOMES = 1 << 16
_MOST_COLUMNS = 20


class Coded(NamedTuple):
    """A table of tests, as the readers hand it to `SearchProblem`."""

    hypotheses: tuple[str, ...]
    tests: tuple[str, ...]
    codes: Codes
    outcomes: tuple[tuple[str, ...], ...]
    closing: Indices | None = None
    notes: tuple[str, ...] = ()


def amounts(given: Any, names: tuple[str, ...], noun: str) -> Floats:
    """Validate priors or costs, given in order or by name. None makes them equal."""
    if given is None:
        return np.ones(len(names))
    owner = "hypothesis" if noun == "prior" else "test"
    if isinstance(given, Mapping) or (hasattr(given, "items") and labelled(given)):
        found = {position_of(name, names, owner): value for name, value in given.items()}
        if missing := [name for place, name in enumerate(names) if place not in found]:
            raise InputError(
                f"There is no {noun} for {listed(missing)}. Give one for each {owner}."
            )
        given = [found[place] for place in range(len(names))]
    values = np.asarray(given, dtype=object)
    if values.shape != (len(names),):
        raise InputError(f"Give one {noun} for each {owner}: {len(names):,}, not {values.size:,}.")
    pairs = zip(names, values.tolist(), strict=True)
    return np.array([number(f"The {noun} of {quoted(n)}", v, 0, 1e100) for n, v in pairs])


def labelled(frame: Any) -> bool:
    """Whether a pandas index holds names rather than row numbers."""
    index = getattr(frame, "index", None)
    return index is not None and (index.name is not None or index.dtype.kind not in "iu")


def _names(given: Sequence[str] | None, count: int, noun: str) -> tuple[str, ...]:
    if given is None:
        return tuple(map(str, range(count)))
    if len(given) != count:
        raise InputError(f"The table has {count:,} {noun}, but there are {len(given):,} names.")
    return distinct([str(name) for name in given])


def from_array(
    table: Any, hypotheses: Sequence[str] | None, tests: Sequence[str] | None, max_cells: int
) -> Coded:
    """Number the outcomes of each column."""
    if is_readable(table):
        raise InputError("For a file or a DataFrame of tests, call planning.read_search.")
    cells = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
    if cells.ndim != 2 or not cells.size:
        raise InputError(
            "Give a table with a row per hypothesis and a column per test, all filled."
        )
    require_cells("The table", cells.size, max_cells)
    rows, columns = _names(hypotheses, len(cells), "rows"), _names(tests, cells.shape[1], "columns")
    codes, outcomes = np.empty(cells.shape, dtype=np.uint16), []
    for test, name in enumerate(columns):
        places: dict[object, int] = {}
        found = []
        for row, cell in zip(rows, cells[:, test].tolist(), strict=True):
            if not np.isscalar(cell) or cell != cell or cell == "":
                raise InputError(
                    f"Test {quoted(name)} shows {cell!r:.40} under hypothesis {quoted(row)}. "
                    "Give one outcome, as a number or a word."
                )
            found.append(places.setdefault(cell, len(places)))
        outcomes.append(outcome_names(name, [str(cell) for cell in places]))
        codes[:, test] = found
    return Coded(rows, columns, frozen(codes), tuple(outcomes))


def outcome_names(test: str, labels: list[str]) -> tuple[str, ...]:
    """Make sure that a test's outcomes fit their codes and differ in name."""
    if len(labels) > _MOST_OUTCOMES:
        raise InputError(f"Test {quoted(test)} has over {_MOST_OUTCOMES:,} outcomes. Group them.")
    return distinct(labels)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class SearchProblem(Shown):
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
        row, column = position_of(hypothesis, self.hypotheses, "hypothesis"), self._test(test)
        return self._outcomes[column][int(self._codes[row, column])]

    def _test(self, name: object) -> int:
        return position_of(name, self.tests, "test")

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

    def _size(self) -> str:
        size = counted(len(self.hypotheses), "hypothesis", "hypotheses")
        return f"{size}, {counted(len(self.tests), 'test')}"

    def _view(self) -> View:
        shown = range(min(len(self.tests), _MOST_COLUMNS))
        rows = (
            [name, f"{prior:.4g}", *(self._outcomes[test][codes[test]] for test in shown)]
            for name, prior, codes in zip(self.hypotheses, self.priors, self._codes, strict=True)
        )
        header = ["Hypothesis", "Prior", *(f"{self.tests[t]} ({self.costs[t]:g})" for t in shown)]
        table = Table(header, rows, 1, "Outcomes", total=len(self.hypotheses))
        about = f"{self._size()}. The first {len(shown)} are shown, with their costs."
        return View(headline="A search problem", about=about, body=[table], notes=self.notes)

    def __repr__(self) -> str:
        return " ".join((f"<SearchProblem: {self._size()}>", *self.notes))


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
class DecisionTree(ByLabel):
    """Which test to run after each outcome. `print` shows it as an outline.

    `tree["air leak"]` lists the tests that are run if that hypothesis is true, with their outcomes.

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
            node = self.nodes[node.branches[seen[position_of(outcome, seen, noun)]]]
        return node

    def __getitem__(self, hypothesis: object) -> tuple[tuple[str, str], ...]:
        names = list(self.costs)
        return self._paths[names[position_of(hypothesis, names, "hypothesis")]]

    @cached_property
    def _paths(self) -> dict[str, tuple[tuple[str, str], ...]]:
        return {
            name: path
            for node, path in self._outline()
            for name in (node.hypotheses if node.test is None else ())
        }

    def _outline(self) -> Iterator[tuple[SearchNode, tuple[tuple[str, str], ...]]]:
        """Yield the nodes depth first, each with the tests and outcomes that lead to it."""
        stack: list[tuple[SearchNode, tuple[tuple[str, str], ...]]] = [(self.nodes[0], ())]
        while stack:
            yield (top := stack.pop())
            node, path = top
            for outcome, place in reversed(list(node.branches.items())):
                stack.append((self.nodes[place], (*path, (str(node.test), outcome))))

    def _lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line of the outline, after its depth."""
        for node, path in self._outline():
            seen = f"{quoted(path[-1][1])}: " if path else ""
            if node.test is None:
                yield len(path), seen + " or ".join(map(quoted, node.hypotheses))
            else:
                yield len(path), f"{seen}test {quoted(node.test)}"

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
        return "\n".join("  " * depth + line for depth, line in self._lines())

    def __repr__(self) -> str:
        first = self.nodes[0].test
        start = "no test" if first is None else f"first {quoted(first)}"
        alike = "".join(f"; no test tells apart {listed(g)}" for g in self.indistinguishable[:3])
        alike += "; ..." * (len(self.indistinguishable) > 3)
        return f"DecisionTree({start}, expected cost {self.expected_cost:.6g}{alike})"
