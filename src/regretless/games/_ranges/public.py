"""What both players of a range game can see, and where a profile keeps each probability.

The tree holds the actions once, whatever cards are dealt. A board is the cards dealt so far, in
order, and a street is their number. The empty board is 0, and board `b` with card `c` is
`b * len(deck) + c + 1`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Flags, Floats, Floats32, Indices, Indices32, frozen
from regretless._numerics.lanes import LANES

DEAL = -2
"""The owner of a node that turns up a card from the deck."""
LEAF = -3

MOST_BOARDS = 2_000_000


class Boards(NamedTuple):
    """Per board. Boards that a symmetry maps to one another share the block of the lowest."""

    cards: Indices
    """A column per street, with -1 for cards yet to come."""
    street: Indices
    possible: Flags
    """False where a card repeats."""
    lowest: Indices
    symmetry: Indices
    """One that maps the board to the lowest."""
    start: Indices
    """Where its block starts in a profile."""
    cells: int
    """The length of a profile."""


class Step(NamedTuple):
    """A node on one board, and the position of the action or card that a line takes there."""

    node: int
    board: int
    taken: int = -1


@dataclass(frozen=True, eq=False, kw_only=True)
class PublicTree:
    """Nodes are in depth-first order, so a node's first child follows it."""

    players: tuple[str, ...]
    types: tuple[tuple[str, ...], ...]
    weights: tuple[Floats, ...]
    holdings: tuple[Indices, ...]
    """Per player, a row of 0, 1 or 2 cards for each type."""
    deck: tuple[str, ...]
    owner: Indices32
    """Per node: a player, `CHANCE`, `DEAL` or `LEAF`."""
    size: Indices32
    """Per node, the number of nodes from it down."""
    menu: Indices32
    """Per node, its place in `menus`, or at a leaf its outcome."""
    menus: tuple[tuple[str, ...], ...]
    odds: Floats
    """A row per menu, with the probabilities of a move of chance."""
    symmetries: Indices
    """A group of permutations of the deck, the identity first, that leave the game as it is."""
    holdem: bool = False

    @property
    def noun(self) -> str:
        return "hand" if self.holdem else "type"

    @property
    def held(self) -> int:
        """The number of cards that the players hold between them."""
        return sum(own.shape[1] for own in self.holdings)

    @cached_property
    def ranges(self) -> tuple[Floats, ...]:
        """The weights, scaled so that each player's largest is 1."""
        return tuple(frozen(own / own.max()) for own in self.weights)

    @cached_property
    def meeting(self) -> float:
        """The total weight in `ranges` of the pairs of types that share no card."""
        return float(self.ranges[0] @ self.facing(0, self.ranges[1]))

    @cached_property
    def street(self) -> Indices32:
        """Per node."""
        deals = np.flatnonzero(self.owner == DEAL)
        changes = np.zeros(self.owner.size + 1, np.int32)
        np.add.at(changes, deals + 1, 1)
        np.subtract.at(changes, deals + self.size[deals], 1)
        return np.cumsum(changes[:-1], dtype=np.int32)

    @cached_property
    def last_street(self) -> int:
        return int(self.street.max())

    @cached_property
    def moves(self) -> Indices32:
        """Per node, the number of a player's actions."""
        sizes = np.array([0, *map(len, self.menus)], np.int32)
        return sizes[np.where(self.owner >= 0, self.menu + 1, 0)]

    @cached_property
    def widths(self) -> Indices:
        """Per player, the length of a row of a profile, padded for vector instructions."""
        return np.array([-(-len(own) // LANES) * LANES for own in self.types])

    @cached_property
    def _blocks(self) -> tuple[Indices, Indices]:
        cells = self.moves * self.widths[np.maximum(self.owner, 0)]
        offset, totals = np.zeros_like(cells), np.zeros(self.last_street + 1, np.int64)
        for street in range(totals.size):
            own = np.where(self.street == street, cells, 0)
            offset += np.where(own, np.cumsum(own) - own, 0)
            totals[street] = own.sum()
        return offset, totals

    @property
    def offset(self) -> Indices:
        """Per node, where its rows start in a board's block. There is one row per action."""
        return self._blocks[0]

    @cached_property
    def boards(self) -> Boards:
        size, last = len(self.deck), self.last_street
        layers = [np.full((1, last), -1)]
        for street in range(last):
            layers.append(np.repeat(layers[-1], size, axis=0))
            layers[-1][:, street] = np.arange(len(layers[-1])) % size
        cards = np.concatenate(layers)
        mapped = np.zeros((len(self.symmetries), len(cards)), np.int64)
        possible = np.ones(len(cards), bool)
        for street, card in enumerate(cards.T):
            mapped = np.where(card < 0, mapped, mapped * size + self.symmetries[:, card] + 1)
            possible &= (card < 0) | (cards[:, :street] != card[:, None]).all(axis=1)
        streets, lowest = (cards >= 0).sum(axis=1), mapped.min(axis=0)
        cells = self._blocks[1][streets] * (possible & (lowest == np.arange(lowest.size)))
        start = (np.cumsum(cells) - cells)[lowest]
        symmetry = mapped.argmin(axis=0)
        return Boards(cards, streets, possible, lowest, symmetry, start, int(cells.sum()))

    @cached_property
    def images(self) -> tuple[Indices, ...]:
        """Per player and symmetry, the type that each type is mapped to."""
        if len(self.symmetries) == 1:
            return tuple(np.arange(len(own))[None] for own in self.types)
        keys = (pair_numbers(self.symmetries[:, own]) for own in self.holdings)
        return tuple(np.argsort(own[0])[np.searchsorted(np.sort(own[0]), own)] for own in keys)

    @cached_property
    def twins(self) -> tuple[Indices, ...]:
        """Per player and type, the other's type with the same two cards, or -1."""
        found = [np.full(len(own), -1) for own in self.types]
        if all(own.shape[1] == 2 for own in self.holdings):
            one, other = map(pair_numbers, self.holdings)
            _, first, second = np.intersect1d(one, other, True, True)
            found[0][first], found[1][second] = second, first
        return tuple(found)

    def merged(self, symmetries: Indices) -> "PublicTree":
        return replace(self, symmetries=symmetries)

    def unmerged(self) -> "PublicTree":
        """Return the tree in which every board has its own block."""
        return self if len(self.symmetries) == 1 else self.merged(self.symmetries[:1])

    def unblocked(self, player: int, boards: Indices) -> Flags:
        """Return, per board and type, whether the type holds no card of the board."""
        dealt = np.zeros((boards.size, len(self.deck) + 1), bool)
        dealt[np.arange(boards.size)[:, None], self.boards.cards[boards]] = True
        free = np.ones((boards.size, len(self.types[player])), bool)
        for card in self.holdings[player].T:
            free &= ~dealt[:, card]
        return free

    def facing(self, player: int, others: Floats) -> Floats:
        """Sum, for each type, the weights of the other's types that share no card with it."""
        theirs = self.holdings[1 - player]
        by_card = np.bincount(theirs.ravel(), np.repeat(others, theirs.shape[1]), len(self.deck))
        twice = np.append(others, 0.0)[self.twins[player]]
        total = others.sum() - by_card[self.holdings[player]].sum(axis=1) + twice
        return np.asarray(total * (total > 1e-12 * others.sum()), np.float64)

    def positions(self, node: int, board: int) -> Indices:
        """Return where a profile has a decision's weights, by action and type."""
        player, boards = self.owner[node], self.boards
        rows = self.offset[node] + self.widths[player] * np.arange(self.moves[node])
        found: Indices = rows[:, None] + self.images[player][boards.symmetry[board]]
        return found + int(boards.start[board])

    def mixes(self, profile: Floats32, node: int, board: int) -> Floats:
        """Return a decision's probabilities, by action and type. No weight means even play."""
        weights = profile[self.positions(node, board)].astype(np.float64)
        weights += ~weights.any(axis=0)
        return np.asarray(weights / weights.sum(axis=0))

    def children(self, node: int) -> Iterator[int]:
        child = node + 1
        while child < node + self.size[node]:
            yield child
            child += int(self.size[child])

    def options(self, step: Step) -> dict[str, tuple[int, Step]]:
        """Return what can happen next, by name: its position, and where it leads."""
        node, board, _ = step
        if self.owner[node] == DEAL:
            dealt, first = self.boards.cards[board].tolist(), board * len(self.deck) + 1
            left = (card for card in range(len(self.deck)) if card not in dealt)
            return {self.deck[card]: (card, Step(node + 1, first + card)) for card in left}
        labels = () if self.owner[node] == LEAF else self.menus[self.menu[node]]
        each = enumerate(zip(labels, self.children(node), strict=True))
        return {label: (at, Step(child, board)) for at, (label, child) in each}

    def decisions(self) -> Iterator[tuple[str, Step]]:
        """Yield every line after which a player acts, depth first."""
        pending = [("", Step(0, 0))]
        while pending:
            line, step = pending.pop()
            if self.owner[step.node] >= 0:
                yield line, step
            after = reversed(self.options(step).items())
            pending += [(f"{line} {label}".lstrip(), child) for label, (_, child) in after]

    def path_to(self, node: int, board: int) -> list[Step]:
        """Return the steps from the start, the last of which takes nothing."""
        path, cards = [Step(0, 0)], iter(self.boards.cards[board].tolist())
        while (here := path[-1]).node != node:
            card = next(cards) if self.owner[here.node] == DEAL else None
            for at, child in self.options(here).values():
                if card in (None, at) and node < child.node + self.size[child.node]:
                    path[-1:] = here._replace(taken=at), child
                    break
        return path

    def spelled(self, path: Sequence[Step]) -> str:
        """Write a line in full."""
        return " ".join(
            (self.deck if self.owner[node] == DEAL else self.menus[self.menu[node]])[taken]
            for node, _, taken in path[:-1]
        )


def pair_numbers(holdings: Indices) -> Indices:
    """Number each set of one or two cards, whatever their order."""
    high = holdings.max(axis=-1)
    found: Indices = high * (high + 1) // 2 + holdings.min(axis=-1)
    return found
