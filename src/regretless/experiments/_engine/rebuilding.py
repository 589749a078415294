"""Working out all running totals again from the logs."""

from regretless.experiments._engine import outcomes, settling
from regretless.experiments._engine.ledger import Counts, Ledger
from regretless.experiments._evidence import Evidence

_LATE = (
    "SELECT count(*) FROM regretless_rewards r JOIN regretless_decisions d "
    "ON d.experiment = r.experiment AND d.position = r.position "
    "WHERE r.experiment = ? AND r.time > d.time + ?"
)


def rebuild(ledger: Ledger) -> bool:
    """Replace the counts, evidence and history, and say whether they were right."""
    stored = ledger.counts
    before = stored, _summaries(ledger)
    counts = ledger.counts = _recount(ledger)
    ledger.forget()
    counts.time = stored.time
    ledger.database.run("DELETE FROM regretless_snapshots WHERE experiment = ?", ledger.key)
    evidence, start = Evidence(len(ledger.arms_at(0).names)), 0
    while start < counts.units:
        end = ledger.epoch_end(start)
        totals = outcomes.rewards_in_time(ledger, start, end).values()
        counts.capped += sum(ledger.is_outside([total]) for total in totals)
        # Settling lags the log by any amount, so go as far as it had got.
        if counts.settled < stored.settled and counts.settled == start and settling.due(ledger):
            settling.save_snapshots(ledger, settling.add_epoch(ledger, evidence, start, end))
            counts.settled = end
        start = end
    settling.save_evidence(ledger, evidence)
    agreed = before == (counts, _summaries(ledger))
    ledger.save()
    return agreed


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
        late=rows(_LATE, key, ledger.settings.window)[0][0],
        assigned=[assigned.get(arm, 0) for arm in range(total("count(DISTINCT arm)", "changes"))],
    )
