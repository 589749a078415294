"""Matching the names in an answer to a tree's information sets."""

from functools import cached_property

from regretless._core.errors import InputError
from regretless._io.labels import key, listed, quoted, unescaped
from regretless._numerics.exact import Numbers
from regretless.games._formats.placing import Roster
from regretless.games._trees.decisions import Decisions


class TreeRoster(Roster):
    """The choosers are the information sets. A `player` of None stands for all players."""

    def __init__(self, decisions: Decisions) -> None:
        super().__init__(decisions.player_names, decisions.action_names)
        self._decisions = decisions
        self._exact = _positions(decisions.names)

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        return _positions(tuple(map(key, self._decisions.names)))

    def infosets(self, player: int | None) -> range:
        """Return a player's information sets."""
        first = self._decisions.first_infoset
        return range(first[-1]) if player is None else range(first[player], first[player + 1])

    def holder(self, player: int | None) -> str:
        """Name a player, for a message."""
        return "the game" if player is None else quoted(self.players[player])

    def infoset(self, place: str, player: int | None, label: str) -> int:
        """Return the information set with this name: as written, or in any case or spacing."""
        own, names = self.infosets(player), self._decisions.names

        def among(positions: dict[str, list[int]], name: str) -> list[int]:
            return [infoset for infoset in positions.get(name, ()) if infoset in own]

        found = (
            among(self._exact, label.strip())
            or among(self._exact, unescaped(label).strip())
            or among(self._loose, key(label))
        )
        if not found:
            known = f", only {listed(names[own.start : own.stop], 4)}" if own else ""
            raise InputError(
                f"{place}: {self.holder(player)} has no information set {quoted(label)}{known}. "
                "Check that the answer is for this game."
            )
        if len(found) > 1:
            raise InputError(
                f"{place}: {quoted(label)} could be {self.name(found[0])} or "
                f"{self.name(found[1])}. Name the player, and spell the name as the game does."
            )
        return found[0]

    def name(self, chooser: int) -> str:
        """Name an information set and its player, for a message."""
        return self._decisions.describe(chooser)

    def action_count(self) -> str:
        """Say how many actions there are at all information sets."""
        return f"{self._decisions.moves:,}"

    def vectors(self, profile: Numbers) -> tuple[Numbers, ...]:
        """Keep the probabilities in one vector, as the checker takes them."""
        return (profile,)


def _positions(names: tuple[str, ...]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        found.setdefault(name, []).append(position)
    return found
