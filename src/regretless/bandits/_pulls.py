"""A finished table of pulls, from a file, a DataFrame, columns or rows."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import Names, key, listed, quoted
from regretless._io.numbers import read_numbers
from regretless._io.reading import open_table, titles
from regretless._io.table import Table, categories, read_booleans
from regretless._io.totals import without_totals
from regretless._numerics.arrays import Floats, Indices
from regretless.bandits._arms import Arm, Rewards, arm_name
from regretless.bandits._checkers.two_way import Fit, Layout, fit, require_few

_USUAL = {
    "arm": ("arm", "variant", "treatment", "action", "option"),
    "environment": ("environment", "env", "period", "day", "date", "week", "batch", "machine"),
    "reward": ("reward", "score", "value", "outcome", "result"),
}
Columns = Mapping[str, str | None]
"""The user's name, if any, for each of the columns "arm", "environment" and "reward"."""


@dataclass(frozen=True)
class Pulls:
    """Per pull: the arm's position in `arms`, the environment's number, and the reward."""

    arms: tuple[Arm, ...]
    arm: Indices
    environment: Indices | None
    reward: Floats
    unused: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def cells(self, *, pooled: bool = False) -> tuple[Indices, Indices, Floats, Floats, Floats]:
        """Return each cell's arm, environment, count, mean and sum of squared deviations."""
        size = len(self.arms)
        keys = self.arm + (0 if pooled or self.environment is None else size * self.environment)
        keys, first, cell = np.unique(keys, return_index=True, return_inverse=True)
        counts, origin = np.bincount(cell).astype(float), self.reward[first]
        moved = self.reward - origin[cell]
        means = np.bincount(cell, moved) / counts
        spreads = np.bincount(cell, (moved - means[cell]) ** 2).astype(float)
        return keys % size, keys // size, counts, origin + means, spreads

    def fitted(self) -> Fit:
        """Fit arms and shifts by least squares. Without environments, the table counts as one."""
        require_few(len(self.arms))
        return fit(Layout.of_cells(*self.cells()))

    def remarks(self) -> tuple[str, ...]:
        """Say how the table was read, and which names look like one arm typed two ways."""
        seen: dict[str, Arm] = {}
        twins = [
            f"{quoted(str(first))} and {quoted(str(arm))} were taken as different arms."
            for arm in self.arms
            if (first := seen.setdefault(key(str(arm)), arm)) != arm
        ]
        return *twins[:3], *self.notes


def read_pulls(
    table: Any,
    columns: Columns,
    rewards: Rewards,
    decimal: str | None,
    sheet: str | None,
    max_cells: int,
) -> Pulls:
    """Read and check the pulls. Rows without names are (arm, [environment,] reward)."""
    if isinstance(table, str | os.PathLike):
        return _from_file(
            without_totals(open_table(table, sheet, max_cells)), columns, rewards, decimal
        )
    data = _as_columns(table)
    places, unused = _located("The table", [str(title) for title in data], columns)
    values = {role: _values(data[list(data)[k]]) for role, k in places.items()}
    if len({len(column) for column in values.values()}) > 1 or not values["arm"]:
        raise InputError("The table's columns must have the same length, and at least one row.")
    labels, arm = _coded(values["arm"], "arm")
    environment = _coded(values["environment"], "environment")[1] if len(places) > 2 else None
    reward = np.empty(arm.size)
    for row, value in enumerate(values["reward"]):
        try:
            reward[row] = rewards.checked(value)
        except InputError as error:
            raise InputError(f"The table, row {row + 1}: {error}") from None
    return Pulls(tuple(map(_name, labels)), arm, environment, reward, unused)


def _name(label: object) -> Arm:
    try:
        return arm_name(label)
    except InputError:
        return str(label)


def _values(column: Any) -> list[Any]:
    for convert in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, convert):
            return list(getattr(column, convert)())
    if isinstance(column, str) or not isinstance(column, Iterable):
        raise InputError(f"A column must be a list of values, not {column!r:.60}.")
    return list(column)


