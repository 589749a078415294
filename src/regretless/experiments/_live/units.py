"""A stretch of an experiment's log as arrays, with an entry for each unit."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless.experiments._live.ledger import Ledger, rewards_in_time, summed, vector
from regretless.experiments._policy import Context

_DECISIONS = (
    "SELECT unit, time, epoch, arm, probabilities, context FROM regretless_decisions "
    "WHERE experiment = ? AND position >= ? AND position < ? ORDER BY position"
)
_MEASURED = (
    "SELECT r.position, r.value, r.metric FROM regretless_measurements r "
    "JOIN regretless_decisions d ON d.experiment = r.experiment AND d.position = r.position "
    "WHERE r.experiment = ? AND r.position >= ? AND r.position < ? AND r.time <= d.time + ? "
    "ORDER BY r.position"
)


class Stretch(NamedTuple):
    """Units in the order of assignment. Only what came within their windows is here.

    Attributes
    ----------
    probabilities, common
        By unit and arm: what it was drawn from, and what all units of its epoch shared, as
        `PairStatistics.add` takes them. Arms that were added later have 0.
    floor
        Every live arm's least probability, if the draw went by the context; otherwise 0.
    baseline, reward, total
        In units of reward: the guess before the draw, what the unit counts for, and the sum of
        its rewards, which is NaN if it has none.
    metrics, values
        By metric: each unit's total, or NaN; and for all single values, whose they are, as places
        in these arrays, and the values.
    """

    names: tuple[str, ...]
    times: tuple[float, ...]
    arm: Indices
    probabilities: Floats
    common: Floats
    floor: Floats
    baseline: Floats
    reward: Floats
    total: Floats
    metrics: dict[str, Floats]
    values: dict[str, tuple[Indices, Floats]]
    contexts: list[Context]


def read_units(ledger: Ledger, start: int, end: int, arms: int | None = None) -> Stretch:
    """Read one unit or more, inside a transaction. `arms` is by default as many as the last had."""
    settings, (low, high) = ledger.settings, ledger.settings.reward_range
    rows = ledger.database.rows(_DECISIONS, ledger.key, start, end)
    names, times, starts, drawn, own, contexts = zip(*rows, strict=True)
    firsts, epoch = np.unique(starts, return_inverse=True)
    epochs = [ledger.epoch(first) for first in firsts.tolist()]
    common = np.zeros((len(epochs), arms or len(epochs[-1].probabilities)))
    for shared, one in zip(common, epochs, strict=True):
        shared[: len(one.common)] = one.common
    probabilities = common[epoch]
    for place, text in enumerate(own):
        if text:
            probabilities[place, : len(vector(text))] = vector(text)

    def by_unit(totals: dict[int, float]) -> Floats:
        found = np.full(end - start, np.nan)
        found[np.fromiter(totals, np.int64) - start] = list(totals.values())
        return found

    total, metrics, values = by_unit(rewards_in_time(ledger, start, end)), {}, {}
    if settings.measured:
        rows = ledger.database.rows(_MEASURED, ledger.key, start, end, settings.window)
    for metric in settings.measured:
        its = [row for row in rows if row[2] == metric]
        places, amounts = np.array([row[:2] for row in its]).reshape(-1, 2).T
        metrics[metric] = by_unit(summed(its))
        values[metric] = places.astype(np.int64) - start, amounts
    return Stretch(
        names,
        times,
        np.array(drawn),
        probabilities,
        common[epoch],
        np.array([one.floor or 0.0 for one in epochs])[epoch],
        low + (high - low) * np.array([one.baseline for one in epochs])[epoch],
        np.where(np.isnan(total), settings.default, total.clip(low, high)),
        total,
        metrics,
        values,
        parsed(contexts),
    )


def parsed(contexts: Sequence[str | None]) -> list[Context]:
    """Read logged contexts, in one call for speed."""
    return json.loads(f"[{','.join(text or '{}' for text in contexts)}]")  # type: ignore[no-any-return]


def read_contexts(ledger: Ledger, start: int, end: int) -> list[Context]:
    """Read only the contexts of these units."""
    query = "SELECT context FROM regretless_decisions WHERE experiment = ? AND position >= ?"
    rows = ledger.database.rows(
        f"{query} AND position < ? ORDER BY position", ledger.key, start, end
    )
    return parsed([text for (text,) in rows])
