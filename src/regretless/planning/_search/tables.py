"""Search problems from files and DataFrames."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.labels import key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import MAX_CELLS
from regretless._io.reading import open_table, titles
from regretless._io.table import TRUTH, Table, categories
from regretless._numerics.arrays import Floats, frozen
from regretless.planning._model.outcomes import Coded, is_table, labelled, outcome_names, position
from regretless.planning._model.search import SearchProblem

_PRIOR = ("prior", "priors", "probability", "priorprobability")
_COST = ("cost", "costs", "testcost", "testcosts")
_NAMES = ("hypothesis", "hypotheses", "fault", "diagnosis", "cause", "disease", "name", "id")
_REMARKS = ("remark", "remarks", "note", "notes", "comment", "comments", "description", "details")
_SENTENCE_WORDS = 4
_FEWEST_TO_DOUBT = 5
"""Among fewer hypotheses, a real test often tells all of them apart."""
_UNIT = re.compile(r"[(\[%].*")


def read_search(
    path: Any,
    *,
    priors: Any = None,
    costs: Any = None,
    hypotheses: str | None = None,
    tests: Sequence[str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> SearchProblem:
    """Read a file or a DataFrame of what each test (a column) shows under each hypothesis (a row).

    A column "prior" and a row "cost" are optional, and a column such as "remarks" is left out.

    Parameters
    ----------
    priors, costs
        In order or by name, in place of the table's.
    hypotheses
        The title of the column of names. By default it is one such as "hypothesis" or "fault",
        or else a pandas index of labels or the first column.
    tests
        The titles of the tests to use.
    """
    if hypotheses is not None and not isinstance(hypotheses, str):
        raise InputError("For a table, hypotheses= is the title of the column of names.")
    table = open_table(_with_index(path), sheet, max_cells)
    coded, own_priors, own_costs = _from_table(table, hypotheses, tests, decimal, costs is not None)
    return SearchProblem(
        coded,
        priors=own_priors if priors is None else priors,
        costs=own_costs if costs is None else costs,
    )


def as_search(given: Any) -> SearchProblem:
    """Accept a problem, a file's name, a DataFrame or an array."""
    if isinstance(given, SearchProblem):
        return given
    return read_search(given) if is_table(given) else SearchProblem(given)


def _with_index(table: Any) -> Any:
    return table.reset_index() if hasattr(table, "reset_index") and labelled(table) else table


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


def _test_columns(body: Table, others: list[int], priced: bool) -> tuple[list[int], list[str]]:
    """Leave out remarks and second names, which would pass for a test that tells everything."""
    names, columns, notes = titles(body), [], []
    remarks, labels = _titled(names, _REMARKS), _titled(names, _NAMES)
    for column in (column for column in range(body.width) if column not in others):
        cells = body.column(column)
        unique = len(set(cells)) == len(cells)
        if column in remarks or (unique and column in labels):
            notes.append(f"The column {quoted(names[column])} is not read as a test.")
        elif unique and sum(len(cell.split()) for cell in cells) >= _SENTENCE_WORDS * len(cells):
            advice = 'Title it "remarks", or list the tests in read_search(tests=).'
            raise body.error(None, column, f"this column reads like remarks. {advice}")
        elif unique and not priced and len(cells) >= _FEWEST_TO_DOUBT:
            raise body.error(
                None,
                column,
                "this column differs on every row, so it is either a second name or a test that "
                'settles everything. Title it "id", or list the tests in read_search(tests=).',
            )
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
    table: Table, title: str | None, chosen: Sequence[str] | None, decimal: str | None, costed: bool
) -> tuple[Coded, Floats, Floats]:
    named = _name_column(table, title, chosen)
    prior, priced = _margins(table, named)
    rows = [row for row in range(table.height) if row not in priced]
    columns, skipped = [_column(table, test) for test in chosen or ()], list[str]()
    if chosen is None and rows:
        columns, skipped = _test_columns(table[rows, :], [named, *prior], costed or bool(priced))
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
        outcomes.append(outcome_names(name, labels))
        codes[:, test] = found
        merged += [f"In {quoted(name)}, {listed(same)} are one outcome." for same in respelled]
    notes = (*table.notes, *notes, *skipped, *merged)
    return Coded(names, tests, frozen(codes), tuple(outcomes), notes=notes), priors, costs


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
