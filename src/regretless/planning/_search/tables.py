"""Search problems from arrays, DataFrames and files."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.labels import distinct
from regretless._numerics.arrays import Floats, frozen
from regretless._tables.frames import open_table, titles
from regretless._tables.labels import key, listed, quoted, unescaped
from regretless._tables.numbers import read_numbers
from regretless._tables.options import MAX_CELLS, require_cells
from regretless._tables.table import Table
from regretless._tables.values import TRUTH, categories
from regretless.planning._model.search import SearchProblem, position

_MOST_OUTCOMES = 1 << 16
_PRIOR = ("prior", "priors", "probability", "priorprobability")
_COST = ("cost", "costs", "testcost", "testcosts")
_UNIT = re.compile(r"[(\[%].*")


def search_problem(
    table: Any,
    *,
    priors: Any = None,
    costs: Any = None,
    hypotheses: Sequence[str] | None = None,
    tests: Sequence[str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    max_cells: int = MAX_CELLS,
) -> SearchProblem:
    """Describe a search by what each test (a column) shows under each hypothesis (a row).

    Parameters
    ----------
    table
        An array, a DataFrame or a file. In the last two, the hypotheses are named by the first
        column or by a pandas index of labels; a column "prior" and a row "cost" are optional.
    priors, costs
        In order or by name, in place of the table's. Priors may be counts. Both default to equal.
    hypotheses, tests
        Names for the rows and columns of an array.

    Examples
    --------
    >>> search_problem([[0, 0], [0, 1], [0, 1]], hypotheses=["a", "b", "c"]).indistinguishable
    (('b', 'c'),)
    """
    if isinstance(table, str | os.PathLike) or hasattr(table, "columns"):
        if hypotheses is not None or tests is not None:
            raise InputError("hypotheses= and tests= are for arrays. This table has its own names.")
        problem = _from_table(open_table(_with_index(table), sheet, max_cells), decimal)
    else:
        problem = _from_array(table, hypotheses, tests, max_cells)
    return weighted(problem, priors, costs)


def weighted(problem: SearchProblem, priors: Any, costs: Any) -> SearchProblem:
    """Validate priors and costs, and scale the priors to add up to 1."""
    chances = _amounts(problem.priors if priors is None else priors, problem.hypotheses, "prior")
    if not chances.any():
        raise InputError("All priors are 0. Give some hypothesis a chance.")
    chances /= chances.max()
    prices = _amounts(problem.costs if costs is None else costs, problem.tests, "cost")
    return replace(problem, priors=frozen(chances / chances.sum()), costs=frozen(prices))


def _amounts(given: Any, names: tuple[str, ...], noun: str) -> Floats:
    owner = "hypothesis" if noun == "prior" else "test"
    if isinstance(given, Mapping) or (hasattr(given, "items") and _labelled(given)):
        found = {position(names, name, owner): value for name, value in given.items()}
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


def _labelled(frame: Any) -> bool:
    index = getattr(frame, "index", None)
    return index is not None and (index.name is not None or index.dtype.kind not in "iu")


def _with_index(table: Any) -> Any:
    return table.reset_index() if hasattr(table, "reset_index") and _labelled(table) else table


def _names(given: Sequence[str] | None, count: int, noun: str) -> tuple[str, ...]:
    if given is None:
        return tuple(map(str, range(count)))
    if len(given) != count:
        raise InputError(f"The table has {count:,} {noun}, but there are {len(given):,} names.")
    return distinct([str(name) for name in given])


def _from_array(
    table: Any, hypotheses: Sequence[str] | None, tests: Sequence[str] | None, max_cells: int
) -> SearchProblem:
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
        outcomes.append(_outcomes(name, [str(cell) for cell in places]))
        codes[:, test] = found
    ones = np.ones(len(rows)), np.ones(len(columns))
    return SearchProblem(rows, columns, *ones, frozen(codes), tuple(outcomes))


def _outcomes(test: str, labels: list[str]) -> tuple[str, ...]:
    if len(labels) > _MOST_OUTCOMES:
        raise InputError(f"Test {quoted(test)} has over {_MOST_OUTCOMES:,} outcomes. Group them.")
    return distinct(labels)


def _titled(names: list[str], usual: tuple[str, ...]) -> list[int]:
    return [place for place, name in enumerate(names) if key(_UNIT.sub("", name)) in usual]


def _margins(table: Table) -> tuple[list[int], list[int]]:
    """Find the column of priors and the row of costs. Neither may pass for data."""
    across, down = ["", *titles(table)[1:]], table.column(0)
    prior, priced = _titled(across, _PRIOR), _titled(down, _COST)
    turned = "Give a row per hypothesis and a column per test, with priors in one column and "
    turned += "costs in one row. If this is a test or a hypothesis, rename it."
    for column in prior[1:] + _titled(across, _COST):
        raise table.error(None, column, f"this column is out of place. {turned}")
    for row in priced[1:] + _titled(down, _PRIOR):
        raise table.error(row, 0, f"this row is out of place. {turned}")
    return prior, priced


def _from_table(table: Table, decimal: str | None) -> SearchProblem:
    prior, priced = _margins(table)
    columns = [column for column in range(1, table.width) if column not in prior]
    rows = [row for row in range(table.height) if row not in priced]
    if not rows or not columns:
        raise InputError(
            f"{table.name} needs a row per hypothesis, with its name first, and a column per test."
        )
    names = _hypotheses(table[rows, :1])
    parts = [table[rows, prior], table[priced, columns]]
    numbers, notes = read_numbers([part for part in parts if part.cells.size], decimal)
    priors = numbers[0].floats.ravel() if prior else np.ones(len(rows))
    costs = numbers[-1].floats.ravel() if priced else np.ones(len(columns))
    body = table[rows, columns]
    tests = distinct([unescaped(title) for title in titles(body)])
    codes, outcomes, merged = np.empty(body.cells.shape, dtype=np.uint16), [], []
    for test, name in enumerate(tests):
        labels, found, respelled = _read_outcomes(body, test)
        outcomes.append(_outcomes(name, labels))
        codes[:, test] = found
        merged += [f"In {quoted(name)}, {listed(same)} are one outcome." for same in respelled]
    notes = (*table.notes, *notes, *merged)
    return SearchProblem(names, tests, priors, costs, frozen(codes), tuple(outcomes), notes=notes)


def _hypotheses(column: Table) -> tuple[str, ...]:
    """Read the names. A repeat suggests that the column is really a test."""
    names: dict[str, None] = {}
    for row, name in enumerate(map(unescaped, column.column(0))):
        if not name or name in names:
            found = f"{quoted(name)} is repeated" if name else "the cell is empty"
            advice = "The first column must give each hypothesis its own name."
            raise column.error(row, 0, f"{found}. {advice}")
        names[name] = None
    return tuple(names)


def _read_outcomes(body: Table, test: int) -> tuple[list[str], Any, list[list[str]]]:
    """Read a column. Two spellings of one word must not seem to tell hypotheses apart."""
    texts, codes = categories(body, test)
    if "" in texts:
        row = int(np.argmax(codes == texts.index("")))
        raise body.error(row, test, "the cell is empty. Write what the test shows in this case.")
    keys: list[object] = [key(text) for text in texts]
    if all(k in TRUTH for k in keys):
        keys = [TRUTH[str(k)] for k in keys]
    spellings: dict[object, list[str]] = {}
    for meaning, text in zip(keys, texts, strict=True):
        spellings.setdefault(meaning, []).append(unescaped(text))
    places = {meaning: place for place, meaning in enumerate(spellings)}
    found = np.array([places[meaning] for meaning in keys])[codes]
    return [s[0] for s in spellings.values()], found, [s for s in spellings.values() if len(s) > 1]
