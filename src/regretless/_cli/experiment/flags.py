"""What the commands of the group share, and how they read lists and durations."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from cyclopts import Parameter

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless.experiments import StoreError

Store = Annotated[str, Parameter(help="A SQLite file, or postgresql://USER@HOST/DATABASE.")]
Name = Annotated[str | None, Parameter(help="The experiment, if the store holds several.")]
Json = Annotated[bool, Parameter(help="Print JSON.")]
Range = Annotated[
    tuple[float, float] | None,
    Parameter(
        allow_leading_hyphen=True,
        help="The least and the most that a unit can count for, as in 0 500. Rewards "
        "outside 0 to 1 need it.",
    ),
]
Confidence = Annotated[
    float, Parameter(help="The probability that no verdict is ever wrong; 0.95 by default.")
]

_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_DURATION = re.compile(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", re.ASCII)


@contextmanager
def store_errors() -> Iterator[None]:
    """Report a store that cannot be used in one line, as for any other file."""
    try:
        yield
    except StoreError as error:
        raise InputError(str(error)) from None


def names(texts: Iterable[str]) -> list[str]:
    """Split lists such as A,B. A name that holds a comma goes in double quotes."""
    try:
        return [name.strip() for row in csv.reader(texts, skipinitialspace=True) for name in row]
    except csv.Error:
        raise InputError("Write the arms on one line, with commas between them.") from None


def seconds(text: str) -> float:
    """Read a duration such as 90s, 30m, 12h or 7d. A bare number is seconds."""
    if found := _DURATION.fullmatch(text.strip().lower()):
        for unit, length in _SECONDS.items():
            if unit.startswith(found[2]):
                return float(found[1]) * length
    raise InputError(f"--window must be like 90s, 30m, 12h or 7d, not {quoted(text)}.")


def duration(length: float) -> str:
    """Write seconds in the largest unit that divides them."""
    unit = next((u for u in reversed(_SECONDS) if not math.fmod(length, _SECONDS[u])), "seconds")
    count = length / _SECONDS[unit]
    return f"{count:,.10g} {unit[:-1] if count == 1 else unit}"


def print_json(objects: Iterable[dict[str, Any]]) -> None:
    """Print one object a line."""
    sys.stdout.writelines(json.dumps(one, allow_nan=False) + "\n" for one in objects)
