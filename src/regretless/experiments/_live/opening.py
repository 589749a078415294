"""Finding an experiment in a store or starting one, and working out its totals from the logs."""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from hashlib import blake2b
from itertools import groupby

import numpy as np

from regretless._core.errors import InputError
from regretless._core.run import Seed, seeded
from regretless._io.labels import listed, quoted
from regretless.experiments._live import personalising, settling
from regretless.experiments._live.database import Database, Store, no_experiment, prepare
from regretless.experiments._live.learning import Learner
from regretless.experiments._live.ledger import Clock, Counts, Ledger
from regretless.experiments._live.model import Settings
from regretless.experiments._live.units import read_contexts
from regretless.experiments._policy import add_kinds
from regretless.experiments._sequences.statistics import SLOW, PairStatistics

_EXPERIMENTS = "SELECT name, experiment, settings, salt FROM regretless_experiments ORDER BY name"


@contextmanager
def _connected(store: Store, *, create: bool) -> Iterator[Database]:
    database = Database(store, create=create)
    try:
        prepare(database, create=create, rebuild=_rebuild_all)
        with database.transaction(write=create):
            yield database
    except BaseException:
        database.close()
        raise


def start(
    store: Store,
    name: str,
    arms: Sequence[str],
    settings: Settings,
    rng: Seed,
    clock: Clock | None,
) -> Ledger:
    """Add an experiment to a store, making the store if need be."""
    # The name is mixed in so that experiments with one seed split the same units independently.
    source = secrets.token_bytes() if rng is None else seeded(rng).bytes(32) + name.encode()
    salt = blake2b(source, digest_size=16).hexdigest()
    with _connected(store, create=True) as database:
        if database.is_postgres:
            database.run("LOCK TABLE regretless_experiments IN EXCLUSIVE MODE")
        taken = {row[0]: row[1] for row in database.rows(_EXPERIMENTS)}
        if name in taken:
            raise InputError(
                f"{database.label} already holds an experiment named {quoted(name)}, which was "
                "left as it is. Give the new one another name or store."
            )
        key = max(taken.values(), default=0) + 1
        for table, row in {
            "experiments (experiment, name, salt, settings)": (name, salt, settings.to_dict()),
            "totals (experiment, counts)": (vars(Counts()),),
            "summaries (experiment, evidence)": (PairStatistics(len(arms)).to_dict(),),
        }.items():
            database.insert(f"regretless_{table}", [(key, *row[:-1], json.dumps(row[-1]))])
        ledger = Ledger(database, key, name, settings, salt, clock)
        ledger.load(write=True)
        for arm in arms:
            ledger.change("add", arm)
    return ledger


def find(store: Store, name: str | None, clock: Clock | None) -> Ledger:
    """Open the experiment of this name, or the only one."""
    with _connected(store, create=False) as database:
        found = {row[0]: row[1:] for row in database.rows(_EXPERIMENTS)}
        if not found:
            raise no_experiment(database)
        if name is None and len(found) == 1:
            [name] = found
        if name is None or name not in found:
            what = "several experiments" if name is None else f"no experiment {quoted(name)}"
            raise InputError(f"{database.label} holds {what}. Name one of: {listed(found)}.")
    key, text, salt = found[name]
    return Ledger(database, key, name, _settings(text), salt, clock)


def _settings(text: str) -> Settings:
    saved = json.loads(text)
    span = tuple(saved["reward_range"])
    saved.setdefault("range_declared", None if span == (0, 1) else True)
    return Settings(**saved | {k: tuple(v) for k, v in saved.items() if isinstance(v, list)})


def _rebuild_all(database: Database) -> None:
    for name, key, text, salt in database.rows(_EXPERIMENTS):
        # Time never runs back, so this clock leaves each experiment at its own latest moment.
        ledger = Ledger(database, key, name, _settings(text), salt, lambda: 0.0)
        ledger.load(write=True)
        rebuild(ledger)


_ALL_REWARDS = (
    "SELECT r.position, d.arm, d.time, r.time, r.value FROM regretless_rewards r "
    "JOIN regretless_decisions d ON d.experiment = r.experiment AND d.position = r.position "
    "WHERE r.experiment = ? AND r.position >= ? AND r.position < ? ORDER BY r.position"
)


def rebuild(ledger: Ledger) -> bool:
    """Replace the counts, evidence, model and history, and say whether they were right."""
    stored = ledger.counts
    before = replace(stored, arrivals={}), _summaries(ledger)
    learnt, learner = personalising.load(ledger), Learner()
    with ledger.database.unhurried():
        counts = ledger.counts = _recount(ledger)
    ledger.forget()
    counts.time = stored.time
    ledger.database.run("DELETE FROM regretless_snapshots WHERE experiment = ?", ledger.key)
    evidence, start = PairStatistics(len(ledger.arms_at(0).names)), 0
    while start < counts.units:
        end = ledger.epoch_end(start)
        _count_rewards(ledger, start, end)
        for context in filter(None, read_contexts(ledger, start, end)):
            add_kinds(counts.features, context)
        # Settling lags the log by any amount, so go as far as it had got.
        if counts.settled < stored.settled and counts.settled == start and settling.due(ledger):
            model = learner if personalising.learns(ledger) else None
            settling.save_snapshots(ledger, settling.add_epoch(ledger, evidence, model, start, end))
            counts.settled = end
        start = end
    settling.save_evidence(ledger, evidence)
    if learner.n_units:
        personalising.save(ledger, learner)
    agreed = before == (replace(counts, arrivals={}), _summaries(ledger)) and learner.agrees(learnt)
    ledger.save()
    # These were summed in the order of their arrival, and so rounded otherwise.
    was, now = map(settling.arrival_table, (stored, counts))
    return agreed and np.allclose(was, now, 1e-6, 1e-6)


def _count_rewards(ledger: Ledger, start: int, end: int) -> None:
    counts, window = ledger.counts, ledger.settings.window
    rows = ledger.database.rows(_ALL_REWARDS, ledger.key, start, end)
    for (_, arm, assigned), own in groupby(rows, lambda row: row[:3]):
        rewards = [row[3:] for row in own]
        in_time = [value for time, value in rewards if time <= assigned + window]
        counts.late += len(rewards) - len(in_time)
        counts.capped += ledger.is_outside(in_time)
        if max(rewards)[0] > assigned + SLOW * window:
            settling.add_arrivals(
                counts, arm, settling.arrivals(ledger.settings, assigned, rewards)
            )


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
