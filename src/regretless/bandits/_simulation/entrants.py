"""The ways to name a policy for a simulation, and how each gives a fresh one for every run."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import Names, quoted
from regretless.bandits._arms import Arm
from regretless.bandits._policy import Policy, policy_classes

Maker = Callable[[np.random.Generator], Any]


def policy_class(name: str) -> type[Policy]:
    """Find a policy by its name in the catalogue."""
    names = sorted(policy_classes())
    if (place := Names(names).find(name)) is None:
        raise InputError(f"There is no policy {quoted(name)}. Choose from: {', '.join(names)}.")
    return policy_classes()[names[place]]


def policy_label(entrant: Any) -> str:
    """Name a policy that was given no name."""
    if isinstance(entrant, partial):
        settings = ", ".join(f"{key}={value!r}" for key, value in entrant.keywords.items())
        return (
            f"{policy_label(entrant.func)}({settings})" if settings else policy_label(entrant.func)
        )
    if isinstance(entrant, str):
        return policy_class(entrant)._name
    kind = entrant if hasattr(entrant, "__name__") else type(entrant)
    return str(getattr(kind, "__dict__", {}).get("_name", kind.__name__))


def maker(entrant: Any, arms: tuple[Arm, ...], hints: Mapping[str, Any]) -> Maker:
    """Return what makes the policy from a generator. Hints fill in our own classes' settings."""
    if isinstance(entrant, str):
        entrant = policy_class(entrant)
    if hasattr(entrant, "choose") and not isinstance(entrant, type):
        if isinstance(entrant, Policy) and entrant.arms != arms:
            raise InputError("Its arms must be the environment's, in the same order.")
        return partial(_copy, entrant)
    if not callable(entrant):
        raise InputError("A policy must be a name, a class, a policy or a function that makes one.")
    try:
        takes = inspect.signature(entrant).parameters
    except ValueError:
        raise InputError("It was given a setting that it does not have.") from None
    kind, given = (
        (entrant.func, entrant.keywords) if isinstance(entrant, partial) else (entrant, {})
    )
    ours = isinstance(kind, type) and issubclass(kind, Policy)
    settings = {k: v for k, v in hints.items() if ours and k in takes and k not in given}
    settings |= {"rng": None} if "rng" in takes else {}
    try:
        inspect.signature(entrant).bind(arms, **settings)
    except TypeError as error:
        raise InputError(f"It cannot be made from the arms alone: {error}.") from None
    return _Call(entrant, arms, settings)


@dataclass(frozen=True)
class _Call:
    make: Callable[..., Any]
    arms: tuple[Arm, ...]
    settings: dict[str, Any]

    def __call__(self, rng: np.random.Generator) -> Any:
        settings = self.settings | {"rng": rng} if "rng" in self.settings else self.settings
        policy = self.make(self.arms, **settings)
        if isinstance(policy, Policy) and policy.arms != self.arms:
            raise InputError("Its arms must be the environment's, in the same order.")
        if not (hasattr(policy, "choose") and hasattr(policy, "update")):
            raise InputError("A policy needs `choose(context, available)` and `update`.")
        return policy


def _copy(template: Any, rng: np.random.Generator) -> Any:
    """Copy a policy and reseed it, along with any policy of ours that it holds."""
    copies: dict[int, Any] = {}
    policy = deepcopy(template, copies)
    for part in copies.values():
        if isinstance(part, Policy):
            part._reseed(rng)
    return policy
