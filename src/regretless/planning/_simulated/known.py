"""What the user passed as a model, ready to be run."""

from typing import Any

from regretless._core.errors import InputError
from regretless._numerics.worlds.simulator import Simulator
from regretless._numerics.worlds.tabulated import Tabulated
from regretless._numerics.worlds.world import Rule, World
from regretless.planning._model.mdp import MDP
from regretless.planning._optimal.policy import Policy

Model = Simulator | MDP


class Known(Tabulated):
    """An MDP run as a simulator."""

    mdp: MDP

    def rule(self, policy: Any) -> Rule:
        """Accept a `Policy` too."""
        if not isinstance(policy, Policy):
            return super().rule(policy)
        table = policy.actions
        if policy.mdp.states != self.mdp.states or (table.ndim == 2 and len(table) != self.horizon):
            raise InputError("This policy was made for a model with other states or steps.")

        def follow(state: str, actions: tuple[Any, ...], step: int) -> str:
            position = int((table if table.ndim == 1 else table[step])[self.index(state)])
            action = policy.mdp.actions[position] if position >= 0 else None
            if action is None or action not in actions:
                raise InputError(f"The policy's action in state {state!r} is not on offer there.")
            return action

        return follow


def world_of(model: Model, *, average: bool = False) -> World:
    """Wrap what the user passed, for a question about the average or about a sum."""
    if not isinstance(model, Simulator | MDP):
        raise InputError(
            f"The model must be a Simulator or an MDP, not {model!r:.60}. "
            "Wrap a function as Simulator(step, actions)."
        )
    world = Known(model) if isinstance(model, MDP) else World(model)
    if average and (world.horizon is not None or world.discount < 1):
        raise InputError("The long-run average takes no discount or horizon. Leave them out.")
    if not average and isinstance(model, MDP) and model.average:
        raise InputError(
            "This question is about a sum of rewards. For the long-run average, use "
            "sampled_policy or optimal_policy; or give the model a discount or a horizon."
        )
    return world
