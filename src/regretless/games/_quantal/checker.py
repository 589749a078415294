"""How far a profile lies from the logit responses to it, with rounding included."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, UNDERFLOW, Floats
from regretless.games._checkers.regret import action_values
from regretless.games._game import Game
from regretless.games._nash.checker.trees import node_values
from regretless.games._strategic import StrategicGame
from regretless.games._trees.tree import Tree, along_paths, node_reach

MEASURE = "distance from the logit response"
TOLERANCE = 1e-8

_MOST_DOUBT = 100.0
_NEVER = 750.0
"""Log-odds this far below the best give a weight of 0 in floats, whatever their rounding."""
_RARE = 1e-6
"""Beliefs weigh a move rarer than this by its logit response, and not by what is written.

They depend on the ratios of such probabilities, which neither a tolerance nor a float of 0 fixes.
"""
_LEAST_LOG = 1e290


@dataclass(frozen=True)
class Response:
    """One chooser's logit response, and a bound on how far each probability lies from it."""

    mix: Floats
    distances: Floats


def responses(game: Game, profile: Sequence[Floats], rationality: float) -> list[Response]:
    """Compare each mix, divided by its sum, with the softmax of its actions' payoffs.

    A table has a mix per player, and a tree one per information set.
    """
    mixes = [mix / math.fsum(mix.tolist()) for mix in profile]
    if isinstance(game, StrategicGame):
        worth = _in_table(game, mixes)
    else:
        worth = _in_tree(game._tree, mixes, rationality) if mixes else []
    return [_response(mix, *own, rationality) for mix, own in zip(mixes, worth, strict=True)]


def _response(mix: Floats, values: Floats, errors: Floats, rationality: float) -> Response:
    with np.errstate(over="ignore"):
        weights = np.exp(rationality * (values - values.max()))
        possible = rationality * ((values - errors).max() - (values + errors)) < _NEVER
    response = weights / weights.sum()
    # The odds of any action against the rest are off by a factor of at most exp(doubt).
    doubt = 2 * rationality * float(errors[possible].max()) if possible.sum() > 1 else 0.0
    slack = (mix.size + 16) * ROUNDOFF
    odds = np.minimum(response, 1 - response + slack) + 1e-300
    shift = odds * math.expm1(doubt) if doubt < _MOST_DOUBT else 1.0
    distances = np.minimum((np.abs(mix - response) + shift + slack) * (1 + slack), 1.0)
    return Response(response, distances)


def _in_table(game: StrategicGame, mixes: Sequence[Floats]) -> list[tuple[Floats, Floats]]:
    """Return what each player's actions are worth, and bounds on the rounding of that."""
    supports = [np.flatnonzero(mix) for mix in mixes]
    relative = (sum(len(used) + 4 for used in supports) + 4) * ROUNDOFF * 1.02
    found = []
    for player, (table, mix) in enumerate(zip(game._tables, mixes, strict=True)):
        values = table.sign * action_values(table.centred, mixes, supports, player)
        errors = np.full(mix.size, relative * max(-table.low, table.high) + table.error)
        if table.ordinary < table.spread:
            sizes = action_values(np.abs(table.centred), mixes, supports, player)
            errors = (relative + 2 * ROUNDOFF) * (sizes + table.underflow) + table.common_error
        found.append((values, errors))
    return found


