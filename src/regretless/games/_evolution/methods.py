"""Following the replicator equation, and listing the mixes that could be stable."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.question import Method
from regretless._numerics.arrays import Floats, Objects
from regretless._numerics.exact_solve import solve_exactly
from regretless.games._evolution.populations import Field, Populations, State, bordered, rest_point

_FIRST_STRETCH = 500
_LONGEST_STEP = 2.0
"""Near a rest point, longer steps pass the error test at their ends but interpolate poorly."""


def dop853(field: Field, times: Floats) -> Iterator[Floats]:
    """Yield the logarithms of the shares at ever more of the times, and finally at all.

    In logarithms no share turns negative, and one that nearly dies out keeps its digits.
    """
    from scipy.integrate import solve_ivp

    def slope(_: float, logs: Any) -> Any:
        checkpoint()
        weights = np.exp(field.levelled(logs))
        growth = field.growth(weights[None])[0]
        return growth - field.within(np.add, weights * growth) / field.within(np.add, weights)

    logs = field.first
    while len(logs) < len(times):
        ahead = (times[len(logs) - 1 : max(_FIRST_STRETCH, 4 * len(logs))]) * field.rate
        ahead -= ahead[0]
        path = solve_ivp(
            slope,
            (0, max(ahead[-1], 1e-9)),
            logs[-1],
            "DOP853",
            dense_output=True,
            rtol=3e-14,
            atol=1e-14,
            max_step=_LONGEST_STEP,
        ).sol
        assert path is not None
        yield (logs := np.vstack([logs, path(ahead[1:]).T]))


def support_enumeration(problem: Populations) -> Iterator[State]:
    """Yield equilibria, among which are all the stable mixes."""
    if not problem.single:
        yield from _strict_equilibria(problem)
        return
    table = problem.tables[0][0]
    both, everything = table + table.T, list(range(len(table)))
    if all(_stays_concave(both, everything[: size + 1]) for size in everything):
        yield (_only_equilibrium(table),)  # Every support would pass the test below.
        return
    for support in _concave_supports(both, [], everything):
        if (mix := _equilibrium(table, support)) is not None:
            yield (mix,)


def _only_equilibrium(table: Objects) -> Objects:
    """Solve a game whose mean payoff is strictly concave, by the least-index rule (Murty 1974).

    An action enters or leaves the support if it earns too much or has a negative share. Concavity
    makes this a monotone complementarity problem, on which the rule cannot cycle.
    """
    support = [0]
    while True:
        solved = solve_exactly(bordered(table, support), [0] * len(support) + [1])
        assert solved is not None  # By concavity.
        mix = np.full(len(table), Fraction(0))
        mix[support] = solved[:-1]
        wrong = np.flatnonzero((mix < 0) | (table[:, support] @ mix[support] > -solved[-1]))
        if not wrong.size:
            return mix
        support = sorted({*support} ^ {int(wrong[0])})


def _equilibrium(table: Objects, support: list[int]) -> Objects | None:
    if (mix := rest_point(table, support)) is None:
        return None
    shares = mix[support]
    earned = table[support[0], support] @ shares
    return None if any(row[support] @ shares > earned for row in table) else mix


def _concave_supports(both: Objects, chosen: list[int], open_: list[int]) -> Iterator[list[int]]:
    """Yield the supports on which mean payoff is strictly concave, as a stable mix's is.

    Every subset of such a support is one too, so an action that fails is not tried further down.
    """
    fitting = [action for action in open_ if _stays_concave(both, [*chosen, action])]
    for at, action in enumerate(fitting):
        yield [*chosen, action]
        yield from _concave_supports(both, [*chosen, action], fitting[at + 1 :])


def _stays_concave(both: Objects, support: list[int]) -> bool:
    """Given concavity without the last action, the sign of one bordered minor decides."""
    from flint import fmpz_mat

    checkpoint()
    return bool(fmpz_mat(bordered(both, support).tolist()).det() * (-1) ** len(support) > 0)


def _strict_equilibria(problem: Populations) -> Iterator[State]:
    strict = np.ones(problem.game.shape, dtype=bool)
    for own, (table, _) in enumerate(problem.tables):
        best = table == table.max(axis=0)
        strict &= np.moveaxis(best & (best.sum(axis=0) == 1), 0, own)
    for cell in np.argwhere(strict).tolist():
        checkpoint()
        pairs = zip(cell, strict.shape, strict=True)
        yield tuple(np.array([Fraction(at == own) for at in range(size)]) for own, size in pairs)


PATH = Method(
    name="dop853",
    question="replicator",
    run=dop853,
    source="Taylor and Jonker 1978, with SciPy's integrator",
    accepts="tables",
    certifies="the error in any share",
)
SEARCH = Method(
    name="support_enumeration",
    question="stable_strategies",
    run=support_enumeration,
    source="Haigh 1975 and Bomze 1992",
    accepts="tables",
    certifies="stability, exactly",
)
