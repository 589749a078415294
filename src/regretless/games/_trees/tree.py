"""A game tree in flat arrays."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._numerics.arrays import Indices, Indices32
from regretless._numerics.exact import Numbers, from_fractions
from regretless.games._payoffs import LARGEST_PAYOFF, Payoffs, centre, opposed
from regretless.games._trees.decisions import Decisions
from regretless.games._trees.draft import CHANCE, NONE, Draft
from regretless.games._trees.links import Links, link


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are in depth-first order, so a subtree is a run of nodes after its root.

    The players' information sets and moves are numbered as in `decisions`, each player's in order
    of first appearance; those of chance follow. With perfect recall, a move therefore comes
    before all of the same player's information sets that it can lead to.
    """

    draft: Draft
    decisions: Decisions
    infoset: Indices32
    """Per node; `NONE` at a leaf."""
    outcome: Indices32
    """Per node, an index into `payoffs` that covers the whole path; `NONE` except at a leaf."""
    links: Links
    owner: Indices32
    first_move: Indices
    first_node: Indices
    drafted: Indices
    """These four are per information set, chance included. The last is its number in `draft`."""
    chance: Numbers
    """The probabilities of the moves of chance, which follow the players' moves."""
    payoffs: tuple[Payoffs, ...]
    depth: int
    forgetful: int
    """An information set whose player has forgotten something, or `NONE`."""

    @cached_property
    def subgames(self) -> int:
        """The number of subgames, the whole game among them unless it is a single leaf."""
        return int(self.links.subgame[0]) + 1

    @cached_property
    def is_zero_sum(self) -> bool:
        """Whether two players' payoffs are opposed, up to scale, shift and rounding."""
        return len(self.payoffs) == 2 and opposed(*self.payoffs)

    @cached_property
    def mover(self) -> Indices32:
        """The owner of each move."""
        return np.repeat(self.owner, np.diff(self.first_move))


def assemble(draft: Draft) -> Tree:
    """Number, link and analyse a draft."""
    players = len(draft.players)
    inner = np.flatnonzero(draft.infoset >= 0)
    first_node = np.full(len(draft.owners), draft.infoset.size)
    np.minimum.at(first_node, draft.infoset[inner], inner)
    owners = np.array(draft.owners, dtype=np.int32)
    rank = np.where(owners == CHANCE, players, owners)
    order = np.lexsort((first_node, rank))
    order = order[first_node[order] < draft.infoset.size]
    number = np.full(owners.size + 1, NONE, np.int32)
    number[order] = np.arange(order.size)
    infoset, owner = number[draft.infoset], owners[order]
    first_move = np.cumsum([0, *(len(draft.actions[i]) for i in order.tolist())])
    _require_whole(infoset, first_move)
    links, depth, forgetful = link(infoset, first_move, owner, players)
    first_infoset = tuple(np.searchsorted(rank[order], range(players + 1)).tolist())
    personal, random = np.split(order, [first_infoset[-1]])
    decisions = Decisions(
        tuple(draft.players),
        first_infoset,
        first_move[: personal.size + 1],
        tuple(draft.names[i] for i in personal.tolist()),
        tuple(draft.actions[i] for i in personal.tolist()),
    )
    outcome, payoffs = _leaf_payoffs(draft, links.parent)
    return Tree(
        *(draft, decisions, infoset, outcome, links, owner, first_move, first_node[order], order),
        *(_probabilities(draft, random), payoffs, depth, forgetful),
    )


def _require_whole(infoset: Indices32, first_move: Indices) -> None:
    """Compiled code checks no index, so a faulty source must be caught here."""
    sizes = np.diff(first_move).astype(np.int32)
    owed = np.cumsum(np.append(sizes, np.int32(0))[infoset] - 1, dtype=np.int32)
    if not owed.size or owed[-1] != -1 or owed[:-1].min(initial=0) < 0 or not sizes.all():
        raise ValueError("The nodes do not form one whole tree.")


def _probabilities(draft: Draft, infosets: Indices) -> Numbers:
    values: list[Fraction] = []
    for infoset in infosets.tolist():
        total = sum(weights := draft.chances[infoset])
        values += weights if total == 1 else [weight / total for weight in weights]
    return from_fractions(values)


def _leaf_payoffs(draft: Draft, parent: Indices32) -> tuple[Indices32, tuple[Payoffs, ...]]:
    leaves = draft.infoset < 0
    outcome, outcomes = draft.outcome, draft.outcomes
    _require_finite(outcomes, draft)
    if ((outcome >= 0) != leaves).any():
        outcome, outcomes = _added_along_paths(draft, parent)
        _require_finite(outcomes, draft)
    used = np.zeros(len(outcomes.floats) + 1, dtype=bool)
    used[outcome[leaves]] = True
    number = np.where(used, np.cumsum(used, dtype=np.int32) - 1, np.int32(NONE))
    tables = []
    for player, name in enumerate(distinct(draft.players, "Player ")):
        own = outcomes[used[:-1], player]
        low, high = float(own.floats.min()), float(own.floats.max())
        tables.append(centre(own, low, high, f'The payoffs of "{name}"'))
    return np.where(leaves, number[outcome], np.int32(NONE)), tuple(tables)


def _require_finite(outcomes: Numbers, draft: Draft) -> None:
    bad = np.argwhere(~(np.abs(outcomes.floats) <= LARGEST_PAYOFF))
    if bad.size:
        row, player = bad[0]
        raise InputError(
            f'A payoff of "{distinct(draft.players, "Player ")[player]}" is '
            f"{outcomes.floats[row, player]}. Every payoff must lie between -1e290 and 1e290."
        )


def _added_along_paths(draft: Draft, parent: Indices32) -> tuple[Indices32, Numbers]:
    """Give each node the exact sum of the outcomes from the root down to it."""
    values, denominator = draft.outcomes.integers()
    rows = list(map(tuple, values.tolist()))
    sums = [(0,) * len(draft.players)]
    numbers = {sums[0]: 0}
    found: list[int] = []
    for above, own in zip(parent.tolist(), draft.outcome.tolist(), strict=True):
        number = found[above] if above >= 0 else 0
        if own >= 0:
            total = tuple(map(int.__add__, sums[number], rows[own]))
            if (number := numbers.setdefault(total, len(sums))) == len(sums):
                sums.append(total)
        found.append(number)
    exact = [[Fraction(value, denominator) for value in total] for total in sums]
    return np.array(found, dtype=np.int32), from_fractions(exact)
