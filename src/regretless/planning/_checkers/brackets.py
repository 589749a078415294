"""Brackets on values, from any witness vector (after Puterman 1994, sections 6.6 and 8.5).

Costs count as negative rewards. An upper end holds for every policy and a lower end for the one
given, so together they hold both the optimum and that policy's value.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import ROUNDOFF, Flags, Floats, Indices
from regretless.planning._checkers.residuals import Choices, ceiling, floor
from regretless.planning._model.mdp import MDP


def upper_values(mdp: MDP, witness: Floats) -> Floats:
    """Bound what any policy earns from each state, with no horizon.

    Without a discount, every pair that does not rest must lose against the witness. A policy then
    either loses without end, or comes to rest where the witness is not negative.
    """
    residual = ceiling(mdp, witness, resting=mdp.criterion == "total")
    if mdp.criterion == "total":
        return witness.copy() if (residual < 0).all() else np.full(mdp.n_states, np.inf)
    return _extrapolated(mdp, witness, residual, residual.max(), 1)


def lower_values(mdp: MDP, choices: Choices, witness: Floats) -> Floats:
    """Bound what a stationary policy earns from each state, by the mirrored argument."""
    residual = floor(mdp, choices, witness, resting=mdp.criterion == "total")
    if mdp.criterion == "total":
        return witness.copy() if (residual > 0).all() else np.full(mdp.n_states, -np.inf)
    return _extrapolated(mdp, witness, residual, residual.min(), -1)


def _extrapolated(mdp: MDP, values: Floats, residual: Floats, extreme: float, side: int) -> Floats:
    if mdp.average:
        return np.full(mdp.n_states, extreme)
    later = mdp.discount / (1 - mdp.discount) * extreme
    rounding = 8 * ROUNDOFF * (np.abs(values) + np.abs(residual) + abs(later))
    return np.where(mdp.terminal, 0.0, values + residual + later + side * rounding)


def finite_bracket(mdp: MDP, rule: Callable[[int], Choices]) -> tuple[Floats, Floats]:
    """Carry both ends back from the last step, rounding outwards."""
    lower = upper = np.zeros(mdp.n_states)
    for step in reversed(range(mdp.horizon or 0)):
        upper = np.nextafter(upper + ceiling(mdp, upper), np.inf)
        lower = np.nextafter(lower + floor(mdp, rule(step), lower), -np.inf)
        lower[mdp.terminal] = upper[mdp.terminal] = 0
    return lower, upper


def crude_bracket(mdp: MDP) -> tuple[Floats, Floats]:
    """Bracket every policy's value by the extreme rewards alone."""
    steps = 1 / (1 - mdp.discount) if mdp.discount < 1 else 1 if mdp.average else math.inf
    steps = min(steps, mdp.horizon or math.inf) * (1 + 8 * ROUNDOFF)
    extremes = mdp._gains.min(initial=0), mdp._gains.max(initial=0)
    lower, upper = (np.full(mdp.n_states, steps * end if end else 0.0) for end in extremes)
    return lower, upper


def loss_certificate(mdp: MDP, lower: Floats, upper: Floats) -> Certificate:
    """The widest bracket bounds the policy's loss."""
    measure = "loss per step" if mdp.average else "loss from any state"
    width = float((upper - lower).max()) * (1 + 4 * ROUNDOFF)
    if not math.isfinite(width):
        return Certificate(measure, None, "none")
    return Certificate(measure, max(width, 0.0), "numerical")


def graph(mdp: MDP, pairs: Any) -> Any:
    """Return the moves between states that these pairs allow."""
    from scipy.sparse import csr_array

    moves = mdp.transitions[pairs].tocoo()
    sources = mdp.pair_states[pairs][moves.row]
    return csr_array((moves.data, (sources, moves.col)), (mdp.n_states, mdp.n_states))


def closed_classes(mdp: MDP, pairs: Any) -> tuple[Indices, Flags]:
    """Return each state's communicating class, and which classes these pairs never leave."""
    from scipy.sparse.csgraph import connected_components

    moves = graph(mdp, pairs)
    count, labels = connected_components(moves, connection="strong")
    sources = np.repeat(labels, np.diff(moves.indptr))
    closed = np.ones(count, bool)
    closed[sources[sources != labels[moves.indices]]] = False
    return labels.astype(np.int64), closed


def gain_limits(mdp: MDP, choices: Choices, witness: Floats) -> tuple[Floats, Floats]:
    """Bound the best reward per step within closed classes. Elsewhere the bounds are infinite.

    A lower end above 0 proves that the total is unbounded, as does an upper end below 0.
    """

    def by_class(pairs: Any, residual: Floats) -> Floats:
        labels, closed = closed_classes(mdp, pairs)
        most = np.where(closed, -np.inf, np.inf)
        np.maximum.at(most, labels, residual)
        return most[labels]

    lower = -by_class(choices.pairs, -floor(mdp, choices, witness))
    return lower, by_class(np.arange(len(mdp.rewards)), ceiling(mdp, witness))
