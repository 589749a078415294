"""Values that an answer states beside its policy."""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from regretless._core.certificate import Finding
from regretless._io.labels import Names, quoted
from regretless._numerics.arrays import Floats
from regretless.planning._model.mdp import MDP
from regretless.planning._optimal.answers import Malformed


class Misstated(Finding):
    """A fault in the values that an answer states, as opposed to one in its policy."""


def stated_values(mdp: MDP, answer: Any) -> Floats:
    """Return a value by state, or under the average the gain alone. NaN is not stated."""
    found = np.full(1 if mdp.average else mdp.n_states, np.nan)
    saved = answer.get("solution", answer) if isinstance(answer, Mapping) else None
    if not isinstance(saved, Mapping) or "policy" not in saved:
        return found
    if saved is answer and "policy" in mdp.states:
        return found
    goal = mdp.criterion, mdp.discount, mdp.horizon
    if "criterion" in saved and goal != tuple(map(saved.get, ("criterion", "discount", "horizon"))):
        return found
    given = [saved.get("gain")] if mdp.average else saved.get("values")
    if given is None:
        return found
    for state, value in _by_state(mdp, given, len(found)):
        if value is not None and not isinstance(value, Real):
            raise Malformed(f"The stated value {quoted(str(value))} is not a number.")
        found[state] = value
    return found


def _by_state(mdp: MDP, given: Any, count: int) -> Iterator[tuple[int, Any]]:
    if isinstance(given, Mapping):
        states = Names(mdp.states)
        for name, value in given.items():
            if (state := states.find(str(name))) is None:
                raise Malformed(f"There is a value for {quoted(str(name))}, which is not a state.")
            yield state, value
    elif isinstance(given, list | tuple | np.ndarray) and len(given) == count:
        yield from enumerate(given)
    else:
        raise Malformed("The values must be a number for each state, by name or in order.")


def misstated(
    mdp: MDP, stated: Floats, lower: Floats, upper: Floats, tol: float, most: int
) -> Iterator[Finding]:
    """Name the values furthest outside the bracket, which holds the policy's and the best."""
    lower, upper = (0.0 - upper, 0.0 - lower) if mdp.cost else (lower, upper)
    if mdp._final is not None:
        lower, upper = lower + mdp._final, upper + mdp._final
    lower, upper = lower[: len(stated)], upper[: len(stated)]
    with np.errstate(invalid="ignore"):
        off = np.maximum(lower - stated, stated - upper)
    if not (off > tol).any():
        return
    wrong = np.flatnonzero(off > tol + _printed_rounding(stated))
    for s in wrong[np.argsort(-off[wrong], kind="stable")][:most]:
        name = None if mdp.average else mdp._state(s)
        what = "gain" if name is None else f"value of state {quoted(name)}"
        side, end = ("least", lower[s]) if stated[s] < lower[s] else ("most", upper[s])
        message = f"The {what} is given as {stated[s]:.12g}, but it is at {side} {end:.12g}."
        yield Misstated(message, name)


def _printed_rounding(stated: Floats) -> Floats:
    """Allow for a column printed to fixed decimals, or to fixed significant digits."""
    numbers = [Decimal(repr(x) if math.isfinite(x) else 0).normalize() for x in stated.tolist()]
    last = min(0, *(int(number.as_tuple().exponent) for number in numbers))
    digits = max(3, *(len(number.as_tuple().digits) for number in numbers))
    places = [max(last, n.adjusted() + 1 - digits) if n and last else last for n in numbers]
    return np.array([0.5 * 10.0**place for place in places])
