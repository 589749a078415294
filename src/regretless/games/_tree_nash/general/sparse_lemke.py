"""Lemke's path for a two-player part, in floats on the sparse sequence form.

The path is the one described in `exact_lemke`. Here the variables are the moves' weights, `t`,
the moves' shortfalls, `1 - t`, and the value of each set, which is free. A little random weight
enters at every set and a little random cost falls on the moves, which removes all ties. The last
basis is solved once more without them.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.pivoting import Breakdown, SparseBasis
from regretless.games._tree_nash.general.subgames import at_random, from_weights, weighted_payoffs
from regretless.games._trees.parts import Part, Vector

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_PERTURBATIONS = (1e-9, 1e-11, 1e-8, 1e-10, 1e-12, 1e-7)
_RESTARTS = 20
_FIRST_PIVOTS_PER_MOVE = 3
_CAP_GROWTH = 1.15
_FRESH_SHARE = 0.1
_NOISE = 1e-14


def path_ends(part: Part, rng: np.random.Generator) -> Iterator[tuple[Vector, set[int]]]:
    """Follow paths from random priors. Yield the end of each, and the moves in its basis."""
    for perturbation in _PERTURBATIONS:
        try:
            values = _reach_end(part, perturbation, rng)
        except Breakdown:
            continue
        if values is None:
            return
        weights = [values.get(move, 0.0) for move in range(part.size)]
        behaviour = from_weights(part, [weight if weight > _NOISE else 0 for weight in weights])
        yield behaviour, {variable for variable in values if variable < part.size}


def _reach_end(
    part: Part, perturbation: float, rng: np.random.Generator
) -> dict[int, float] | None:
    """Return the values of the basic variables at the end of a path, or None if all are too long.

    A long path is cut off, and the play that it has reached is most of the next prior. Being
    nearer an equilibrium, that tends to give a far shorter path than a fresh start.
    """
    payoffs, size, prior = weighted_payoffs(part), part.size, at_random(part, rng, floor=1.0)
    for restart in range(_RESTARTS):
        plan = np.array(part.plan(prior))
        matrix, rhs = _equations(part, payoffs, plan)
        basis = _first_basis(part, part.best_replies(prior)[0])
        noise = perturbation * _noise(part, matrix, basis, rng)
        state = SparseBasis(matrix, rhs + noise, basis, size + 1)
        if _follow(state, size, int(_FIRST_PIVOTS_PER_MOVE * size * _CAP_GROWTH**restart)):
            state.refactor()
            return dict(zip(state.basis.tolist(), state.solve(rhs).tolist(), strict=True))
        values = np.zeros(matrix.shape[1])
        values[state.basis] = state.values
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
