"""What an experiment is set up with, what its calls return, and how they fail."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from numbers import Integral
from typing import Any
from uuid import UUID

import numpy as np

from regretless._core.errors import InputError, number
from regretless._io.labels import key, listed, quoted
from regretless.experiments._analysis.card import Card
from regretless.experiments._checkers.looks import Looks
from regretless.experiments._policy import Context, checked_context
from regretless.experiments._sequences.methods import Goal
from regretless.experiments._standings import LARGEST_AMOUNT, Plain

Id = str | int | UUID

REWARD = "reward"
MOST_ARMS = 200
_MOST_METRICS = 50
_LONGEST_TEXT = 500
"""In characters. PostgreSQL indexes at most 2,704 bytes, and a character can take four."""


def identifier(what: str, value: object) -> str:
    """Return an id or a name as the text that is stored, so that 7 and "7" are one unit."""
    if not isinstance(value, str):
        if isinstance(value, bool) or not isinstance(value, Integral | UUID):
            raise InputError(f"{what} must be text or a whole number, not {value!r:.60}.")
        value = str(value)
    if not 0 < len(value) <= _LONGEST_TEXT or value.isspace():
        raise InputError(f"{what} must have 1 to {_LONGEST_TEXT} characters, not {quoted(value)}.")
    if "\0" in value or not (value.isascii() or value.encode(errors="ignore").decode() == value):
        raise InputError(f"{what} {quoted(value)} holds a null or is not valid Unicode.")
    return str(value)


def items(what: str, values: object) -> list[Any]:
    """Return a collection as a list. One string would be taken letter by letter."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list, not {values!r:.60}.")
    return list(values)


def amount(value: object) -> float:
    """Validate a reward. True and False are 1 and 0."""
    if type(value) in (int, float, bool, np.bool_) and abs(value) <= LARGEST_AMOUNT:  # type: ignore[arg-type]
        return float(value)  # type: ignore[arg-type]
    return number("A reward", value, -LARGEST_AMOUNT, LARGEST_AMOUNT)


@dataclass(frozen=True, kw_only=True)
class Settings(Plain):
    """What was declared before the first unit. `Experiment.create` explains each.

    `range_declared` says whether totals outside the range are capped (True) or refused (False).
    It is None for 0 to 1 in a store of format 1, which did not keep that. Totals are then capped,
    and a verdict that the full amounts may reverse is withheld.
    """

    goal: Goal
    control: str | None
    reward_range: tuple[float, float]
    window: float
    default: float
    tol: float
    confidence: float
    range_declared: bool | None = True
    metrics: tuple[str, ...] = ()
    per: str | None = None
    guardrails: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    segment: str | None = None
    cap: float | None = None
    expected_size: int | None = None
    least_effect: float | None = None
    planned_end: int | None = None

    @cached_property
    def card(self) -> Card:
        """What the scorecard shows. A name with no slash or bracket in it is one to record."""
        return Card.parsed(
            [REWARD + f"/{self.per}" * bool(self.per), *self.metrics],
            self.guardrails,
            self.covariates,
            self.segment,
            self.cap,
            lambda name: None if {*name} & {*"/()"} else name,
        )

    @cached_property
    def looks(self) -> Looks:
        """What was stated of the experiment's size."""
        return Looks.of(False, self.expected_size, self.least_effect, self.planned_end)

    @cached_property
    def measured(self) -> tuple[str, ...]:
        """The names under which values may be recorded, besides the reward."""
        return tuple(name for name in self.card.columns if name != REWARD)

    @property
    def is_exact(self) -> bool:
        """Whether the verdict comes from the exact sequence, and not by normal approximation."""
        return not self.looks.any_time and self.card.is_direct

    def checked_metric(self, name: str | None) -> str | None:
        """Validate the name of a metric. None stands for the reward."""
        if name is None or (name := identifier("A metric", name)) in self.measured:
            return name
        declared = f"declares {listed(self.measured, _MOST_METRICS) or 'none'}"
        raise InputError(
            f"There is no metric {quoted(name)}: the experiment {declared}. "
            "For the reward, name none. Metrics are declared at the start."
        )


def checked_settings(settings: Settings) -> Settings:
    """Validate what a new experiment's scorecard names, and hold its numbers as JSON does."""
    names, card, looks = settings.measured, settings.card, settings.looks
    if len(names) > _MOST_METRICS:
        raise InputError(f"There may be {_MOST_METRICS} metrics, not {len(names):,}.")
    for place, name in enumerate(names):
        if {*identifier("A metric", name)} & {*"/()"}:
            raise InputError(
                f"{quoted(name)} is no metric. Give a name, a ratio such as clicks/views, or one "
                "of sum(C), any(C), mean(C), median(C) and p95(C)."
            )
        if key(name) in map(key, [REWARD, *names[:place]]):
            raise InputError(f"{quoted(name)} names the reward or another metric. Rename it.")
    checked_context(dict.fromkeys(filter(None, (*card.covariates, card.segment))))
    stated = {"expected_size": looks.size, "least_effect": looks.effect, "planned_end": looks.end}
    return replace(settings, cap=card.cap, **stated)  # type: ignore[arg-type]


