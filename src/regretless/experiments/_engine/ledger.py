"""One experiment's rows in a store, and the running counts that every transaction starts from."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from regretless._core.errors import InputError
from regretless._io.labels import listed, quoted
from regretless.experiments._engine import schema
from regretless.experiments._engine.database import Database
from regretless.experiments._engine.values import Settings

Clock = Callable[[], float]

_COUNTS = (
    f"SELECT counts, (SELECT version_num FROM {schema.VERSION_TABLE}){{}} "
    "FROM regretless_totals WHERE experiment = ?"
)
_SERVER_TIME = ", CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


@dataclass
class Counts:
    """The running totals. Their row is also the lock that writers take turns on.

    Attributes
    ----------
    time
        The latest time in the log. Time never runs back, so a closed window stays closed.
    epoch, settled
        The first unit of the current epoch, and of the first epoch not yet in the evidence.
    changes, changed_at
        How often the arms were changed, and how many units there were at the last change.
    arrivals
        By arm's number, the sums that `delays` keeps of slow and late rewards.
    """

    time: float = 0.0
    units: int = 0
    epoch: int = 0
    settled: int = 0
    changes: int = 0
    changed_at: int = 0
    rewards: int = 0
    late: int = 0
    capped: int = 0
    assigned: list[int] = field(default_factory=list)
    arrivals: dict[str, list[float]] = field(default_factory=dict)


class Epoch(NamedTuple):
    """Probabilities and a guess at the reward, frozen from unit number `start` on."""

    start: int
    probabilities: tuple[float, ...]
    baseline: float


class Arms(NamedTuple):
    """The arms in the order they were added, and which are not paused."""

    names: tuple[str, ...]
    live: tuple[bool, ...]

    def place(self, name: str) -> int:
        """Return an arm's number."""
        if name not in self.names:
            raise InputError(f"There is no arm {quoted(name)}. The arms are {listed(self.names)}.")
        return self.names.index(name)


def epoch_size(start: int) -> int:
    """Short at first, to adapt soon; never long, since `status` reads the last one row by row."""
    return min(max(start // 10, 100), 1000)


@lru_cache(maxsize=4096)
def vector(text: str) -> tuple[float, ...]:
    """Read logged probabilities."""
    return tuple(json.loads(text))


class Ledger:
    """What the calls of an experiment share. `counts` and `now` hold inside `transaction`."""

    def __init__(
        self,
        database: Database,
        key: int,
        name: str,
        settings: Settings,
        salt: str,
        clock: Clock | None,
    ) -> None:
        self.database, self.key, self.name = database, key, name
        self.settings, self.salt = settings, salt
        self.counts, self.now = Counts(), 0.0
        self._clock = clock
        self._arms: tuple[int, Arms] | None = None
        self._epoch: Epoch | None = None
        self._read = _COUNTS.format(_SERVER_TIME * database.is_postgres)
        self._lock = self._read + " FOR UPDATE" * database.is_postgres

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        """Load the counts, and for a writer hold off all others."""
        with self.database.lock:
            try:
                with self.database.transaction(write=write):
                    self.load(write=write)
                    yield
            except BaseException:
                self.forget()  # What was cached may have been rolled back.
                raise

    def forget(self) -> None:
        """Drop the cached rows."""
        self._arms = self._epoch = None

    def load(self, *, write: bool) -> None:
        """Read the counts and the time."""
        found = self.database.rows(self._lock if write else self._read, self.key)
        if found and found[0][1] != schema.FORMATS[-1]:
            raise schema.newer(self.database, str(found[0][1]))
        if not found:
            raise InputError(f"The experiment was deleted from {self.database.label}.")
        text, _, *server_time = found[0]
        self.counts = Counts(**json.loads(text))
        now = self._clock() if self._clock else server_time[0] if server_time else time.time()
        self.now = max(float(now), self.counts.time)

    def save(self) -> None:
        """Write the counts back."""
        self.counts.time = self.now
        statement = "UPDATE regretless_totals SET counts = ? WHERE experiment = ?"
        self.database.run(statement, json.dumps(vars(self.counts)), self.key)

    def arms(self) -> Arms:
        """Return the arms as they are now."""
        if self._arms is None or self._arms[0] != self.counts.changes:
            self._arms = self.counts.changes, self.arms_at(self.counts.units)
        return self._arms[1]

    def arms_at(self, position: int) -> Arms:
        """Return the arms as they were for one unit."""
        changes = self.database.rows(
            "SELECT arm, action FROM regretless_changes "
            "WHERE experiment = ? AND position <= ? ORDER BY number",
            self.key,
            position,
        )
        live = {arm: action != "pause" for arm, action in changes}
        return Arms(tuple(live), tuple(live.values()))

    def change(self, action: str, arm: str) -> None:
        """Log that an arm was added, paused or resumed. The next unit starts a new epoch."""
        counts = self.counts
        self.database.insert(
            "regretless_changes (experiment, number, position, time, action, arm)",
            [(self.key, counts.changes, counts.units, self.now, action, arm)],
        )
        counts.changes += 1
        counts.changed_at = counts.units
        if action == "add":
            counts.assigned.append(0)
        self.save()

    def epoch(self, start: int) -> Epoch:
        """Return the epoch that starts at a unit."""
        if self._epoch is None or self._epoch.start != start:
            query = "SELECT probabilities, baseline FROM regretless_epochs WHERE experiment = ?"
            [(text, baseline)] = self.database.rows(f"{query} AND start = ?", self.key, start)
            self._epoch = Epoch(start, vector(text), baseline)
        return self._epoch

    def epoch_of(self, position: int) -> Epoch:
        """Return the epoch in which a unit was drawn."""
        query = "SELECT epoch FROM regretless_decisions WHERE experiment = ? AND position = ?"
        return self.epoch(self.database.rows(query, self.key, position)[0][0])

    def epoch_end(self, start: int) -> int:
        """Return the first unit after an epoch, as far as it has got."""
        if start == self.counts.epoch:
            return self.counts.units
        query = "SELECT start FROM regretless_epochs WHERE experiment = ? AND start > ?"
        return int(self.database.rows(f"{query} ORDER BY start LIMIT 1", self.key, start)[0][0])

    def is_outside(self, values: Sequence[float]) -> bool:
        """Whether a unit with these rewards has to be capped."""
        low, high = self.settings.reward_range
        return bool(values) and not low <= math.fsum(values) <= high
