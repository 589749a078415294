"""What the names of a log's columns suggest. `roles` then goes by what the columns hold."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from typing import Literal

import numpy as np

from regretless._core.errors import InputError
from regretless._io.keys import BLANK
from regretless._io.labels import Names, key, listed, quoted, unescaped
from regretless._io.options import flag
from regretless._io.reading import column, titles
from regretless._io.spelling import looks_numeric
from regretless._io.table import Table
from regretless._numerics.arrays import Floats

EACH_ROW = -1
"""As the column of units: every row totals one unit."""

USUAL = {
    "arm": "arm variant variation treatment group action version bucket item item_id",
    "reward": "reward converted conversion conversions new_conversions click clicks clicked "
    "successes outcome revenue",
    "period": "period day date week",
    "probability": "probability propensity pscore",
    "count": "units users new_users visitors impressions trials count n",
    "squares": "squares sum_of_squares",
    "experiment": "experiment experiment_id experiment_name test_id test_name",
}
_HARMS = (
    "cost costs loss losses error errors latency failure failures failed crash crashes crashed "
    "churn churned bounce bounces bounced complaint complaints defect defects "
    "refund refunds unsubscribe unsubscribed unsubscribes"
)
_MAYBE_HARMS = (
    "delays waits waiting load cancelled canceled cancellations abandoned timeouts deaths"
)
_QUALIFIERS = (
    "a b ab test experiment exp assigned id name label key is has did flag total sum n num number "
    "of count unique rate mean avg average median p50 p90 p95 p99 ms s sec seconds usd eur gbp "
    "amount per user"
)
"""Words that leave the meaning of a name as it is."""
_PEOPLE = "unit user visitor customer client person member account anonymous player uid uuid"
_ROW_NAMES = {"", *f"{USUAL['period']} id index round time timestamp user row".split()}
_ARM_WORDS = {*USUAL["arm"].split(), "control", "test", "baseline", "old", "new"}
_PER_ARM = re.compile(
    r"(probability|propensity|prob|p|common)(?:_(.+)| *[\[(](.+)[\])]|[ :.-]+(.+))", re.I | re.S
)


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Positions in the log.

    Attributes
    ----------
    arm
        None for a log from before the experiment.
    measures, samples
        Further columns to add up for each unit, and those of them whose single values are needed.
    traits, labels
        Columns of numbers, and of names, that describe a unit.
    probabilities, common
        Each arm's name, with the column of its probability, and of that before any restriction.
    encoding
        What `probability` holds, if not the probability itself.
    nobody
        The key of an id that stands for all units without one.
    opposite
        The arm, of two, for which `probability` is the other arm's.
    frequency
        Whether `count` says how many units each had the reward, not how many shared it.
    settled
        The roles that the user named, or said that no column has.
    """

    arm: int | None
    reward: int
    period: int | None = None
    probability: int | None = None
    count: int | None = None
    squares: int | None = None
    unit: int | None = None
    baseline: int | None = None
    pending: int | None = None
    uncapped: int | None = None
    late: int | None = None
    target: int | None = None
    context: int | None = None
    measures: tuple[int, ...] = ()
    samples: tuple[int, ...] = ()
    traits: tuple[int, ...] = ()
    labels: tuple[int, ...] = ()
    probabilities: dict[str, int] = field(default_factory=dict)
    common: dict[str, int] = field(default_factory=dict)
    encoding: Literal["percent", "inverse"] | None = None
    nobody: float = BLANK
    opposite: str | None = None
    frequency: bool = False
    settled: frozenset[str] = frozenset()

    @property
    def any_time(self) -> bool:
        """Whether probabilities were logged."""
        return self.probability is not None or bool(self.probabilities)

    def numeric(self) -> list[int]:
        """Return the columns to read as numbers."""
        chosen = None if self.probabilities else self.probability
        single = self.reward, chosen, self.count, self.squares, self.target
        exported = self.baseline, self.pending, self.uncapped, self.late
        used = [place for place in (*single, *exported) if place is not None]
        used += [*self.probabilities.values(), *self.common.values(), *self.measures, *self.traits]
        return list(dict.fromkeys(used))

    def roles(self) -> dict[str, int]:
        """Return the single columns that are used."""
        places = ((each.name, getattr(self, each.name)) for each in fields(self))
        return {role: place for role, place in places if type(place) is int and place >= 0}

    def notes(self, head: Table) -> list[str]:
        """Say which columns were used, and which not."""
        names, roles = titles(head), self.roles()
        used = [f"{role} {quoted(names[place])}" for role, place in roles.items()]
        used += ["a probability for each arm"] * bool(self.probabilities)
        if further := [*self.measures[1:], *self.traits, *self.labels]:
            used.append(f"and {listed((names[place] for place in further), 20)}")
        spare = sorted(set(range(head.width)) - {*roles.values(), *self.numeric(), *self.labels})
        unused = ", ".join(quoted(names[place]) for place in spare)
        return [f"Columns: {', '.join(used)}.", *[f"Not used: {unused}."] * bool(spare)]


