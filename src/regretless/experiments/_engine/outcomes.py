"""What each unit counts for, and when that can no longer change."""

import math
from collections.abc import Sequence

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.experiments._engine.ledger import Epoch, Ledger, vector
from regretless.experiments._engine.values import Settings
from regretless.experiments._evidence import Evidence

_RANGE = "d.experiment = ? AND d.position >= ? AND d.position < ?"
_ITS_OWN = "r.experiment = d.experiment AND r.position = d.position"
_OPEN = (
    f"SELECT d.position FROM regretless_decisions d WHERE {_RANGE} AND d.time + ? >= ? AND "
    f"(SELECT 1 FROM regretless_rewards r WHERE {_ITS_OWN} AND r.id = '') IS NULL "
    "ORDER BY d.position LIMIT 1"
)
_IN_TIME = (
    "SELECT r.position, r.value, r.id = '' FROM regretless_rewards r WHERE "
    f"{_RANGE.replace('d.', 'r.')} AND "
    f"r.time <= (SELECT d.time FROM regretless_decisions d WHERE {_ITS_OWN}) + ?"
)
_DRAWS = f"SELECT arm, probabilities FROM regretless_decisions d WHERE {_RANGE} ORDER BY position"


def first_open(ledger: Ledger, start: int, end: int) -> int:
    """Return the first of these units that may still be rewarded, or else `end`."""
    found = ledger.database.rows(_OPEN, ledger.key, start, end, ledger.settings.window, ledger.now)
    return int(found[0][0]) if found else end


def rewards_in_time(ledger: Ledger, start: int, end: int) -> dict[int, float]:
    """Return the total of each unit that was rewarded within its window, before any cap."""
    return _totals(ledger.database.rows(_IN_TIME, ledger.key, start, end, ledger.settings.window))


def _totals(rows: Sequence[tuple[int, float, bool]]) -> dict[int, float]:
    totals = {position: value for position, value, _ in rows}
    if len(totals) == len(rows):
        return totals
    parts: dict[int, list[float]] = {}
    for position, value, _ in rows:
        parts.setdefault(position, []).append(value)
    return {position: math.fsum(values) for position, values in parts.items()}


def counted(settings: Settings, total: float | None) -> float:
    """Return what a total counts for."""
    low, high = settings.reward_range
    return settings.default if total is None else min(max(total, low), high)


def widen(evidence: Evidence, arms: Sequence[object]) -> None:
    """Make room for arms that were added since."""
    for _ in range(len(arms) - evidence.n_arms):
        evidence.add_arm()


def add_units(ledger: Ledger, evidence: Evidence, epoch: Epoch, end: int) -> None:
    """Add an epoch's units before `end` to the evidence, in one group for each mask."""
    low, high = ledger.settings.reward_range
    rewards = np.full(end - epoch.start, ledger.settings.default)
    rows = ledger.database.rows(_IN_TIME, ledger.key, epoch.start, end, ledger.settings.window)
    totals = _totals(rows)
    rewards[np.fromiter(totals, np.int64) - epoch.start] = list(totals.values())
    scaled = (rewards.clip(low, high) - low) / (high - low)

    width = len(epoch.probabilities)
    groups: dict[str | None, int] = {}
    draws = ledger.database.rows(_DRAWS, ledger.key, epoch.start, end)
    cells = np.array([groups.setdefault(own, len(groups)) * width + arm for arm, own in draws])

    def by_group(weights: Floats | None) -> Floats:
        return np.bincount(cells, weights, len(groups) * width).reshape(-1, width).astype(float)

    probabilities = np.array([vector(own) if own else epoch.probabilities for own in groups])
    widen(evidence, epoch.probabilities)
    # A mask raises the probabilities of the arms that it leaves. It must not raise its units' say.
    common = np.array(epoch.probabilities)
    counts, sums, squares = map(by_group, (None, scaled, scaled**2))
    masked = common if any(groups) else None
    evidence.add(probabilities, epoch.baseline, counts, sums, squares, common=masked)
    closed = cells[[position - epoch.start for position, _, whole in rows if whole]] % width
    evidence.open[:width] += counts.sum(axis=0) - np.bincount(closed, minlength=width)
    if not ledger.settings.range_declared and (excess := rewards - rewards.clip(low, high)).any():
        evidence.add_excess(probabilities, by_group(excess), by_group(excess**2), common)
