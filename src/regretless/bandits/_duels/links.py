"""How a lead in utility becomes a chance of winning, and the noise on utilities behind that."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats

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
