"""The logs as tables, read a block at a time so that writers are not held up."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import key
from regretless._io.source import PathName
from regretless._io.writing import csv_text, write_whole
from regretless._numerics.arrays import Floats
from regretless.experiments._live.ledger import Ledger
from regretless.experiments._live.units import read_units
from regretless.experiments._policy import exported_name

Block = Sequence[Sequence[Any]]

_BLOCK = 2000
_MASKED = (
    "SELECT 1 FROM regretless_decisions "
    "WHERE experiment = ? AND position < ? AND probabilities IS NOT NULL LIMIT 1"
)
_LATE = (
    "SELECT r.position, r.value FROM regretless_rewards r "
    "JOIN regretless_decisions d ON d.experiment = r.experiment AND d.position = r.position "
    "WHERE r.experiment = ? AND r.position >= ? AND r.position < ? AND r.time > d.time + ?"
)
_REWARDS = (
    "SELECT d.unit, r.id, r.time, r.value, d.time, {}, r.position FROM regretless_{} r "
    "JOIN regretless_decisions d ON d.experiment = r.experiment AND d.position = r.position "
    "WHERE r.experiment = ? AND r.position >= ? AND r.position < ? ORDER BY r.position, r.time"
)


def decisions(ledger: Ledger, units: int, final: int) -> Iterator[Block]:
    """Yield a header, then the first `units` units. The first `final` are not pending.

    Metrics stand with the reward and contexts come last, so that a reader can tell them apart.
    """
    with ledger.transaction(write=False), ledger.database.unhurried():
        names, features = ledger.arms().names, list(ledger.counts.features)
        masked = bool(ledger.database.rows(_MASKED, ledger.key, units))
        window, metrics = ledger.settings.window, ledger.settings.measured
        overdue = bool(ledger.database.rows(f"{_LATE} LIMIT 1", ledger.key, 0, units, window))
    header = ["unit", "time", "arm", "reward", "uncapped"]
    header += [exported_name("metric", name) for name in metrics]
    header += ["pending", "baseline", "probability"]
    header += [f"{kind}_{name}" for kind in ("p", "common")[: 1 + masked] for name in names]
    header += ["late"] * overdue
    yield [header + [exported_name("context", name, {*map(key, header)}) for name in features]]
    for first in range(0, units, _BLOCK):
        end = min(first + _BLOCK, units)
        late = np.zeros(end - first)
        with ledger.transaction(write=False):
            own = read_units(ledger, first, end, len(names))
            if overdue:
                for position, value in ledger.database.rows(_LATE, ledger.key, first, end, window):
                    late[position - first] += value
        drawn = [own.baseline, own.probabilities[np.arange(end - first), own.arm]]
        drawn += [*own.probabilities.T, *[*own.common.T] * masked, *[late] * overdue]
        columns: list[Iterable[Any]] = [own.names, map(_moment, own.times)]
        columns.append([names[arm] for arm in own.arm.tolist()])
        columns += map(_cells, [own.reward, own.total, *own.metrics.values()])
        columns += [[position >= final for position in range(first, end)], *map(_cells, drawn)]
        columns += [[context.get(name) for context in own.contexts] for name in features]
        yield list(zip(*columns, strict=True))


def _cells(values: Floats) -> list[float | None]:
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload, no-any-return]


def rewards(ledger: Ledger, units: int) -> Iterator[Block]:
    """Yield a header, then every reward of the first `units` units, and any metrics' values."""
    measured, window = bool(ledger.settings.measured), ledger.settings.window
    queries = [_REWARDS.format("NULL", "rewards"), _REWARDS.format("r.metric", "measurements")]
    yield [["unit", "reward_id", "time", "reward", "late", *["metric"] * measured]]
    for first in range(0, units, _BLOCK):
        span = ledger.key, first, min(first + _BLOCK, units)
        with ledger.transaction(write=False):
            rows = [row for query in queries for row in ledger.database.rows(query, *span)]
        yield [
            [unit, name or None, _moment(time), value, time > since + window, *[metric] * measured]
            for unit, name, time, value, since, metric, _ in sorted(rows, key=lambda row: row[-1])
        ]


def write(ledger: Ledger, file: PathName | TextIO, blocks: Iterator[Block]) -> None:
    """Write a table to a stream as CSV, or to a file in the format that its name asks for."""
    if not isinstance(file, str | os.PathLike):
        file.writelines(map(csv_text, blocks))
        return
    suffix = Path(file).suffix.lower()
    if suffix not in (".csv", ".jsonl"):
        raise InputError(f"{os.fspath(file)}: the name must end in .csv or .jsonl.")
    if ledger.database.is_in(file):
        raise InputError(f"{os.fspath(file)} is the store itself. Choose another name.")
    write_whole(file, map(csv_text, blocks) if suffix == ".csv" else _json_lines(blocks))


def _json_lines(blocks: Iterator[Block]) -> Iterator[str]:
    [header] = next(blocks)
    for block in blocks:
        yield "".join(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in block)


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")
