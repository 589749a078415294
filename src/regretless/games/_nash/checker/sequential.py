"""Whether play is optimal at every information set, reached or not, under consistent beliefs.

Trembles are the witness. The beliefs at a set are the limit of Bayes' rule under them, so they are
consistent by construction: the nodes of least order share the belief, by their weights. With such
beliefs, play is sequential if nobody gains by changing the action at any one set (Hendon, Jacobsen
and Sloth 1996). A set that chance rules out within its subgame is not judged.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Flags, Floats, Indices, frozen
from regretless._numerics.exact import Numbers, round_up
from regretless.games._nash.checker.trees import (
    RELATIVE_TOLERANCE,
    Values,
    exact_probabilities,
    node_values,
)
from regretless.games._trees.assessment import HIGHEST_ORDER, Assessment, Trembles, split
from regretless.games._trees.tree import Tree, along_paths

MEASURE = "gain at any one information set"

_RULED_OUT = HIGHEST_ORDER**2
"""The order of a move that chance or a lock never makes. No run of trembles is as unlikely."""
_EXACT_IF_IN_DOUBT_NODES = 20_000


@dataclass(frozen=True)
class Gains:
    """Per information set, what its player could gain there, and what is tolerated."""

    least: Floats
    most: Floats
    allowed: Floats
    beliefs: Floats
    """Per node of `Position.nodes`."""
    values: Floats
    """Per move."""

    @property
    def passed(self) -> bool:
        """Whether every set is within the tolerance."""
        return bool((self.most <= self.allowed).all())


class Position:
    """A profile of a tree. `locked` sets are not judged, and tremble far less than the others.

    `tol` limits the gain at each set. By default that is a share of the player's ordinary range.

    Attributes
    ----------
    nodes, sets
        The players' nodes, set by set in file order, and the set of each.
    at, moves, after
        Per action at each of those nodes: its place in `nodes`, its move, and where it leads.
    """

    def __init__(
        self, tree: Tree, profile: Numbers, tol: float | None, locked: Flags | None = None
    ) -> None:
        self.tree, self.profile, self.tol, decisions = tree, profile, tol, tree.decisions
        self.locked = np.full(len(decisions.labels), False) if locked is None else locked
        self.play = decisions.normalised(profile.floats)
        own = np.flatnonzero((tree.infoset >= 0) & (tree.infoset < len(decisions.labels)))
        self.nodes = own[np.argsort(tree.infoset[own], kind="stable")]
        self.sets = tree.infoset[self.nodes]
        self._starts = np.flatnonzero(np.diff(self.sets, prepend=-1))
        self._sizes = np.diff(self._starts, append=self.nodes.size)
        place = np.full(tree.infoset.size + 1, -1)
        place[self.nodes] = np.arange(self.nodes.size)
        self.after = np.flatnonzero(place[tree.links.parent] >= 0)
        self.at, self.moves = place[tree.links.parent[self.after]], tree.links.move[self.after]
        self._mover = tree.mover[self.moves]

    def down(self, step: Values, combine: np.ufunc = np.add) -> Values:
        """Combine a number per move on the way to each of `nodes`, from the start of a subgame."""
        links = self.tree.links
        starts = (links.subgame >= 0) | (links.parent < 0)
        return along_paths(self.tree, step, starts, combine)[self.nodes]

    def per_set(self, combine: np.ufunc, values: Values) -> Values:
        """Combine a number per node over its set, and give the result to each node."""
        return np.asarray(combine.reduceat(values, self._starts)[self.sets])

    def steps(self, trembles: Trembles) -> tuple[Indices, Floats]:
        """Return an order and a log-weight per move, chance included."""
        chance, unplayed = self.tree.chance.floats, self.play == 0
        never = unplayed & np.repeat(self.locked, self.tree.decisions.sizes)
        orders = np.where(never, _RULED_OUT, unplayed * trembles.orders.clip(1, HIGHEST_ORDER))
        weights = np.where(unplayed, trembles.weights.floats, self.play)
        logs = np.log(np.concatenate([weights, np.where(chance > 0, chance, 1.0)]))
        return np.concatenate([orders, (chance == 0) * _RULED_OUT]), logs

    @cached_property
    def possible(self) -> Flags:
        """Per node: whether trembles can lead there."""
        never = np.append(np.zeros(self.play.size), self.tree.chance.floats == 0)
        return np.asarray(self.down(never) == 0)

    @cached_property
    def judged(self) -> Flags:
        """Per set: whether it has a choice that counts."""
        reached = np.logical_or.reduceat(self.possible, self._starts)
        return np.asarray(reached & ~self.locked & (self.tree.decisions.sizes > 1))

    def _worth(self, probability: Values, payoffs: list[Values]) -> Values:
        """Per action at each node: what the mover expects after it."""
        worth = np.zeros(self.after.size, probability.dtype)
        for player, payoff in enumerate(payoffs):
            if (own := self._mover == player).any():
                worth[own] = node_values(self.tree, probability, payoff)[self.after[own]]
        return worth

    @cached_property
    def worth(self) -> tuple[Floats, Floats]:
        """That in centred payoffs, and the size of the terms, which bounds its rounding."""
        probability = np.concatenate([self.play, self.tree.chance.floats])
        tables = self.tree.payoffs
        sizes = [
            np.abs(own.centred) + own.underflow + own.common_error / ROUNDOFF for own in tables
        ]
        values = self._worth(probability, [own.centred for own in tables])
        return values, self._worth(probability, sizes)

    def rounding(self, logs: Floats) -> float:
        """Bound the error of an action's value, relative to the size of its terms."""
        depth, widest = self.tree.depth + 1, int(np.diff(self.tree.first_move).max(initial=0))
        # Each level normalises, multiplies and adds, on the way up and twice in a belief. The
        # logarithms in a belief are added in pairs, and a set's nodes are added twice.
        in_logs = (depth.bit_length() + 4) * depth * float(np.abs(logs).max(initial=0))
        levels = 4 * depth * (widest + 4) + 2 * int(self._sizes.max(initial=0))
        return (levels + 2 * in_logs + 8) * ROUNDOFF * 1.02

    def allowed(self, noise: Floats) -> Floats:
        """Per set, the gain that is tolerated. By default that covers the rounding there."""
        if self.tol is not None:
            return np.full(noise.size, self.tol)
        ranges = np.array([(table.ordinary, table.spread) for table in self.tree.payoffs])
        low, high = RELATIVE_TOLERANCE * ranges[self.tree.owner[: noise.size]].T
        return np.asarray(np.clip(2 * noise, low, high))

    def _expected(self, beliefs: Values, worth: Values) -> Values:
        values = np.zeros(self.play.size, worth.dtype)
        np.add.at(values, self.moves, beliefs[self.at] * worth)
        return values

    def _gain(self, play: Values, hoped: Values, played: Values) -> Values:
        first = self.tree.decisions.first_move[:-1]
        gain = np.maximum.reduceat(hoped, first) - np.add.reduceat(play * played, first)
        return np.asarray(np.maximum(gain, 0) * self.judged)

    def under(self, beliefs: Floats, rounding: float) -> Gains:
        """Bound the gains under any beliefs."""
        values, sizes = (self._expected(beliefs, own) for own in self.worth)
        varied = np.array([table.spread > 0 for table in self.tree.payoffs])
        errors = rounding * sizes * varied[self.tree.mover[: values.size]]
        least, most = (self._gain(self.play, values + e, values - e) for e in (-errors, errors))
        most *= varied[self.tree.owner[: most.size]]
        noise = 2 * self.tree.decisions.totals(self.play * errors)
        return Gains(np.minimum(least, most), most, self.allowed(noise), beliefs, values)

    def gains(self, trembles: Trembles) -> Gains:
        """Bound the gains under the trembles' beliefs, exactly where floats cannot decide."""
        orders, logs = self.steps(trembles)
        rarity = self.down(orders)
        likeliest = rarity == self.per_set(np.minimum, rarity)
        weights = np.where(likeliest, self.down(logs), -np.inf)
        weights = np.exp(weights - self.per_set(np.maximum, weights))
        found = self.under(weights / self.per_set(np.add, weights), self.rounding(logs))
        hopeless = (found.least > found.allowed).any()
        if found.passed or hopeless or self.tree.infoset.size > _EXACT_IF_IN_DOUBT_NODES:
            return found
        play, chance = exact_probabilities(self.tree, self.profile), self.tree.chance.fractions()
        steps = [np.where(play > 0, play, trembles.weights.fractions()), chance + (chance == 0)]
        exact = self.down(np.concatenate(steps), np.multiply) * likeliest * Fraction(1)
        payoffs = [table.numbers.fractions() for table in self.tree.payoffs]
        worth = self._worth(np.concatenate([play, chance]), payoffs)
        values = self._expected(exact / self.per_set(np.add, exact), worth)
        most = np.array([round_up(Fraction(own)) for own in self._gain(play, values, values)])
        return Gains(np.nextafter(most, 0), most, found.allowed, found.beliefs, found.values)

    def assessment(self, trembles: Trembles, found: Gains, perfect: bool) -> Assessment:
        """Report the finding. Play counts as sequential only if it is also subgame `perfect`."""
        offsets = np.array([float(table.offset) for table in self.tree.payoffs])
        values = found.values + offsets[self.tree.mover[: self.play.size]]
        unplayed = self.play == 0
        weights = Numbers(np.where(unplayed, trembles.weights.floats, self.play))
        trembles = Trembles(weights, unplayed * trembles.orders.clip(1, HIGHEST_ORDER))
        beliefs = split(frozen(found.beliefs), self._sizes)
        return Assessment(perfect and found.passed, trembles, beliefs, frozen(values))