def _as_columns(table: Any) -> Mapping[Any, Any]:
    if isinstance(table, Mapping):
        return table
    if hasattr(table, "columns"):
        return {name: table[name] for name in getattr(table, "column_names", table.columns)}
    rows = _values(table) if isinstance(table, Iterable) else []
    if not rows:
        raise InputError(f"Expected pulls as a file, a DataFrame or rows, not {table!r:.60}.")
    rows = [row._asdict() if hasattr(row, "_asdict") else row for row in rows]
    if all(isinstance(row, Mapping) for row in rows):
        return {name: [row.get(name) for row in rows] for name in rows[0]}
    for number, row in enumerate(rows, start=1):
        sized = isinstance(row, Sequence | np.ndarray) and not isinstance(row, str)
        if not sized or len(row) not in (2, 3) or len(row) != len(rows[0]):
            raise InputError(
                f"The table, row {number}: found {row!r:.60}. "
                "Write all rows as (arm, environment, reward), or all as (arm, reward)."
            )
    names = _USUAL if len(rows[0]) == 3 else ("arm", "reward")
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def _coded(values: list[Any], role: str) -> tuple[list[Any], Indices]:
    places: dict[Any, int] = {}
    try:
        codes = [places.setdefault(value, len(places)) for value in values]
    except TypeError:
        row = next((k for k, value in enumerate(values) if not isinstance(value, Hashable)), 0)
        raise InputError(f"The table, row {row + 1}: an {role} must be a name or number.") from None
    for label, code in places.items():
        if label is None or (
            not label.strip() if isinstance(label, str) else str(label) in ("nan", "NaT", "<NA>")
        ):
            row = codes.index(code) + 1
            raise InputError(
                f"The table, row {row}: the {role} is missing. Add it or drop the row."
            )
    return list(places), np.array(codes, dtype=np.int64)


def _located(
    name: str, titles: list[str], columns: Columns
) -> tuple[dict[str, int], tuple[str, ...]]:
    """Find the columns by the user's names, or else by the usual ones."""
    names, places = Names(titles), {}
    taken = {names.find(str(given)) for given in columns.values() if given is not None}
    for role, usual in _USUAL.items():
        given = columns[role]
        wanted = [key(word) for word in (usual if given is None else [str(given)])]
        free = [k for k in range(len(titles)) if given is not None or k not in taken]
        found = [k for k in free if key(titles[k]) == wanted[0]]
        found = found or [k for k in free if key(titles[k]) in wanted]
        if len(found) > 1:
            raise InputError(
                f"{name}: each of {listed(titles[k] for k in found)} could be the {role}. "
                f"Name one with {role}=, or rename the others."
            )
        if found:
            places[role] = found[0]
        elif given is not None or role != "environment":
            raise InputError(
                f"{name} has no column {quoted(str(given or role))}. Its columns are "
                f"{listed(titles)}. Name the right one with {role}=."
            )
    if len(set(places.values())) < len(places):
        raise InputError("The arm, the environment and the reward must be different columns.")
    return places, tuple(title for k, title in enumerate(titles) if k not in places.values())


def _from_file(table: Table, columns: Columns, rewards: Rewards, decimal: str | None) -> Pulls:
    places, unused = _located(table.name, titles(table), columns)
    for role, column in places.items():
        if (empty := table.cells[:, column] == "").any():
            problem = f"the {role} is missing. Add it or drop the row."
            raise table.error(int(empty.argmax()), column, problem)
    arms, arm = categories(table, places["arm"])
    environment = categories(table, places["environment"])[1] if len(places) > 2 else None
    reward, notes = _rewards(table, places["reward"], decimal)
    for row in np.flatnonzero(~((reward >= rewards.low) & (reward <= rewards.high)))[:1]:
        try:
            rewards.checked(reward[row])
        except InputError as error:
            raise table.error(int(row), places["reward"], str(error)) from None
    return Pulls(tuple(arms), arm, environment, reward, unused, (*table.notes, *notes))


def _rewards(table: Table, column: int, decimal: str | None) -> tuple[Floats, tuple[str, ...]]:
    if key(table.cells[0, column]) in ("yes", "no", "true", "false"):
        return read_booleans(table, column).astype(float), ()
    (numbers,), notes = read_numbers([table[:, column : column + 1]], decimal)
    return numbers.floats.ravel(), notes
