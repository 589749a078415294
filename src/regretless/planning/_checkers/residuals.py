"""Bounds on the Bellman residual `r + g P v - v` of any vector, with rounding included.

Rows and weights count as divided by their exact sums. Summing `p * (v[next] - v[state])` makes
the error scale with differences of values, which stay small as the discount nears 1.
"""

from typing import Any, NamedTuple

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Floats, Indices, frozen
from regretless._numerics.jit import kernel, subroutine
from regretless.planning._model.mdp import MDP

_SMALL = 20_000


class Choices(NamedTuple):
    """A rule for one step: state `s` draws from `pairs[starts[s]:starts[s + 1]]` by weight."""

    starts: Indices
    pairs: Indices
    weights: Floats

    @classmethod
    def always(cls, pairs: Any) -> "Choices":
        """Take one pair in each state."""
        return cls(np.arange(len(pairs) + 1), np.array(pairs, np.int64), np.ones(len(pairs)))


def ceiling(mdp: MDP, values: Floats, *, resting: bool = False) -> Floats:
    """Bound each state's largest residual from above.

    With `resting`, leave out pairs that earn nothing and move among equal values of 0 or more.
    """
    found = np.empty(mdp.n_states)
    _ceiling(_arrays(mdp), mdp.starts, _vector(mdp, values), mdp.discount, resting, found)
    return found


def floor(mdp: MDP, choices: Choices, values: Floats, *, resting: bool = False) -> Floats:
    """Bound the residual of a rule from below. Here resting needs values of 0 or less."""
    counts = np.diff(choices.starts)
    owners = np.repeat(np.arange(mdp.n_states), counts)
    if counts.min() < 1 or not np.array_equal(mdp.pair_states[choices.pairs], owners):
        raise ValueError("Each state must choose among its own actions.")
    found = np.empty(mdp.n_states)
    _floor(_arrays(mdp), tuple(choices), _vector(mdp, values), mdp.discount, resting, found)
    return found


def _vector(mdp: MDP, values: Floats) -> Floats:
    """Compiled code checks no index, and a comparison would pass over NaN."""
    if values.shape != (mdp.n_states,) or not np.abs(values).max() < 1e200:
        raise ValueError("A witness needs one finite value for each state.")
    return frozen(np.ascontiguousarray(values, float).view())


def _arrays(mdp: MDP) -> tuple[Any, ...]:
    matrix = mdp.transitions
    return matrix.indptr.view(np.uint32), matrix.indices.view(np.uint32), matrix.data, mdp._gains


@subroutine
def _residual(
    model: Any, pair: int, own: float, values: Floats, discount: float
) -> tuple[float, float]:
    """Return the residual and its largest error, which is 0 only if every term is exactly 0."""
    ends, successors, chances, gains = model
    drift = size = jumps = 0.0
    for entry in range(ends[pair], ends[pair + 1]):
        step = values[successors[entry]] - own
        drift += chances[entry] * step
        size += chances[entry] * abs(step)
        jumps += abs(step)
    leak = (1 - discount) * own
    size += abs(gains[pair]) + abs(leak)
    error = (2.0 * (ends[pair + 1] - ends[pair]) + 10) * ROUNDOFF * size
    if size + jumps > 0 or (discount < 1 and own != 0):
        error += 1e-300
    return gains[pair] + discount * drift - leak, error


@kernel(small=_SMALL)
def _ceiling(
    work: int, model: Any, starts: Indices, values: Floats, g: float, resting: bool, found: Floats
) -> None:
    for state in range(len(found)):
        own, most = values[state], -np.inf
        for pair in range(starts[state], starts[state + 1]):
            residual, error = _residual(model, pair, own, values, g)
            if not (resting and error == 0 and own >= 0):
                most = max(most, residual + error)
        found[state] = most


@kernel(small=_SMALL)
def _floor(
    work: int, model: Any, choices: Any, values: Floats, g: float, resting: bool, found: Floats
) -> None:
    starts, pairs, weights = choices
    for state in range(len(found)):
        own, rests = values[state], resting and values[state] <= 0
        total = size = mass = 0.0
        for place in range(starts[state], starts[state + 1]):
            residual, error = _residual(model, pairs[place], own, values, g)
            total += weights[place] * (residual - error)
            size += weights[place] * (abs(residual) + error)
            mass += weights[place]
            rests = rests and error == 0
        mixing = 4.0 * (starts[state + 1] - starts[state]) * ROUNDOFF
        found[state] = np.inf if rests else (total - mixing * size) / mass
