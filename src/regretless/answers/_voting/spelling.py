"""Find the final answer in a reply, and decide which answers are the same."""

import re
import unicodedata
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from numbers import Real

from regretless._core.errors import InputError, number

_LONGEST_CACHED = 200
_LONGEST_NUMBER = 1000
_LONGEST_BARE_REPLY = 80
_MOST_WRAPPERS = 8

_LAYOUT = re.compile(r"\\(?:left|right)(?![a-zA-Z])|\\displaystyle|(?<!\\)\\!")
_SPACE = re.compile(r"(?:\s|(?<!\\)\\[,;: ])+")
_COMMAND = re.compile(r"\\(?:boxed|fbox|text|textbf|mathrm)\s*\{")
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_BRACE = re.compile(r"\\.|[{}]")
_PAIRS = ("$$", "$$"), ("$", "$"), (r"\(", r"\)"), (r"\[", r"\]"), ("**", "**"), ("`", "`")
_DIGITS = r"(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_SIGNED = rf" ?(-?{_DIGITS}) ?"
_NUMBER = re.compile(
    rf"([-+]?) ?(?:\\?\$ ?)?(?:({_DIGITS})(?: ?/{_SIGNED})?"
    rf"|\\frac ?\{{{_SIGNED}\}} ?\{{{_SIGNED}\}}|\\frac ?(\d)(\d))",
    re.ASCII,
)
_PROSE = re.compile(r"(?:[^\W\d_]|[ '.,!?])+|[^\W\d_]{2,}(?:[ -][^\W\d_]{2,})+")
_LONG_WORD = re.compile(r"(?<![\\\w])[A-Z][a-z]{4,}\b")
_IDLE_SPACE = re.compile(r"(?<![\w.]) | (?![\w.])|(?<=\d) (?=[^\W\d])")
_STATED = re.compile(
    r"(?:^####(?= *[-$\d])|\banswer\**(?: is\b\**:?|\s?:)(?:\*\*(?=\s))?)\s*(.+)", re.I | re.M
)


def normalize(answer: object) -> str | None:
    r"""Reduce an answer to what remains however it is written. None means that it is empty.

    Numbers are compared exactly, so 0.333 is not 1/3. Units and percent signs count, and so does
    the case of symbols in a formula. No algebra is done.

    Examples
    --------
    >>> {normalize(each) for each in ["1,000", 1000.0, r"\boxed{1000}", "2000/2"]}
    {'1000'}
    >>> normalize(" New  York.") == normalize("new york"), normalize("5 mW") == normalize("5 MW")
    (True, False)
    """
    text = answer if isinstance(answer, str) else as_text(answer)
    return _cached(text) if len(text) <= _LONGEST_CACHED else _reduced(text)


def as_text(answer: object) -> str:
    """Write a string or a number as it was given. None and NaN are empty."""
    if isinstance(answer, str):
        return answer
    if answer is None or isinstance(answer, Real):
        return "" if answer is None or answer != answer else str(answer)
    raise InputError(f"An answer must be a string, a number or null, not {answer!r:.60}.")


def figure(name: str, value: object, low: float, high: float) -> float:
    """Validate a score or a count, which may have been saved in quotes or as true or false."""
    if isinstance(value, str | bool):
        with suppress(ValueError):
            value = float(value)
    return number(name, value, low, high)


def _reduced(text: str) -> str | None:
    text = unicodedata.normalize("NFC", text).replace("\u2212", "-").replace("{,}", ",")
    text = _LAYOUT.sub("", text).replace(r"\dfrac", r"\frac").replace(r"\tfrac", r"\frac")
    text = _SPACE.sub(" ", text).strip()
    for _ in range(_MOST_WRAPPERS):
        text, before = _unwrapped(text).strip(), text
        if text == before:
            break
    if (value := _value(text)) is not None:
        return str(value)
    if _PROSE.fullmatch(text):
        text = text.lower()
    return _IDLE_SPACE.sub("", _LONG_WORD.sub(lambda word: word[0].lower(), text)) or None


_cached = lru_cache(maxsize=1 << 16)(_reduced)


def _unwrapped(text: str) -> str:
    if text.endswith(".") and not text.endswith(".."):
        return text[:-1]
    for opening, closing in _PAIRS:
        inner = text[len(opening) : -len(closing)]
        if text == opening + inner + closing and closing not in inner:
            return inner
    command = _COMMAND.match(text)
    if command and _closing_brace(text, command.end()) == len(text) - 1:
        return text[command.end() : -1]
    return text


def _closing_brace(text: str, start: int) -> int | None:
    depth = 1
    for mark in _BRACE.finditer(text, start):
        depth += (mark[0] == "{") - (mark[0] == "}")
        if not depth:
            return mark.start()
    return None


def _value(text: str) -> Fraction | None:
    match = _NUMBER.fullmatch(text) if len(text) <= _LONGEST_NUMBER else None
    if match is None:
        return None
    sign, *parts = match.groups()
    top, bottom, *_ = (*(Fraction(part.replace(",", "")) for part in parts if part), Fraction(1))
    return (-top if sign == "-" else top) / bottom if bottom else None


def final_answer(reply: str) -> str | None:
    r"""Extract the final answer from a model's reply, or None if it states none.

    That is the last `\boxed{}`, else what follows the last "answer is", "Answer:" or "####", else
    the whole of a one-line reply. Reasoning inside `<think>` is left out.

    Examples
    --------
    >>> final_answer(r"Not \boxed{3} but \boxed{\frac{1}{2}}."), final_answer("The answer is 42.")
    ('\\frac{1}{2}', '42')
    """
    text = reply.rpartition("</think>")[2].partition("<think>")[0].strip()
    if starts := [box.end() for box in _BOX.finditer(text)]:
        end = _closing_brace(text, starts[-1])
        return None if end is None else text[starts[-1] : end].strip() or None
    if stated := _STATED.findall(text):
        text = re.split(r"(?<=\d)\. (?=[A-Z])", stated[-1])[0]
    elif "\n" in text or len(text) > _LONGEST_BARE_REPLY:
        return None
    return text.strip().removesuffix(".") or None
