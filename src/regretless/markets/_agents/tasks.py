"""The tasks on which a deep market plays, and the planner's judgement of its policy in an MDP."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, number, require_extra
from regretless._numerics.arrays import Indices, frozen
from regretless._numerics.worlds import END, Tabulated, World
from regretless.markets._agents.auction import Offer
from regretless.planning import MDP, Simulator, check

if TYPE_CHECKING:
    from numpy.random import Generator

_LONGEST = 1000
_MAX_DECISIONS = 5_000_000
_MEASURE = "gap to the best policy from the start"


class Modelled:
    """An MDP or a simulator. Costs come out as negative rewards."""

    timed = True
    """Whether entrants should tell the steps of a horizon apart, even with no shift."""

    def __init__(self, model: MDP | Simulator, start: Any) -> None:
        if isinstance(model, MDP) and model.average:
            raise InputError("A market needs episodes. Give the model a horizon or a discount.")
        if isinstance(model, MDP) and (model.horizon or 1) * model.n_states > _MAX_DECISIONS:
            raise InputError(
                f"The policy would hold over {_MAX_DECISIONS:,} decisions. "
                "Use planning.optimal_policy, or pass a Simulator."
            )
        self.world = world = Tabulated(model) if isinstance(model, MDP) else World(model)
        self.notes = model.notes if isinstance(model, MDP) else ()
        self.discount, self.horizon, self.limits = world.discount, world.horizon, world.limits
        self.depth = self.horizon or (
            math.ceil(3 / (1 - self.discount)) if self.discount < 1 else _LONGEST
        )
        if start is not None:
            self.starts = [world.start(start)]
            world.choices(self.starts[0])
        elif isinstance(model, MDP) and not model.terminal.all():
            self.starts = [
                s for s, end in zip(model.states, model.terminal, strict=True) if not end
            ]
        else:
            raise InputError("Say where episodes begin, with start=.")

    def reset(self, rng: "Generator") -> Any:
        """Begin an episode."""
        return self.starts[int(rng.random() * len(self.starts))]

    def observed(self, state: Any) -> Any:
        """Return the state that the user means."""
        return self.world.start(state)

    def actions(self, state: Any) -> Sequence[Any] | None:
        """List what may be done, if that can be listed."""
        return self.world.actions(state)

    def step(self, state: Any, action: Any, rng: "Generator") -> tuple[Any, float, bool]:
        """Return the next state, the reward and whether the task ended."""
        state, reward = self.world.move(state, action, rng)
        return state, reward, state is END or not self.world.actions(state)


class Environment:
    """Anything with Gymnasium's `reset` and `step`."""

    discount = 1.0
    limits: tuple[float, float] | None = None
    timed = False
    notes: tuple[str, ...] = ()

    def __init__(self, env: Any) -> None:
        self.env, self._seeded = env, False
        self.horizon: int | None = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        self.depth = self.horizon or _LONGEST
        space = env.action_space
        discrete = hasattr(space, "n") and hasattr(space, "start")
        self._actions = range(int(space.start), int(space.start + space.n)) if discrete else None

    def reset(self, rng: "Generator") -> Any:
        """Begin an episode."""
        seed = None if self._seeded else int(rng.integers(2**31))
        self._seeded = True
        return self.env.reset(seed=seed)[0]

    def observed(self, state: Any) -> Any:
        """Return the observation as it is."""
        return state

    def actions(self, state: Any) -> Sequence[Any] | None:
        """List what may be done, if that can be listed."""
        return self._actions

    def step(self, state: Any, action: Any, rng: "Generator") -> tuple[Any, float, bool]:
        """Return the next observation, the reward and whether the episode ended."""
        if action is None:
            raise InputError(
                f"Nobody bid at {state!r:.60}, and the action space has no first action to fall "
                "back on. Add an agent that always bids 0."
            )
        state, reward, terminated, truncated, _ = self.env.step(action)
        return state, number("The environment's reward", float(reward)), terminated or truncated


Task = Modelled | Environment


def task_of(model: Any, start: Any) -> Task:
    """Wrap what the user passed."""
    if isinstance(model, MDP | Simulator):
        return Modelled(model, start)
    if isinstance(model, str):
        require_extra("gym", "gymnasium")
        import gymnasium

        try:
            model = gymnasium.make(model)
        except gymnasium.error.Error as error:
            raise InputError(f"Gymnasium cannot make this environment: {error}") from None
    if not all(hasattr(model, name) for name in ("reset", "step", "action_space")):
        raise InputError(f"Expected an MDP, a Simulator or an environment, not {model!r:.60}.")
    if start is not None:
        raise InputError("An environment chooses its own first state. Leave out start.")
    return Environment(model)


def shift_for(task: Task, shift: float | None) -> float:
    """Validate what is added to every reward. By default it is the least that will do."""
    if shift is None:
        shift = max(0.0, -task.limits[0]) if task.limits else 0.0
    if number("shift", shift, 0) and task.discount == 1 and not task.horizon:
        raise InputError(
            "Bids cannot be negative, so costs must be shifted, which would reward never "
            "finishing. Give the task a horizon, a step limit or a discount."
        )
    return float(shift)


def judged(task: Task, leader: Callable[[Any, int], Offer]) -> tuple[Indices | None, Certificate]:
    """In an MDP, tabulate the winning actions and bound their loss.

    Only the starting states count: the market has no reason to learn others.
    """
    if not (isinstance(task, Modelled) and isinstance(task.world, Tabulated)):
        return None, Certificate(_MEASURE, None, "none")
    mdp = task.world.mdp
    pairs = np.tile(mdp.starts[:-1].astype(np.int64), (mdp.horizon or 1, 1))
    for index, state in enumerate(mdp.states):
        if offered := task.actions(state):
            for step, row in enumerate(pairs):
                row[index] += offered.index(leader(state, step)[1])
    actions = frozen(mdp.pair_actions[pairs if mdp.horizon else pairs[0]].astype(np.int64))
    return actions, replace(check(mdp, actions, start=task.starts).certificate, measure=_MEASURE)
