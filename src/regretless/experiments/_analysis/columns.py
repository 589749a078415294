"""Which column of a log holds what."""

import re
from dataclasses import dataclass, field, fields

import numpy as np

from regretless._core.errors import InputError
from regretless._tables.frames import column, titles
from regretless._tables.labels import Names, listed, quoted, unescaped
from regretless._tables.options import flag
from regretless._tables.table import Table

_USUAL = {
    "arm": "arm variant variation treatment group action version bucket item item_id",
    "reward": "reward converted conversion conversions new_conversions click clicks clicked "
    "successes outcome revenue",
    "period": "period day date week",
    "probability": "probability propensity pscore",
    "count": "units users new_users visitors impressions trials count n",
    "squares": "squares sum_of_squares",
    "unit": "unit unit_id user user_id visitor_id customer_id",
}
_EXPERIMENT = "experiment experiment_id experiment_name test_id test_name"
_PER_ARM = re.compile(r"(?:probability|propensity|prob|p)[ _:.\[(-]+(.+?)[\])]?", re.I | re.S)


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Positions in the log. `probabilities` maps each arm's name to its own column."""

    arm: int
    reward: int
    period: int | None = None
    probability: int | None = None
    count: int | None = None
    squares: int | None = None
    baseline: int | None = None
    pending: int | None = None
    target: int | None = None
    unit: int | None = None
    probabilities: dict[str, int] = field(default_factory=dict)

    def numeric(self) -> list[int]:
        """Return the columns to read as numbers."""
        chosen = None if self.probabilities else self.probability
        single = self.reward, chosen, self.count, self.squares, self.target
        used = [c for c in (*single, self.baseline, self.pending) if c is not None]
        return [*used, *self.probabilities.values()]

    def note(self, head: Table) -> str:
        """Say which columns were used."""
        roles = [(f.name, getattr(self, f.name)) for f in fields(self) if f.name != "unit"]
        used = [f"{role} {quoted(titles(head)[c])}" for role, c in roles if isinstance(c, int)]
        every = ["a probability for each arm"] * bool(self.probabilities)
        return f"Columns: {', '.join(used + every)}."


def find_columns(head: Table, **named: str | None) -> Columns:
    """Take the columns that were named, and for the others any with a usual name.

    An empty name says that the log has no such column.
    """
    found: dict[str, int] = {}
    for role, name in named.items():
        if name:
            place = column(head, role, name)
            if place in found.values():
                raise InputError(f"{head.name}: {quoted(name)} was named for two purposes.")
            found[role] = place
    for role, usual in _USUAL.items():
        if role in found or named.get(role) == "" or (role == "count" and _has_units(head)):
            continue
        guess = head.find(*usual.split())
        if guess is not None and guess not in found.values():
            found[role] = guess
        elif role in ("arm", "reward"):
            found[role] = column(head, role, role)
    each = {} if named.get("probability") == "" else _per_arm(head, found)
    if each and (baseline := head.find("baseline")) is not None and "probability" in found:
        found["baseline"] = baseline  # These columns are those of our own export.
        if (pending := head.find("pending")) is not None:
            found["pending"] = pending
    return Columns(probabilities=each, **found)


def require_one_experiment(head: Table, columns: Columns) -> None:
    """Arm B of one test is not arm B of another, unless the user makes the tests periods."""
    place = head.find(*_EXPERIMENT.split())
    if place is None or place in (columns.arm, columns.period):
        return
    if len(names := dict.fromkeys(filter(None, head.column(place)))) > 1:
        raise head.error(
            None,
            place,
            f"the log holds several experiments ({listed(names, 3)}). Keep the rows of one. "
            f"If each arm is the same in all of them, name this column with {flag('period')}.",
        )


def _has_units(head: Table) -> bool:
    return head.find(*_USUAL["unit"].split()) is not None


def _per_arm(head: Table, found: dict[str, int]) -> dict[str, int]:
    """Find columns such as p_A and p_B, but not a stray p_value."""
    matches = ((_PER_ARM.fullmatch(title), c) for c, title in enumerate(titles(head)))
    each = {m[1]: c for m, c in matches if m and c not in (found["arm"], found["reward"])}
    names = Names(list(each))
    seen = np.unique(head.cells[:5000, found["arm"]]).tolist()
    if len(each) < 2 or all(names.find(unescaped(arm)) is None for arm in seen):
        return {}
    return {name: c for name, c in each.items() if name.lower() != "value" or name in seen}
