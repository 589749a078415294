"""Average reward from sampled transitions, by way of a discounted problem."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, risk_of, whole
from regretless._core.result import Result
from regretless._core.run import Progress, Seed, seeded
from regretless._core.sampling import Budget
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.worlds.simulator import in_order
from regretless._numerics.worlds.world import END, World
from regretless.planning._checkers.sampled import GainCheck
from regretless.planning._model.mdp import MDP
from regretless.planning._optimal import optimal_policy
from regretless.planning._simulated.known import Known, Model, world_of
from regretless.planning._simulated.solutions import SampledPolicy

if TYPE_CHECKING:
    from numpy.random import Generator

_MEASURE = "loss in average per step"
_NEVER_ENDS = "The long-run average needs a process that goes on: restart it, or stay put."
_Batch = tuple[int, Indices, Floats, Floats]


class _Sampled:
    """Every state-action pair, and a tally of what has been drawn from each."""

    def __init__(self, world: World, states: Iterable[Any] | None) -> None:
        self._world, self._index = world, _positions(world, states)
        self.pairs: list[tuple[Any, Any]] = []
        owners: list[int] = []
        picks: list[int] = []
        for state, index in self._index.items():
            if not (actions := world.actions(state)):
                raise InputError(f"State {state!r:.60} has no actions. {_NEVER_ENDS}")
            self.pairs += [(state, action) for action in actions]
            owners += [index] * len(actions)
            picks += range(len(actions))
        self.owners, self._picks = np.array(owners), np.array(picks)
        self.firsts = np.flatnonzero(self._picks == 0)
        self._tally: Counter[tuple[int, int]] = Counter()
        self._totals = np.zeros(len(owners))
        self.count = 0

    def draw(self, count: int, rng: "Generator") -> Iterator[_Batch]:
        """Draw more outcomes of every pair, and yield them as they are tallied."""
        for pair, (state, action) in enumerate(self.pairs):
            for outcomes in self._world.draws(state, action, count, rng):
                nexts = [self._position(state, action, to) for to, _ in outcomes]
                rewards = np.array([reward for _, reward in outcomes])
                counts = np.fromiter(outcomes.values(), float)
                for to, times in zip(nexts, outcomes.values(), strict=True):
                    self._tally[pair, to] += times
                self._totals[pair] += counts @ rewards
                yield pair, np.array(nexts), rewards, counts
        self.count += count

    def _position(self, state: Any, action: Any, to: Any) -> int:
        if to in self._index:
            return self._index[to]
        call = f"step({state!r:.60}, {action!r:.60})"
        if to is END:
            raise InputError(f"{call} ended the run. {_NEVER_ENDS}")
        raise InputError(f"{call} led to {to!r:.60}, which is not in states. Add it.")

    def solve(self, time_limit: float | None) -> tuple[Indices, Floats, float]:
        """Solve the sampled model at a discount near 1: its best pairs, values and gain."""
        from scipy.sparse import csr_array

        rows, columns = np.array(list(self._tally)).T
        chances = np.fromiter(self._tally.values(), float) / self.count
        matrix = csr_array((chances, (rows, columns)), shape=(len(self.pairs), len(self.firsts)))
        rewards = self._totals / self.count
        # Discounting biases the gain by about span(values) * (1 - discount): below sampling error.
        discount = 1 - 1 / min(10 * self.count, 10**6)
        # Values near 1 / (1 - discount) would turn a large common reward into rounding error.
        least = float(rewards.min())
        mdp = MDP(matrix, rewards - least, discount=discount, pairs=(self.owners, self._picks))
        tol = 0.01 * float(np.ptp(rewards)) or 1.0
        best = optimal_policy(mdp, tol=tol, time_limit=time_limit).solution
        checkpoint()
        gain = least + (1 - discount) * float(best.values.mean())
        return self.firsts + best.actions, best.values, gain


def _positions(world: World, states: Iterable[Any] | None) -> dict[Any, int]:
    if isinstance(world, Known):
        if states is not None:
            raise InputError("An MDP lists its own states. Leave out states.")
        states = world.mdp.states
    try:
        listed = dict.fromkeys(
            () if states is None or isinstance(states, str) else in_order(states)
        )
    except TypeError:
        listed = {}
    if not listed:
        raise InputError(
            "states must list every state of the simulator, as hashable values such as numbers "
            f"or tuples, not {states!r:.60}."
        )
    return {state: index for index, state in enumerate(listed)}


def sampled_policy(
    model: Model,
    states: Iterable[Any] | None = None,
    *,
    samples: int = 10_000,
    confidence: float = 0.95,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[SampledPolicy]:
    """Plan for the long-run average reward by sampling every state and action.

    Half the samples make the plan and the other half check it, so the bound needs no mixing
    time. It needs the simulator's `reward_range`, and it stays wide if the best average differs
    from one start to another. "solved" means that all the samples were drawn.

    Parameters
    ----------
    states
        Every state of a `Simulator`.
    samples
        Draws for each state and action. Four times as many halve the bound.

    Examples
    --------
    >>> from regretless.planning import Simulator
    >>> def step(state, action, rng):
    ...     if action == "repair":
    ...         return "good", 0
    ...     return ("good", 1) if state == "good" and rng.random() < 0.8 else ("broken", 0)
    >>> machine = Simulator(step, ["run", "repair"], reward_range=(0, 1))
    >>> sampled_policy(machine, ["good", "broken"]).solution.policy
    {'good': 'run', 'broken': 'repair'}
    """
    budget = Budget("sampled_policy", "discounted_reduction", time_limit, progress)
    world, generator, risk = world_of(model, average=True), seeded(rng), risk_of(confidence)
    samples = whole("samples", samples, 2, 10**15)
    drawn = _Sampled(world, states)
    # Each stage's check becomes part of the next stage's plan, so a limit always finds an answer.
    stages = sorted({samples, samples // 2, *(samples >> k for k in range(3, 50, 2))} - {0})
    stages = [size for size in stages[:-2] if size >= 8] + stages[-2:]
    solution = SampledPolicy(dict(drawn.pairs[first] for first in drawn.firsts), None, None, 0)
    with budget.spending():
        for _ in drawn.draw(stages[0], generator):
            pass
        for size in stages[1:]:
            share = budget.risk(risk, len(stages), early=size < samples)
            solution = _stage(world, drawn, size, share, budget, generator)
    if solution.interval is None:
        return budget.result(solution, Certificate(_MEASURE, None, "none"))
    low, high = solution.interval
    assumes = world.assumes and f"{world.assumes}, and no step leaves the states listed"
    certificate = Certificate(_MEASURE, high - low, "statistical", confidence, assumes)
    return budget.result(solution, certificate)


def _stage(
    world: World, drawn: _Sampled, size: int, risk: float, budget: Budget, rng: "Generator"
) -> SampledPolicy:
    """Plan on the samples so far, and check the plan on fresh ones until there are `size`."""
    chosen, values, gain = drawn.solve(budget.left())
    check = world.limits and GainCheck(drawn.owners, values, *world.limits)
    for batch in drawn.draw(size - drawn.count, rng):
        if check:
            check.add(*batch)
    policy = dict(drawn.pairs[pair] for pair in chosen)
    if not check:
        return SampledPolicy(policy, world.sign * gain, None, size)
    floor, ceiling = check.bracket(chosen, risk)
    low, high = sorted((world.sign * floor, world.sign * ceiling))
    return SampledPolicy(policy, min(max(world.sign * gain, low), high), (low, high), size)