def decoded(values: Floats, encoding: str | None) -> Floats:
    """Return the probabilities that percentages or inverse-probability weights stand for."""
    if encoding == "inverse":
        return 1 / np.maximum(values, 1e-100)
    return values / 100 if encoding else values


def words(title: str) -> set[str]:
    """Split a name such as "totalUsers" or "test group" into lower-case words."""
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", title).lower()))


def names_units(title: str) -> bool:
    """Whether a name such as "user" or "anonymous_id" suggests that its column holds ids."""
    said = words(re.sub(r"(?i)(?<=[a-z]{4})id$", " id", title))
    return bool(said & set(_PEOPLE.split())) and (len(said) == 1 or bool(said & {"id", "key"}))


def find_columns(head: Table, taken: Collection[int] = (), /, **named: str | None) -> Columns:
    """Take the columns that were named, and for the others any with a usual name.

    An empty name says that the log has no such column. Those `taken` hold no counts or chances.
    """
    found: dict[str, int] = {}
    for role, name in named.items():
        if name:
            place = column(head, role, name)
            if place in found.values():
                raise InputError(f"{head.name}: {quoted(name)} was named for two purposes.")
            found[role] = place
    people = "unit" in found or any(map(names_units, titles(head)))
    for role in ("arm", "reward", "period", "probability", "count", "squares"):
        if role in found or named.get(role) == "" or (role == "count" and people):
            continue
        guess = usual(head, role, found)
        if guess in taken and role not in ("arm", "period"):
            guess = None
        if guess is not None or role in ("arm", "reward"):
            found[role] = column(head, role, role) if guess is None else guess
    each = {} if named.get("probability") == "" else _per_arm(head, found)
    each = {name: place for name, place in each.items() if place not in taken}
    common = {}
    if each and (baseline := head.find("baseline")) is not None and "probability" in found:
        found["baseline"] = baseline  # These columns are those of our own export.
        roles = ["pending", *(() if named.get("reward") else ("uncapped", "late"))]
        found |= {role: own for role in roles if (own := head.find(role)) is not None}
        common = _per_arm(head, found, common=True)
    settled = frozenset(role for role, name in named.items() if name is not None)
    return Columns(probabilities=each, common=common, settled=settled, **{"arm": None} | found)  # type: ignore[arg-type]


def arm_columns(head: Table, *, surely: bool) -> list[int]:
    """Return the columns of numbers, if the user says or their names show that they are arms.

    Such names differ only in a number or a letter, or are words such as control and treatment.
    """
    names = titles(head)
    places = [
        place
        for place, name in enumerate(names)
        if not (words(name) or {""}) & _ROW_NAMES and any(map(looks_numeric, {*head.column(place)}))
    ]
    stems = [{w for w in words(re.sub(r"\d", "", names[place])) if len(w) > 1} for place in places]
    marked = all(stem == stems[0] for stem in stems) or all(stem <= _ARM_WORDS for stem in stems)
    return places if len(places) > 1 and (surely or marked) else []


def usual(head: Table, role: str, taken: dict[str, int]) -> int | None:
    """Find a free column with a role's usual name; for arm and reward, perhaps qualified."""
    names = USUAL[role].split()
    if (exact := head.find(*names)) is not None and exact not in taken.values():
        return exact
    if role not in ("arm", "reward"):
        return None
    names += _HARMS.split() * (role == "reward")
    cores = [words(title) - set(_QUALIFIERS.split()) for title in titles(head)]
    for name in names:
        fitting = [c for c, core in enumerate(cores) if core == {name} and c not in taken.values()]
        if fitting:
            return fitting[0] if len(fitting) == 1 else None
    return None


def is_harm(title: str) -> bool:
    """Whether a name plainly says that less is better."""
    said, harms = words(title), set(_HARMS.split())
    return bool(said & harms) and said <= harms | set(_QUALIFIERS.split())


def lower_is_better(head: Table, reward: int) -> bool:
    """Whether the reward's name says that it is a cost. A name that half says so is an error."""
    said = words(titles(head)[reward])
    if not {*said, *(f"{word}s" for word in said)} & set(f"{_HARMS} {_MAYBE_HARMS}".split()):
        return False
    if is_harm(titles(head)[reward]):
        return True
    raise head.error(
        None,
        reward,
        f"this may be something to lower or to raise. Pass {flag('minimize')}, or --maximize "
        "(minimize=False).",
    )


def _per_arm(head: Table, found: dict[str, int], *, common: bool = False) -> dict[str, int]:
    """Find columns such as p_A and p_B, but not a stray p_value."""
    matches = ((_PER_ARM.fullmatch(title), c) for c, title in enumerate(titles(head)))
    each = {
        (m[2] or m[3] or m[4]).strip(): c
        for m, c in matches
        if m and (key(m[1]) == "common") == common and c not in (found["arm"], found["reward"])
    }
    seen = [unescaped(arm) for arm in np.unique(head.cells[:, found["arm"]]).tolist()]
    names = Names(list(each))
    if len(each) < 2 or all(names.find(arm) is None for arm in seen):
        return {}
    return {name: c for name, c in each.items() if name.lower() != "value" or name in seen}
