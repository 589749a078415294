"""Moving final rewards into the statistics: in the order of assignment, and each unit once.

Only whole epochs are saved, so the statistics depend on the log alone and not on who looked when.
Rewards that come slowly have running totals of their own, from which late ones are forecast.
"""

import json
import math
from collections.abc import Iterable, Sequence

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.experiments._live import personalising
from regretless.experiments._live.learning import Learner
from regretless.experiments._live.ledger import (
    Arms,
    Counts,
    Epoch,
    Ledger,
    add_units,
    counted,
    epoch_size,
    first_open,
    widen,
)
from regretless.experiments._live.model import Settings, Snapshot, Totals
from regretless.experiments._sequences import standings
from regretless.experiments._sequences.methods import allocation
from regretless.experiments._sequences.statistics import (
    SLOW,
    Arrivals,
    PairStatistics,
    Uncounted,
    capped,
    late,
)
from regretless.experiments._standings import Comparison, Standings

_SNAPSHOT_GROWTH = math.log(1.1)
"""A snapshot at each tenth more units makes fewer than 200 in a billion."""


def saved_evidence(ledger: Ledger) -> PairStatistics:
    """Return the evidence of the settled epochs."""
    query = "SELECT evidence FROM regretless_summaries WHERE experiment = ?"
    return PairStatistics.from_dict(json.loads(ledger.database.rows(query, ledger.key)[0][0]))


def save_evidence(ledger: Ledger, evidence: PairStatistics) -> None:
    """Replace the evidence of the settled epochs."""
    statement = "UPDATE regretless_summaries SET evidence = ? WHERE experiment = ?"
    ledger.database.run(statement, json.dumps(evidence.to_dict()), ledger.key)


def save_snapshots(ledger: Ledger, snapshots: list[Snapshot]) -> None:
    """Add to the history."""
    rows = [(ledger.key, point.n_units, json.dumps(point.to_dict())) for point in snapshots]
    ledger.database.insert("regretless_snapshots (experiment, units, snapshot)", rows)


def history(ledger: Ledger, found: Standings, units: int) -> tuple[str, ...]:
    """Return the saved snapshots as JSON, oldest first, and one of these standings if later."""
    query = "SELECT units, snapshot FROM regretless_snapshots WHERE experiment = ? ORDER BY units"
    points = dict(ledger.database.rows(query, ledger.key))
    if units and units not in points:
        latest = snapshot(ledger, found, ledger.epoch_of(units - 1), units)
        points[units] = json.dumps(vars(latest))
    return tuple(points.values())


def totals(ledger: Ledger, final: int) -> Totals:
    """Count the units, of which the first `final` are not pending, and the rewards."""
    counts, arms = ledger.counts, ledger.arms()
    if counts.changed_at <= counts.epoch < counts.units:
        shares = list(ledger.epoch(counts.epoch).probabilities)
    else:
        shares = next_allocation(ledger, arms, freeze=False)[0]
    return Totals(
        n_units=counts.units,
        n_pending=counts.units - final,
        n_rewards=counts.rewards,
        n_late=counts.late,
        n_capped=counts.capped,
        assigned=dict(zip(arms.names, counts.assigned, strict=True)),
        probabilities=dict(zip(arms.names, shares, strict=True)),
        paused=tuple(name for name, live in zip(*arms, strict=True) if not live),
    )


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
    final = all(first_open(ledger, first, end) == end for first in (end - 1, start))
    return end if final else None


def settle(ledger: Ledger, *, epochs: int, ending: bool = False) -> None:
    """Settle at most so many epochs. The caller saves the counts."""
    evidence, learner, snapshots = None, None, []
    for _ in range(epochs):
        if (end := due(ledger, ending=ending)) is None:
            break
        if evidence is None:
            evidence = saved_evidence(ledger)
            learner = personalising.load(ledger) if personalising.learns(ledger) else None
        snapshots += add_epoch(ledger, evidence, learner, ledger.counts.settled, end)
        ledger.counts.settled = end
    if evidence is not None:
        save_evidence(ledger, evidence)
        save_snapshots(ledger, snapshots)
    if learner and learner.n_units:
        personalising.save(ledger, learner)


def add_epoch(
    ledger: Ledger, evidence: PairStatistics, learner: Learner | None, start: int, end: int
) -> list[Snapshot]:
    """Add a whole epoch to the evidence and any model, and return any snapshot on it."""
    epoch = ledger.epoch(start)
    add_units(ledger, evidence, epoch, end)
    if learner:
        personalising.learn(ledger, learner, start, end)
    if start and math.log(start) // _SNAPSHOT_GROWTH == math.log(end) // _SNAPSHOT_GROWTH:
        return []
    found = judge(ledger.settings, evidence, ledger.arms_at(start)).solution
    return [snapshot(ledger, found, epoch, end)]


