"""What the built-in games share: chance deals a hand to each of two players, who then bet."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from regretless._io.labels import counted
from regretless._numerics.arrays import Indices32
from regretless._numerics.exact import Numbers
from regretless.games._trees.draft import CHANCE, NONE, Draft
from regretless.games._trees.game import ExtensiveGame

PLAYERS = ("Player 1", "Player 2")


def size_note(nodes: int) -> tuple[str, ...]:
    """Return the notes of a built-in game."""
    return (f"Built a tree of {counted(nodes, 'node')}.",)


class Dealer:
    """A tree to be filled in: `infoset` and `outcome` have a row of nodes per pair of hands."""

    def __init__(self, hands: int, replies: int, width: int) -> None:
        self._nodes = np.full((2, self.size(hands, replies, width)), NONE, np.int32)
        self._by_hand = self._nodes[:, 1:].reshape(2, hands, -1)
        self.infoset, self.outcome = self._by_hand[:, :, 1:].reshape(2, hands, replies, width)
        self._owners: list[int] = []
        self._names: list[str] = []
        self._actions: list[tuple[str, ...]] = []
        self._chances: dict[int, Sequence[Fraction]] = {}

    @staticmethod
    def size(hands: int, replies: int, width: int) -> int:
        """Count the nodes if each first hand can meet `replies` second hands."""
        return 1 + hands * (1 + replies * width)

    def choices(self, player: int, names: Iterable[str], actions: tuple[str, ...]) -> int:
        """Add information sets that have the same actions, and return the first one's number."""
        first = len(self._names)
        self._names += names
        self._owners += [player] * (len(self._names) - first)
        self._actions += [actions] * (len(self._names) - first)
        return first

    def lottery(self, outcomes: Iterable[str], chances: Sequence[Fraction] | None = None) -> int:
        """Add a chance move, by default with equally likely outcomes, and return its number."""
        labels = tuple(outcomes)
        number = self.choices(CHANCE, [""], labels)
        self._chances[number] = chances or [Fraction(1, len(labels))] * len(labels)
        return number

    def game(
        self, title: str, first: int, second: Sequence[int], winnings: Indices32
    ) -> ExtensiveGame:
        """Finish with the lotteries that deal the hands, and the first player's payoffs."""
        self._nodes[0, 0], self._by_hand[0, :, 0] = first, second
        draft = Draft(
            players=PLAYERS,
            infoset=self._nodes[0],
            outcome=self._nodes[1],
            outcomes=Numbers(np.column_stack([winnings, -winnings]).astype(np.float64)),
            owners=self._owners,
            names=self._names,
            actions=self._actions,
            chances=self._chances,
            title=title,
        )
        return ExtensiveGame._from_draft(draft, size_note(draft.infoset.size))
