"""The two writes: drawing arms from logged probabilities, and logging rewards, each once."""

import json
import math
import operator
from bisect import bisect_right
from collections.abc import Sequence
from hashlib import blake2b
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import listed, quoted
from regretless._io.options import flag
from regretless.experiments._live import personalising, settling
from regretless.experiments._live.ledger import Arms, Epoch, Ledger, epoch_size, vector
from regretless.experiments._live.model import (
    Assignment,
    ConflictingRewardError,
    Receipt,
    UnknownUnitError,
)
from regretless.experiments._policy import Context, add_kinds
from regretless.experiments._sequences.statistics import SLOW

_KNOWN = (
    "SELECT unit, arm, epoch, probabilities FROM regretless_decisions "
    "WHERE experiment + 0 = ? AND unit"
)
_INTO_DECISIONS = (
    "regretless_decisions (experiment, position, unit, time, epoch, arm, available, "
    "probabilities, context)"
)


def assign(
    ledger: Ledger,
    units: Sequence[str],
    available: Sequence[str] | None,
    contexts: Sequence[Context] | None,
) -> list[Assignment]:
    """Return each unit's arm. Those that have none draw one, which is logged with their context."""
    arms = ledger.arms()
    mask = None if available is None else sorted(set(map(arms.place, available)))
    known = {}
    for unit, arm, start, own in ledger.database.matching(_KNOWN, ledger.key, units):
        chances = vector(own) if own else ledger.epoch(start).probabilities
        named = dict(zip(arms.names, chances, strict=False))
        known[unit] = Assignment(unit, arms.names[arm], chances[arm], named, False)
    fresh = [unit for unit in dict.fromkeys(units) if unit not in known]
    given = dict(zip(units[::-1], contexts[::-1], strict=True)) if contexts else {}
    for unit in fresh if given else ():
        try:
            add_kinds(ledger.counts.features, given[unit])
        except InputError as error:
            raise InputError(f"Unit {quoted(unit)}: {error}") from None
    drawn: list[Assignment] = []
    while len(drawn) < len(fresh):
        epoch = _open_epoch(ledger, arms)
        room = epoch.start + epoch_size(epoch.start) - ledger.counts.units
        drawn += _draw(ledger, arms, epoch, fresh[len(drawn) : len(drawn) + room], mask, given)
    if drawn:
        ledger.save()
    if len(drawn) == len(units):
        return drawn
    first = {a.unit: a for a in drawn}
    known |= {
        a.unit: Assignment(a.unit, a.arm, a.probability, a.probabilities, False) for a in drawn
    }
    return [first.pop(unit) if unit in first else known[unit] for unit in units]


def _open_epoch(ledger: Ledger, arms: Arms) -> Epoch:
    counts = ledger.counts
    if counts.changed_at <= counts.epoch < counts.units < counts.epoch + epoch_size(counts.epoch):
        return ledger.epoch(counts.epoch)
    settling.settle(ledger, epochs=2, ending=True)
    probabilities, *rest = settling.next_allocation(ledger, arms, freeze=True)
    ledger.database.insert(
        "regretless_epochs (experiment, start, probabilities, baseline, floor)",
        [(ledger.key, counts.units, json.dumps(probabilities), *rest)],
    )
    counts.epoch = counts.units
    return ledger.epoch(counts.epoch)


def _masked(arms: Arms, epoch: Epoch, mask: Sequence[int]) -> tuple[float, ...]:
    weights = {arm: epoch.probabilities[arm] for arm in mask if arms.live[arm]}
    if not weights:
        names = listed(arms.names[arm] for arm in mask)
        raise InputError(f"Every available arm is paused: {names}. Resume one, or offer another.")
    if not any(weights.values()):  # All were eliminated, but this unit can have nothing else.
        weights = dict.fromkeys(weights, 1.0)
    total = math.fsum(weights.values())
    return tuple(weights.get(arm, 0.0) / total for arm in range(len(arms.names)))


