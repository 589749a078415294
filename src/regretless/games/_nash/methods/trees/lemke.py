"""Lemke's method on the sequence form, for parts in which two players move.

After Koller, Megiddo and von Stengel (1996), with the path from a prior of von Stengel, van den
Elzen and Talman (2002).

Each move has a weight, its probability in the sequence form, and a shortfall from the best move at
its set; one of the two is 0. The weights start from `t` at the root, and each player replies to the
other's weights plus `1 - t` times a prior. The path runs from `t = 0` to `t = 1`.

A sequence of `d` moves also has a floor of order `epsilon ** d`, beyond which its weight counts
(after Miltersen and Sorensen 2010). Epsilon stays a symbol, so every value is a polynomial in it.
The lowest terms of the weights are trembles, and their limit is quasi-perfect, hence sequential.

In floats, on the sparse form, the variables are the moves' weights, `t`, the moves' shortfalls, `1
- t`, and the value of each set, which is free. A little random weight enters at every set and a
little random cost falls on the moves, which removes all ties. The last basis is solved once more
without them. Should rounding hide which terms are 0, later paths do without the floors.

In integers, every set has a reference move, which takes the weight that the others leave. The
unknowns `z` are the other moves' weights and the reference moves' shortfalls. The rest, `w`, are
linear in those.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices, Objects
from regretless._numerics.exact import Numbers, from_fractions
from regretless._numerics.exact_solve import solve_exactly
from regretless._numerics.pivoting import Breakdown, IntegerTableau, SparseBasis
from regretless.games._nash.methods.trees.subgames import (
    Play,
    Proposal,
    Task,
    at_random,
    behaviour_of,
    even,
    fits,
    from_weights,
    solve_by_parts,
    weighted_payoffs,
)
from regretless.games._trees.assessment import Trembles
from regretless.games._trees.draft import NONE
from regretless.games._trees.parts import Part

MOST_MOVES = 10_000

_SMALL_MOVES = 80
_EXACT_FALLBACK_MOVES = 400
_MOST_EXACT_MOVES = 3000
_TINY_NODES = 300


def lemke_suits(task: Task) -> bool:
    """Whether no part has more than two movers, or too many moves."""
    return fits(task.tree, MOST_MOVES, movers=2)


def lemke(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield a sequential equilibrium, in fractions if they are needed or cost little."""
    if not lemke_suits(task):
        return
    if task.exact or (task.tree.infoset.size <= _TINY_NODES and fits(task.tree, _SMALL_MOVES)):
        yield from solve_by_parts(task, partial(_in_fractions, rng=rng), exact=True)
    else:
        yield from solve_by_parts(task, partial(_in_floats, rng=rng))


def solve_with(
    search: Callable[[Part, np.random.Generator], Iterator[Play]],
    task: Task,
    rng: np.random.Generator,
) -> Iterator[Proposal]:
    """Solve a tree with another search. Among more players, parts with two movers still pivot."""

    def either(part: Part) -> Iterator[Play]:
        pivot = len(part.movers) == 2 < len(task.tree.payoffs)
        return (_in_floats if pivot else search)(part, rng)

    return solve_by_parts(task, either)


def _in_floats(part: Part, rng: np.random.Generator) -> Iterator[Play]:
    """Yield the ends of paths: in floats where that is quicker, exactly where that is feasible."""
    if part.size > _SMALL_MOVES:
        yield from (behaviour for behaviour, _ in path_ends(part, rng))
    if part.size <= _EXACT_FALLBACK_MOVES:
        yield pivot_exactly(part)


def _in_fractions(part: Part, rng: np.random.Generator) -> Iterator[Play]:
    if part.size > _SMALL_MOVES:
        yield from filter(None, (solve_support(part, basis) for _, basis in path_ends(part, rng)))
    if part.size <= _MOST_EXACT_MOVES:
        yield pivot_exactly(part)


