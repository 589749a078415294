"""The logs as tables, read a block at a time so that writers are not held up."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

from regretless._core.errors import InputError
from regretless._io.source import PathName
from regretless._io.writing import csv_text, write_whole
from regretless.experiments._live.ledger import Ledger, counted, rewards_in_time, vector

Block = list[list[Any]]

_BLOCK = 2000
_DECISIONS = (
    "SELECT position, unit, time, epoch, arm, probabilities FROM regretless_decisions "
    "WHERE experiment = ? AND position >= ? AND position < ? ORDER BY position"
)
_MASKED = (
    "SELECT 1 FROM regretless_decisions "
    "WHERE experiment = ? AND position < ? AND available IS NOT NULL LIMIT 1"
)
_LATE = (
    "SELECT r.position, r.value FROM regretless_rewards r "
    "JOIN regretless_decisions d ON d.experiment = r.experiment AND d.position = r.position "
    "WHERE r.experiment = ? AND r.position >= ? AND r.position < ? AND r.time > d.time + ?"
)
_REWARDS = (
    "SELECT d.unit, r.id, r.time, r.value, d.time FROM regretless_rewards r "
    "JOIN regretless_decisions d ON d.experiment = r.experiment AND d.position = r.position "
    "WHERE r.experiment = ? AND r.position >= ? AND r.position < ? ORDER BY r.position, r.time"
)


def decisions(ledger: Ledger, units: int, final: int) -> Iterator[Block]:
    """Yield a header, then the first `units` units. The first `final` are not pending."""
    with ledger.transaction(write=False), ledger.database.unhurried():
        names = ledger.arms().names
        masked = bool(ledger.database.rows(_MASKED, ledger.key, units))
        window = ledger.settings.window
        overdue = bool(ledger.database.rows(f"{_LATE} LIMIT 1", ledger.key, 0, units, window))
    columns = ["unit", "time", "arm", "reward", "uncapped", "pending", "baseline", "probability"]
    columns += [f"{kind}_{name}" for kind in ("p", "common")[: 1 + masked] for name in names]
    yield [columns + ["late"] * overdue]
    low, high = ledger.settings.reward_range
    for first in range(0, units, _BLOCK):
        end, block, late = min(first + _BLOCK, units), [], defaultdict[int, float](float)
        with ledger.transaction(write=False):
            totals = rewards_in_time(ledger, first, end)
            rows = ledger.database.rows(_DECISIONS, ledger.key, first, end)
            epochs = {start: ledger.epoch(start) for start in {row[3] for row in rows}}
            if overdue:
                for position, value in ledger.database.rows(_LATE, ledger.key, first, end, window):
                    late[position] += value
        for position, unit, time, start, arm, own in rows:
            chances = vector(own) if own else epochs[start].probabilities
            total = totals.get(position)
            reward = [counted(ledger.settings, total), total, position >= final]
            baseline = low + (high - low) * epochs[start].baseline
            later = [0.0] * (len(names) - len(chances))
            drawn = [baseline, chances[arm], *chances, *later]
            if masked:
                drawn += [*epochs[start].probabilities, *later]
            if overdue:
                drawn.append(late.get(position, 0.0))
            block.append([unit, _moment(time), names[arm], *reward, *drawn])
        yield block


def rewards(ledger: Ledger, units: int) -> Iterator[Block]:
    """Yield a header, then every reward of the first `units` units."""
    yield [["unit", "reward_id", "time", "reward", "late"]]
    for first in range(0, units, _BLOCK):
        with ledger.transaction(write=False):
            rows = ledger.database.rows(_REWARDS, ledger.key, first, min(first + _BLOCK, units))
        yield [
            [unit, name or None, _moment(time), value, time > assigned + ledger.settings.window]
            for unit, name, time, value, assigned in rows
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
