"""Moving final rewards into the evidence: in the order of assignment, and each unit once.

Only whole epochs are saved, so the evidence depends on the log alone and not on who looked when.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import replace

from regretless._core.result import Result
from regretless.experiments._engine import delays, outcomes
from regretless.experiments._engine.ledger import Arms, Epoch, Ledger, epoch_size
from regretless.experiments._engine.values import Settings, Snapshot
from regretless.experiments._evidence import Evidence, Standings, allocation, standings
from regretless.experiments._evidence.uncounted import Uncounted

_SNAPSHOT_GROWTH = math.log(1.1)
"""A snapshot at each tenth more units makes fewer than 200 in a billion."""


def saved_evidence(ledger: Ledger) -> Evidence:
    """Return the evidence of the settled epochs."""
    query = "SELECT evidence FROM regretless_summaries WHERE experiment = ?"
    return Evidence.from_dict(json.loads(ledger.database.rows(query, ledger.key)[0][0]))


def save_evidence(ledger: Ledger, evidence: Evidence) -> None:
    """Replace the evidence of the settled epochs."""
    statement = "UPDATE regretless_summaries SET evidence = ? WHERE experiment = ?"
    ledger.database.run(statement, json.dumps(evidence.to_dict()), ledger.key)


def save_snapshots(ledger: Ledger, snapshots: list[Snapshot]) -> None:
    """Add to the history."""
    rows = [(ledger.key, point.n_units, json.dumps(point.to_dict())) for point in snapshots]
    ledger.database.insert("regretless_snapshots (experiment, units, snapshot)", rows)


def saved_snapshots(ledger: Ledger) -> list[Snapshot]:
    """Return the history, oldest first."""
    query = "SELECT snapshot FROM regretless_snapshots WHERE experiment = ? ORDER BY units"
    points = [Snapshot(**json.loads(text)) for (text,) in ledger.database.rows(query, ledger.key)]
    return [
        replace(p, intervals={arm: e and (e[0], e[1]) for arm, e in p.intervals.items()})
        for p in points
    ]


def due(ledger: Ledger, *, ending: bool = False) -> int | None:
    """Return the end of the oldest unsettled epoch, if it is over and all its rewards are final.

    `ending` says that the current epoch is over even if it is not full.
    """
    counts, start = ledger.counts, ledger.counts.settled
    if start == counts.units:
        return None
    if start == counts.epoch and not ending and counts.units < start + epoch_size(start):
        return None
    end = ledger.epoch_end(start)
    # The last unit is the likeliest to be open, and asking about it spares reading the others.
    final = all(outcomes.first_open(ledger, first, end) == end for first in (end - 1, start))
    return end if final else None


def settle(ledger: Ledger, *, epochs: int, ending: bool = False) -> None:
    """Settle at most so many epochs. The caller saves the counts."""
    evidence, snapshots = None, []
    for _ in range(epochs):
        if (end := due(ledger, ending=ending)) is None:
            break
        if evidence is None:
            evidence = saved_evidence(ledger)
        snapshots += add_epoch(ledger, evidence, ledger.counts.settled, end)
        ledger.counts.settled = end
    if evidence is not None:
        save_evidence(ledger, evidence)
        save_snapshots(ledger, snapshots)


def add_epoch(ledger: Ledger, evidence: Evidence, start: int, end: int) -> list[Snapshot]:
    """Add a whole epoch to the evidence, and return the snapshot if one falls on it."""
    epoch = ledger.epoch(start)
    outcomes.add_units(ledger, evidence, epoch, end)
    if start and math.log(start) // _SNAPSHOT_GROWTH == math.log(end) // _SNAPSHOT_GROWTH:
        return []
    return [snapshot(ledger, evidence, epoch, end)]


def snapshot(ledger: Ledger, evidence: Evidence, epoch: Epoch, units: int) -> Snapshot:
    """Describe the evidence of the first units, the last of which was drawn in this epoch."""
    arms = ledger.arms_at(epoch.start)
    found = judge(ledger.settings, evidence, arms).solution.arms
    query = "SELECT time FROM regretless_decisions WHERE experiment = ? AND position = ?"
    return Snapshot(
        n_units=units,
        time=ledger.database.rows(query, ledger.key, units - 1)[0][0],
        probabilities=dict(zip(arms.names, epoch.probabilities, strict=True)),
        effects={arm.name: arm.effect for arm in found},
        intervals={arm.name: arm.interval for arm in found},
    )


def final_units(ledger: Ledger) -> int:
    """Return how many units, from the first on, have final rewards, looking one epoch ahead."""
    start = ledger.counts.settled
    if start == ledger.counts.units:
        return start
    return outcomes.first_open(ledger, start, ledger.epoch_end(start))


def current_evidence(ledger: Ledger) -> tuple[Evidence, int]:
    """Return the evidence with the final part of the next epoch, and its number of units."""
    evidence, end = saved_evidence(ledger), final_units(ledger)
    if end > ledger.counts.settled:
        outcomes.add_units(ledger, evidence, ledger.epoch(ledger.counts.settled), end)
    return evidence, end


def judge(
    settings: Settings, evidence: Evidence, arms: Arms, uncounted: Sequence[Uncounted] = ()
) -> Result[Standings]:
    """Say what the evidence shows under an experiment's settings."""
    outcomes.widen(evidence, arms.names)
    return standings(
        evidence,
        arms.names,
        reward_range=settings.reward_range,
        control=settings.control,
        live=arms.live,
        tol=settings.tol,
        confidence=settings.confidence,
        uncounted=uncounted,
    )


def next_allocation(ledger: Ledger, arms: Arms) -> tuple[list[float], float]:
    """Return the probabilities and the baseline for an epoch that starts now."""
    evidence, settings = saved_evidence(ledger), ledger.settings
    outcomes.widen(evidence, arms.names)
    uncounted = delays.uncounted(ledger, evidence)
    probabilities, baseline = allocation(
        evidence, settings.goal, arms.live, confidence=settings.confidence, uncounted=uncounted
    )
    return list(map(float, probabilities)), float(baseline)
