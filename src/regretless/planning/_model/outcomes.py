"""The outcomes of tests as codes, and the priors and costs that go with them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._core.errors import InputError, number
from regretless._core.labels import distinct
from regretless._io.labels import Names, listed, quoted
from regretless._io.options import require_cells
from regretless._numerics.arrays import Floats, Indices, frozen

Codes = NDArray[np.uint16]

_MOST_OUTCOMES = 1 << 16


class Coded(NamedTuple):
    """A table of tests, as the readers hand it to `SearchProblem`."""

    hypotheses: tuple[str, ...]
    tests: tuple[str, ...]
    codes: Codes
    outcomes: tuple[tuple[str, ...], ...]
    closing: Indices | None = None
    notes: tuple[str, ...] = ()


def is_table(given: Any) -> bool:
    """Whether this is a file's name or a DataFrame."""
    return isinstance(given, str | os.PathLike) or hasattr(given, "columns")


def position(names: tuple[str, ...], name: object, noun: str) -> int:
    """Find a name, or list the names there are."""
    found = names.index(str(name)) if str(name) in names else Names(names).find(str(name))
    if found is None:
        raise InputError(f"There is no {noun} {quoted(str(name))}. Choose from {listed(names)}.")
    return found


def amounts(given: Any, names: tuple[str, ...], noun: str) -> Floats:
    """Validate priors or costs, given in order or by name. None makes them equal."""
    if given is None:
        return np.ones(len(names))
    owner = "hypothesis" if noun == "prior" else "test"
    if isinstance(given, Mapping) or (hasattr(given, "items") and labelled(given)):
        found = {position(names, name, owner): value for name, value in given.items()}
        if missing := [name for place, name in enumerate(names) if place not in found]:
            raise InputError(
                f"There is no {noun} for {listed(missing)}. Give one for each {owner}."
            )
        given = [found[place] for place in range(len(names))]
    values = np.asarray(given, dtype=object)
    if values.shape != (len(names),):
        raise InputError(f"Give one {noun} for each {owner}: {len(names):,}, not {values.size:,}.")
    pairs = zip(names, values.tolist(), strict=True)
    return np.array([number(f"The {noun} of {quoted(n)}", v, 0, 1e100) for n, v in pairs])


def labelled(frame: Any) -> bool:
    """Whether a pandas index holds names rather than row numbers."""
    index = getattr(frame, "index", None)
    return index is not None and (index.name is not None or index.dtype.kind not in "iu")


def _names(given: Sequence[str] | None, count: int, noun: str) -> tuple[str, ...]:
    if given is None:
        return tuple(map(str, range(count)))
    if len(given) != count:
        raise InputError(f"The table has {count:,} {noun}, but there are {len(given):,} names.")
    return distinct([str(name) for name in given])


def from_array(
    table: Any, hypotheses: Sequence[str] | None, tests: Sequence[str] | None, max_cells: int
) -> Coded:
    """Number the outcomes of each column."""
    if is_table(table):
        raise InputError("For a file or a DataFrame of tests, call planning.read_search.")
    cells = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
    if cells.ndim != 2 or not cells.size:
        raise InputError(
            "Give a table with a row per hypothesis and a column per test, all filled."
        )
    require_cells("The table", cells.size, max_cells)
    rows, columns = _names(hypotheses, len(cells), "rows"), _names(tests, cells.shape[1], "columns")
    codes, outcomes = np.empty(cells.shape, dtype=np.uint16), []
    for test, name in enumerate(columns):
        places: dict[object, int] = {}
        found = []
        for row, cell in zip(rows, cells[:, test].tolist(), strict=True):
            if not np.isscalar(cell) or cell != cell or cell == "":
                raise InputError(
                    f"Test {quoted(name)} shows {cell!r:.40} under hypothesis {quoted(row)}. "
                    "Give one outcome, as a number or a word."
                )
            found.append(places.setdefault(cell, len(places)))
        outcomes.append(outcome_names(name, [str(cell) for cell in places]))
        codes[:, test] = found
    return Coded(rows, columns, frozen(codes), tuple(outcomes))


def outcome_names(test: str, labels: list[str]) -> tuple[str, ...]:
    """Make sure that a test's outcomes fit their codes and differ in name."""
    if len(labels) > _MOST_OUTCOMES:
        raise InputError(f"Test {quoted(test)} has over {_MOST_OUTCOMES:,} outcomes. Group them.")
    return distinct(labels)
