"""Running totals of the rewards that come slowly, and what the evidence leaves out."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.experiments._engine.ledger import Counts, Ledger
from regretless.experiments._engine.outcomes import counted
from regretless.experiments._engine.values import Settings
from regretless.experiments._evidence import Evidence
from regretless.experiments._evidence.uncounted import SLOW, Arrivals, Uncounted, capped, late

_SLICES = 64
"""The counted units' ages are read at so many places, and so are the pending ones'."""
_TIMES = "SELECT position, time FROM regretless_decisions WHERE experiment = ? AND position"


def arrivals(
    settings: Settings, assigned: float, rewards: Sequence[tuple[float, float]]
) -> list[float]:
    """Return one unit's terms of `Arrivals`, slow and then late, from its (time, value) pairs."""
    low, high = settings.reward_range

    def worth(values: Sequence[float]) -> float:
        total = math.fsum(values) if values else None
        return counted(settings, total) if settings.range_declared or total is None else total

    terms: list[float] = []
    final = worth([value for _, value in rewards])
    for part in SLOW, 1:
        edge = assigned + part * settings.window
        change = (final - worth([value for time, value in rewards if time <= edge])) / (high - low)
        delays = [(time - assigned) / settings.window for time, _ in rewards if time > edge]
        terms += [1, math.fsum(delays) / len(delays), change, change**2] if change else [0] * 4
    return terms


def tally(counts: Counts, arm: int, terms: Iterable[float]) -> None:
    """Add to an arm's sums."""
    if any(terms := list(terms)):
        sums = counts.arrivals.get(str(arm), [0.0] * len(terms))
        counts.arrivals[str(arm)] = [kept + term for kept, term in zip(sums, terms, strict=True)]


def table(counts: Counts) -> Floats:
    """Return those sums with a column for every arm."""
    sums = np.zeros((2 * len(Arrivals._fields), len(counts.assigned)))
    for arm, own in counts.arrivals.items():
        sums[:, int(arm)] = own
    return sums


def uncounted(ledger: Ledger, evidence: Evidence) -> list[Uncounted]:
    """Return the effects of late rewards, and of a cap that nobody is known to have asked for."""
    found = [capped(evidence)] if evidence.excess.any() else []
    if ledger.counts.arrivals and evidence.counts.any():
        slow, overdue = (Arrivals(*half) for half in np.split(table(ledger.counts), 2))
        found.append(late(slow, overdue, *_ages(ledger, evidence), evidence))
    return found


def _ages(ledger: Ledger, evidence: Evidence) -> tuple[Floats, Floats]:
    """Cut the units into slices. Return their ages in windows, and each arm's units in them."""
    assigned = np.array(ledger.counts.assigned)
    by_arm = np.vstack([0 * assigned, evidence.blocks[0].cumsum(axis=0), assigned])
    places = by_arm.sum(axis=1)
    edges = np.linspace([0, places[-2]], places[-2:], _SLICES + 1)
    edges = np.unique(edges.round().astype(int))
    units = np.column_stack([np.diff(np.interp(edges, places, own)) for own in by_arm.T])
    middles = ((edges[:-1] + edges[1:]) // 2).tolist()
    times = dict(ledger.database.matching(_TIMES, ledger.key, middles))
    ages = ledger.now - np.array([times[place] for place in middles])
    return ages / ledger.settings.window, units
