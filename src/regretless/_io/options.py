"""The readers' options and size limits, and how messages name them."""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral

from regretless._core.errors import InputError

MAX_CELLS = 100_000_000
"""The default limit. A two-player game of 5000 by 5000 actions has half as many payoffs."""

_BYTES_PER_CELL = 32
_BYTES_OF_OVERHEAD = 1 << 20


def flag(option: str, *values: str) -> str:
    """Name an option for both the command line and Python.

    >>> flag("cells", "single", "pair")
    '--cells single or --cells pair (cells= in Python)'
    """
    spelled = " or ".join(f"--{option} {value}" for value in values) or f"--{option}"
    return f"{spelled} ({option.replace('-', '_')}= in Python)"


def require_choice(option: str, value: object, choices: Sequence[str]) -> None:
    """Refuse anything but None and the listed choices."""
    if value is not None and value not in choices:
        raise InputError(f"{flag(option)} must be one of {', '.join(choices)}, not {value!r}.")


def require_cells(place: str, cells: int, max_cells: int) -> None:
    """Refuse an input that has, or claims to have, too many cells."""
    if cells > max_cells:
        count = f"{cells:,}" if cells < 10**18 else f"{Decimal(cells):.1e}"
        raise too_large(place, f"this asks for {count} cells", max_cells)


def max_bytes(max_cells: int) -> int:
    """Return the size of the largest file that is read."""
    if isinstance(max_cells, bool) or not isinstance(max_cells, Integral) or max_cells < 1:
        raise InputError(f"{flag('max-cells')} must be a whole number above 0, not {max_cells!r}.")
    return int(max_cells) * _BYTES_PER_CELL + _BYTES_OF_OVERHEAD


def too_large(place: str, found: str, max_cells: int) -> InputError:
    """Return the error for an input beyond the limit."""
    return InputError(
        f"{place}: {found}, more than the limit of {max_cells:,} cells allows. "
        f"If that size is intended, raise {flag('max-cells')}."
    )
