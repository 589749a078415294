"""Wordle as a search problem."""

import os
import re
import unicodedata
from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._io.options import MAX_CELLS, require_cells
from regretless._io.source import PathName, open_source
from regretless._numerics.arrays import frozen, row_blocks
from regretless.planning._model.outcomes import Coded, Codes
from regretless.planning._model.search import SearchProblem

_LONGEST = 10  # Three colours to this power still fit 16 bits.
_WORD = re.compile(r"[^\s,;\"\[\]]+")
_HEADERS = ("word", "words", "answer", "answers", "guess", "guesses", "solution", "solutions")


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
        if len(found) > 1 and found[0][1].lower() in _HEADERS:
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
