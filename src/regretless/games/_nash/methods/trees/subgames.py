"""Solve a tree part by part, innermost subgames first, each then replaced by its payoffs.

`Task` is what every method for trees is given. With perfect information the parts are single moves,
which is backward induction (Kuhn 1953).
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import OutOfTime
from regretless._numerics.arrays import ROUNDOFF, Floats, Indices, Indices32, Matrix
from regretless._numerics.exact import Numbers, from_fractions
from regretless._numerics.jit import kernel
from regretless.games._trees.assessment import Trembles
from regretless.games._trees.parts import Cutter, Part, Vector
from regretless.games._trees.tree import SMALL_NODES, Tree


@dataclass(frozen=True)
class Interim:
    """Weights to fall back on. A better kind of equilibrium may still be sought."""

    weights: Floats


Proposal = Floats | Numbers | Trembles | Interim
"""A weight per move of the players. Floats need not be normalised; fractions must be."""


@dataclass(frozen=True)
class Task:
    """A tree with perfect recall, and hints that spare the checker needless work."""

    tree: Tree
    goal: float = 0.0
    """A total regret that would pass, with each player's payoff range counted as 1."""
    exact: bool = False
    """Only fractions will pass."""
    temperature: float = 0.0
    watch_above: float = math.inf
    """Somebody follows the progress, and welcomes proposals whose regret is above this.

    Such proposals cannot pass, so being watched never changes the answer.
    """
    patience: int | None = None
    """The number of iterations beyond which a later method would be quicker."""
    sequential: bool = False
    """Only a sequential equilibrium will pass."""
    apart: bool = False
    """`goal` is for each player's regret, not for the total."""

    def reached(self, regrets: Floats) -> bool:
        """Whether the players' regrets should pass."""
        return bool((regrets.max() if self.apart else regrets.sum()) <= self.goal)


MOST_NODES = 1_000_000
"""Parts are cut in plain Python, which takes some seconds for this many nodes."""

Play = Vector | Trembles
Search = Callable[[Part], Iterable[Play]]
"""Yields probabilities per move, or trembles, for a part with several movers."""

_AIM = 1e-12
_TRIES_TO_IMPROVE = 3


