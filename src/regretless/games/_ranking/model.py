"""A league of results by pair, and its ranking."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._io.labels import counted, position_of, quoted
from regretless._io.options import too_large
from regretless._numerics.arrays import Floats, Indices
from regretless.games._ranking.checker import clone_classes

ESTIMATES = {"weights": "weight", "ratings": "rating", "bradley_terry": "bradley_terry"}
"""The attributes that have intervals, and their columns in a table."""
_TABLES_HELD = 4


@dataclass(frozen=True, eq=False)
class League:
    """Results by pair.

    Attributes
    ----------
    margins
        The row player's chance of winning less that of losing; 0 for a pair that never met.
    points
        The row player's wins plus half the draws. In a table of rates each pair has one match.
    draws
        The number of draws. None if only rates are known, so that nothing can be resampled.
    """

    players: tuple[str, ...]
    margins: Floats
    points: Floats
    draws: Floats | None
    notes: tuple[str, ...] = ()

    @classmethod
    def of_counts(
        cls, players: tuple[str, ...], wins: Floats, draws: Floats, notes: tuple[str, ...] = ()
    ) -> "League":
        """Build a league from the row player's wins and a symmetric table of draws."""
        played = wins + wins.T + draws
        margins = (wins - wins.T) / np.where(played > 0, played, 1)
        return cls(players, margins, wins + draws / 2, draws, notes)

    @cached_property
    def played(self) -> Floats:
        """The number of matches of each pair."""
        return self.points + self.points.T

    @cached_property
    def classes(self) -> Indices:
        """A number per player, which clones share."""
        return clone_classes(self.margins)

    @cached_property
    def scale(self) -> float:
        """The largest margin, or 1 if all are 0."""
        return float(np.abs(self.margins).max()) or 1.0

    @cached_property
    def merged(self) -> Floats:
        """The margins between one player of each class, scaled to at most 1."""
        first = np.unique(self.classes, return_index=True)[1]
        return self.margins[first][:, first] / self.scale

    def shared(self, amounts: Floats) -> Floats:
        """Split each class's amount evenly among its clones."""
        return np.asarray((amounts / np.bincount(self.classes))[self.classes])


_Sets = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(ByLabel):
    """Players' ratings. Arrays follow `players`, who are in order of first appearance.

    `ranking["Ann"]` has one player's numbers.

    Attributes
    ----------
    order, ranked_by
        The players from best to worst, and what decided that: "nash", or "bradley_terry" where
        some pairs met never or hardly ever.
    weights
        The mixture of greatest entropy among those that nobody beats. Clones share evenly.
    ratings
        Each player's chance of beating that mixture less that of losing to it. The best is 0.
    bradley_terry
        Strengths in Elo points, with mean 0 in each group.
    intervals
        For each of those three names, a low and a high end per player; empty if there are no
        matches to count or `resamples` is 0. They are no part of the certificate.
    confidence, n_resamples
        The intervals' nominal level, and the number of resamples behind those of weights and
        ratings. If any pair never met there are none, and those two span all that is possible.
    n_matches
        How often each player played. In a table of rates, each pair counts once.
    edge, entropy_gap
        The checker's bounds on any rating, and on how many more nats of entropy an unbeaten
        mixture can have, clones counted as one.
    cycles, n_triangles
        Up to ten circles in which each player beats the next, clearest first; and the number of
        all circles of three.
    groups
        The sets of players linked by matches. Ratings compare only within one.
    clones
        The sets of players with the same margins against everyone.
    n_unplayed
        The number of pairs that never met. Weights and ratings count them as even.
    notes
        Sentences on how the input was read, and on what limits the ratings.
    """

    players: tuple[str, ...]
    order: tuple[str, ...]
    ranked_by: Literal["nash", "bradley_terry"]
    weights: Floats
    ratings: Floats
    bradley_terry: Floats
    intervals: Mapping[str, Floats] = field(default_factory=dict)
    confidence: float
    n_resamples: int = 0
    n_matches: Indices
    edge: float
    entropy_gap: float
    cycles: _Sets
    n_triangles: int
    groups: _Sets
    clones: _Sets
    n_unplayed: int
    notes: tuple[str, ...]

    def __getitem__(self, player: str) -> dict[str, float]:
        """Return a player's `place` from 1, and the numbers in their row of the table."""
        place = position_of(player, self.order, "player") + 1
        header, *rows = self._rows()
        row: Any = zip(header[1:], rows[place - 1][1:], strict=True)
        return {"place": place, **dict(row)}

    def to_dict(self) -> dict[str, Any]:
        """Return the ranking as JSON-ready data."""
        return {name: _plain(value) for name, value in vars(self).items()}

    def _order(self) -> list[int]:
        places = {name: place for place, name in enumerate(self.players)}
        return [places[name] for name in self.order]

    def _rows(self) -> Iterator[Row]:
        ends = [f"{ESTIMATES[name]}_{end}" for name in self.intervals for end in ("low", "high")]
        yield ("player", *ESTIMATES.values(), *ends)
        columns = [self.weights, self.ratings, self.bradley_terry, *self.intervals.values()]
        numbers = np.column_stack(columns).tolist()
        for player in self._order():
            yield (self.players[player], *numbers[player])

    def __repr__(self) -> str:
        best, size = self._order(), counted(len(self.players), "player")
        if self.ranked_by == "nash":
            entries = [(i, f"{self.weights[i]:.4g}") for i in best if self.weights[i] > 0]
        else:
            entries = [(i, str(round(self.bradley_terry[i]))) for i in best]
            size += " by Bradley-Terry"
        shown = ", ".join(f"{quoted(self.players[i])} {value}" for i, value in entries[:6])
        return f"<Ranking of {size}: {shown}{', ...' * (len(entries) > 6)}>"


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return value.tolist() if isinstance(value, np.ndarray) else value


def require_players(place: str, count: int, max_cells: int) -> None:
    """Refuse a league whose tables of pairs would be too large."""
    if (cells := _TABLES_HELD * count * count) > max_cells:
        raise too_large(place, f"{count:,} players need {cells:,} cells", max_cells)
