"""One experiment's rows in a store: the running counts, and what each unit counts for."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import listed, quoted
from regretless._numerics.arrays import Floats
from regretless.experiments._live.database import FORMATS, VERSION_TABLE, Database, newer_format
from regretless.experiments._live.learning import Beliefs
from regretless.experiments._live.model import Settings
from regretless.experiments._policy import Kinds
from regretless.experiments._sequences.methods import OVERLAP
from regretless.experiments._sequences.statistics import PairStatistics

Clock = Callable[[], float]

_COUNTS = (
    f"SELECT counts, (SELECT version_num FROM {VERSION_TABLE}){{}} "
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
        By arm's number, the sums of `Arrivals` for its slow and its late rewards.
    features
        Those of all contexts so far, in order of appearance.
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
    features: Kinds = field(default_factory=dict)


class Epoch(NamedTuple):
    """Probabilities and a guess at the reward, frozen from unit number `start` on.

    With a `floor`, each unit has probabilities of its own, and these are their expected means.
    """

    start: int
    probabilities: tuple[float, ...]
    baseline: float
    floor: float | None

    @property
    def common(self) -> tuple[float, ...]:
        """What no unit's probabilities are below, but for arms that are not available to it."""
        if self.floor is None:
            return self.probabilities
        return tuple(self.floor * (share > 0) for share in self.probabilities)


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
        self.frozen: tuple[int, Beliefs] | None = None
        """The start of an epoch, and the model that it draws by."""
        self._read = _COUNTS.format(_SERVER_TIME * database.is_postgres)
        self._lock = self._read + " FOR UPDATE" * database.is_postgres

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        """Load the counts, and for a writer hold off all others."""
        with self.database.lock:
            frozen = self.frozen  # Its epoch was committed, and it is slow to fit again.
            try:
                with self.database.transaction(write=write):
                    self.load(write=write)
                    yield
            except BaseException:
                self.forget()  # What was cached may have been rolled back.
                self.frozen = frozen
                raise

    def forget(self) -> None:
        """Drop the cached rows."""
        self._arms = self._epoch = self.frozen = None

    def load(self, *, write: bool) -> None:
        """Read the counts and the time."""
        found = self.database.rows(self._lock if write else self._read, self.key)
        if found and found[0][1] != FORMATS[-1]:
            raise newer_format(self.database, str(found[0][1]))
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
            query = (
                "SELECT probabilities, baseline, floor FROM regretless_epochs WHERE experiment = ?"
            )
            [(text, *rest)] = self.database.rows(f"{query} AND start = ?", self.key, start)
            self._epoch = Epoch(start, vector(text), *rest)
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


_RANGE = "d.experiment = ? AND d.position >= ? AND d.position < ?"
_ITS_OWN = "r.experiment = d.experiment AND r.position = d.position"
_OPEN = (
    f"SELECT d.position FROM regretless_decisions d WHERE {_RANGE} AND d.time + ? >= ? AND "
    f"((SELECT 1 FROM regretless_rewards r WHERE {_ITS_OWN} AND r.id = '') IS NULL{{}}) "
    "ORDER BY d.position LIMIT 1"
)
_UNMEASURED = f" OR (SELECT count(*) FROM regretless_measurements r WHERE {_ITS_OWN} AND r.id = '')"
_IN_TIME = (
    "SELECT r.position, r.value, r.id = '' FROM regretless_rewards r WHERE "
    f"{_RANGE.replace('d.', 'r.')} AND "
    f"r.time <= (SELECT d.time FROM regretless_decisions d WHERE {_ITS_OWN}) + ?"
)
_DRAWS = f"SELECT arm, probabilities FROM regretless_decisions d WHERE {_RANGE} ORDER BY position"


def first_open(ledger: Ledger, start: int, end: int) -> int:
    """Return the first of these units that may still be rewarded or measured, or else `end`."""
    metrics = len(ledger.settings.measured)
    query = _OPEN.format(f"{_UNMEASURED} < {metrics}" if metrics else "")
    found = ledger.database.rows(query, ledger.key, start, end, ledger.settings.window, ledger.now)
    return int(found[0][0]) if found else end


def rewards_in_time(ledger: Ledger, start: int, end: int) -> dict[int, float]:
    """Return the total of each unit that was rewarded within its window, before any cap."""
    return summed(ledger.database.rows(_IN_TIME, ledger.key, start, end, ledger.settings.window))


def summed(rows: Sequence[tuple[int, float, object]]) -> dict[int, float]:
    """Add up the values, second in each row, by the position that is first."""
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


def widen(evidence: PairStatistics, arms: Sequence[object]) -> None:
    """Make room for arms that were added since."""
    for _ in range(len(arms) - evidence.n_arms):
        evidence.add_arm()


def add_units(ledger: Ledger, evidence: PairStatistics, epoch: Epoch, end: int) -> None:
    """Add an epoch's units before `end` to the evidence, in groups that shared probabilities."""
    low, high = ledger.settings.reward_range
    rewards = np.full(end - epoch.start, ledger.settings.default)
    rows = ledger.database.rows(_IN_TIME, ledger.key, epoch.start, end, ledger.settings.window)
    totals = summed(rows)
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
    # A mask or a context raises some arms' probabilities. It must not raise its units' say.
    common = np.array(epoch.common)
    counts, sums, squares = map(by_group, (None, scaled, scaled**2))
    masked = common if any(groups) else None
    OVERLAP.run(evidence, probabilities, epoch.baseline, counts, sums, squares, common=masked)
    closed = cells[[position - epoch.start for position, _, whole in rows if whole]] % width
    evidence.open[:width] += counts.sum(axis=0) - np.bincount(closed, minlength=width)
    if not ledger.settings.range_declared and (excess := rewards - rewards.clip(low, high)).any():
        evidence.add_excess(probabilities, by_group(excess), by_group(excess**2), common)