def snapshot(ledger: Ledger, found: Standings, epoch: Epoch, units: int) -> Snapshot:
    """Record the standings of the first units, the last of which was drawn in this epoch."""
    arms = found.arms[: len(epoch.probabilities)]
    query = "SELECT time FROM regretless_decisions WHERE experiment = ? AND position = ?"
    return Snapshot(
        n_units=units,
        time=ledger.database.rows(query, ledger.key, units - 1)[0][0],
        probabilities={arm.name: p for arm, p in zip(arms, epoch.probabilities, strict=True)},
        effects={arm.name: arm.effect for arm in arms},
        intervals={arm.name: arm.interval for arm in arms},
    )


def final_units(ledger: Ledger) -> int:
    """Return how many units, from the first on, have final rewards, looking one epoch ahead."""
    start = ledger.counts.settled
    if start == ledger.counts.units:
        return start
    return first_open(ledger, start, ledger.epoch_end(start))


def current_evidence(ledger: Ledger) -> tuple[PairStatistics, int]:
    """Return the evidence with the final part of the next epoch, and its number of units."""
    evidence, end = saved_evidence(ledger), final_units(ledger)
    if end > ledger.counts.settled:
        add_units(ledger, evidence, ledger.epoch(ledger.counts.settled), end)
    return evidence, end


def judge(
    settings: Settings, evidence: PairStatistics, arms: Arms, uncounted: Sequence[Uncounted] = ()
) -> Comparison:
    """Say what the evidence shows under an experiment's settings."""
    widen(evidence, arms.names)
    return standings(
        evidence,
        arms.names,
        reward_range=settings.reward_range,
        control=settings.control,
        live=arms.live,
        share=settings.card.share,
        tol=settings.tol,
        confidence=settings.confidence,
        uncounted=uncounted,
    )


def next_allocation(
    ledger: Ledger, arms: Arms, *, freeze: bool
) -> tuple[list[float], float, float | None]:
    """Return the probabilities, the baseline and any floor for an epoch that starts now.

    `freeze` keeps the model for it, if it personalises.
    """
    evidence, settings = saved_evidence(ledger), ledger.settings
    widen(evidence, arms.names)
    uncounted = uncounted_rewards(ledger, evidence)
    low, high = span = settings.reward_range
    probabilities, baseline = allocation(
        evidence,
        settings.goal,
        arms.live,
        confidence=settings.confidence,
        reward_range=span,
        uncounted=uncounted,
    )
    if (
        not evidence.counts.any()
    ):  # A guess far from the rewards would widen the intervals for good.
        baseline = (settings.default - low) / (high - low)
    if settings.goal == "decide" and (len(settings.card.measures) > 1 or not settings.is_exact):
        # An arm that lost on the reward alone may yet be wanted, and guardrails need its units.
        probabilities = np.divide(arms.live, sum(arms.live))
    shares, floor = personalising.plan(ledger, arms, freeze=freeze) or (
        probabilities.tolist(),
        None,
    )
    return shares, float(baseline), floor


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


def add_arrivals(counts: Counts, arm: int, terms: Iterable[float]) -> None:
    """Add to an arm's sums."""
    if any(terms := list(terms)):
        sums = counts.arrivals.get(str(arm), [0.0] * len(terms))
        counts.arrivals[str(arm)] = [kept + term for kept, term in zip(sums, terms, strict=True)]


def arrival_table(counts: Counts) -> Floats:
    """Return those sums with a column for every arm."""
    sums = np.zeros((2 * len(Arrivals._fields), len(counts.assigned)))
    for arm, own in counts.arrivals.items():
        sums[:, int(arm)] = own
    return sums


def uncounted_rewards(ledger: Ledger, evidence: PairStatistics) -> list[Uncounted]:
    """Return the effects of late rewards, and of a cap that nobody is known to have asked for."""
    found = [capped(evidence)] if evidence.excess.any() else []
    if ledger.counts.arrivals and evidence.counts.any():
        slow, overdue = (Arrivals(*half) for half in np.split(arrival_table(ledger.counts), 2))
        found.append(late(slow, overdue, *_ages(ledger, evidence), evidence))
    return found


def _ages(ledger: Ledger, evidence: PairStatistics) -> tuple[Floats, Floats]:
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
