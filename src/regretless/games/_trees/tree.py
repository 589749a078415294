"""A game tree in flat arrays: its links, who decides what, and how likely each node is."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.labels import Names, listed, quoted
from regretless._numerics.arrays import Flags, Floats, Indices, Indices32, Matrix
from regretless._numerics.exact import Numbers, from_fractions
from regretless._numerics.jit import kernel, subroutine
from regretless.games._payoffs import LARGEST_PAYOFF, Payoffs, centre, opposed
from regretless.games._trees.draft import CHANCE, NONE, TreeDraft

SMALL_NODES = 4000
"""Up to here, a pass over the nodes in plain Python is quicker than loading the compiler."""


class Links(NamedTuple):
    """All arrays are per node, in depth-first order, except `prior_move`. None is -1."""

    parent: Indices32
    move: Indices32
    """The move that leads to the node."""
    subgame: Indices32
    """A number from 0 for each inner node that starts a subgame. The root is one such."""
    prior_move: Indices32
    """Per information set of a player: that player's last move before it."""


def link(
    infoset: Indices32, first_move: Indices, owner: Indices32, players: int
) -> tuple[Links, int, int]:
    """Return the links, the depth, and an information set at which recall fails, or -1."""
    parent, move, subgame = (np.full(infoset.size, -1, np.int32) for _ in range(3))
    scratch = np.full((2, infoset.size), -1, np.int32)
    links = Links(parent, move, subgame, np.full(owner.size, -2, np.int32))
    extents = np.full((2, owner.size), -1, np.int32)
    depth, forgetful = _link(infoset, first_move, owner, players, links, scratch, extents)
    return links, int(depth), int(forgetful)


@subroutine
def _find_parents(infoset: Indices32, first_move: Indices, links: Links) -> int:
    parent, move = links.parent, links.move
    depth = deepest = 0
    for node in range(1, infoset.size):
        before = node - 1
        if infoset[before] >= 0:
            parent[node], move[node] = before, first_move[infoset[before]]
            depth += 1
            deepest = max(deepest, depth)
            continue
        while move[before] + 1 == first_move[infoset[parent[before]] + 1]:
            before, depth = parent[before], depth - 1
        parent[node], move[node] = parent[before], move[before] + 1
    return deepest


@subroutine
def _recall(
    infoset: Indices32, owner: Indices32, player: int, links: Links, last: Indices32
) -> int:
    """Recall is perfect if all nodes of each information set follow the same own move."""
    parent, move, prior_move = links.parent, links.move, links.prior_move
    forgetful = last[0] = -1
    for node in range(infoset.size):
        here = infoset[node]
        if here < 0:
            continue
        if node > 0:
            above = parent[node]
            last[node] = move[node] if owner[infoset[above]] == player else last[above]
        if owner[here] == player:
            if prior_move[here] == -2:
                prior_move[here] = last[node]
            elif prior_move[here] != last[node] and forgetful < 0:
                forgetful = here
    return forgetful


@subroutine
def _find_subgames(
    infoset: Indices32, owner: Indices32, links: Links, scratch: Indices32, extents: Indices32
) -> None:
    """A node starts a subgame if no information set below it has a node elsewhere."""
    parent, earliest, latest, ends = links.parent, links.subgame, scratch[0], scratch[1]
    for node in range(infoset.size):
        earliest[node] = latest[node] = ends[node] = node
        here = infoset[node]
        if here >= 0:
            extents[1, here] = node
            if extents[0, here] < 0:
                extents[0, here] = node
    count = 0
    for node in range(infoset.size - 1, -1, -1):
        here, above = infoset[node], parent[node]
        low, high = earliest[node], latest[node]
        if here >= 0 and owner[here] >= 0:
            low, high = min(low, extents[0, here]), max(high, extents[1, here])
        if above >= 0:
            earliest[above], latest[above] = min(earliest[above], low), max(latest[above], high)
            ends[above] = max(ends[above], ends[node])
        closed = here >= 0 and low >= node and high <= ends[node]
        links.subgame[node] = count if closed else -1
        count += 1 if closed else 0


@kernel(small=2 * SMALL_NODES)
def _link(
    work: int,
    infoset: Indices32,
    first_move: Indices,
    owner: Indices32,
    players: int,
    links: Links,
    scratch: Matrix[Indices32],
    extents: Matrix[Indices32],
) -> tuple[int, int]:
    depth, forgetful = _find_parents(infoset, first_move, links), -1
    for player in range(players):
        found = _recall(infoset, owner, player, links, scratch[0])
        forgetful = found if forgetful < 0 else forgetful
    _find_subgames(infoset, owner, links, scratch, extents)
    return depth, forgetful


T = TypeVar("T")

