"""Who decides what: the players' information sets and moves, with their names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.labels import Names, listed, quoted
from regretless._numerics.arrays import Floats, Indices

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Decisions:
    """Information sets are numbered player by player, and moves set by set.

    A profile is therefore one flat vector with a probability per move.
    """

    players: tuple[str, ...]
    first_infoset: tuple[int, ...]
    """Per player, and then the number of information sets."""
    first_move: Indices
    """Per information set, and then the number of moves."""
    labels: tuple[str, ...]
    action_labels: tuple[tuple[str, ...], ...]
    """Both are per information set, as the user wrote them."""

    @property
    def moves(self) -> int:
        """The number of moves of all players."""
        return int(self.first_move[-1])

    @cached_property
    def sizes(self) -> Indices:
        """The number of moves at each information set."""
        return np.diff(self.first_move)

    @cached_property
    def player_names(self) -> tuple[str, ...]:
        """The players' labels, made distinct."""
        return distinct(self.players, "Player ")

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The information sets' labels, made distinct for each player."""
        return tuple(name for own in self.by_player(self.labels) for name in distinct(own))

    @cached_property
    def action_names(self) -> tuple[tuple[str, ...], ...]:
        """The actions' labels, made distinct at each information set."""
        named = {labels: distinct(labels) for labels in set(self.action_labels)}
        return tuple(map(named.__getitem__, self.action_labels))

    def owner(self, infoset: int) -> int:
        """Return the player who decides at an information set."""
        return int(np.searchsorted(self.first_infoset, infoset, side="right")) - 1

    def span(self, infoset: int) -> slice:
        """Return the moves of an information set."""
        return slice(int(self.first_move[infoset]), int(self.first_move[infoset + 1]))

    def by_player(self, per_infoset: Sequence[T]) -> tuple[tuple[T, ...], ...]:
        """Group one item per information set by player."""
        return tuple(tuple(per_infoset[a:b]) for a, b in pairwise(self.first_infoset))

    def spans(self) -> list[slice]:
        """Return the moves of every information set."""
        return [slice(*pair) for pair in pairwise(self.first_move.tolist())]

    def totals(self, weights: Floats) -> Floats:
        """Sum over the moves of each information set."""
        return np.add.reduceat(weights, self.first_move[:-1])

    def normalised(self, weights: Floats) -> Floats:
        """Repair weights into probabilities; a set with no positive weight is played evenly."""
        weights = np.where((weights > 0) & (weights < np.inf), weights, 0.0)
        weights += np.repeat(self.totals(weights) == 0, self.sizes)
        return weights / np.repeat(self.totals(weights), self.sizes)

    def describe(self, infoset: int) -> str:
        """Name an information set and its player, for a message."""
        player = self.player_names[self.owner(infoset)]
        return f"information set {quoted(self.names[infoset])} of {quoted(player)}"

    @cached_property
    def _finders(self) -> tuple[Names, ...]:
        return tuple(map(Names, self.by_player(self.names)))

    def find_player(self, player: str | int) -> int:
        """Return the position of a player given by name or position."""
        found = Names(self.player_names).find(player) if isinstance(player, str) else player
        if found is None or found not in range(len(self.players)):
            raise InputError(f"There is no player {player!r}, only {listed(self.player_names)}.")
        return found

    def find(self, name: str, player: str | int | None = None) -> int:
        """Return the information set with this name. The player is needed if two share it."""
        players = range(len(self.players)) if player is None else [self.find_player(player)]
        found = [
            self.first_infoset[i] + position
            for i in players
            if (position := self._finders[i].find(name)) is not None
        ]
        found = [infoset for infoset in found if self.names[infoset] == name] or found
        if len(found) > 1:
            raise InputError(f"Several players have an information set {quoted(name)}. Name one.")
        if not found:
            known = [own for i in players for own in self.by_player(self.names)[i]]
            raise InputError(f"There is no information set {quoted(name)}, only {listed(known)}.")
        return found[0]
