"""The ways in which people write one number."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from regretless._io.labels import quoted

MARKS = ("point", "comma")
LONGEST_NUMBER = 10_000
_LARGEST_EXPONENT = 1000

# NFKC would do too much: it turns "2²" into 22.
_TYPOGRAPHY = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2212\ufe63"), ord("-")),
    **dict.fromkeys(map(ord, "\u2019\u02bc"), ord("'")),
    **dict.fromkeys(map(ord, "\u2044\u2215"), ord("/")),
}
_CURRENCY = r"(?:(?:US|[ACR])?\$|[¢£¥\u20a0-\u20bf\uffe0\uffe1\uffe5]|USD|EUR|GBP|CHF|JPY)"
_AFFIXES = re.compile(
    rf"(?P<sign>[+-]?) ?(?P<before>{_CURRENCY})? ?(?P<inner>[+-]?) ?"
    r"(?P<body>[\d.,](?:[\d.,' /]|[eE][+-]?(?=\d))*?)"
    rf" ?(?:(?P<percent>%)|(?P<after>{_CURRENCY}))? ?(?P<trailing>-?)",
    re.ASCII,
)
_UNSIGNED = {  # Nobody groups thousands before an exponent.
    mark: re.compile(
        rf"(?={point}?\d)(?P<whole>\d*|(?!.*[eE])[1-9]\d{{0,2}}(?P<group>[{other} '])\d{{3}}"
        rf"(?:(?P=group)\d{{3}})*{lakhs})(?:{point}(?P<part>{part}))?(?:[eE](?P<power>[+-]?\d+))?",
        re.ASCII,
    )
    for mark, point, other, part, lakhs in (
        ("point", r"\.", ",", r"\d*", r"|[1-9]\d?(?:,\d\d)+,\d{3}"),
        ("comma", ",", ".", r"\d+", ""),
    )
}
_NUMERIC = re.compile(rf"(?=\D*\d)(?:[\d\s.,;|'/%()\[\]+-]|(?<=[\d.])[eE]|{_CURRENCY})+")
_PLACEHOLDER = re.compile(
    r"[+-]?(?:nan|inf|infinity|∞)|n/?a|n\.a\.|<na>|null|none|[-?\u2014]+"
    r"|#(?:n/a|uncalculated|[\w/]+[!?]|#+)|err:\d+",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?-[A-Za-z]{3}|[A-Za-z]{3}-\d\d|\d\d:\d\d:\d\d")


class BadNumber(Exception):
    """A text is not a usable number. The message says what was found and what to do."""


class Number(NamedTuple):
    """A number's canonical text, its nearest float, and the habits that it was written with."""

    text: str
    value: float
    habits: frozenset[str]


def plain(text: str) -> str:
    """Replace typographic digits, signs and spaces by those of ASCII."""
    return " ".join((text if text.isascii() else text.translate(_TYPOGRAPHY)).split())


def looks_numeric(text: str) -> bool:
    """Whether a text has digits, and besides only what is written around numbers."""
    return _NUMERIC.fullmatch(plain(text)) is not None


def is_placeholder(text: str) -> bool:
    """Whether a text stands where a number should be, as "n/a", "inf" and "#DIV/0!" do."""
    return _PLACEHOLDER.fullmatch(plain(text)) is not None


def fitting_marks(text: str) -> tuple[str, ...]:
    """Return the decimal marks with which a text is spelled as a number, of whatever size."""
    parts = _split(text)
    if parts is None:
        return ()
    terms = [term.strip() for term in parts[0]["body"].split("/", 1)]
    return tuple(mark for mark in MARKS if all(map(_UNSIGNED[mark].fullmatch, terms)))


def parse_number(text: str, mark: str = "point") -> Number:
    """Read one number exactly.

    >>> parse_number("(1.234,5 €)", "comma").text, parse_number("58.3%").value
    ('-1234.5', 0.583)
    """
    parts = _split(text)
    if parts is None:
        raise BadNumber(_complaint(text))
    affixes, bracketed = parts
    found = {
        "percent": affixes["percent"],
        "currency": affixes["before"] or affixes["after"],
        "brackets": bracketed,
        "fraction": "/" in affixes["body"],
    }
    habits = {habit for habit, present in found.items() if present}
    negative = bracketed or "-" in affixes.group("sign", "inner", "trailing")
    above, *below = affixes["body"].split("/", 1)
    canonical = "-" * negative + _term(text, above, mark, -2 * ("percent" in habits), habits)
    if below:
        divisor = _term(text, below[0], mark, 0, habits)
        value = _quotient(text, canonical, divisor)
        canonical = f"{canonical}/{divisor}"
    else:
        value = float(canonical)
    if math.isinf(value):
        raise BadNumber(_out_of_range(text))
    return Number(canonical, value, frozenset(habits))


def approximate(text: str, mark: str) -> float:
    """Return the nearest float to a number, or NaN for any other text."""
    try:
        return parse_number(text, mark).value
    except BadNumber:
        return math.nan


def _split(text: str) -> tuple[re.Match[str], bool] | None:
    """Part the digits from signs and symbols, and say whether brackets enclose them all."""
    text = plain(text)
    bracketed = text.startswith("(") and text.endswith(")")
    if len(text) > LONGEST_NUMBER:
        return None
    affixes = _AFFIXES.fullmatch(text[1:-1].strip() if bracketed else text)
    if affixes is None or bracketed + len("".join(affixes.group("sign", "inner", "trailing"))) > 1:
        return None
    return affixes, bracketed


def _term(text: str, term: str, mark: str, shift: int, habits: set[str]) -> str:
    match = _UNSIGNED[mark].fullmatch(term.strip())
    if match is None:
        raise BadNumber(_complaint(text))
    whole, part, power = match["whole"], match["part"], Decimal(match["power"] or 0)
    if abs(power) > _LARGEST_EXPONENT:
        raise BadNumber(_out_of_range(text))
    if whole and not whole.isdigit():
        habits.add("thousands")
        whole = re.sub(r"\D", "", whole)
    if part and mark == "comma":
        habits.add("comma")
    exponent = int(power) + shift
    return (whole or "0") + (f".{part}" if part else "") + (f"e{exponent}" if exponent else "")


def _quotient(text: str, above: str, below: str) -> float:
    try:
        return float(Fraction(Decimal(above)) / Fraction(Decimal(below)))
    except ZeroDivisionError:
        raise BadNumber(f"{quoted(text)} divides by zero. Correct it.") from None
    except OverflowError:
        return math.inf


def _out_of_range(text: str) -> str:
    return f"{quoted(text)} is too large or too small to compute with. Rescale the numbers."


def _complaint(text: str) -> str:
    if not text:
        return "the cell is empty. Fill in a number; 0 is not assumed."
    if len(text) > LONGEST_NUMBER:
        return f"found {len(text):,} characters, too many for a number. Correct or round it."
    if text == "#UNCALCULATED":
        return "found a formula with no saved result. Open the file in a spreadsheet and save it."
    if is_placeholder(text):
        kind = "the spreadsheet error " if text.startswith("#") else ""
        return f"found {kind}{quoted(text)} where a finite number is needed. Fill one in."
    if _DATE.fullmatch(text):
        return (
            f"found the date or time {quoted(text)}, not a number. Spreadsheets make dates of "
            "entries such as 1/3: format the cell as text and type it again."
        )
    return f"found {quoted(text)}, which is not a number. Correct it."