def _floors(part: Part) -> Objects:
    """Return a row per sequence and a column per power. The floors at each set add up alike."""
    depths, common = [0] * (part.size + 1), math.lcm(*map(len, part.spans))
    for span, prior in zip(part.spans, part.priors, strict=True):
        depths[span.start : span.stop] = [depths[prior] + 1] * len(span)
    floors = np.zeros((part.size + 1, max(depths) + 1), object)
    floors[range(part.size), depths[:-1]] = [common // len(s) for s in part.spans for _ in s]
    floors[NONE, 1] = common
    return floors


def _limit(part: Part, terms: NDArray[Any]) -> Play:
    """Turn a polynomial per sequence into trembles, or just into play if one is not positive."""
    orders, exact = (terms != 0).argmax(axis=1), terms.dtype.hasobject
    lowest = terms[range(len(terms)), orders] * (Fraction(1) if exact else 1.0)
    priors = np.repeat(part.priors, list(map(len, part.spans)))
    orders = orders[:-1] - orders[priors]
    played = np.minimum.reduceat(orders, [span.start for span in part.spans])
    if played.any() or (lowest <= 0).any():
        return from_weights(part, np.where(terms[:-1, 0] != 0, lowest[:-1], 0).tolist())
    weights = lowest[:-1] / lowest[priors]
    return Trembles(from_fractions(weights) if exact else Numbers(weights), orders)


if TYPE_CHECKING:
    from scipy.sparse import csc_array

_ZEROS = (1e-11, 1e-9)
_PERTURBATIONS = (1e-9, 1e-11, 1e-8, 1e-10, 1e-12, 1e-7)
_RESTARTS = 20
_FIRST_PIVOTS_PER_MOVE = 3
_CAP_GROWTH = 1.15
_FRESH_SHARE = 0.1
_NOISE = 1e-14


def path_ends(part: Part, rng: np.random.Generator) -> Iterator[tuple[Play, set[int]]]:
    """Follow paths from random priors. Yield the end of each, and the moves in its basis."""
    floors = _floors(part)
    floors = (floors / floors.max()).astype(np.float64)
    settings = [(floors, zero, 0.0) for zero in _ZEROS]
    for own, zero, noise in settings + [(floors[:, :1], 0.0, own) for own in _PERTURBATIONS]:
        try:
            end = _reach_end(part, own, zero, noise, rng)
        except Breakdown:
            continue
        if end is None:
            return
        basis, terms = end
        terms = np.where(np.abs(terms) > (zero or _NOISE), terms, 0.0) + own
        yield _limit(part, terms), {variable for variable in basis.tolist() if variable < part.size}


def _reach_end(
    part: Part, floors: Floats, zero: float, perturbation: float, rng: np.random.Generator
) -> tuple[Indices, Floats] | None:
    """Return the basis and the weights at the end of a path, or None if all are too long.

    A long path is cut off, and the play that it has reached is most of the next prior. Being
    nearer an equilibrium, that tends to give a far shorter path than a fresh start.
    """
    payoffs, size, prior = weighted_payoffs(part), part.size, at_random(part, rng, floor=1.0)
    for restart in range(_RESTARTS):
        plan = np.array(part.plan(prior))
        matrix, rhs = _equations(part, payoffs, plan)
        basis = _first_basis(part, part.best_replies(prior)[0])
        # The floors' terms move to the right, but leave `t` as it is.
        terms = -(matrix[:, : size + 1] @ floors)
        terms[size], terms[:, 0], noise = 0.0, rhs, _noise(part, matrix, basis, rng)
        right = terms + perturbation * noise[:, None] if perturbation else np.c_[terms, noise]
        state = SparseBasis(matrix, right, basis, size + 1, zero)
        values = np.zeros(matrix.shape[1])
        if _follow(state, size, int(_FIRST_PIVOTS_PER_MOVE * size * _CAP_GROWTH**restart)):
            state.refactor()
            weights = np.zeros((matrix.shape[1], terms.shape[1]))
            weights[state.basis] = np.transpose(list(map(state.solve, terms.T)))
            return state.basis, weights[: size + 1]
        values[state.basis] = state.values[0]
        reached = from_weights(part, (values[:size] + (1 - values[size]) * plan[:size]).tolist())
        fresh = at_random(part, rng, floor=1.0)
        prior = [a + _FRESH_SHARE * (b - a) for a, b in zip(reached, fresh, strict=True)]
    return None


def _follow(state: SparseBasis, size: int, cap: int) -> bool:
    """Pivot until `1 - t` leaves. Return False if the path is too long."""
    entering, label, visited = size, 0, set()
    for _ in range(cap):
        left = state.pivot(entering)
        label ^= hash((entering, 1)) ^ hash((left, 1))
        if left == size or label in visited:
            raise Breakdown
        visited.add(label)
        if (entering := (left + size + 1) % (2 * size + 2)) == size:
            return True
    return False


def _equations(part: Part, payoffs: Floats, prior: Floats) -> tuple["csc_array", Floats]:
    """A row per move for its shortfall, one for `t`, and one per set for its weights."""
    from scipy.sparse import block_array, coo_array, diags_array

    size, sets = part.size, len(part.spans)
    own = np.array(part.sequences).T % (size + 1)
    moving = own < size
    shape = size + 1, size + 1
    gains = coo_array((payoffs[moving], (own[moving], own[::-1][moving])), shape=shape).tocsr()
    rows = np.concatenate([np.repeat(np.arange(sets), list(map(len, part.spans))), range(sets)])
    columns = np.concatenate([np.arange(size), np.array(part.priors) % (size + 1)])
    signs = np.repeat([1.0, -1.0], [size, sets])
    flow = coo_array((signs, (rows, columns)), shape=(sets, size + 1)).tocsr()
    last = np.arange(size + 1) == size
    against_prior = coo_array((gains @ prior, (np.arange(size + 1), [size] * (size + 1))), shape)
    blocks = [
        [
            gains + diags_array(1.0 * last),
            diags_array(np.ones(size + 1)) + against_prior,
            diags_array(last - 1.0) @ flow.T,
        ],
        [flow, None, None],
    ]
    matrix = block_array(blocks, format="csc")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix, np.concatenate([last, np.zeros(sets)])


def _first_basis(part: Part, replies: list[int]) -> Indices:
    """At `t = 0` the best replies to the prior have weights, and the other moves shortfalls."""
    basis = np.arange(part.size + 1, 2 * part.size + 2 + len(part.spans))
    basis[replies] = replies
    return basis


def _noise(part: Part, matrix: "csc_array", basis: Indices, rng: np.random.Generator) -> Floats:
    """Return a change to the right-hand side that raises every bounded basic variable."""
    raised = np.zeros(basis.size)
    raised[: part.size] = 1 + rng.random(part.size)
    for span, prior in zip(part.spans, part.priors, strict=True):
        if basis[prior] == prior:
            raised[span.start : span.stop] += raised[prior]
    return np.asarray(matrix[:, basis] @ raised)


def pivot_exactly(part: Part) -> Play:
    """Return trembles in fractions, reached from the even prior."""
    part, size, floors = _in_integers(part), part.size, _floors(part)
    reference, _ = part.best_replies(even(part))
    plan = part.plan(even(part))
    scale = math.lcm(*(weight.denominator for weight in plan))
    # The columns are `z`, then `t`, then the powers of epsilon from the constant up.
    floor = np.hstack([np.zeros((size + 1, size + 1), object), floors])
    unknowns, prior = np.eye(len(floor), floor.shape[1], dtype=object), np.zeros_like(floor)
    unknowns[NONE, size] = scale
    prior[:, size + 1] = [int(weight * scale) for weight in plan]
    prior[:, size] = -prior[:, size + 1]
    slacks = _dependents(part, reference, unknowns, floor, prior)
    # A move that ties against the prior has a cost of `1 - t`, lest the floors make it the better.
    tied = [move for move in range(size) if not (move in reference or slacks[move, size + 1])]
    slacks[[*tied, size], size : size + 2] += np.array([-1, 1], object)
    # In this order the lexicographic rule makes the replies to the prior strict, so the path cannot
    # come back to t = 0, and keeps some weight at every set, so no shortfall grows without bound.
    order = [*sorted(set(range(size)) - set(reference)), *reversed(reference), size]
    tableau = IntegerTableau(-slacks[np.ix_(order, order)], slacks[order, size + 1 :])
    entering = size
    while (row := tableau.leaving_row(entering)) is not None:
        entering = (tableau.pivot(row, entering) + size + 1) % (2 * size + 2)
        if entering == size:
            break
    found = np.zeros_like(floors)
    for power in range(floors.shape[1]):
        found[order, power], denominator = tableau.values(power)
    found[NONE] *= scale
    return _limit(part, _weights(part, reference, found, floors * denominator))


def solve_support(part: Part, support: Collection[int]) -> Play | None:
    """Return the exact equilibrium whose basis has weights for these moves, if there is one."""
    part, floors = _in_integers(part), _floors(part)
    reference = [next((move for move in span if move in support), span[0]) for span in part.spans]
    mixed = sorted(set(support) - set(reference))
    floor = np.hstack([np.zeros((part.size + 1, len(mixed)), object), floors])
    unknowns, found = np.zeros_like(floor), np.zeros_like(floors)
    unknowns[[*mixed, NONE], range(len(mixed) + 1)] = found[NONE, 0] = 1
    shortfalls = _dependents(part, reference, unknowns, floor, 0)[mixed]
    for power, right in enumerate(shortfalls[:, len(mixed) :].T if mixed else ()):
        if (weights := solve_exactly(shortfalls[:, : len(mixed)], (-right).tolist())) is None:
            return None
        found[mixed, power] = weights
    play = _limit(part, _weights(part, reference, found, floors))
    return play if part.regret(behaviour_of(play, exact=True)) == 0 else None


def _in_integers(part: Part) -> Part:
    """Fold chance into the payoffs and clear each mover's denominators."""
    columns = []
    for player in part.movers:
        own = [Fraction(chance) * Fraction(row[player]) for _, chance, row in part.leaves()]
        common = math.lcm(*{payoff.denominator for payoff in own})
        columns.append([payoff.numerator * (common // payoff.denominator) for payoff in own])
    payoffs = list(map(list, zip(*columns, strict=True)))
    return replace(part, movers=[0, 1], chances=[1] * len(payoffs), payoffs=payoffs)


def _weights(part: Part, reference: Sequence[int], unknowns: Objects, floors: Objects) -> Objects:
    """Return whole weights, floors included. The last row of `unknowns` is that of the root."""
    weights = unknowns + floors
    for span, prior, move in zip(part.spans, part.priors, reference, strict=True):
        checkpoint()
        weights[move] = weights[prior] - sum(weights[other] for other in span if other != move)
    return weights


def _dependents(
    part: Part, reference: Sequence[int], unknowns: Objects, floors: Objects, prior: Objects | int
) -> Objects:
    """Return `w` for each column of `z`."""
    weights = _weights(part, reference, unknowns, floors)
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
        slacks[move] = weights[move] - floors[move]
        worth[before] += best
    return slacks
