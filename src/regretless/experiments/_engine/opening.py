"""Finding an experiment in a store, or starting one there."""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b

from regretless._core.errors import InputError
from regretless._core.run import Seed, seeded
from regretless._io.labels import listed, quoted
from regretless.experiments._engine import rebuilding, schema
from regretless.experiments._engine.address import Store
from regretless.experiments._engine.database import Database
from regretless.experiments._engine.ledger import Clock, Counts, Ledger
from regretless.experiments._engine.values import Settings
from regretless.experiments._evidence import Evidence

_EXPERIMENTS = "SELECT name, experiment, settings, salt FROM regretless_experiments ORDER BY name"


@contextmanager
def _connected(store: Store, *, create: bool) -> Iterator[Database]:
    database = Database(store, create=create)
    try:
        schema.prepare(database, create=create, rebuild=_rebuild_all)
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
            "summaries (experiment, evidence)": (Evidence(len(arms)).to_dict(),),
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
            raise schema.empty(database)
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
    return Settings(**{**saved, "reward_range": span})


def _rebuild_all(database: Database) -> None:
    for name, key, text, salt in database.rows(_EXPERIMENTS):
        # Time never runs back, so this clock leaves each experiment at its own latest moment.
        ledger = Ledger(database, key, name, _settings(text), salt, lambda: 0.0)
        ledger.load(write=True)
        rebuilding.rebuild(ledger)
