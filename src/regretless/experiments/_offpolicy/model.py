"""The policy to evaluate, and the answer of an off-policy evaluation."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.result import Row
from regretless._io.labels import Names, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import MAX_CELLS, flag
from regretless._io.reading import column, open_table, titles
from regretless._numerics.arrays import Floats
from regretless.experiments._standings import ROUNDING, Plain


@dataclass(frozen=True, kw_only=True, repr=False)
class PolicyValue(Plain):
    """The mean reward that a target policy would have earned on a log's units.

    Attributes
    ----------
    answerable, reasons
        Whether the log can answer the question, and if not, why.
    estimate
        The chosen estimator's figure; None if the log cannot answer.
    interval
        Holds at any time, however large the weights. None if the log cannot answer.
    approximate_interval
        The normal interval around `snips`: narrower, for one look, and with no guarantee.
    ips, snips, direct, doubly_robust
        Each estimator's figure, even where it means nothing. `direct` is the reward model alone.
    logged_mean
        What the policy that ran earned.
    mean_weight, max_weight, effective_sample_size
        A weight is the target's probability of the logged arm over the logged one.
    """

    answerable: bool
    reasons: tuple[str, ...]
    estimate: float | None = None
    interval: tuple[float, float] | None = None
    approximate_interval: tuple[float, float] | None = None
    ips: float | None = None
    snips: float | None = None
    direct: float | None = None
    doubly_robust: float | None = None
    logged_mean: float | None = None
    n_units: int = 0
    mean_weight: float = 0.0
    max_weight: float = 0.0
    effective_sample_size: float = 0.0
    sentence: str
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return self.sentence

    def _rows(self) -> Iterator[Row]:
        yield "quantity", "value"
        yield "answerable", "yes" if self.answerable else "no"
        for name, value in asdict(self).items():
            if name.endswith("interval") and value:
                yield from ((f"{name}_low", value[0]), (f"{name}_high", value[1]))
            elif isinstance(value, int | float) and not isinstance(value, bool):
                yield name, value


@dataclass(frozen=True)
class Target:
    """Shares by context, then by arm. The context is "" where the policy has none."""

    shares: Mapping[str, Mapping[str, float]]
    context: str | None = None

    def over(self, contexts: Sequence[str], arms: Sequence[str]) -> tuple[Floats, list[str]]:
        """Return a row per context, and the arms that the target plays but the log lacks."""
        table = np.zeros((len(contexts), len(arms)))
        named, known, absent = Names(arms), Names(list(self.shares)), dict[str, None]()
        rows = list(self.shares.values())
        for row, context in enumerate(contexts):
            place = known.find(context) if self.context else 0
            if place is None:
                raise InputError(
                    f"The target says nothing about {self.context} {quoted(context)}, which is "
                    "in the log. Add its rows."
                )
            for arm, share in rows[place].items():
                if (found := named.find(arm)) is not None:
                    table[row, found] += share
                elif share:
                    absent[arm] = None
        return table, list(absent)


def unplayable(absent: Sequence[str], barred: Sequence[str], arms: Sequence[str]) -> list[str]:
    """Object to a target's arms that the log lacks, or that some of its units could not have."""
    reasons = [f"it never tried {listed(absent)}; its arms are {listed(arms)}"] * bool(absent)
    return reasons + [f"some units had no chance of getting {listed(barred)}"] * bool(barred)


def normalized(what: str, shares: Mapping[Any, Any]) -> dict[str, float]:
    """Validate probabilities by arm."""
    found = {str(a): number(f"{what} for {quoted(str(a))}", p, 0, 1) for a, p in shares.items()}
    total = sum(found.values())
    if abs(total - 1) > ROUNDING:
        raise InputError(f"{what} adds up to {total:.6g}, not 1. Correct it, or add missing arms.")
    return {arm: share / total for arm, share in found.items()}


def target_of(
    given: Any, arm: str, log_titles: Sequence[str], decimal: str | None
) -> Target | None:
    """Read a mapping, a table or an arm's name. None stands for "uniform"."""
    if isinstance(given, Mapping):
        return Target({"": normalized("The target's probability", given)})
    if isinstance(given, str) and given.lower() == "uniform":
        return None
    if isinstance(given, int) or (isinstance(given, str) and not _names_file(given)):
        return Target({"": {str(given): 1.0}})
    table = open_table(given, None, MAX_CELLS)
    arms = column(table, "arm", None, (arm, "arm", "variant", "action"))
    shares = table.find("probability", "share", "target", "propensity", "weight", "p")
    if shares is None:
        raise InputError(f'{table.name}: no column is named "probability". Add or rename one.')
    others = [c for c in range(table.width) if c not in (arms, shares)]
    if len(others) > 1 or any(Names(log_titles).find(titles(table)[c]) is None for c in others):
        raise InputError(
            f"{table.name}: besides arm and probability, {flag('target')} may have one column, "
            f"which the log has too. Found {listed(titles(table)[c] for c in others)}."
        )
    values = read_numbers([table[:, [shares]]], decimal)[0][0].floats[:, 0].tolist()
    contexts = table.column(others[0]) if others else [""] * table.height
    found: dict[str, dict[str, float]] = {}
    for row, (context, name) in enumerate(zip(contexts, table.column(arms), strict=True)):
        if unescaped(name) in found.setdefault(context, {}):
            raise table.error(row, arms, f"{quoted(name)} is listed twice. Remove one row.")
        found[context][unescaped(name)] = values[row]
    for context, own in found.items():
        place = f" in {quoted(context)}" if others else ""
        found[context] = normalized(f"{table.name}: the probability{place}", own)
    return Target(found, titles(table)[others[0]] if others else None)


def _names_file(text: str) -> bool:
    tables = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
    return text.lower().endswith(tables) or os.path.isfile(text)  # noqa: PTH113 (never raises)
