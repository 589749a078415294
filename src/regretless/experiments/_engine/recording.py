"""Logging rewards, each once."""

from collections.abc import Sequence
from typing import NamedTuple

from regretless._tables.labels import quoted
from regretless.experiments._engine import settling
from regretless.experiments._engine.errors import ConflictingRewardError, UnknownUnitError
from regretless.experiments._engine.ledger import Ledger
from regretless.experiments._engine.values import Receipt

WHOLE = ""
"""The id of a reward that is its unit's whole outcome."""

_UNITS = (
    "SELECT d.unit, d.position, d.time, r.id, r.time, r.value FROM regretless_decisions d "
    "LEFT JOIN regretless_rewards r ON r.experiment = d.experiment AND r.position = d.position "
    "WHERE d.experiment + 0 = ? AND d.unit"
)
_IDS = "SELECT id FROM regretless_rewards WHERE experiment + 0 = ? AND id <> '' AND id"
_UNITS_PER_EPOCH = 100


class _Unit(NamedTuple):
    position: int
    deadline: float
    rewards: dict[str, tuple[float, bool]]
    """By id: the value, and whether it was late."""
    counted: list[float]


def record(
    ledger: Ledger, units: Sequence[str], values: Sequence[float], ids: Sequence[str]
) -> list[Receipt]:
    """Log the rewards that are new. One that cannot be accepted fails them all."""
    database, counts, now = ledger.database, ledger.counts, ledger.now
    known = _look_up(ledger, list(dict.fromkeys(units)))
    taken = {name for (name,) in database.matching(_IDS, ledger.key, list(filter(None, ids)))}
    rows, receipts = [], []
    for name, value, reward_id in zip(units, values, ids, strict=True):
        if (unit := known.get(name)) is None:
            raise UnknownUnitError(f"Unit {quoted(name)} was never assigned. Assign it first.")
        capped = False
        if unit.rewards or reward_id in taken:
            _require_agreement(name, unit, value, reward_id, reward_id in taken)
            capped = ledger.is_outside(unit.counted)
        if new := reward_id not in unit.rewards:
            late = now > unit.deadline
            unit.rewards[reward_id] = value, late
            rows.append((ledger.key, unit.position, reward_id, now, value))
            if reward_id:
                taken.add(reward_id)
            if late:
                counts.late += 1
            else:
                unit.counted.append(value)
                before, capped = capped, ledger.is_outside(unit.counted)
                counts.capped += capped - before
        receipts.append(Receipt(name, new, unit.rewards[reward_id][1], capped))
    if rows:
        database.insert("regretless_rewards (experiment, position, id, time, value)", rows)
        earlier, counts.rewards = counts.rewards, counts.rewards + len(rows)
        if epochs := counts.rewards // _UNITS_PER_EPOCH - earlier // _UNITS_PER_EPOCH:
            settling.settle(ledger, epochs=epochs + 1)
        ledger.save()
    return receipts


def _look_up(ledger: Ledger, names: Sequence[str]) -> dict[str, _Unit]:
    known: dict[str, _Unit] = {}
    window = ledger.settings.window
    for name, position, assigned, reward_id, time, value in ledger.database.matching(
        _UNITS, ledger.key, names
    ):
        if name not in known:
            known[name] = _Unit(position, assigned + window, {}, [])
        if reward_id is not None:
            unit = known[name]
            unit.rewards[reward_id] = value, time > unit.deadline
            if time <= unit.deadline:
                unit.counted.append(value)
    return known


def _require_agreement(name: str, unit: _Unit, value: float, reward_id: str, taken: bool) -> None:
    advice = "To add up several rewards for one unit, give every one of them an id of its own."
    if reward_id in unit.rewards:
        if (earlier := unit.rewards[reward_id][0]) == value:
            return
        which = f"Reward {quoted(reward_id)}" if reward_id else "The reward"
        problem = f"{which} of unit {quoted(name)} is already recorded as {earlier}, not {value}."
    elif taken:
        problem = f"Reward {quoted(reward_id)} belongs to another unit than {quoted(name)}."
        advice = "An id names one reward in the whole experiment."
    elif reward_id == WHOLE:
        problem = f"Unit {quoted(name)} already has a reward with an id, and this one has none."
    elif WHOLE in unit.rewards:
        problem = f"Unit {quoted(name)} already has a reward without an id, which is final."
    else:
        return
    raise ConflictingRewardError(f"{problem} {advice}")
