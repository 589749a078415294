"""Cells that hold both players' payoffs, and telling them from decimal commas."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._io.options import flag
from regretless._io.spelling import MARKS, fitting_marks, is_placeholder, plain
from regretless._io.table import TEXT, Table
from regretless.games._formats.building import CELLS, Options

_BRACKETS = ("()", "[]", "{}")
_THOUSANDS = re.compile(r"\(\D*[1-9]\d{0,2},\d{3}(?:\.\d+)?\D*\)")
_ENOUGH_EVIDENCE = 1000


def split_pair(text: str) -> tuple[str, str] | None:
    """Cut a cell in two at its clearest separator.

    >>> split_pair("(3,1)"), split_pair("3,5; 1,2"), split_pair("3,5, 1,2"), split_pair("3")
    (('3', '1'), ('3,5', '1,2'), ('3,5', '1,2'), None)
    """
    text = plain(text)
    if text[:1] + text[-1:] in _BRACKETS and text.count(text[0]) == 1:
        text = text[1:-1]
    for separator in (";", "|", ", ", ","):
        if text.count(separator) == 1:
            first, _, second = text.partition(separator)
            return first.strip(), second.strip()
    return None


def is_pair(text: str) -> bool:
    """Whether a cell can be read as two payoffs. Nobody writes a payoff of 5 as in 3,05."""
    parts = split_pair(text)
    if parts is None or (re.match(r"0\d", parts[1]) and fitting_marks(text)):
        return False
    return all(fitting_marks(part) or is_placeholder(part) for part in parts)


def holds_pairs(body: Table, options: Options) -> bool:
    """Decide whether the cells are pairs, or raise an error where they could be either."""
    if options.cells is not None:
        return options.cells == "pair"
    witnesses: dict[str, tuple[int, int]] = {}
    decisive = 0
    for position, text in _cells(body):
        kind = _kind(text, body.delimiter, options.decimal)
        witnesses.setdefault(kind, divmod(position, body.width))
        decisive += kind in CELLS
        if decisive == _ENOUGH_EVIDENCE:
            break
    if "single" in witnesses and "pair" in witnesses:
        raise _mixture(body, witnesses["single"], witnesses["pair"])
    if not decisive and "either" in witnesses and body.delimiter != ";":
        cell = witnesses["either"]
        raise body.error(
            *cell,
            f"{quoted(body.cells[cell])} could be one number or both players' payoffs. "
            f"Pass {flag('cells', *CELLS)}.",
        )
    return "pair" in witnesses


def _mixture(body: Table, single: tuple[int, int], pair: tuple[int, int]) -> InputError:
    advice = "Give every cell the same number of payoffs."
    if fitting_marks(body.cells[pair]):
        advice += f" If brackets mean a negative number, pass {flag('cells', 'single')}."
    elif is_pair(body.cells[single]):
        advice += f" If all are pairs, pass {flag('cells', 'pair')}."
    return body.error(
        *single,
        f"{quoted(body.cells[single])} is one payoff, but {quoted(body.cells[pair])} in "
        f"{body.where(*pair)} is two. {advice}",
    )


def _cells(body: Table) -> Iterator[tuple[int, str]]:
    for first, texts in body.blocks():
        yield from enumerate(texts, start=first)


def _kind(text: str, delimiter: str | None, decimal: str | None) -> str:
    marks = set(fitting_marks(text)) & set([decimal] if decimal else MARKS)
    if not is_pair(text):
        return "single" if fitting_marks(text) else "neither"
    if not marks:
        return "pair"
    if text.startswith("("):
        return "either" if _THOUSANDS.fullmatch(text) else "pair"
    return "single" if decimal == "comma" or delimiter == ";" else "either"


def split_pairs(body: Table) -> list[Table]:
    """Return a table of each player's halves of the cells."""
    halves = np.zeros((2, body.cells.size), dtype=TEXT)
    for first, texts in body.blocks():
        pairs = list(map(split_pair, texts))
        for position, pair in enumerate(pairs):
            if pair is None or not all(pair):
                found = f"found {quoted(texts[position])}" if texts[position] else "it is empty"
                raise body.error(
                    *divmod(first + position, body.width),
                    f'the cell needs two payoffs, but {found}. Write them as "3, 1" or (3; 1).',
                )
        halves[:, first : first + len(texts)] = np.array(pairs, dtype=TEXT).T
    return [replace(body, cells=half.reshape(body.cells.shape), stored=None) for half in halves]
