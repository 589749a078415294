"""A built-in tree's twin: the same game range against range, with the tree's labels and order."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.public import DEAL
from regretless.games._trees.tree import Decisions

_FEWEST_NODES, _MANY_TYPES = 20_000, 10
_ROUGH_SHARE = 1e-5

CARD = "{}"
"""Stands for the dealt card in a history."""


class Listing(NamedTuple):
    decisions: Decisions
    cells: Indices
    """Per move, its place in a profile of the range game."""
    places: Indices
    """Rows with each information set's public node, dealt card and type."""


@dataclass(frozen=True)
class Twin:
    """For games that deal at most one card, and in which a type holds at most one."""

    build: Callable[[], RangeGame]
    extended: Callable[[str, str], str]
    """Adds an action or `CARD` to a history. A type's name and its history name a set."""
    nodes: int
    """Of the tree."""
    payoff_range: float
    types: int

    def is_quicker(self, tol: float | None, default: float) -> bool:
        """Few types leave little to share, and single precision cannot reach a tiny tolerance.

        `default` is the share of the payoff range that a tree is solved to without `tol`.
        """
        share = default if tol is None else tol / self.payoff_range
        least = default if self.types >= _MANY_TYPES else _ROUGH_SHARE
        return self.nodes >= _FEWEST_NODES and share >= least

    @cached_property
    def game(self) -> RangeGame:
        return self.build()

    @cached_property
    def listing(self) -> Listing:
        """List the information sets in the tree's order."""
        tree = self.game._public
        histories, anchors = [""] * tree.owner.size, np.arange(tree.owner.size)
        owners, sizes, menu = tree.owner.tolist(), tree.size.tolist(), tree.menu.tolist()
        for inner in np.flatnonzero(tree.size > 1).tolist():
            labels, child = tree.menus[menu[inner]], inner + 1
            if owners[inner] == DEAL:
                labels, anchors[inner : inner + sizes[inner]] = (CARD,), inner
            for label in labels:
                histories[child] = self.extended(histories[inner], label)
                child += sizes[child]
        boards, names = tree.boards, list[str]()
        first, menus, cells, places = [0], list[int](), [], []
        for player, types in enumerate(tree.types):
            own = np.flatnonzero(tree.owner == player)
            at, board = np.nonzero(tree.street[own, None] == boards.street)
            pairs = zip(own[at].tolist(), board.tolist(), strict=True)
            ends = [histories[n].replace(CARD, tree.deck[b - 1] if b else "") for n, b in pairs]
            pair, kind = np.nonzero(tree.unblocked(player, board))
            node, board = own[at[pair]], board[pair]
            # The tree deals the types first, and meets a set with the other's lowest free card.
            other = np.zeros_like(kind)
            for _ in range(2 * tree.holdings[player].shape[1]):
                other += (other == kind) | (other == board - 1)
            deal = (other, kind) if player == 0 else (kind, other)
            order = np.lexsort((node, board, anchors[node], *deal))
            pair, kind, node, board = pair[order], kind[order], node[order], board[order]
            names += [types[k] + ends[p] for k, p in zip(kind.tolist(), pair.tolist(), strict=True)]
            first.append(len(names))
            places.append(np.array([node, np.maximum(board - 1, 0), kind]))
            menus += tree.menu[node].tolist()
            moves, image = tree.moves[node], tree.images[player][boards.symmetry[board], kind]
            action = np.arange(moves.sum()) - np.repeat(np.cumsum(moves) - moves, moves)
            starts = np.repeat(boards.start[board] + tree.offset[node] + image, moves)
            cells.append(starts + action * tree.widths[player])
        counts = np.array(list(map(len, tree.menus)))[menus]
        actions = tuple(map(tree.menus.__getitem__, menus))
        found = Decisions(
            tree.players, tuple(first), np.append(0, np.cumsum(counts)), tuple(names), actions
        )
        return Listing(found, np.concatenate(cells), np.hstack(places))

    def reach(self, profile: Floats) -> Floats:
        """Return each information set's probability, in a game whose types are the deck's cards."""
        tree, (decisions, _, (nodes, cards, kinds)) = self.game._public, self.listing
        found, deck = np.zeros(nodes.size), len(tree.deck)
        pending = [(0, np.ones((2, 1, deck)), 1 / (deck * (deck - 1)))]
        while pending:  # The ranges are by player, dealt card and type.
            node, ranges, chance = pending.pop()
            if (who := tree.owner[node]) == DEAL:
                pending.append((node + 1, ranges * (1 - np.eye(deck)), chance / (deck - 2)))
            elif who >= 0:
                sets, others = np.flatnonzero(nodes == node), ranges[1 - who]
                at = cards[sets], kinds[sets]
                found[sets] = chance * (ranges[who] * (others.sum(1, keepdims=True) - others))[at]
                for action, child in enumerate(tree.children(node)):
                    pending.append((child, after := ranges.copy(), chance))
                    after[who][at] *= profile[decisions.first_move[sets] + action]
        return found
