"""Solve a tree part by part, innermost subgames first, each then replaced by its payoffs."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

from regretless._core.clock import OutOfTime
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless._numerics.exact import from_fractions
from regretless.games._tree_nash.task import Interim, Proposal, Task
from regretless.games._trees.parts import Cutter, Part, Vector
from regretless.games._trees.tree import Tree

MOST_NODES = 1_000_000
"""Parts are cut in plain Python, which takes some seconds for this many nodes."""

Search = Callable[[Part], Iterable[Vector]]
"""Yields probabilities per move for a part with several movers, until told to stop."""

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
    profile: Vector = [1] * task.tree.decisions.moves
    try:
        complete = _fill(profile, task, search, exact)
    except (OutOfTime, KeyboardInterrupt):
        yield Interim(np.array(profile, np.float64))
        raise
    if complete:
        yield from_fractions(profile) if exact else np.array(profile, np.float64)


def _fill(profile: Vector, task: Task, search: Search, exact: bool) -> bool:
    """Write each improvement into the profile at once. Return whether every part has an answer."""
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
        answers: Iterable[Vector]
        if len(part.movers) <= 1:
            answers = [pure(part, part.best_replies([0] * part.size)[0]) if part.movers else []]
        elif exact:
            answers = islice(search(part), 1)
        else:
            answers = _improvements(part, search(part), enough)
        behaviour = None
        for behaviour in answers:
            for infoset, span in zip(part.infosets, part.spans, strict=True):
                moves = cutter.moves(infoset)
                profile[moves.start : moves.stop] = behaviour[span.start : span.stop]
        if behaviour is None:
            return False
        solved[root] = end, part.value(behaviour)
    return True


def _improvements(part: Part, candidates: Iterable[Vector], enough: float) -> Iterator[Vector]:
    """Stop near the precision of floats, or a few tries after the regret is small enough."""
    least, tries = math.inf, _TRIES_TO_IMPROVE
    for candidate in candidates:
        behaviour = list(map(float, candidate))
        if (regret := part.regret(behaviour)) < least:
            least = regret
            yield behaviour
        tries -= least <= max(enough, _AIM)
        if least <= min(_AIM, max(enough, 10 * ROUNDOFF)) or tries == 0:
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


def weighted_payoffs(part: Part) -> Floats:
    """Return chance times payoff per mover and leaf, centred and at most 1 in size."""
    rows = []
    for player in part.movers:
        own = [payoffs[player] for payoffs in part.payoffs]
        low = min(own)
        spread = max(own) - low or 1
        rows.append([float((payoff - low) / spread) for payoff in own])
    chances, unit = np.array(part.chances, np.float64), np.array(rows)
    weighted = (unit - (unit @ chances)[:, None] / (chances.sum() or 1.0)) * chances
    sizes = np.abs(weighted).max(axis=1, keepdims=True)
    return np.asarray(weighted / np.where(sizes > 0, sizes, 1.0))
