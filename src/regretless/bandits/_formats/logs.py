"""A log with a row per decision."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted, key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import require_cells
from regretless._io.reading import column, titles
from regretless._io.spelling import looks_numeric
from regretless._io.table import Table, categories, read_booleans
from regretless._io.totals import without_totals
from regretless._numerics.arrays import Floats, Indices
from regretless.bandits._arms import Arm, Arms
from regretless.bandits._rewards import LARGEST

ARM = ("arm", "action", "variant", "treatment", "item", "item id", "variation", "group", "bucket")
REWARD = ("reward", "click", "clicked", "converted", "conversion", "outcome", "revenue")
_PROBABILITY = ("probability", "propensity", "propensity score", "pscore", "prob")
_WHOLE = re.compile(r"0|[1-9][0-9]{0,17}")


@dataclass(frozen=True, eq=False)
class Log:
    """Per row: the position of the chosen arm, its reward, its chance and what was seen."""

    name: str
    arms: Arms
    chosen: Indices
    rewards: Floats
    chances: Floats | None
    contexts: Floats | None
    notes: tuple[str, ...]


def read_log(
    table: Table,
    arm: str | None,
    reward: str | None,
    context: str | Sequence[str],
    probability: str | None,
    decimal: str | None,
    max_cells: int,
) -> Log:
    """Read the named columns. Others are ignored."""
    table = without_totals(table)
    acts, pays = column(table, "arm", arm, ARM), column(table, "reward", reward, REWARD)
    chance = table.find(*_PROBABILITY)
    if probability is not None:
        chance = column(table, "probability", probability)
    named = context if isinstance(context, list | tuple) else [context]
    seen = [column(table, "context", str(name)) for name in named]
    used = [acts, pays, *seen, *([] if chance is None else [chance])]
    if len(set(used)) < len(used):
        raise table.error(None, max(used, key=used.count), "it is named twice. Give it one role.")
    numeric = [own for own in used[1:] if own == chance or _holds_numbers(table, own)]
    parsed, habits = read_numbers([table[:, own : own + 1] for own in numeric], decimal)
    numbers = {own: part.floats.ravel() for own, part in zip(numeric, parsed, strict=True)}
    for own, values in numbers.items():
        if own == chance:
            _require(table, own, (values >= 1 / LARGEST) & (values <= 1), "above 0 and at most 1")
        _require(table, own, abs(values) <= LARGEST, f"at most {LARGEST:g} in size")
    arms, chosen = _arms(table, acts)
    names = titles(table)
    roles = [f"arms in {quoted(names[acts])}", f"rewards in {quoted(names[pays])}"]
    roles += [] if chance is None else [f"probabilities in {quoted(names[chance])}"]
    roles += [f"context in {listed(names[own] for own in seen)}"] * bool(seen)
    size = f"{counted(table.height, 'row')} and {counted(len(arms), 'arm')}"
    return Log(
        table.name,
        arms,
        chosen,
        numbers[pays] if pays in numbers else read_booleans(table, pays).astype(float),
        None if chance is None else numbers[chance],
        _contexts(table, seen, numbers, max_cells) if seen else None,
        (f"Read a log of {size}, with {', '.join(roles)}.", *table.notes, *habits),
    )


def _holds_numbers(table: Table, own: int) -> bool:
    """Most cells decide, so that a stray "n/a" is reported rather than made a category."""
    sample = list(filter(None, table.cells[:: max(1, table.height // 200), own].tolist()))
    return 2 * sum(map(looks_numeric, sample)) >= len(sample)


def _require(table: Table, own: int, fine: np.ndarray, rule: str) -> None:
    if not fine.all():
        row = int(fine.argmin())
        raise table.error(row, own, f"found {quoted(table.cells[row, own])}. It must be {rule}.")


def _arms(table: Table, own: int) -> tuple[Arms, Indices]:
    labels, codes = categories(table, own)
    spellings: dict[str, str] = {}
    for code, label in enumerate(labels):
        other = spellings.setdefault(key(label), label)
        if not label or other != label:
            problem = f"{quoted(label)} is spelled {quoted(other)} above. Spell each arm one way."
            problem = problem if label else "the arm is missing. Fill it in, or delete the row."
            raise table.error(int(np.argmax(codes == code)), own, problem)
    if len(labels) < 2:
        raise InputError(f"{table.name}: every row has the same arm, so there is no choice to try.")
    convert = int if all(map(_WHOLE.fullmatch, labels)) else unescaped
    names: list[Arm] = [convert(label) for label in labels]
    arms = Arms(set(names))
    return arms, np.array([arms.places[name] for name in names], dtype=np.int64)[codes]


def _contexts(table: Table, seen: list[int], numbers: dict[int, Floats], max_cells: int) -> Floats:
    parts: list[np.ndarray] = [np.ones(table.height)]
    width = 1
    for own in seen:
        if own in numbers:
            parts.append(numbers[own])
            width += 1
            continue
        texts, spelled = categories(table, own)
        labels, places = np.unique([key(text) for text in texts], return_inverse=True)
        width += len(labels)
        place = f"{table.name}, {table.where(None, own)}, with {len(labels):,} different values"
        require_cells(place, width * table.height, max_cells)
        parts.append(places[spelled, None] == np.arange(len(labels)))
    return np.column_stack(parts)
