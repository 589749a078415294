"""Users' labels on a page: always text, and never too long for their place."""

import unicodedata
from collections.abc import Sequence

from regretless._io.display import visible

_LONGEST_LABEL = 120


class Label(str):
    """A user's own words inside a sentence, which the page sets apart from ours."""

    __slots__ = ()


Sentence = Sequence[str]
"""Pieces to be run together, some of them `Label`s."""


def shortened(text: str, most: int = _LONGEST_LABEL) -> str:
    """Cut out the middle, because long labels often differ only at one end.

    >>> shortened("check raise call", 9)
    'chec…call'
    """
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def width(text: str) -> float:
    """Estimate a text's width in ems, generously, because the reader's font is unknown."""
    return sum(map(_character_width, text))


def fitted(text: str, ems: float) -> str:
    """Shorten a label for a drawing, where text cannot wrap."""
    text = visible(shortened(text))
    cuts = (shortened(text, most) for most in range(len(text), 1, -1))
    return next((cut for cut in cuts if width(cut) <= ems), text[:1])


def _character_width(character: str) -> float:
    if unicodedata.combining(character):
        return 0.0
    if character in " .,:;'|!ijlft()[]/-":
        return 0.38
    if character in "mwMW@%&#<>=+~^…" or not character.isascii():
        return 1.3 if unicodedata.category(character) == "So" else 1.0
    return 0.76 if character.isupper() else 0.62


def duration(seconds: float) -> str:
    """Write a time in the unit that suits it.

    >>> duration(0.00123), duration(12.34), duration(4000.0)
    ('1.2 ms', '12.3 s', '4,000 s')
    """
    if seconds < 0.1:
        return f"{round(1000 * seconds, 1 if seconds < 0.01 else 0) or 0.1:g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"