def checked_contexts(contexts: Any) -> list[Context]:
    """Validate a context for each unit, given as a list or as the rows of a DataFrame."""
    if hasattr(contexts, "columns"):
        import narwhals

        try:
            contexts = narwhals.from_native(contexts, eager_only=True).iter_rows(named=True)
        except (TypeError, ValueError) as error:
            raise InputError(f"contexts cannot be read as a DataFrame: {error}") from None
    return list(map(checked_context, items("contexts", contexts)))


def checked_arms(arms: Iterable[Id]) -> list[str]:
    """Validate the names of a new experiment's arms."""
    names = [identifier("An arm's name", arm) for arm in items("arms", arms)]
    if not 2 <= len(names) <= MOST_ARMS:
        raise InputError(f"An experiment needs 2 to {MOST_ARMS} arms, not {len(names):,}.")
    for place, name in enumerate(names):
        if name in names[:place]:
            raise InputError(f"Two arms are named {quoted(name)}. Rename one.")
    return names


def checked_window(window: float | timedelta) -> float:
    """Return an attribution window in seconds."""
    seconds = window.total_seconds() if isinstance(window, timedelta) else window
    return number("The window, in seconds,", seconds, 0, above=True)


@dataclass(frozen=True, slots=True)
class Assignment:
    """A unit's arm, with the exact probabilities it was drawn from. `new` is False on a return."""

    unit: str
    arm: str
    probability: float
    probabilities: Mapping[str, float]
    new: bool

    def to_dict(self) -> dict[str, Any]:
        """Return the assignment as JSON-ready data."""
        return {
            "unit": self.unit,
            "arm": self.arm,
            "probability": self.probability,
            "probabilities": dict(self.probabilities),
            "new": self.new,
        }


@dataclass(frozen=True, slots=True)
class Receipt(Plain):
    """What became of a reward.

    Attributes
    ----------
    new
        False if this very reward was already recorded, so that nothing changed.
    late
        It came after the unit's window had closed. It is logged, and changes no effect.
    capped
        The unit's total is outside the declared range, and counts as the nearer end.
    """

    unit: str
    new: bool
    late: bool
    capped: bool


@dataclass(frozen=True, kw_only=True)
class Totals(Plain):
    """Counts of what an experiment has been told.

    Attributes
    ----------
    assigned, probabilities
        By arm: its units so far, and its share in the current epoch.
    n_pending
        Units that `status` does not count yet: they, or an earlier unit, may still be rewarded.
    n_rewards, n_late
        Distinct rewards, and how many of them came after their window.
    n_capped
        Units whose total is outside the declared range.
    """

    n_units: int
    n_pending: int
    n_rewards: int
    n_late: int
    n_capped: int
    assigned: Mapping[str, int]
    probabilities: Mapping[str, float]
    paused: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Snapshot(Plain):
    """How things stood when the first `n_units` units had final rewards.

    `time` is when the last of them was assigned, in seconds since 1970, and `probabilities` is
    the allocation then. `effects` and `intervals` are by arm, as in `ArmStanding`.
    """

    n_units: int
    time: float
    probabilities: Mapping[str, float]
    effects: Mapping[str, float | None]
    intervals: Mapping[str, tuple[float, float] | None]


@dataclass(frozen=True)
class Favoured:
    """The latest units whose `feature` has a `value`, and the arm that is favoured for most.

    `share` is their part of all units, and `agreement` the part of them for which that arm is
    favoured. `feature` is None if no single one tells much.
    """

    feature: str | None
    value: str
    share: float
    arm: str
    agreement: float


@dataclass(frozen=True, kw_only=True)
class Personalisation(Plain):
    """How the policy has done, on units that it had not yet learnt from. None until there are any.

    Attributes
    ----------
    earned
        An estimate of the mean reward had each unit got the arm then favoured for its context.
    best_arm, gain, interval
        The best single arm for the same units, and how much more than it the favoured arms earn.
        The interval holds at any time, with a risk of its own beside that of the effects.
    unused
        The features that have been too rare or too even to learn from, or found no room.
    """

    earned: float | None = None
    best_arm: str | None = None
    gain: float | None = None
    interval: tuple[float, float] | None = None
    favoured: tuple[Favoured, ...]
    unused: tuple[str, ...]


@dataclass(frozen=True)
class Overview:
    """What a status holds beside the standings, as of `time`. JSON has it as "experiment"."""

    name: str
    settings: Settings
    totals: Totals
    time: float
    snapshots: tuple[str, ...]
    """As JSON, which only a chart has to parse."""
    personalisation: Personalisation | None

    def history(self) -> tuple[Snapshot, ...]:
        """Return the snapshots, oldest first."""
        return tuple(
            replace(
                point, intervals={arm: e and (e[0], e[1]) for arm, e in point.intervals.items()}
            )
            for point in (Snapshot(**json.loads(text)) for text in self.snapshots)
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the name, settings and counts as JSON-ready data."""
        policy = {"personalisation": self.personalisation and self.personalisation.to_dict()}
        return {"name": self.name, **self.settings.to_dict(), **self.totals.to_dict(), **policy}


class UnknownUnitError(InputError):
    """A reward names a unit that was never assigned."""


class ConflictingRewardError(InputError):
    """A reward contradicts one that is already recorded."""


class StoreError(OSError):
    """The store cannot be reached or written. The call took effect wholly or not at all.

    `temporary` is False if trying again cannot help, as with a wrong password or a damaged file.
    """

    temporary = True
