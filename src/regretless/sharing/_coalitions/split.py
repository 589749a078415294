"""The answer to every question on sharing a cost or a gain, and such answers made elsewhere."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._io.answers import Answer
from regretless._io.labels import Names, listed, position_of, quoted
from regretless._io.numbers import read_numbers
from regretless._io.spelling import looks_numeric
from regretless._io.table import Table
from regretless._io.totals import without_totals
from regretless._numerics.arrays import Floats, frozen

_SHOWN = 8
_COARSEST_ROUNDING = 0.005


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
class Split(ByLabel):
    """Each player's share, and whether any group would rather leave. `split["Ann"]` is one share.

    Attributes
    ----------
    players, shares
        In the same order. If `cost` is true, the shares are payments.
    counts
        If a player stands for several users, how many. Its share is then that of one of them.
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
    counts: tuple[int, ...] | None = None
    alone: Floats | None = None
    stable: bool | None = None
    core_empty: bool | None = None
    closest: Complaint | None = None
    proof: tuple[WeightedGroup, ...] = ()
    intervals: Floats | None = None
    unscaled: Floats | None = None
    n_samples: int | None = None
    baseline: float = 0.0

    @property
    def total(self) -> float:
        """What all pay or get together."""
        return math.fsum(self.shares * (self.counts or 1))

    def __getitem__(self, player: object) -> float:
        return float(self.shares[position_of(player, self.players, "player")])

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


def read_shares(
    answer: Answer, players: Sequence[str], decimal: str | None
) -> tuple[Floats, float]:
    """Return a share per player, and how far those in a file may have been rounded."""
    with answer.reading():
        given = _from_table(answer.table(), players, decimal) if answer.is_table else answer.data
        shares = _in_order(given, players)
    if answer.path is None:
        return shares, 0.0
    last_digit = min(int(Decimal(repr(x)).normalize().as_tuple().exponent) for x in shares.tolist())
    # Whole numbers that are small beside their unit were hardly meant as rounded.
    half_digit = 10.0 ** min(last_digit, 0) / 2
    return shares, min(half_digit, _COARSEST_ROUNDING * float(abs(shares).max()))


def _in_order(answer: Any, players: Sequence[str]) -> Floats:
    pairs = list(answer.items()) if hasattr(answer, "items") else None
    try:
        if isinstance(answer, Mapping) and np.ndim(answer.get("shares", 0)):
            pairs = list(zip(answer.get("players", players), answer["shares"], strict=True))
        shares = np.array(answer if pairs is None else _by_name(pairs, players), dtype=float)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        shares = np.zeros(0)
    if shares.shape != (len(players),) or not (abs(shares) <= 1e150).all():
        raise InputError(f"The answer must have a finite share for each of {listed(players)}.")
    return shares


def _by_name(pairs: list[tuple[Any, Any]], players: Sequence[str]) -> list[Any]:
    names, shares = Names(players), {}
    for name, share in pairs:
        if (place := names.find(str(name))) is None:
            raise InputError(f"{quoted(str(name))} is not one of {listed(players)}.")
        if place in shares:
            raise InputError(f"{quoted(players[place])} has two shares. Remove one.")
        shares[place] = share
    if absent := [player for place, player in enumerate(players) if place not in shares]:
        raise InputError(f"The answer has no share for {listed(absent)}.")
    return [shares[place] for place in range(len(players))]


def _from_table(table: Table, players: Sequence[str], decimal: str | None) -> Any:
    names = Names(players)
    if table.height == 2 and all(names.find(cell) is not None for cell in table.row(0)):
        return {
            "players": table.row(0),
            "shares": read_numbers([table[1:, :]], decimal)[0][0].floats[0],
        }
    if min(table.height, table.width) == 1:
        body = table[1:, :] if table.height > 1 and not looks_numeric(table.cells[0, 0]) else table
        if looks_numeric(body.cells[0, 0]):
            return read_numbers([body], decimal)[0][0].floats.ravel()
    who = table.find("player", "name", "person", "member") or 0
    column = table.find("share", "shares", "payment", "pays", "gets", "amount")
    column = (1 - min(who, 1)) % table.width if column is None else column
    body = table if looks_numeric(table.cells[0, column]) else table.below_header()
    body = body[:, [who, column]]
    body = (
        body if None not in map(names.find, body.column(0)) else without_totals(body, unnamed=False)
    )
    shares = read_numbers([body[:, 1:]], decimal)[0][0].floats.ravel()
    return {"players": body.column(0), "shares": shares}
