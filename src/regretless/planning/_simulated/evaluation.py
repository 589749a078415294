"""The value of a policy, from runs whose lengths are chosen to narrow the interval."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, risk_of, whole
from regretless._core.result import Result
from regretless._core.run import Progress, Seed, seeded
from regretless._core.sampling import Budget
from regretless._numerics.arrays import Floats
from regretless._numerics.worlds.world import World
from regretless.planning._checkers.sampled import value_error, weight_of_steps
from regretless.planning._simulated.known import Model, world_of
from regretless.planning._simulated.solutions import ValueEstimate

if TYPE_CHECKING:
    from numpy.random import Generator

_MEASURE = "error of the value"
_MOST_CALLS = 10**9 - 1
_DEEPEST = 10**6


def schedule(discount: float, depth: int, calls: int) -> Floats:
    """Return how many runs should reach each step: at least one, and `calls` in all."""
    weights = discount ** np.arange(depth, dtype=float)
    roots = np.sqrt(weights * (2 * np.cumsum(weights[::-1])[::-1] - weights))
    # With the first h steps in proportion to their roots and one run after, step h needs a run.
    scales = (calls - depth + np.arange(1, depth + 1)) / np.cumsum(roots)
    head = int(np.flatnonzero(scales * roots >= 1 - 1e-12)[-1]) + 1
    reached = np.ones(depth)
    reached[:head] = np.maximum(np.floor(scales[head - 1] * roots[:head]), 1)
    reached[: calls - int(reached.sum())] += 1
    return reached


def _plan(world: World, calls: int, risk: float, budget: Budget) -> Floats:
    """Cover the horizon, or with none go as deep as gives the narrowest interval."""
    if world.horizon is not None:
        if world.horizon > min(calls, _DEEPEST):
            raise InputError(
                f"One run takes {world.horizon:,} steps. calls ({calls:,}) must be at least that, "
                f"and the horizon at most {_DEEPEST:,}."
            )
        return schedule(world.discount, world.horizon, calls)
    if world.discount == 1:
        raise InputError("To estimate a value, give the model a horizon or a discount below 1.")
    deepest = min(calls, _DEEPEST, math.ceil(16 / (1 - world.discount)))
    depths = np.unique(np.geomspace(max(deepest // 16, 1), deepest, 16).round().astype(int))
    in_time = (int(depth) for depth in depths if depth == depths[0] or budget.left() != 0)
    plans = (schedule(world.discount, depth, calls) for depth in in_time)
    return min(plans, key=lambda plan: value_error(plan, world.discount, math.inf, risk))


def _lengths(plan: Floats, rng: "Generator") -> Iterator[int]:
    """Yield the runs' lengths, one of the longest first and then shuffled, for an early stop."""
    left = -np.diff(plan, append=0).astype(np.int64)
    left[-1] -= 1
    yield len(plan)
    while left.any():
        drawn = rng.multivariate_hypergeometric(left, min(int(left.sum()), 4096))
        left -= drawn
        yield from rng.permutation(np.repeat(np.arange(1, len(plan) + 1), drawn)).tolist()


def estimate_value(
    model: Model,
    policy: Any,
    state: Any,
    *,
    calls: int = 100_000,
    confidence: float = 0.95,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[ValueEstimate]:
    """Estimate the expected return of a policy from `state`, with a confidence interval.

    Early rewards weigh most, so the budget goes on many short runs and a few long ones. The
    interval needs the simulator's `reward_range`, and includes any steps that no run reached.

    Parameters
    ----------
    policy
        A function of the state, a mapping from states to actions, or a `Policy`.
    calls
        The budget of simulator steps. It is used exactly, unless runs end by themselves.

    Examples
    --------
    >>> from regretless.planning import Simulator
    >>> coin = Simulator(lambda s, a, rng: (s, rng.random()), ["wait"], discount=0.9,
    ...                  reward_range=(0, 1))
    >>> low, high = estimate_value(coin, lambda state: "wait", 0, calls=10_000).solution.interval
    >>> low < 5 < high
    True
    """
    budget = Budget("estimate_value", "truncated_runs", time_limit, progress)
    world, generator, risk = world_of(model), seeded(rng), risk_of(confidence)
    plan = _plan(world, whole("calls", calls, 1, _MOST_CALLS), risk, budget)
    rule, state = world.rule(policy), world.start(state)
    sums, ended = np.zeros(len(plan)), np.zeros(len(plan))
    with budget.spending():
        for length in _lengths(plan, generator):
            rewards = world.run(state, rule, range(length), generator)[0]
            sums[: len(rewards)] += rewards
            ended[length - 1] += 1
    reached = np.cumsum(ended[::-1])[::-1]
    seen, runs = int(np.count_nonzero(reached)), int(reached[0])
    value = float(world.discount ** np.arange(seen) @ (sums[:seen] / reached[:seen]))
    if world.span is None:
        estimate = ValueEstimate(
            world.sign * value if runs else None, None, runs, seen, world.calls
        )
        return budget.result(estimate, Certificate(_MEASURE, None, "none"))
    low, high = world.span
    value += (low + high) / 2 * weight_of_steps(world.discount, seen, world.last)
    share = budget.risk(risk, int(plan[0]), early=not budget.finished)
    error = (high - low) * value_error(reached, world.discount, world.last, share)
    size = max(abs(low), abs(high)) * weight_of_steps(world.discount, 0, world.last)
    error += (runs + seen + 8) * float(np.finfo(float).eps) * size
    value *= world.sign
    estimate = ValueEstimate(value, (value - error, value + error), runs, seen, world.calls)
    return budget.result(
        estimate, Certificate(_MEASURE, error, "statistical", confidence, world.assumes)
    )