def fits(tree: Tree, moves: int, movers: int | None = None) -> bool:
    """Whether each part with several movers has at most so many moves, and so many movers."""
    if tree.infoset.size > MOST_NODES:
        return False
    players, sizes = len(tree.payoffs), tree.decisions.sizes
    if tree.decisions.moves <= moves and players <= (movers or players):
        return True
    root = np.where(tree.links.subgame >= 0, np.arange(tree.infoset.size), tree.links.parent)
    for _ in range(tree.depth.bit_length()):
        root = root[root]
    choices = np.flatnonzero(sizes > 1)
    part = tree.links.subgame[root[tree.first_node[choices]]].astype(np.int64)
    moving = np.bincount(np.unique(part * players + tree.owner[choices]) // players)
    largest = np.bincount(part, sizes[choices])[moving > 1].max(initial=0)
    return bool(largest <= moves and moving.max(initial=0) <= (movers or players))


def solve_by_parts(task: Task, search: Search, *, exact: bool = False) -> Iterator[Proposal]:
    """Yield a profile that is an equilibrium in every subgame, as nearly as the search allows.

    With `exact` the parts hold exact numbers, and the search's first answer is taken as true.
    Nothing is yielded if the search has no answer for some part. At a limit, the best play
    found so far is yielded, with even play in the parts that were not reached.
    """
    moves = task.tree.decisions.moves
    weights, orders = np.ones(moves, object if exact else np.float64), np.zeros(moves, np.int64)
    try:
        complete = _fill(weights, orders, task, search, exact)
    except (OutOfTime, KeyboardInterrupt):
        yield Interim(np.where(orders, 0, weights).astype(np.float64))
        raise
    if complete:
        yield Trembles(from_fractions(weights) if exact else Numbers(weights), orders)


def _fill(weights: NDArray[Any], orders: Indices, task: Task, search: Search, exact: bool) -> bool:
    """Write each improvement into the trembles at once. Return whether every part has an answer."""
    tree = task.tree
    if exact:
        columns = [table.integers()[0] for table in tree.payoffs]
    else:
        columns = [table.centred * table.unit_map[1] for table in tree.payoffs]
    chances = tree.chance.fractions() if exact else tree.chance.floats
    cutter = Cutter(tree, chances.tolist(), np.column_stack(columns))
    # The regrets of nested parts add up, so each gets a share of the goal.
    enough = task.goal / (2 * max(1, min(tree.subgames, tree.depth)))
    solved: dict[int, tuple[int, Vector]] = {}
    for root in np.flatnonzero(tree.links.subgame >= 0)[::-1].tolist():
        part, end = cutter.cut(root, solved)
        answers: Iterable[Play]
        if len(part.movers) <= 1:
            answers = [pure(part, part.best_replies([0] * part.size)[0]) if part.movers else []]
        elif exact:
            answers = islice(search(part), 1)
        else:
            answers = _improvements(part, search(part), enough)
        behaviour, moves = None, [move for here in part.infosets for move in cutter.moves(here)]
        for answer in answers:
            behaviour = behaviour_of(answer, exact)
            if isinstance(answer, Trembles):
                own = answer.weights.fractions() if exact else answer.weights.floats
                weights[moves], orders[moves] = own, answer.orders
            else:
                weights[moves], orders[moves] = [p or 1 for p in answer], [not p for p in answer]
        if behaviour is None:
            return False
        solved[root] = end, part.value(behaviour)
    return True


def behaviour_of(play: Play, exact: bool) -> Vector:
    """Return a probability per move."""
    if not isinstance(play, Trembles):
        return play if exact else list(map(float, play))
    return list(play.limit.fractions()) if exact else play.limit.floats.tolist()


def _improvements(part: Part, candidates: Iterable[Play], enough: float) -> Iterator[Play]:
    """Stop near the precision of floats, or a few tries after the regret is small enough."""
    least, tries = math.inf, _TRIES_TO_IMPROVE
    for candidate in candidates:
        regret = part.regret(behaviour_of(candidate, False))
        sequential = isinstance(candidate, Trembles) and regret <= max(enough, _AIM)
        if regret < least or sequential:
            least = regret
            yield candidate
        tries -= least <= max(enough, _AIM)
        if sequential or least <= min(_AIM, max(enough, 10 * ROUNDOFF)) or tries == 0:
            break


def pure(part: Part, moves: Iterable[int]) -> Vector:
    """Return the probabilities of playing these moves."""
    behaviour = [0] * part.size
    for move in moves:
        behaviour[move] = 1
    return behaviour


def even(part: Part) -> Vector:
    """Return equal probabilities at every set."""
    return [Fraction(1, len(span)) for span in part.spans for _ in span]


def at_random(part: Part, rng: np.random.Generator, floor: float = 0.0) -> Vector:
    """Draw probabilities at every set. They are the more alike the higher the floor."""
    return from_weights(part, (floor + rng.exponential(size=part.size)).tolist())


def from_weights(part: Part, weights: Sequence[Any]) -> Vector:
    """Normalise weights per move. A set without weight is never reached, and gets a best move."""
    behaviour, unreached = [max(weight, 0) for weight in weights], []
    for infoset, span in enumerate(part.spans):
        total = sum(behaviour[span.start : span.stop])
        if not total:
            unreached.append(infoset)
        for move in span:
            behaviour[move] = behaviour[move] / total if total else 0
    if unreached:
        # Rounding can leave a little weight on the way to such a set, so it needs some play first.
        for infoset in unreached:
            behaviour[part.spans[infoset].start] = 1
        best, _ = part.best_replies(behaviour)
        for infoset in unreached:
            behaviour[part.spans[infoset].start], behaviour[best[infoset]] = 0, 1
    return behaviour


def unit_payoffs(part: Part) -> Floats:
    """Return the payoff per mover and leaf, each mover's from 0 to 1."""
    rows = []
    for player in part.movers:
        own = [payoffs[player] for payoffs in part.payoffs]
        low = min(own)
        spread = max(own) - low or 1
        rows.append([float((payoff - low) / spread) for payoff in own])
    return np.array(rows)


def weighted_payoffs(part: Part) -> Floats:
    """Return chance times payoff per mover and leaf, centred and at most 1 in size."""
    chances, unit = np.array(part.chances, np.float64), unit_payoffs(part)
    weighted = (unit - (unit @ chances)[:, None] / (chances.sum() or 1.0)) * chances
    sizes = np.abs(weighted).max(axis=1, keepdims=True)
    return np.asarray(weighted / np.where(sizes > 0, sizes, 1.0))


_TINY_NODES = 300


class _Nodes(NamedTuple):
    infoset: Indices32
    outcome: Indices32
    owner: Indices32
    first_move: Indices


def backward_induction_suits(task: Task) -> bool:
    """Whether every inner node starts a subgame."""
    return task.tree.subgames == int(np.count_nonzero(task.tree.infoset >= 0))


def backward_induction(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield a subgame-perfect equilibrium in pure strategies. Ties go to the first action."""
    if not backward_induction_suits(task):
        return
    tree = task.tree
    exact = task.exact or tree.infoset.size <= _TINY_NODES
    payoffs = tuple(t.integers()[0] if exact else t.centred.copy() for t in tree.payoffs)
    chance = tree.chance.fractions() if exact else tree.chance.floats.copy()
    nodes = _Nodes(tree.infoset, tree.outcome, tree.owner, tree.first_move)
    waiting = min(tree.infoset.size, tree.depth * int(np.diff(tree.first_move).max(initial=0)) + 1)
    table, stack = np.column_stack(payoffs), np.empty((waiting, len(payoffs)), payoffs[0].dtype)
    chosen, state = np.zeros(tree.decisions.moves, np.int64), np.array([tree.infoset.size, 0])
    run = _fold.in_python if exact else _fold
    while state[0] > 0:
        run(nodes, chance, table, stack, chosen, state)
    weights = chosen.astype(np.float64)
    yield Numbers(weights) if exact else weights


@kernel(small=2 * SMALL_NODES)
def _fold(
    work: int,
    nodes: _Nodes,
    chance: NDArray[Any],
    payoffs: Matrix[NDArray[Any]],
    stack: Matrix[NDArray[Any]],
    chosen: Indices,
    state: Indices,
) -> None:
    """Going backwards, a node finds its children's values on the stack, the first on top."""
    node, height, players = state[0], state[1], stack.shape[1]
    while node > 0 and work > 0:
        node, work = node - 1, work - 20 * players
        here = nodes.infoset[node]
        if here < 0:
            for player in range(players):
                stack[height, player] = payoffs[nodes.outcome[node], player]
            height += 1
            continue
        first, end, owner = nodes.first_move[here], nodes.first_move[here + 1], nodes.owner[here]
        top, bottom = height - 1, height - (end - first)
        if owner >= 0:
            best = top
            for row in range(top - 1, bottom - 1, -1):
                if stack[row, owner] > stack[best, owner]:
                    best = row
            chosen[first + top - best] = 1
            for player in range(players):
                stack[bottom, player] = stack[best, player]
        else:
            for player in range(players):
                stack[bottom, player] *= chance[end - 1 - chosen.size]
                for row in range(bottom + 1, height):
                    stack[bottom, player] += (
                        chance[first + top - row - chosen.size] * stack[row, player]
                    )
        height = bottom + 1
    state[0], state[1] = node, height
