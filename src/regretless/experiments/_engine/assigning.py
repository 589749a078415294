"""Drawing arms: first the probabilities, then the draw from exactly those."""

import json
import math
from bisect import bisect_right
from collections.abc import Sequence
from hashlib import blake2b
from itertools import accumulate

from regretless._core.errors import InputError
from regretless._io.labels import listed
from regretless.experiments._engine import settling
from regretless.experiments._engine.ledger import Arms, Epoch, Ledger, epoch_size, vector
from regretless.experiments._engine.values import Assignment

_KNOWN = (
    "SELECT unit, arm, epoch, probabilities FROM regretless_decisions "
    "WHERE experiment + 0 = ? AND unit"
)
_DECISIONS = (
    "regretless_decisions (experiment, position, unit, time, epoch, arm, available, probabilities)"
)


def assign(
    ledger: Ledger, units: Sequence[str], available: Sequence[str] | None
) -> list[Assignment]:
    """Return each unit's arm, drawing and logging one for those that have none."""
    arms = ledger.arms()
    mask = None if available is None else sorted(set(map(arms.place, available)))
    known = {}
    for unit, arm, start, own in ledger.database.matching(_KNOWN, ledger.key, units):
        chances = vector(own) if own else ledger.epoch(start).probabilities
        named = dict(zip(arms.names, chances, strict=False))
        known[unit] = Assignment(unit, arms.names[arm], chances[arm], named, False)
    fresh = [unit for unit in dict.fromkeys(units) if unit not in known]
    drawn: list[Assignment] = []
    while len(drawn) < len(fresh):
        epoch = _open_epoch(ledger, arms)
        room = epoch.start + epoch_size(epoch.start) - ledger.counts.units
        drawn += _draw(ledger, arms, epoch, fresh[len(drawn) : len(drawn) + room], mask)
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
    probabilities, baseline = settling.next_allocation(ledger, arms)
    ledger.database.insert(
        "regretless_epochs (experiment, start, probabilities, baseline)",
        [(ledger.key, counts.units, json.dumps(probabilities), baseline)],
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
    ledger: Ledger, arms: Arms, epoch: Epoch, units: Sequence[str], mask: Sequence[int] | None
) -> list[Assignment]:
    chances, offered, own = epoch.probabilities, None, None
    if mask is not None and len(mask) < len(arms.names):
        chances = _masked(arms, epoch, mask)
        offered, own = json.dumps(mask), json.dumps(chances)
    named = dict(zip(arms.names, chances, strict=True))
    edges = [edge * 2.0**64 for edge in accumulate(chances)]
    last = max(arm for arm, chance in enumerate(chances) if chance)
    salt, counts, key, now = ledger.salt.encode(), ledger.counts, ledger.key, ledger.now
    rows, drawn = [], []
    for position, unit in enumerate(units, counts.units):
        # A keyed hash is a random draw that needs no shared generator, and survives a fork.
        ticket = int.from_bytes(blake2b(salt + unit.encode(), digest_size=8).digest())
        arm = bisect_right(edges, ticket, 0, last)
        counts.assigned[arm] += 1
        rows.append((key, position, unit, now, epoch.start, arm, offered, own))
        drawn.append(Assignment(unit, arms.names[arm], chances[arm], named.copy(), True))
    ledger.database.insert(_DECISIONS, rows)
    counts.units += len(units)
    return drawn
