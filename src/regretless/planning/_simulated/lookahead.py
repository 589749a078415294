"""One step of lookahead, with a base policy to finish each run."""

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
from regretless._numerics.worlds.simulator import interval
from regretless._numerics.worlds.world import Rule, World
from regretless.planning._checkers.sampled import Advantage, weight_of_steps
from regretless.planning._simulated.known import Model, world_of
from regretless.planning._simulated.solutions import ActionChoice

if TYPE_CHECKING:
    from numpy.random import Generator

_MEASURE = "loss against the base policy"
_NO_CHANCE = "the simulator and the base policy involve no chance"


def _rounds(
    world: World, base: Rule, state: Any, actions: tuple[Any, ...], steps: range, rng: "Generator"
) -> Iterator[tuple[Floats, bool]]:
    """Yield a return for each action, all from the same random numbers, and whether any was cut."""
    while True:
        shared = seeded(int(rng.integers(2**63)))
        origin, returns, cut = shared.bit_generator.state, [], False
        for action in actions:
            shared.bit_generator.state = origin
            after, reward = world.move(state, action, shared)
            rest, ended = world.total(after, base, steps[1:], shared)
            returns.append(reward + world.discount * rest)
            cut |= not ended
        yield np.array(returns), cut


class _Evidence:
    """Paired returns of every action against the base's, and what they allow to be said."""

    def __init__(
        self, world: World, steps: range, size: int, own: int, risk: float | None, limits: Any
    ) -> None:
        self._world, self._own, self._risk = world, own, risk
        self._limits = None if limits is None else interval("return_range", limits)
        self._unseen = weight_of_steps(world.discount, len(steps), world.last - steps.start)
        self._cut = False
        self.count, self.totals, self._squares = 0, np.zeros(size), np.zeros(size)
        width = math.inf if world.span is None else world.span[1] - world.span[0]
        self._margin = width * self._unseen if self._unseen and width else 0.0
        spread = width * weight_of_steps(world.discount, 0, len(steps))
        if self._limits is not None:
            spread = min(spread, self._limits[1] - self._limits[0])
        # With no end in sight and no discount, the user's range covers only runs that do end.
        self._must_end = math.isinf(self._margin)
        self._bets: list[Advantage] = []
        if risk and math.isfinite(spread) and not (self._must_end and self._limits is None):
            margin = 0.0 if self._must_end else self._margin
            self._bets = [Advantage(spread, margin, risk / max(size - 1, 1)) for _ in range(size)]

    def add(self, returns: Floats, cut: bool) -> None:
        if self._world.deterministic and self.count and (returns != self.totals).any():
            raise InputError(
                "Two runs of one action gave different returns, so the simulator or the base "
                "policy involves chance. Leave out deterministic=True."
            )
        if self._limits is not None:
            low, high = self._limits
            slack = 1e-12 * max(abs(low), abs(high))
            for found in self._world.sign * returns:
                if not low - slack <= found <= high + slack:
                    raise InputError(f"A run returned {found:g}, outside return_range. Widen it.")
        gains = returns - returns[self._own]
        for bet, gain in zip(self._bets, gains.tolist(), strict=False):
            bet.add(gain)
        self._cut |= cut
        self._squares += gains**2
        self.count, self.totals = self.count + 1, self.totals + returns

    def verdict(self) -> tuple[int, Certificate]:
        """Choose the best of the actions that are shown to beat the base's, or else the base's."""
        size, n = len(self.totals), max(self.count, 1)
        gains = (self.totals - self.totals[self._own]) / n
        certificate = Certificate(_MEASURE, None, "none")
        covered = not (self._cut and self._must_end)
        if self._world.deterministic:
            rounding = 1e-12 * np.abs(self.totals).max()
            better = gains > rounding + (self._margin if self._cut and covered else 0.0)
            if covered:
                certificate = Certificate(_MEASURE, 0.0, "numerical", None, _NO_CHANCE)
        elif self._risk is None:
            better = gains > 0
        elif self._bets and covered:
            better = np.array([bet.proven for bet in self._bets])
            assumes = self._world.assumes
            if self._limits is not None:
                assumes = "every run's return lies within return_range"
                assumes += ", and every run ends within depth" * self._must_end
            certificate = Certificate(_MEASURE, 0.0, "statistical", 1 - self._risk, assumes)
        else:
            from scipy.special import stdtrit

            error = np.sqrt(np.maximum(self._squares / n - gains**2, 0) / max(n - 1, 1))
            level = 1 - self._risk / max(size - 1, 1)
            better = (gains > stdtrit(max(n - 1, 1), level) * error) & (n > 1)
        best = int(np.where(better, gains, -np.inf).argmax())
        return (best if better.any() else self._own), certificate


def rollout(
    model: Model,
    base: Any,
    state: Any,
    *,
    runs: int = 1000,
    return_range: tuple[float, float] | None = None,
    step: int = 0,
    depth: int | None = None,
    confidence: float | None = 0.95,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[ActionChoice]:
    """Improve on a base policy in `state`: try each action, then follow the base.

    The base's own action is kept unless the runs show another to be better. So, at the stated
    confidence, taking the action and then following the base is no worse than the base.

    Parameters
    ----------
    base
        A function of the state, a mapping from states to actions, or a `Policy`.
    runs
        Runs for each action. A deterministic simulator needs only one, and a repeat to check it.
    return_range
        The lowest and highest discounted total of a run, if that is narrower than `reward_range`
        implies. With neither range a t-test decides, and there is no bound.
    step
        How many steps of the horizon have already gone.
    depth
        Where runs are cut if there is no horizon. By default, where the discount has fallen to
        1e-4, or with no discount after 1,000 steps. The test allows for what is cut off.
    confidence
        None takes the best mean without a test, which gains more often and promises nothing.

    Examples
    --------
    >>> from regretless.planning import Simulator
    >>> def step(state, action, rng):
    ...     return state, float(rng.random() < action)
    >>> coins = Simulator(step, [0.3, 0.7], horizon=3, reward_range=(0, 1))
    >>> rollout(coins, lambda state: 0.3, "start").solution.action
    0.7
    """
    budget = Budget("rollout", "paired_rollout", time_limit, progress)
    world, generator = world_of(model), seeded(rng)
    runs = whole("runs", runs, 1)
    risk = None if confidence is None else risk_of(confidence)
    state = world.start(state)
    steps, rule, actions = world.steps(step, depth), world.rule(base), world.choices(state)
    own = actions.index(rule(state, actions, steps.start))
    evidence = _Evidence(world, steps, len(actions), own, risk, return_range)
    rounds = _rounds(world, rule, state, actions, steps, generator)
    with budget.spending():
        for _ in range(2 if world.deterministic else runs):
            evidence.add(*next(rounds))
    choice, certificate = evidence.verdict()
    values = tuple(world.mean(total, evidence.count) for total in evidence.totals.tolist())
    decision = ActionChoice(actions[choice], actions, values, (evidence.count,) * len(actions))
    return budget.result(decision, certificate)
