"""Settings that are on or off."""

import numpy as np

from regretless._core.errors import InputError


def switch(name: str, value: object) -> bool:
    """Refuse text above all, since "no" would count as true."""
    if isinstance(value, int | np.integer | np.bool_) and value in (0, 1):
        return bool(value)
    raise InputError(f"{name} must be true or false, not {value!r:.60}.")
