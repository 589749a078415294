"""Whether a mix is evolutionarily stable, in rational arithmetic.

In one population, x is stable if no action earns more against it, and every other best reply y
earns less against y than x does (Maynard Smith and Price 1973). The second part says that
(y - x) A (y - x) < 0 on a cone: y may move either way along the actions of x, but can only add the
other best replies. Between populations, just the strict equilibria are stable (Selten 1980).
"""

from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Objects
from regretless.games._evolution.populations import Populations, State, rest_point

MEASURE = "number of these mixes that are not stable"


class Invasion(NamedTuple):
    """What a mutant earns in the population where it differs, each beside the resident's payoff."""

    population: int
    against_residents: tuple[Fraction, Fraction]
    against_mutants: tuple[Fraction, Fraction]


def invasion(problem: Populations, state: State, mutant: State) -> Invasion | None:
    """Judge a witness by the definition. None means that it shows nothing."""
    differing = [own for own, mix in enumerate(state) if (mix != mutant[own]).any()]
    if len(differing) != 1:
        return None
    own = differing[0]
    payoffs = (problem.fitness(met)[own] for met in (state, mutant))
    first, second = ((mutant[own].dot(values), state[own].dot(values)) for values in payoffs)
    return Invasion(own, first, second) if (first[0], second[0]) >= (first[1], second[1]) else None


def invader(problem: Populations, state: State) -> State | None:
    """Return a mutant that a state does not drive out, or None if there is none."""
    for own, (values, mix) in enumerate(zip(problem.fitness(state), state, strict=True)):
        best = np.flatnonzero(values == values.max()).tolist()
        mutant = None
        if values.max() > mix @ values or not problem.single:
            if others := [action for action in best if mix[action] != 1]:
                mutant = np.full(mix.size, Fraction(0))
                mutant[others[0]] += 1
        else:
            mutant = _among_best_replies(problem.tables[0][0], mix, best)
        if mutant is not None:
            return (*state[:own], mutant, *state[own + 1 :])
    return None


def _among_best_replies(table: Objects, mix: Objects, best: list[int]) -> Objects | None:
    """Look for a direction from the mix along which the payoffs' quadratic form is not negative."""
    base, *free = np.flatnonzero(mix).tolist()
    moved = free + [action for action in best if not mix[action]]
    both = table + table.T
    form = both[moved, base][:, None] + both[base, moved] - both[np.ix_(moved, moved)]
    if (direction := _not_positive(form - both[base, base], len(free))) is None:
        return None
    change = np.full(mix.size, Fraction(0))
    change[moved], change[base] = direction, -direction.sum()
    mutant: Objects = mix + change * min(-mix[change < 0] / change[change < 0])
    return mutant


def _not_positive(form: Objects, free: int, divisor: int = 1) -> Objects | None:
    """Return z other than 0 with z form z <= 0, of which only the first `free` may be negative.

    A free entry is minimised out, which leaves a multiple of the Schur complement. Dividing by the
    pivot before is exact, and keeps the integers short (Bareiss).
    """
    checkpoint()
    if not form.size:
        return None
    if form[0, 0] <= 0:
        return np.array([Fraction(at == 0) for at in range(len(form))])
    if not free:
        return _not_copositive(form)
    pivot, edge = form[0, 0], form[0, 1:]
    rest = _not_positive((pivot * form[1:, 1:] - np.outer(edge, edge)) // divisor, free - 1, pivot)
    return None if rest is None else np.array([-(edge @ rest) / pivot, *rest])


def _not_copositive(form: Objects) -> Objects | None:
    """Return a mix z with z form z <= 0, or None if the form is strictly copositive.

    Of the mixes with the least value, one with the fewest entries is the only stationary point of
    its face. It has no entry whose row is positive on the diagonal and nowhere negative.
    """
    if _not_positive(form, len(form)) is None:
        return None
    doubtful = [at for at, row in enumerate(form) if row[at] <= 0 or row.min() < 0]
    for size in range(1, len(doubtful) + 1):
        for face in combinations(doubtful, size):
            if (point := rest_point(form, face)) is not None and form[face[0]] @ point <= 0:
                return point
            checkpoint()
    return None
