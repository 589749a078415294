"""The answer to every question on sharing a cost or a gain."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.result import Row
from regretless._numerics.arrays import Floats, frozen

_SHOWN = 8


@dataclass(frozen=True)
class Complaint:
    """A group's `value` on its own, and its `share` of the split.

    `excess` is what it would gain by leaving. Below 0, it is better off staying.
    """

    members: tuple[str, ...]
    value: float
    share: float
    excess: float


@dataclass(frozen=True)
class WeightedGroup:
    """One group of a proof that no split is stable. Each player's `weight`s add up to 1."""

    members: tuple[str, ...]
    value: float
    weight: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Split:
    """Each player's share, and whether any group would rather leave.

    Attributes
    ----------
    players, shares
        In the same order. If `cost` is true, the shares are payments.
    alone
        Each player's value on its own, if that is known.
    stable
        Whether no group gains by leaving this split. None if that is not known.
    core_empty
        Whether no stable split exists at all. None if that is not known.
    closest
        The group that is closest to walking away, or that gains most by it.
    proof
        If the core is empty: groups whose weighted values add up to more than there is to share,
        or to less than the cost.
    intervals
        For sampled shares: a row (low, high) per player. They all hold together.
    unscaled
        For Banzhaf's rule: the values before they were scaled to add up to the total.
    n_samples
        How many samples were drawn, if any.
    baseline
        What the game's function gives the empty coalition. It is not shared, and all other
        amounts are net of it.
    """

    players: tuple[str, ...]
    shares: Floats
    cost: bool = False
    alone: Floats | None = None
    stable: bool | None = None
    core_empty: bool | None = None
    closest: Complaint | None = None
    proof: tuple[WeightedGroup, ...] = ()
    intervals: Floats | None = None
    unscaled: Floats | None = None
    n_samples: int | None = None
    baseline: float = 0.0

    def __repr__(self) -> str:
        pairs = zip(self.players[:_SHOWN], self.shares, strict=False)
        shown = [f"{player}: {share:.6g}" for player, share in pairs]
        shown += ["..."] * (len(self.players) > _SHOWN)
        verdict = {True: "; stable", False: "; not stable", None: ""}[self.stable]
        verdict = "; no stable split exists" if self.core_empty else verdict
        beyond = f"; beyond a baseline of {self.baseline:.6g}" if self.baseline else ""
        return f"Split({', '.join(shown)}{beyond}{verdict})"

    def to_dict(self) -> dict[str, Any]:
        """Return the split as JSON-ready data."""
        return {name: _plain(value) for name, value in vars(self).items()}

    def _rows(self) -> Iterator[Row]:
        low, high = (None, None) if self.intervals is None else self.intervals.T
        optional = {"low": low, "high": high, "alone": self.alone}
        columns = {"share": self.shares} | {k: v for k, v in optional.items() if v is not None}
        yield "player", *columns
        yield from zip(self.players, *(column.tolist() for column in columns.values()), strict=True)


def around(shares: Floats, errors: Floats) -> Floats:
    """Return intervals with these half-widths, rounded outwards."""
    ends = np.column_stack([shares - errors, shares + errors])
    return frozen(np.nextafter(ends, [-np.inf, np.inf]))


def _plain(value: Any) -> Any:
    if isinstance(value, Complaint | WeightedGroup):
        return {name: _plain(part) for name, part in vars(value).items()}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value
