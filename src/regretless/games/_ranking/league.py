"""Who beat whom, and by how much."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless.games._checkers.ranking import clone_classes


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