Slips = frozenset[int]
"""Moves that are never played."""


@dataclass(frozen=True)
class Doubt:
    """The explanations that a player could have for being at an information set.

    Nodes reached by the same slips are in fixed proportion. Those that need further slips than
    others do get no belief, so they are left out, and so are slips that all explanations share.
    """

    infoset: int
    slips: list[Slips]
    members: list[list[int]]
    """Per explanation, places in `Position.nodes`."""
    logs: Floats
    """Per explanation, its log-probability apart from the slips."""
    gains: Floats
    """Per explanation and action, a lower bound on its gain less what is tolerated."""
    worst: Floats
    """Per action, the same at the node where it is least, however unlikely."""

    def unsure(self, radius: float) -> float:
        """Return how much belief could move if the paths' probabilities were off by this in all."""
        return min(1.0, 2 * radius * math.exp(min(-self.logs.min(), 700)))

    def blurred(self, radius: float, spread: float) -> "Doubt":
        """Lower the gains to allow for that, in the beliefs and in the play that follows."""
        share = self.unsure(radius)
        gains = (1 - share) * self.gains + share * self.worst - 4 * radius * spread
        return replace(self, gains=gains)


def doubts(position: Position) -> list[Doubt]:
    """Describe every set that is judged."""
    tree, unplayed = position.tree, set(np.flatnonzero(position.play == 0).tolist())
    slips: list[Slips] = []
    for above, move, starts in zip(*(own.tolist() for own in tree.links[:3]), strict=True):
        before = frozenset() if above < 0 or starts >= 0 else slips[above]
        slips.append(before | {move} if move in unplayed and starts < 0 else before)
    groups: dict[int, dict[Slips, list[int]]] = {}
    for at in np.flatnonzero(position.possible & position.judged[position.sets]).tolist():
        own = groups.setdefault(int(position.sets[at]), {})
        own.setdefault(slips[position.nodes[at]], []).append(at)
    steps = position.steps(Trembles.even(position.profile))[1]
    logs, rounding = position.down(steps), position.rounding(steps)
    order = np.argsort(position.at, kind="stable")
    rows = split(np.column_stack(position.worth)[order], np.bincount(position.at))
    # The noise that passes by default is at most that of the largest terms at a set.
    largest = np.zeros(len(position.judged))
    np.maximum.at(largest, position.sets[position.at], position.worth[1])
    allowed, found = position.allowed(2 * rounding * largest), []

    def least(members: list[int], play: Floats) -> Floats:
        values, sizes = np.array([rows[at] for at in members]).transpose(2, 0, 1)
        errors = 2 * rounding * sizes
        return np.asarray(values - errors - ((values + errors) @ play)[:, None])

    for infoset, own in groups.items():
        checkpoint()
        kept = [one for one in own if not any(other < one for other in own)]
        play, totals, gains = position.play[tree.decisions.span(infoset)], [], []
        for members in (own[one] for one in kept):
            totals.append(np.logaddexp.reduce(logs[members]))
            shares = np.exp(logs[members] - totals[-1])
            gains.append(shares @ least(members, play) - allowed[infoset])
        worst = least(list(chain(*own.values())), play).min(axis=0) - allowed[infoset]
        shared: Any = frozenset.intersection(*kept)
        parts = [one - shared for one in kept], [own[one] for one in kept]
        found.append(Doubt(infoset, *parts, np.array(totals), np.array(gains), worst))
    return found


def refutes(cases: list[tuple[Doubt, Floats]]) -> bool:
    """Whether these weights on actions gain more than is tolerated, whichever slips are made.

    Trembles give each set of slips one positive weight wherever it occurs, so then some action
    among those weighted gains under any consistent beliefs.
    """
    terms: dict[Slips, list[float]] = {}
    for doubt, weights in cases:
        scale = np.exp(doubt.logs - doubt.logs.max())
        for slips, own in zip(doubt.slips, scale[:, None] * doubt.gains * weights, strict=True):
            terms.setdefault(slips, []).extend(own.tolist())
    # The margin is far above the rounding of these sums and of the scales.
    return (
        bool(cases)
        and all((weights >= 0).all() for _, weights in cases)
        and all(sum(own) > 1e-9 * sum(map(abs, own)) for own in terms.values())
    )
