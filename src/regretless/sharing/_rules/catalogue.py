"""The methods for games whose coalitions can all be gone through."""

from collections.abc import Callable, Iterator

import numpy as np

from regretless._core.errors import InputError
from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats
from regretless.sharing._checkers.excess import is_stable, largest_excess
from regretless.sharing._checkers.marginals import size_weights
from regretless.sharing._rules.averages import average_marginals
from regretless.sharing._rules.levels import exact_shares, settle_levels
from regretless.sharing._rules.task import Proposal, Task

_EVERY = "any game of up to 25 players"


def _sequential_lp(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    gains, found = task.gains, []
    for shares, level in settle_levels(gains, floors=task.question == "nucleolus"):
        found.append((shares, level))
        if len(found) == 1 and gains.size > 1 << 22:  # Worth having, should a limit come.
            yield Proposal(shares, (), found[0])
    levels = [level for _, level in found]
    yield Proposal(exact_shares(gains, levels), levels, found[0] if found else None)


def _enumeration(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    gains = task.gains
    values = average_marginals(gains, size_weights(task.question, len(task.game.players)))
    shares, unscaled = values, None
    if task.question == "banzhaf":
        shares, unscaled = _scaled(values, gains[-1]), values
    least_core = None
    if not is_stable(shares, largest_excess(gains, shares)[0]):
        if gains.size > 1 << 22:
            yield Proposal(shares, unscaled=unscaled)
        least_core = next(settle_levels(gains, floors=False))
    yield Proposal(shares, (), least_core, unscaled)


def _scaled(values: Floats, total: float) -> Floats:
    if not values.any() and not total:
        return values
    if abs(values.sum()) <= 1e-9 * abs(values).sum():
        raise InputError(
            "The Banzhaf values add up to 0, so they cannot be scaled to shares. Use Shapley's."
        )
    return np.asarray(values * (total / values.sum()))


def _row(
    name: str,
    question: str,
    propose: Callable[[Task, np.random.Generator], Iterator[Proposal]],
    source: str,
    certifies: str,
) -> Proposer[Task, Proposal]:
    return Method(
        name=name,
        question=question,
        run=propose,
        source=source,
        follows="after",
        accepts=_EVERY,
        certifies=certifies,
        applies=lambda task: task.question == question,
    )


_LEVELS, _KOHLBERG = "Maschler, Peleg and Shapley 1979", "Kohlberg's criterion"

METHODS = (
    _row("sequential_lp", "nucleolus", _sequential_lp, _LEVELS, _KOHLBERG),
    _row("sequential_lp", "prenucleolus", _sequential_lp, _LEVELS, _KOHLBERG),
    _row("sequential_lp", "least_core", _sequential_lp, _LEVELS, "the largest excess"),
    _row("enumeration", "shapley", _enumeration, "Shapley 1953", "the error of each share"),
    _row("enumeration", "banzhaf", _enumeration, "Banzhaf 1965", "the error of each share"),
)
