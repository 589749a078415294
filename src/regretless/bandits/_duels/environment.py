"""A world in which preferences follow a utility that is linear in features."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats, Indices
from regretless.bandits._arms import ArmNames, Arms
from regretless.bandits._duels.links import LINKS, LinkName, checked_link
from regretless.bandits._policy import Policy
from regretless.bandits._simulation.environments import block_sizes
from regretless.bandits._simulation.rounds import Environment, Measures


class Duels(Environment):
    """Each round, every arm gets d new features from N(0, I / d), and two arms are compared.

    "regret" is the best utility less the pair's mean, and "weak_regret" less its better member.
    Your own policy's `choose` returns something with an `arm` and a `rival`.

    Parameters
    ----------
    weights
        The utility of a unit of each feature.
    link
        The curve that turns a lead in utility into a chance of winning: "logistic" or "normal".
    """

    _name = "duels"

    def __init__(
        self, weights: ArrayLike, *, arms: ArmNames = 10, link: LinkName = "logistic"
    ) -> None:
        try:
            self._weights = np.array(weights, dtype=float)
        except (TypeError, ValueError, OverflowError):
            self._weights = np.zeros(0)
        if (
            self._weights.ndim != 1
            or not self._weights.size
            or not np.isfinite(self._weights).all()
        ):
            raise InputError(f"weights must be a list of finite numbers, not {weights!r:.60}.")
        self._arms, self._link = Arms(arms), checked_link(link)

    def _hints(self, horizon: int) -> dict[str, Any]:
        own = {"horizon": horizon, "features": self._weights.size, "link": self._link}
        return super()._hints(horizon) | own | {"reward_range": (0, 1), "shared": True}

    def _run(self, policy: Any, marks: Indices, rng: np.random.Generator) -> Measures:
        offered, chance = (
            None if isinstance(policy, Policy) else self.arms,
            LINKS[self._link].chance,
        )
        average, weak = np.zeros((2, marks.size))
        for point, rounds in enumerate(np.diff(marks, prepend=0).tolist()):
            for context, losses, luck in self._deal(rounds, rng):
                duel = policy.choose(context, offered)
                if not (hasattr(duel, "arm") and hasattr(duel, "rival")):
                    raise InputError(
                        "A duel needs an `arm` and a `rival`. Use colstim or random_duels."
                    )
                own, other = (
                    losses[self._arms.place(duel.arm)],
                    losses[self._arms.place(duel.rival)],
                )
                policy.update(duel, float(luck < chance(other - own)))
                average[point] += (own + other) / 2
                weak[point] += min(own, other)
        return {"regret": average.cumsum(), "weak_regret": weak.cumsum()}

    def _deal(
        self, rounds: int, rng: np.random.Generator
    ) -> Iterator[tuple[Floats, list[float], float]]:
        shape = len(self._arms), self._weights.size
        for size in block_sizes(rounds, max(256, shape[0] * shape[1])):
            checkpoint()
            contexts = rng.normal(0, shape[1] ** -0.5, (size, *shape))
            utilities = contexts @ self._weights
            losses = utilities.max(axis=1, keepdims=True) - utilities
            yield from zip(contexts, losses.tolist(), rng.random(size).tolist(), strict=True)