def _in_tree(
    tree: Tree, mixes: Sequence[Floats], rationality: float
) -> list[tuple[Floats, Floats]]:
    """Likewise at each information set, once reached. One that chance rules out has no payoffs."""
    decisions, written = tree.decisions, np.concatenate(mixes)
    size, starts = written.size, decisions.first_move[:-1]
    nodes = np.flatnonzero((tree.links.move >= 0) & (tree.links.move < size))
    moves, above = tree.links.move[nodes], tree.links.parent[nodes]
    worth, rounding = _continuations(tree, written)[:, nodes, tree.mover[moves]]
    crowd = (np.bincount(moves) + 8) * 2 * ROUNDOFF
    logs = np.concatenate([np.log(np.maximum(written, _RARE)), _log_chances(tree)])
    rare = np.flatnonzero(written < _RARE)

    def weighed() -> tuple[Floats, Floats]:
        reach = along_paths(tree, logs, tree.links.parent < 0)[above]
        top = np.full(size, -np.finfo(float).max)
        np.maximum.at(top, moves, reach)
        beliefs = np.exp(reach - top[moves])
        beliefs /= np.maximum(np.bincount(moves, beliefs), 1.0)[moves]
        values = np.bincount(moves, beliefs * worth).astype(np.float64)
        # A log-reach sums at most `depth` terms of one sign, each good to a few roundoffs. Errors
        # of e in those move a belief by a factor of at most exp(2e), and so the mean by that much
        # of the payoffs' spread around it. A node `_NEVER` below the top stays out of reach.
        lowest = np.zeros(size)
        np.minimum.at(lowest, moves, np.where(beliefs > 0, reach, 0.0))
        slip = (tree.depth + 8) * ROUNDOFF * (tree.depth - lowest)
        factor = np.expm1(2 * np.minimum(slip, 1.0))
        spread = np.bincount(moves, (beliefs + UNDERFLOW) * np.abs(worth - values[moves]))
        errors = np.bincount(moves, beliefs * (rounding + crowd[moves] * np.abs(worth)))
        errors += factor * (errors + spread)
        errors += (slip >= 1) * np.bincount(moves, np.abs(worth - values[moves]) + rounding)
        return values, errors.astype(np.float64)

    (values, errors), change = weighed(), np.zeros(size)
    passes = tree.depth + 1 if rare.size else 0  # Each settles one more move of a path.
    for _ in range(passes):
        with np.errstate(over="ignore"):
            odds = values - np.repeat(np.maximum.reduceat(values, starts), decisions.sizes)
            odds = np.maximum(rationality * odds, -_LEAST_LOG)
        odds -= np.repeat(np.log(decisions.totals(np.exp(odds))), decisions.sizes)
        logs[rare], before = odds[rare], values
        values, errors = weighed()
        if (change := np.abs(values - before)).max() == 0:
            break
    errors += change  # Paths that pass two sets in opposite orders may never settle.
    return [(values[span], errors[span]) for span in decisions.spans()]


def _continuations(tree: Tree, profile: Floats) -> Floats:
    """Return what each node is worth to each player, and under that a bound on its rounding."""
    probability = np.concatenate([profile, tree.chance.floats])
    signed = [table.sign * table.centred for table in tree.payoffs]
    worth = np.column_stack([node_values(tree, probability, own) for own in signed])
    sizes = np.column_stack([node_values(tree, probability, np.abs(own)) for own in signed])
    # Each step up is a sum over a node's moves, and four roundoffs cover a move's probability.
    relative = (tree.depth * (np.diff(tree.first_move).max() + 4) + 4) * ROUNDOFF * 1.02
    floors = [relative * table.underflow + table.common_error for table in tree.payoffs]
    return np.stack([worth, relative * sizes + floors])


def _log_chances(tree: Tree) -> Floats:
    logs: Floats = np.log(np.maximum(tree.chance.floats, UNDERFLOW))
    tiny = np.flatnonzero(tree.chance.floats < UNDERFLOW)
    for move, exact in zip(tiny, tree.chance[tiny].fractions(), strict=True):
        logs[move] = math.log(exact.numerator) - math.log(exact.denominator) if exact else -np.inf
    return logs


def payoffs(game: Game, mixes: Sequence[Floats]) -> tuple[float, ...]:
    """Return each player's expected payoff."""
    if isinstance(game, StrategicGame):
        tables, supports = game._tables, [np.flatnonzero(mix) for mix in mixes]
        means = [
            mixes[player] @ action_values(table.centred, mixes, supports, player)
            for player, table in enumerate(tables)
        ]
    else:
        tables, outcomes = game._tree.payoffs, game._tree.outcome
        reach = node_reach(game._tree, np.concatenate([np.empty(0), *mixes]))[outcomes >= 0]
        means = [reach @ table.centred[outcomes[outcomes >= 0]] for table in tables]
    pairs = zip(tables, means, strict=True)
    return tuple(table.sign * (float(mean) + float(table.offset)) for table, mean in pairs)


def distance(found: Sequence[Response]) -> float:
    """Bound the largest difference in any probability."""
    return max((float(one.distances.max()) for one in found), default=0.0)


def log_likelihood(profile: Sequence[Floats], counts: Sequence[Floats]) -> float:
    """Return the log-probability of the observed choices, each made independently."""
    with np.errstate(divide="ignore"):
        pairs = zip(profile, counts, strict=True)
        return math.fsum(float(seen[seen > 0] @ np.log(mix[seen > 0])) for mix, seen in pairs)
