"""How a lead in utility becomes a chance of winning, and a world of such preferences."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats, Indices
from regretless.bandits._arms import ArmNames, Arms
from regretless.bandits._features import finite_array
from regretless.bandits._policy import Policy
from regretless.bandits._simulation.environments import block_sizes
from regretless.bandits._simulation.rounds import Environment, Measures

LinkName = Literal["logistic", "normal"]

_SUREST = 8.0
"""A lead counts as at most this in a fit, so that no chance or slope rounds to 0."""


@dataclass(frozen=True)
class Link:
    """The curve F, its slope, and a way to draw the noise."""

    chance: Callable[[float], float]
    slope: Callable[[float], float]
    noise: Callable[[np.random.Generator, tuple[int, ...]], Floats]

    def step(self, lead: float, doubt: float, won: float) -> tuple[float, float]:
        """Weigh one outcome against a belief in a lead, whose variance is `doubt`.

        Return the lead's move per unit of doubt, and the information that the outcome held. A
        Newton step overshoots where the belief was sure and wrong, so a step is halved until it
        improves on staying put.
        """
        score, information = self._score_and_information(lead, won)
        move, before = score / (1 + doubt * information), self._surprise(lead, won)
        while self._surprise(lead + doubt * move, won) + doubt * move * move / 2 > before:
            move /= 2
        return move, max(information, self._score_and_information(lead + doubt * move, won)[1])

    def _score_and_information(self, lead: float, won: float) -> tuple[float, float]:
        lead = max(-_SUREST, min(lead, _SUREST))
        win, loss, slope = self.chance(lead), self.chance(-lead), self.slope(lead)
        return slope * (won / win - (1 - won) / loss), slope**2 / (win * loss)

    def _surprise(self, lead: float, won: float) -> float:
        """The negative log-likelihood, continued as a straight line beyond the surest lead."""
        held = max(-_SUREST, min(lead, _SUREST))
        inside = -won * math.log(self.chance(held)) - (1 - won) * math.log(self.chance(-held))
        return inside - (lead - held) * self._score_and_information(held, won)[0]


LINKS = {
    "logistic": Link(
        lambda lead: (1 + math.tanh(lead / 2)) / 2,
        lambda lead: 1 / (4 * math.cosh(lead / 2) ** 2),
        lambda rng, shape: rng.gumbel(size=shape),
    ),
    "normal": Link(
        lambda lead: math.erfc(-lead / math.sqrt(2)) / 2,
        lambda lead: math.exp(-lead * lead / 2) / math.sqrt(math.tau),
        lambda rng, shape: rng.normal(0, math.sqrt(0.5), shape),
    ),
}


def checked_link(link: object) -> str:
    """Return the name of a link, or list the names."""
    if not isinstance(link, str) or link not in LINKS:
        raise InputError(f"link must be one of {', '.join(LINKS)}, not {link!r:.60}.")
    return link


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
        self._weights = finite_array("weights", weights, 1)
        self._arms, self._link = Arms(arms), checked_link(link)

    def _hints(self, horizon: int) -> dict[str, Any]:
        own = {"horizon": horizon, "features": self._weights.size, "link": self._link}
        return super()._hints(horizon) | own | {"reward_range": (0, 1), "shared": True}

    def _run(self, policy: Any, marks: Indices, rng: np.random.Generator) -> Measures:
        offered = None if isinstance(policy, Policy) else self.arms
        chance, place = LINKS[self._link].chance, self._arms.place
        average, weak = np.zeros((2, marks.size))
        for point, rounds in enumerate(np.diff(marks, prepend=0).tolist()):
            for context, losses, luck in self._deal(rounds, rng):
                duel = policy.choose(context, offered)
                if not (hasattr(duel, "arm") and hasattr(duel, "rival")):
                    raise InputError(
                        "A duel needs an `arm` and a `rival`. Use colstim or random_duels."
                    )
                own, other = losses[place(duel.arm)], losses[place(duel.rival)]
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
