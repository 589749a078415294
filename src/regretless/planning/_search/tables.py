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
_NAMES = ("hypothesis", "hypotheses", "fault", "diagnosis", "cause", "disease", "name", "id")
_REMARKS = ("remark", "remarks", "note", "notes", "comment", "comments", "description", "details")
_SENTENCE_WORDS = 4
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
        An array, a DataFrame or a file. In the last two, a column "prior" and a row "cost" are
        optional, and a column such as "remarks" is left out.
    priors, costs
        In order or by name, in place of the table's. Priors may be counts. Both default to equal.
    hypotheses, tests
        Names for the rows and columns of an array. For a table, the title of the column of names,
        and the titles of the tests to use. By default the names are in a column such as
        "hypothesis" or "fault", or else in a pandas index of labels or the first column.

    Examples
    --------
    >>> search_problem([[0, 0], [0, 1], [0, 1]], hypotheses=["a", "b", "c"]).indistinguishable
    (('b', 'c'),)
    """
    if isinstance(table, str | os.PathLike) or hasattr(table, "columns"):
        if hypotheses is not None and not isinstance(hypotheses, str):
            raise InputError("For a table, hypotheses= is the title of the column of names.")
        opened = open_table(_with_index(table), sheet, max_cells)
        problem = _from_table(opened, hypotheses, tests, decimal)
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


def _column(table: Table, title: str) -> int:
    return position(tuple(map(unescaped, titles(table))), title, "column")


def _name_column(table: Table, title: str | None, tests: Sequence[str] | None) -> int:
    if title is not None:
        return _column(table, title)
    chosen = [_column(table, test) for test in tests or ()]
    for usual in _NAMES:
        for column in _titled(titles(table), (usual,)):
            if column not in chosen and len(set(table.column(column))) == table.height:
                return column
    return 0


def _test_columns(body: Table, others: list[int]) -> tuple[list[int], list[str]]:
    """Leave out remarks and second names, which would pass for a test that tells everything."""
    names, columns, notes = titles(body), [], []
    remarks, labels = _titled(names, _REMARKS), _titled(names, _NAMES)
    for column in (column for column in range(body.width) if column not in others):
        cells = body.column(column)
        unique = len(set(cells)) == len(cells)
        if column in remarks or (unique and column in labels):
            notes.append(f"The column {quoted(names[column])} is not read as a test.")
        elif unique and sum(len(cell.split()) for cell in cells) >= _SENTENCE_WORDS * len(cells):
            advice = 'Title it "remarks", or list the tests in search_problem(tests=).'
            raise body.error(None, column, f"this column reads like remarks. {advice}")
        else:
            columns.append(column)
    return columns, notes


def _margins(table: Table, named: int) -> tuple[list[int], list[int]]:
    """Find the column of priors and the row of costs. Neither may pass for data."""
    across, down = list(titles(table)), table.column(named)
    across[named] = ""
    prior, priced = _titled(across, _PRIOR), _titled(down, _COST)
    turned = "Give a row per hypothesis and a column per test, with priors in one column and "
    turned += "costs in one row. If this is a test or a hypothesis, rename it."
    for column in prior[1:] + _titled(across, _COST):
        raise table.error(None, column, f"this column is out of place. {turned}")
    for row in priced[1:] + _titled(down, _PRIOR):
        raise table.error(row, named, f"this row is out of place. {turned}")
    return prior, priced


def _from_table(
    table: Table, title: str | None, chosen: Sequence[str] | None, decimal: str | None
) -> SearchProblem:
    named = _name_column(table, title, chosen)
    prior, priced = _margins(table, named)
    rows = [row for row in range(table.height) if row not in priced]
    columns, skipped = [_column(table, test) for test in chosen or ()], list[str]()
    if chosen is None and rows:
        columns, skipped = _test_columns(table[rows, :], [named, *prior])
    if not rows or not columns:
        raise InputError(f"{table.name} needs a named row per hypothesis and a column per test.")
    names = _hypotheses(table[rows, [named]])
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
    notes = (*table.notes, *notes, *skipped, *merged)
    return SearchProblem(names, tests, priors, costs, frozen(codes), tuple(outcomes), notes=notes)


def _hypotheses(column: Table) -> tuple[str, ...]:
    """Read the names. A repeat suggests that the column is really a test."""
    names: dict[str, None] = {}
    for row, name in enumerate(map(unescaped, column.column(0))):
        if not name or name in names:
            found = f"{quoted(name)} is repeated" if name else "the cell is empty"
            advice = 'Give each hypothesis its own name, in the first column or one titled "name".'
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