def _draw(
    ledger: Ledger,
    arms: Arms,
    epoch: Epoch,
    units: Sequence[str],
    mask: Sequence[int] | None,
    contexts: dict[str, Context],
) -> list[Assignment]:
    chances: Sequence[float] = epoch.probabilities
    offered = own = personal = None
    if mask is not None and len(mask) < len(arms.names):
        chances = _masked(arms, epoch, mask)
        offered, own = json.dumps(mask), json.dumps(chances)
    if epoch.floor is not None:
        theirs, open_ = [contexts.get(unit, {}) for unit in units], np.array(chances) > 0
        personal = iter(
            personalising.frozen(ledger).probabilities(theirs, open_, epoch.floor).tolist()
        )
    last = max(arm for arm, chance in enumerate(chances) if chance)
    salt, counts, key, now = ledger.salt.encode(), ledger.counts, ledger.key, ledger.now
    rows, drawn = [], []
    for position, unit in enumerate(units, counts.units):
        if personal:
            own = json.dumps(chances := next(personal))
        if personal or position == counts.units:
            named = dict(zip(arms.names, chances, strict=True))
            edges = [edge * 2.0**64 for edge in accumulate(chances)]
        # A keyed hash is a random draw that needs no shared generator, and survives a fork.
        ticket = int.from_bytes(blake2b(salt + unit.encode(), digest_size=8).digest())
        arm = bisect_right(edges, ticket, 0, last)
        counts.assigned[arm] += 1
        context = json.dumps(contexts[unit]) if contexts and contexts[unit] else None
        rows.append((key, position, unit, now, epoch.start, arm, offered, own, context))
        drawn.append(Assignment(unit, arms.names[arm], chances[arm], named.copy(), True))
    ledger.database.insert(_INTO_DECISIONS, rows)
    counts.units += len(units)
    return drawn


WHOLE = ""
"""The id of a reward that is its unit's whole outcome."""

_UNITS = (
    "SELECT d.unit, d.position, d.arm, d.time, r.id, r.time, r.value "
    "FROM regretless_decisions d "
    "LEFT JOIN regretless_rewards r ON r.experiment = d.experiment AND r.position = d.position "
    "WHERE d.experiment + 0 = ? AND d.unit"
)
_IDS = "SELECT id FROM regretless_rewards WHERE experiment + 0 = ? AND id <> '' AND id"
_MEASURED_UNITS = _UNITS.replace("rewards r ON", "measurements r ON r.metric = ? AND")
_MEASURED_IDS = _IDS.replace("rewards WHERE", "measurements WHERE metric = ? AND")
_UNITS_PER_EPOCH = 100


class _Unit(NamedTuple):
    position: int
    arm: int
    assigned: float
    rewards: dict[str, tuple[float, float]]
    """By id: the time and the value."""
    counted: list[float]


def record(
    ledger: Ledger,
    units: Sequence[str],
    values: Sequence[float],
    ids: Sequence[str],
    metrics: Sequence[str | None],
) -> list[Receipt]:
    """Log the values that are new. One that cannot be accepted fails them all.

    Each is of a metric, or for None a reward.
    """
    if not any(metrics):
        return _reward(ledger, units, values, ids)
    rows, receipts = list(zip(units, values, ids, metrics, strict=True)), {}
    for metric in dict.fromkeys(metrics):
        own = list(zip(*(row[:3] for row in rows if row[3] == metric), strict=True))
        found = _reward(ledger, *own) if metric is None else _measure(ledger, metric, *own)
        receipts[metric] = iter(found)
    return [next(receipts[metric]) for metric in metrics]


def _measure(
    ledger: Ledger, metric: str, units: Sequence[str], values: Sequence[float], ids: Sequence[str]
) -> list[Receipt]:
    (known, taken), rows, receipts = _look_up(ledger, units, ids, metric), [], []
    for name, value, value_id in zip(units, values, ids, strict=True):
        unit = known[name]
        if unit.rewards or value_id in taken:
            _require_agreement(name, unit, value, value_id, value_id in taken, metric)
        if new := value_id not in unit.rewards:
            unit.rewards[value_id] = ledger.now, value
            rows.append((ledger.key, unit.position, metric, value_id, ledger.now, value))
            if value_id:
                taken.add(value_id)
        late = unit.rewards[value_id][0] > unit.assigned + ledger.settings.window
        receipts.append(Receipt(name, new, late, False))
    if rows:
        table = "regretless_measurements (experiment, position, metric, id, time, value)"
        ledger.database.insert(table, rows)
        if epochs := sum(row[1] % _UNITS_PER_EPOCH == 0 for row in rows):
            settling.settle(ledger, epochs=epochs + 1)
        ledger.save()
    return receipts


