"""The error that users are meant to read."""

import sys
from importlib.util import find_spec
from numbers import Real


class InputError(ValueError):
    """A file, array or option cannot be used. The message says where, why and what to do."""


def require_extra(extra: str, *modules: str) -> None:
    """Say in one line which optional part of the package must be installed."""
    if not all(map(find_spec, modules)):
        raise InputError(f'This needs the "{extra}" extra. In a clone: pip install ".[{extra}]"')


def non_negative(name: str, value: object) -> float | None:
    """Validate an optional tolerance or time limit."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or value != value:
        raise InputError(f"{name} must be a number that is 0 or more, not {value!r}.")
    return float(value) if value <= sys.float_info.max else float("inf")
