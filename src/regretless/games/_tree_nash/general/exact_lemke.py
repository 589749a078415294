"""Lemke's path for a two-player part, in integers.

Each move has a weight, its probability in the sequence form, and a shortfall from the best move
at its set; one of the two is 0. The weights start from `t` at the root, and each player replies
to the other's weights plus `1 - t` times a prior. The path runs from `t = 0` to `t = 1`.

Every set has a reference move, which takes the weight that the others leave. The unknowns `z` are
the other moves' weights and the reference moves' shortfalls. The rest, `w`, are linear in those.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Objects
from regretless._numerics.exact_solve import solve_exactly
from regretless._numerics.pivoting import IntegerTableau
from regretless.games._tree_nash.general.subgames import even, from_weights
from regretless.games._trees.draft import NONE
from regretless.games._trees.parts import Part, Vector


def pivot_exactly(part: Part) -> Vector:
    """Return an equilibrium in fractions, reached from the even prior."""
    part, size = _in_integers(part), part.size
    reference, _ = part.best_replies(even(part))
    plan = part.plan(even(part))
    scale = math.lcm(*(weight.denominator for weight in plan))
    # The columns are `z`, then `t`, then the constant.
    unknowns, prior = (
        np.eye(size + 1, size + 2, dtype=object),
        np.zeros((size + 1, size + 2), object),
    )
    unknowns[NONE, size] = scale
    prior[:, -1] = [int(weight * scale) for weight in plan]
    prior[:, size] = -prior[:, -1]
    slacks = _dependents(part, reference, unknowns, prior)
    # In this order the lexicographic rule makes the replies to the prior strict, so the path cannot
    # come back to t = 0, and keeps some weight at every set, so no shortfall grows without bound.
    order = [*sorted(set(range(size)) - set(reference)), *reversed(reference), size]
    slacks[size] = [0] * size + [-1, 1]
    tableau = IntegerTableau(-slacks[np.ix_(order, order)], slacks[order, -1])
    entering = size
    while (row := tableau.leaving_row(entering)) is not None:
        entering = (tableau.pivot(row, entering) + size + 1) % (2 * size + 2)
        if entering == size:
            break
    found = np.zeros(size + 1, object)
    found[order], _ = tableau.values()
    found[NONE] *= scale
    return _behaviour(part, reference, found)


def solve_support(part: Part, support: Collection[int]) -> Vector | None:
    """Return the exact equilibrium whose basis has weights for these moves, if there is one."""
    part = _in_integers(part)
    reference = [next((move for move in span if move in support), span[0]) for span in part.spans]
    mixed = sorted(set(support) - set(reference))
    unknowns = np.zeros((part.size + 1, len(mixed) + 1), object)
    unknowns[[*mixed, NONE], range(len(mixed) + 1)] = 1
    shortfalls = _dependents(part, reference, unknowns, 0)[mixed]
    weights = solve_exactly(shortfalls[:, :-1], (-shortfalls[:, -1]).tolist()) if mixed else []
    if weights is None:
        return None
    found = np.zeros(part.size + 1, object)
    found[[*mixed, NONE]] = [*weights, 1]
    behaviour = _behaviour(part, reference, found)
    return behaviour if part.regret(behaviour) == 0 else None


def _in_integers(part: Part) -> Part:
    """Fold chance into the payoffs and clear each mover's denominators."""
    columns = []
    for player in part.movers:
        own = [Fraction(chance) * Fraction(row[player]) for _, chance, row in part.leaves()]
        common = math.lcm(*{payoff.denominator for payoff in own})
        columns.append([payoff.numerator * (common // payoff.denominator) for payoff in own])
    payoffs = list(map(list, zip(*columns, strict=True)))
    return replace(part, movers=[0, 1], chances=[1] * len(payoffs), payoffs=payoffs)


def _weights(part: Part, reference: Sequence[int], unknowns: Objects) -> Objects:
    weights = unknowns.copy()
    for span, prior, move in zip(part.spans, part.priors, reference, strict=True):
        checkpoint()
        weights[move] = weights[prior] - sum(weights[other] for other in span if other != move)
    return weights


def _dependents(
    part: Part, reference: Sequence[int], unknowns: Objects, prior: Objects | int
) -> Objects:
    """Return `w` for each column of `z`. The last row of `unknowns` is the weight at the root."""
    weights = _weights(part, reference, unknowns)
    faced, worth, slacks = weights + prior, np.zeros_like(unknowns), np.zeros_like(unknowns)
    for (first, second), _, payoffs in part.leaves():
        checkpoint()
        worth[first] += payoffs[0] * faced[second]
        worth[second] += payoffs[1] * faced[first]
    for span, before, move in zip(
        part.spans[::-1], part.priors[::-1], reference[::-1], strict=True
    ):
        checkpoint()
        best = worth[move] + unknowns[move]
        slacks[span.start : span.stop] = best - worth[span.start : span.stop]
        slacks[move] = weights[move]
        worth[before] += best
    return slacks


def _behaviour(part: Part, reference: Sequence[int], unknowns: Objects) -> Vector:
    return from_weights(part, list(map(Fraction, _weights(part, reference, unknowns)[:-1])))
