"""A pass matrix as users hold it, checked and turned into one byte a cell."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted

Rows = list[bytes]
"""Per program, a 1 for each test that it passes and a 0 for each other. All of one length."""


class Outcomes(NamedTuple):
    """A pass matrix, and why some of its zeros are no failures."""

    rows: Rows
    unjudged_programs: Mapping[int, str] = {}
    unjudged_tests: Mapping[int, str] = {}

    def notes(self) -> tuple[str, ...]:
        """Say what could not be run."""
        parties = ("Program", self.unjudged_programs), ("Test", self.unjudged_tests)
        return tuple(f"{who} {i} {why}." for who, own in parties for i, why in own.items())


_FROM_DIGITS = bytes.maketrans(b"01\0\1", b"\0\1\2\2")
_TO_DIGITS = bytes.maketrans(b"\0\1", b"01")


def checked_rows(passes: Any) -> Rows:
    """Accept lists of 0 and 1 or of booleans, strings such as "0110", arrays and data frames."""
    if not isinstance(passes, list | tuple):
        passes = _listed(passes)
    if not passes:
        raise InputError("passes holds no programs. Give one row for each program.")
    rows = [_row(row, program) for program, row in enumerate(passes)]
    if len(set(map(len, rows))) > 1:
        odd = next(i for i, row in enumerate(rows) if len(row) != len(rows[0]))
        raise InputError(
            f"Program {odd} has {counted(len(rows[odd]), 'outcome')}, but program 0 has "
            f"{len(rows[0]):,}. Give every program an outcome for every test."
        )
    return rows


def spelled(rows: Rows) -> tuple[str, ...]:
    """Write each row as a string such as "0110"."""
    return tuple(row.translate(_TO_DIGITS).decode() for row in rows)


def _listed(passes: Any) -> list[Any]:
    if np.ma.is_masked(passes):
        raise InputError("passes has masked entries. Write 0 for a test that did not finish.")
    passes = passes.toarray() if hasattr(passes, "toarray") else passes
    passes = np.asarray(passes) if hasattr(passes, "__array__") else passes
    if isinstance(passes, np.ndarray) and passes.ndim == 0:
        passes = passes.item()
    if isinstance(passes, str | bytes | Mapping | set) or not isinstance(passes, Iterable):
        raise InputError(f"passes must be a list with a row for each program, not {passes!r:.60}.")
    return list(passes)


def _row(row: Any, program: int) -> bytes:
    if isinstance(row, str):
        cells = row.encode(errors="replace").translate(_FROM_DIGITS, b" ,")
    elif isinstance(row, list | tuple):
        try:
            cells = bytes(row)
        except (TypeError, ValueError):
            return _cell_by_cell(row, program)
    elif isinstance(row, np.ndarray) and row.ndim == 1:
        if row.dtype.kind in "biuf" and ((flags := row != 0) == row).all():
            return bytes(flags.tobytes())
        return _cell_by_cell(row.tolist(), program)
    else:
        raise InputError(
            f'The row of program {program} is {row!r:.60}. Write it as [0, 1, 1] or "011".'
        )
    return _cell_by_cell(row, program) if cells.translate(None, b"\0\1") else cells


def _cell_by_cell(row: Iterable[Any], program: int) -> bytes:
    cells = bytearray()
    for test, cell in enumerate(row):
        if not (isinstance(cell, float | str | Real | np.bool_) and cell in (0, 1, "0", "1")):
            raise InputError(
                f"Program {program}, test {test}: found {cell!r:.40}. "
                "Write 1 or true for a pass, and 0 or false for anything else."
            )
        cells.append(int(cell in (1, "1")))
    return bytes(cells)
