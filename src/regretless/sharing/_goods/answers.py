"""The answers on dividing items. Every list is in the order of `people`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from regretless._core.result import Row

Bundles = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, kw_only=True)
class MaximinShares:
    """What each person could make sure of by splitting the items and choosing last.

    Attributes
    ----------
    maximin_shares
        The worst bundle of each person's split, in that person's points.
    share_lower_bounds, share_upper_bounds
        Each true share lies between these, which are equal unless a limit was reached.
    splits
        For each person, the bundles that prove the share.
    """

    people: tuple[str, ...]
    items: tuple[str, ...]
    chores: bool
    maximin_shares: tuple[float, ...]
    share_lower_bounds: tuple[float, ...]
    share_upper_bounds: tuple[float, ...]
    splits: tuple[Bundles, ...]

    def __repr__(self) -> str:
        return f"MaximinShares({dict(zip(self.people, self.maximin_shares, strict=True))})"

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as JSON-ready data."""
        return {name: _plain(value) for name, value in vars(self).items()}

    def _rows(self) -> Iterator[Row]:
        yield "person", "maximin_share", "lower_bound", "upper_bound"
        bounds = self.share_lower_bounds, self.share_upper_bounds
        yield from zip(self.people, self.maximin_shares, *bounds, strict=True)


@dataclass(frozen=True, kw_only=True, repr=False)
class Division(MaximinShares):
    """Who gets what, beside the maximin shares.

    Attributes
    ----------
    bundles, values
        Each person's items, and their points for them.
    ratios, ratio
        Value over share, or None for a share of 0; and the worst of these. Where a share is
        known only within a range, its less favourable end is used.
    best_ratio
        For the maximin rule: no allocation has a better ratio than this.
    guarantee
        For the online rule: the ratio promised for any order of arrival, if any is.
    nash_welfare
        For goods: the geometric mean of the values that are above 0.
    envy
        `envy[i][k]` is how many points person i would gain by having k's bundle, or 0.
    envy_free_up_to_one
        Whether every envy ends if one good is taken from the envied, or one chore from the envier.
    """

    rule: str
    bundles: Bundles
    values: tuple[float, ...]
    ratios: tuple[float | None, ...]
    ratio: float | None
    best_ratio: float | None = None
    guarantee: float | None = None
    nash_welfare: float | None
    envy: tuple[tuple[float, ...], ...]
    envy_free: bool
    envy_free_up_to_one: bool

    def __repr__(self) -> str:
        return f"Division({dict(zip(self.people, map(list, self.bundles), strict=True))})"

    def _rows(self) -> Iterator[Row]:
        owners = {
            item: p for p, part in zip(self.people, self.bundles, strict=True) for item in part
        }
        yield "item", "person"
        yield from ((item, owners[item]) for item in self.items)


def _plain(value: Any) -> Any:
    return list(map(_plain, value)) if isinstance(value, tuple) else value
