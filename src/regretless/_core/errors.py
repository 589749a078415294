"""The error that users are meant to read."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from numbers import Integral, Real


class InputError(ValueError):
    """A file, array or option cannot be used. The message says where, why and what to do."""


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Say where the errors of a block are."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def require_extra(extra: str, *modules: str) -> None:
    """Say in one line which optional part of the package must be installed."""
    if not all(map(find_spec, modules)):
        raise InputError(f'This needs the "{extra}" extra: pip install "regretless[{extra}]"')


def non_negative(name: str, value: object) -> float | None:
    """Validate an optional tolerance or time limit."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or value != value:
        raise InputError(f"{name} must be a number that is 0 or more, not {value!r}.")
    return _as_float(value)


def _as_float(value: float | Real) -> float:
    try:
        return float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf


def number(
    name: str,
    value: object,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    above: bool = False,
    below: bool = False,
) -> float:
    """Validate a finite setting. `above` and `below` exclude the ends of its range."""
    if isinstance(value, float | int | Real) and not isinstance(value, bool):
        found = _as_float(value)
        inside = (found > low if above else found >= low) and (
            found < high if below else found <= high
        )
        if inside and math.isfinite(found):
            return found
    limits = [f" {'above' if above else 'at least'} {low:g}"] * (low > -math.inf)
    limits += [f" {'below' if below else 'at most'} {high:g}"] * (high < math.inf)
    wanted = f"a number that is{' and'.join(limits)}" if limits else "a finite number"
    raise InputError(f"{name} must be {wanted}, not {value!r:.60}.")


def risk_of(confidence: object) -> float:
    """Validate a confidence level, and return the chance of error that it allows."""
    return 1 - number("confidence", confidence, 0, 1, above=True, below=True)


def whole(name: str, value: object, low: int = 0, high: int | None = None) -> int:
    """Validate a count. A float such as 1e6 counts if it is whole."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, Integral) and not isinstance(value, bool):
        found = int(value)
        if found >= low and (high is None or found <= high):
            return found
    limits = f"that is at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise InputError(f"{name} must be a whole number {limits}, not {value!r:.60}.")
