"""Search problems from files and DataFrames, and from Wordle's word lists."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.labels import key, listed, position_of, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import MAX_CELLS, require_cells
from regretless._io.reading import open_table, titles
from regretless._io.source import PathName, is_readable, open_source
from regretless._io.table import TRUTH, Table, categories
from regretless._numerics.arrays import Floats, frozen, row_blocks
from regretless.planning._search.model import (
    Coded,
    Codes,
    SearchProblem,
    labelled,
    outcome_names,
)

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
    return read_search(given) if is_readable(given) else SearchProblem(given)


def _with_index(table: Any) -> Any:
    return table.reset_index() if hasattr(table, "reset_index") and labelled(table) else table


def _titled(names: list[str], usual: tuple[str, ...]) -> list[int]:
    return [place for place, name in enumerate(names) if key(_UNIT.sub("", name)) in usual]


def _column(table: Table, title: str) -> int:
    return position_of(title, tuple(map(unescaped, titles(table))), "column")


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


_LONGEST = 10  # Three colours to this power still fit 16 bits.
_WORD = re.compile(r"[^\s,;\"\[\]]+")
_WORD_TITLES = ("word", "words", "answer", "answers", "guess", "guesses", "solution", "solutions")


def wordle(
    answers: PathName | Iterable[str],
    guesses: PathName | Iterable[str] | None = None,
    *,
    priors: Any = None,
    max_cells: int = MAX_CELLS,
) -> SearchProblem:
    """Describe Wordle on your word lists. A game ends when the answer itself is played.

    Feedback has a letter per position: G for green, Y for yellow and - for grey.

    Parameters
    ----------
    answers, guesses
        Words of one length, or text files of them. Every answer is also a guess.
    priors
        The answers' chances or counts, in order or by word.

    Examples
    --------
    >>> wordle(["abide"], ["speed"]).outcome("abide", "speed")
    '--Y-Y'
    """
    hidden = _words(answers, "answers", None)
    length = len(hidden[0])
    allowed = sorted({*hidden, *([] if guesses is None else _words(guesses, "guesses", length))})
    require_cells("The word lists", len(hidden) * len(allowed), max_cells)
    places = {word: place for place, word in enumerate(allowed)}
    colours = tuple(map("".join, product("-YG", repeat=length)))
    coded = Coded(
        tuple(hidden),
        tuple(allowed),
        frozen(_feedback(hidden, allowed)),
        (colours,) * len(allowed),
        np.array([places[word] for word in hidden], dtype=np.int64),
    )
    return SearchProblem(coded, priors=priors)


def _words(given: PathName | Iterable[str], name: str, length: int | None) -> list[str]:
    if isinstance(given, str | os.PathLike):
        source = open_source(given)
        lines = enumerate(source.text().splitlines(), start=1)
        found = [
            (f"{source.name}, line {number}", word.strip("'"))
            for number, line in lines
            for word in _WORD.findall(line.partition("#")[0])
        ]
        if len(found) > 1 and found[0][1].lower() in _WORD_TITLES:
            # "words" and "guess" are also fair entries in a list of five-letter words.
            found = found[len(found[0][1]) != len(found[1][1]) :]
    elif isinstance(given, Iterable):
        found = [(f"{name}[{place}]", word) for place, word in enumerate(given)]
    else:
        raise InputError(f"{name} must be a list of words or a file's name, not {given!r:.40}.")
    words: dict[str, None] = {}
    for place, text in found:
        word = unicodedata.normalize("NFC", text.strip().lower()) if isinstance(text, str) else ""
        length = length or min(len(word), _LONGEST)
        if not word.isalpha() or len(word) != length:
            raise InputError(
                f"{place}: found {quoted(str(text))}. Give only words of one length "
                f"(here {length}, and at most {_LONGEST} letters)."
            )
        words[word] = None
    if not words:
        raise InputError(f"There are no {name}. Give at least one word.")
    return list(words)


def _feedback(answers: list[str], guesses: list[str]) -> Codes:
    """Mark greens, then yellows from the left, each using up one unmatched copy of its letter."""
    hidden, played = (
        np.array([list(map(ord, w)) for w in ws], np.int32).T.copy() for ws in (answers, guesses)
    )
    codes = np.zeros((len(answers), len(guesses)), dtype=np.uint16)
    for block in row_blocks(*codes.shape):
        letters = hidden[:, block, None]
        unmatched = letters != played[:, None, :]
        for i, letter in enumerate(played):
            copies = ((letters == letter) & unmatched).sum(axis=0, dtype=np.int8)
            used = ((played[:i, None, :] == letter) & unmatched[:i]).sum(axis=0, dtype=np.int8)
            codes[block] = 3 * codes[block] + np.where(unmatched[i], copies > used, np.uint16(2))
    return codes
