"""Columns of things other than numbers: categories, yes or no, and dates."""

import re
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Flags, Indices
from regretless._tables.labels import key, quoted
from regretless._tables.options import flag, require_choice
from regretless._tables.spelling import plain
from regretless._tables.table import Table

DATE_ORDERS = ("day-first", "month-first")

TRUTH = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "on", "ja", "wahr", "oui", "vrai"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "off", "nein", "falsch", "non", "faux"), False),
}
_MONTHS = "january february march april may june july august september october november december"
_TIME = re.compile(
    r"[ t,]+(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([ap]m)? ?(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_DATE = re.compile(r"([a-z]+|\d{1,4})(?:st|nd|rd|th)?[-/., ]+" * 2 + r"(\d{1,4})")


def categories(table: Table, column: int) -> tuple[list[str], Indices]:
    """Return a column's distinct texts in order of appearance, and each row's place among them."""
    places: dict[str, int] = {}
    codes = np.empty(table.height, dtype=np.int64)
    for first, texts in table[:, column : column + 1].blocks():
        codes[first : first + len(texts)] = [places.setdefault(t, len(places)) for t in texts]
    return list(places), codes


def read_booleans(table: Table, column: int) -> Flags:
    """Read a column of yes and no, true and false, or 1 and 0."""
    texts, codes = categories(table, column)
    for code, text in enumerate(texts):
        if key(text) not in TRUTH:
            problem = f"found {quoted(text)}. Write yes or no, true or false, or 1 or 0."
            raise table.error(int(np.argmax(codes == code)), column, problem)
    return np.array([TRUTH[key(text)] for text in texts], dtype=bool)[codes]


def read_dates(table: Table, column: int, dates: str | None = None) -> NDArray[np.datetime64]:
    """Read a column of dates, with or without times. Times with a zone are converted to UTC.

    Whether 01/02/2024 has the day first is settled by `dates`, or else by the other rows.
    """
    require_choice("dates", dates, DATE_ORDERS)
    texts, codes = categories(table, column)
    readings = [[_moment(t, order) for t in texts] for order in ([dates] if dates else DATE_ORDERS)]
    best = min(readings, key=lambda moments: moments.count(None))
    if None in best:
        code = best.index(None)
        problem = "is not a date, or not in the order of the others. Write it as 2024-01-31."
    elif None not in readings[-1] and readings[-1] != best:
        code = next(i for i, moment in enumerate(best) if moment != readings[-1][i])
        problem = f"could have the day or the month first. Pass {flag('dates', *DATE_ORDERS)}."
    else:
        return np.array(best, dtype="datetime64[us]")[codes]
    raise table.error(int(np.argmax(codes == code)), column, f"{quoted(texts[code])} {problem}")


def _moment(text: str, order: str) -> datetime | None:
    try:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = datetime.fromisoformat(_as_iso(plain(text).lower(), order))
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def _as_iso(text: str, order: str) -> str:
    clock = ""
    if time := _TIME.search(text):
        hour, rest, half, zone = time.groups("")
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        clock = f"T{hours:02}{rest}{'Z' if zone.isalpha() else zone}"
        text = text[: time.start()]
    date = _DATE.fullmatch(_WEEKDAY.sub("", text))
    if date is None:
        raise ValueError(text)
    first, second, third = date.groups()
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (order == "month-first" and second.isdigit()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) == 2:  # The POSIX rule: 69 is 1969, and 68 is 2068.
        year = ("19" if year >= "69" else "20") + year
    return f"{year}-{_month(month):02}-{int(day):02}{clock}"


def _month(text: str) -> int:
    for number, name in enumerate(_MONTHS.split(), start=1):
        if len(text) >= 3 and name.startswith(text):
            return number
    return int(text)
