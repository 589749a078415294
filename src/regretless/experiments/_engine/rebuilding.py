"""Working out all running totals again from the logs."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from regretless.experiments._engine import delays, settling
from regretless.experiments._engine.ledger import Counts, Ledger
from regretless.experiments._evidence import Evidence
from regretless.experiments._evidence.uncounted import SLOW

_REWARDS = (
    "SELECT r.position, d.arm, d.time, r.time, r.value FROM regretless_rewards r "
    "JOIN regretless_decisions d ON d.experiment = r.experiment AND d.position = r.position "
    "WHERE r.experiment = ? AND r.position >= ? AND r.position < ? ORDER BY r.position"
)


def rebuild(ledger: Ledger) -> bool:
    """Replace the counts, evidence and history, and say whether they were right."""
    stored = ledger.counts
    before = replace(stored, arrivals={}), _summaries(ledger)
    with ledger.database.unhurried():
        counts = ledger.counts = _recount(ledger)
    ledger.forget()
    counts.time = stored.time
    ledger.database.run("DELETE FROM regretless_snapshots WHERE experiment = ?", ledger.key)
    evidence, start = Evidence(len(ledger.arms_at(0).names)), 0
    while start < counts.units:
        end = ledger.epoch_end(start)
        _count_rewards(ledger, start, end)
        # Settling lags the log by any amount, so go as far as it had got.
        if counts.settled < stored.settled and counts.settled == start and settling.due(ledger):
            settling.save_snapshots(ledger, settling.add_epoch(ledger, evidence, start, end))
            counts.settled = end
        start = end
    settling.save_evidence(ledger, evidence)
    agreed = before == (replace(counts, arrivals={}), _summaries(ledger))
    ledger.save()
    # These were summed in the order of their arrival, and so rounded otherwise.
    return agreed and np.allclose(delays.table(stored), delays.table(counts), 1e-6, 1e-6)


def _count_rewards(ledger: Ledger, start: int, end: int) -> None:
    counts, window = ledger.counts, ledger.settings.window
    rows = ledger.database.rows(_REWARDS, ledger.key, start, end)
    for (_, arm, assigned), own in groupby(rows, lambda row: row[:3]):
        rewards = [row[3:] for row in own]
        in_time = [value for time, value in rewards if time <= assigned + window]
        counts.late += len(rewards) - len(in_time)
        counts.capped += ledger.is_outside(in_time)
        if max(rewards)[0] > assigned + SLOW * window:
            delays.tally(counts, arm, delays.arrivals(ledger.settings, assigned, rewards))


def _summaries(ledger: Ledger) -> tuple[list[object], list[object]]:
    rows, key = ledger.database.rows, ledger.key
    return (
        rows("SELECT evidence FROM regretless_summaries WHERE experiment = ?", key),
        rows("SELECT snapshot FROM regretless_snapshots WHERE experiment = ? ORDER BY units", key),
    )


def _recount(ledger: Ledger) -> Counts:
    rows, key = ledger.database.rows, ledger.key

    def total(what: str, table: str) -> int:
        return int(rows(f"SELECT {what} FROM regretless_{table} WHERE experiment = ?", key)[0][0])

    query = "SELECT arm, count(*) FROM regretless_decisions WHERE experiment = ? GROUP BY arm"
    assigned = dict(rows(query, key))
    return Counts(
        units=sum(assigned.values()),
        epoch=total("coalesce(max(start), 0)", "epochs"),
        changes=total("count(*)", "changes"),
        changed_at=total("max(position)", "changes"),
        rewards=total("count(*)", "rewards"),
        assigned=[assigned.get(arm, 0) for arm in range(total("count(DISTINCT arm)", "changes"))],
    )
