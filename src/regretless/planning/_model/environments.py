"""Gymnasium's toy-text environments, which publish their whole model."""

from dataclasses import replace
from typing import Any

from regretless._core.errors import InputError, require_extra
from regretless.planning._model.draft import from_entries
from regretless.planning._model.mdp import MDP


def from_gymnasium(
    env: Any, *, discount: float | None = None, horizon: int | None = None, average: bool = False
) -> MDP:
    """Take the model of an environment such as FrozenLake, Taxi or CliffWalking.

    `env` is an environment or its id. States and actions keep their numbers, and every move
    that ends an episode leads to one more state, "end". The environment's step limit is not
    part of the model; give it as `horizon`.
    """
    if isinstance(env, str):
        require_extra("gym", "gymnasium")
        import gymnasium

        try:
            env = gymnasium.make(env)
        except gymnasium.error.Error as error:
            raise InputError(f"Gymnasium cannot make this environment: {error}") from None
    inner = getattr(env, "unwrapped", env)
    table = getattr(inner, "P", None)
    if not isinstance(table, dict) or getattr(inner, "fickle_passenger", False):
        raise InputError(
            f"{type(inner).__name__} does not publish all its transitions as a table P. "
            "Use a toy-text environment such as FrozenLake-v1, or plan from a simulator."
        )
    end = len(table)
    moves = [
        (state, action, end if done else successor, chance, reward)
        for state, offers in table.items()
        for action, outcomes in offers.items()
        for chance, successor, reward, done in outcomes
    ]
    s, a, t, p, r = zip(*moves, strict=True)
    states, actions = [*map(str, range(end)), "end"], list(map(str, range(max(a) + 1)))
    draft = replace(from_entries((s, a, t, p, r), states, actions), terminal=(end,))
    return MDP(draft, None, discount=discount, horizon=horizon, average=average)