LONGEST_NAME = 200
"""Of an information set in a message. Such names are long, and may differ only at the end."""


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
    origin: Any = None
    """As in the draft."""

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

    def nested(self, per_move: list[T]) -> list[list[list[T]]]:
        """Group one item per move by player and information set."""
        return list(map(list, self.by_player([per_move[span] for span in self.spans()])))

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
        return f"information set {quoted(self.names[infoset], LONGEST_NAME)} of {quoted(player)}"

    @cached_property
    def _finders(self) -> tuple[Names, ...]:
        return tuple(map(Names, self.by_player(self.names)))

    @cached_property
    def _by_label(self) -> dict[tuple[int, str], int | None]:
        found: dict[tuple[int, str], int | None] = {}
        for player, (first, end) in enumerate(pairwise(self.first_infoset)):
            for infoset in range(first, end):
                label = self.labels[infoset].strip()
                # OpenSpiel adds this line when it makes a simultaneous game turn-based.
                bare = f"{label}\n".removeprefix(f"Current player: {player}\n").strip()
                for own in {label, bare}:
                    found[player, own] = None if (player, own) in found else infoset
        return found

    def labelled(self, label: str, player: int | None = None) -> list[int]:
        """Return the information set, at most one per player, that its source calls this."""
        players = range(len(self.players)) if player is None else [player]
        found = (self._by_label.get((own, label.strip())) for own in players)
        return [infoset for infoset in found if infoset is not None]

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
        found = (
            [infoset for infoset in found if self.names[infoset] == name]
            or [infoset for i in players for infoset in self.labelled(name, i)]
            or found
        )
        if len(found) > 1:
            raise InputError(f"Several players have an information set {quoted(name)}. Name one.")
        if not found:
            known = [own for i in players for own in self.by_player(self.names)[i]]
            given = quoted(name, LONGEST_NAME)
            raise InputError(f"There is no information set {given}, only {listed(known)}.")
        return found[0]


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are in depth-first order, so a subtree is a run of nodes after its root.

    The players' information sets and moves are numbered as in `decisions`, each player's in order
    of first appearance; those of chance follow. With perfect recall, a move therefore comes
    before all of the same player's information sets that it can lead to.
    """

    draft: TreeDraft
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

    @cached_property
    def children(self) -> Indices:
        """The root, and then the children of each node in turn."""
        return np.argsort(self.links.parent, kind="stable")

    @cached_property
    def first_child(self) -> Indices:
        """Per node, where its children start in `children`."""
        return np.cumsum(np.bincount(self.links.parent + 1, minlength=self.infoset.size))


def assemble(draft: TreeDraft) -> Tree:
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
        draft.origin,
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


def _probabilities(draft: TreeDraft, infosets: Indices) -> Numbers:
    values: list[Fraction] = []
    for infoset in infosets.tolist():
        total = sum(weights := draft.chances[infoset])
        values += weights if total == 1 else [weight / total for weight in weights]
    return from_fractions(values)


def _leaf_payoffs(draft: TreeDraft, parent: Indices32) -> tuple[Indices32, tuple[Payoffs, ...]]:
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


def _require_finite(outcomes: Numbers, draft: TreeDraft) -> None:
    bad = np.argwhere(~(np.abs(outcomes.floats) <= LARGEST_PAYOFF))
    if bad.size:
        row, player = bad[0]
        raise InputError(
            f'A payoff of "{distinct(draft.players, "Player ")[player]}" is '
            f"{outcomes.floats[row, player]}. Every payoff must lie between -1e290 and 1e290."
        )


def _added_along_paths(draft: TreeDraft, parent: Indices32) -> tuple[Indices32, Numbers]:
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


def node_reach(tree: Tree, profile: Floats) -> Floats:
    """Return each node's probability, given one for each of the players' moves."""
    reach = np.ones(tree.infoset.size)
    probability = np.concatenate([profile, tree.chance.floats])
    _multiply_down(tree.links.parent, tree.links.move, probability, reach)
    return reach


def along_paths(
    tree: Tree, step: NDArray[Any], starts: Flags, combine: np.ufunc = np.add
) -> NDArray[Any]:
    """Combine a number per move on the way to each node, from the last of `starts` on that way."""
    above = np.where(starts, np.arange(starts.size), tree.links.parent)
    total = np.append(step, combine.identity)[np.where(starts, -1, tree.links.move)]
    for _ in range(tree.depth.bit_length()):  # Each round doubles the stretch covered.
        checkpoint()
        total, above = combine(total, total[above]), above[above]
    return np.asarray(total)


def infoset_reach(tree: Tree, profile: Floats) -> Floats:
    """Return the probability of each of the players' information sets."""
    totals = np.bincount(tree.infoset + 1, node_reach(tree, profile), tree.owner.size + 1)
    return totals[1 : len(tree.decisions.labels) + 1].astype(np.float64)


@kernel(small=10 * SMALL_NODES)
def _multiply_down(
    work: int, parent: Indices32, move: Indices32, probability: Floats, reach: Floats
) -> None:
    for node in range(1, reach.size):
        reach[node] = reach[parent[node]] * probability[move[node]]