def _reward(
    ledger: Ledger, units: Sequence[str], values: Sequence[float], ids: Sequence[str]
) -> list[Receipt]:
    database, counts, now = ledger.database, ledger.counts, ledger.now
    settings, (low, high) = ledger.settings, ledger.settings.reward_range
    (known, taken), rows, receipts = _look_up(ledger, units, ids), [], []
    for name, value, reward_id in zip(units, values, ids, strict=True):
        unit, capped = known[name], False
        if unit.rewards or reward_id in taken:
            _require_agreement(name, unit, value, reward_id, reward_id in taken)
            capped = ledger.is_outside(unit.counted)
        if new := reward_id not in unit.rewards:
            earlier = list(unit.rewards.values())
            unit.rewards[reward_id] = now, value
            if settings.range_declared is False and (earlier or not low <= value <= high):
                _require_in_range(ledger, name, unit)
            if now > unit.assigned + SLOW * settings.window:
                was = settling.arrivals(settings, unit.assigned, earlier)
                terms = settling.arrivals(settings, unit.assigned, [*earlier, (now, value)])
                settling.add_arrivals(counts, unit.arm, map(operator.sub, terms, was))
            rows.append((ledger.key, unit.position, reward_id, now, value))
            if reward_id:
                taken.add(reward_id)
            if now > unit.assigned + settings.window:
                counts.late += 1
            else:
                unit.counted.append(value)
                before, capped = capped, ledger.is_outside(unit.counted)
                counts.capped += capped - before
        late = unit.rewards[reward_id][0] > unit.assigned + settings.window
        receipts.append(Receipt(name, new, late, capped))
    if rows:
        database.insert("regretless_rewards (experiment, position, id, time, value)", rows)
        old, counts.rewards = counts.rewards, counts.rewards + len(rows)
        if epochs := counts.rewards // _UNITS_PER_EPOCH - old // _UNITS_PER_EPOCH:
            settling.settle(ledger, epochs=epochs + 1)
        ledger.save()
    return receipts


def _look_up(
    ledger: Ledger, units: Sequence[str], ids: Sequence[str], *metric: str
) -> tuple[dict[str, _Unit], set[str]]:
    """Return the units with their rewards, or their values of a metric, and the ids in use."""
    known: dict[str, _Unit] = {}
    window, matching, names = (
        ledger.settings.window,
        ledger.database.matching,
        list(dict.fromkeys(units)),
    )
    of_units, of_ids = (_MEASURED_UNITS, _MEASURED_IDS) if metric else (_UNITS, _IDS)
    for name, position, arm, assigned, reward_id, time, value in matching(
        of_units, ledger.key, names, *metric
    ):
        if name not in known:
            known[name] = _Unit(position, arm, assigned, {}, [])
        if reward_id is not None:
            unit = known[name]
            unit.rewards[reward_id] = time, value
            if time <= assigned + window:
                unit.counted.append(value)
    if len(known) < len(names):
        name = next(name for name in names if name not in known)
        raise UnknownUnitError(f"Unit {quoted(name)} was never assigned. Assign it first.")
    if not any(ids):
        return known, set()
    return known, {i for (i,) in matching(of_ids, ledger.key, list(filter(None, ids)), *metric)}


def _require_in_range(ledger: Ledger, name: str, unit: _Unit) -> None:
    values = [value for _, value in unit.rewards.values()]
    if ledger.is_outside(values):
        found = "has a reward of" if len(values) == 1 else "has rewards that add up to"
        raise InputError(
            f"Unit {quoted(name)} {found} {math.fsum(values):.15g}, but the experiment declares no "
            "range, so it takes only 0 to 1. Nothing was recorded. Start an experiment with "
            f"{flag('reward-range', 'LOW HIGH')}: the least and the most that a unit can count "
            "for. Totals outside a declared range are capped."
        )


def _require_agreement(
    name: str, unit: _Unit, value: float, reward_id: str, taken: bool, metric: str = ""
) -> None:
    advice = "To add up several rewards for one unit, give every one of them an id of its own."
    if reward_id in unit.rewards:
        if (earlier := unit.rewards[reward_id][1]) == value:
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
    where = f"Metric {quoted(metric)}. " * bool(metric)
    raise ConflictingRewardError(f"{where}{problem} {advice}")
