"""One view of the tasks on which a deep market plays."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from regretless._core.errors import InputError, number, require_extra
from regretless._numerics.worlds.tabulated import Tabulated
from regretless._numerics.worlds.world import END, World
from regretless.planning import MDP, Simulator

if TYPE_CHECKING:
    from numpy.random import Generator

_LONGEST = 1000


class Modelled:
    """An MDP or a simulator. Costs come out as negative rewards."""

    def __init__(self, model: MDP | Simulator, start: Any) -> None:
        if isinstance(model, MDP) and model.average:
            raise InputError("A market needs episodes. Give the model a horizon or a discount.")
        self.world = world = Tabulated(model) if isinstance(model, MDP) else World(model)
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


Stage = Modelled | Environment


def stage_of(model: Any, start: Any) -> Stage:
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
