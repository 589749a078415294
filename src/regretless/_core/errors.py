"""The error that users are meant to read."""

import math
from numbers import Real


class InputError(ValueError):
    """A file, array or option cannot be used. The message says where, why and what to do."""


def non_negative(name: str, value: object) -> float | None:
    """Validate an optional tolerance or time limit."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value) or value < 0:
        raise InputError(f"{name} must be a number that is 0 or more, not {value!r}.")
    return float(value)
