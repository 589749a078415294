"""How many standard errors a gap must reach, given how often the data may be looked at.

All rest on the normal approximation. With t for the share of the planned information that is in,
a z-score times the root of t is then a Brownian motion, and each rule bounds where that goes.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._io.options import flag
from regretless._numerics.arrays import Floats
from regretless.experiments._checkers.sequences import Stakes, boundary, log_wealth

Design = Literal["one_look", "sequence", "normal_sequence", "planned_end"]

_STAKE = 2.9
"""One stake s gives a boundary of ln(1/level)/s + s/2 at t = 1, which is least near here."""
_DETECTED = _STAKE + 0.84
"""A gap of so many standard errors at t = 1 is found four times in five."""
_DOUBLINGS = np.arange(-7, 7)
_BROAD = 1 / (1 + (_DOUBLINGS / 2) ** 2)
_BROAD /= _BROAD.sum()
_UNTUNED = Stakes(_STAKE * 2.0**_DOUBLINGS, np.log(_BROAD))
_TUNED = Stakes(_UNTUNED.sizes, np.log(0.8 * (_DOUBLINGS == 0) + 0.2 * _BROAD))
_USUAL_SIZE = 50_000
_ON_THE_WAY = 0.2
"""The part of the error rate that is spent before a planned end."""


@dataclass(frozen=True, kw_only=True)
class Looks:
    """One look; or any number, perhaps tuned to a `size` or an `effect`, or up to an `end`.

    `progress` is t, which `at` sets.
    """

    any_time: bool = False
    size: int | None = None
    effect: float | None = None
    end: int | None = None
    progress: float = 1.0

    @classmethod
    def of(cls, any_time: bool, size: int | None, effect: float | None, end: int | None) -> Self:
        """Validate what a user has stated."""
        names = "expected-size", "least-effect", "planned-end"
        if sum(given is not None for given in (size, effect, end)) > 1:
            raise InputError(f"Give only one of {', '.join(map(flag, names))}.")
        return cls(
            any_time=bool(any_time) or (size, effect, end) != (None, None, None),
            size=None if size is None else whole("The expected size", size, 2),
            effect=None if effect is None else number("The least effect", effect, 0, above=True),
            end=None if end is None else whole("The planned end", end, 2),
        )

    @property
    def design(self) -> Design:
        """The rule's name."""
        return "planned_end" if self.end else "normal_sequence" if self.any_time else "one_look"

    def at(self, units: float, error: float = math.inf) -> Self:
        """Move to so many units, at which the deciding gap has this standard error."""
        if self.effect:
            progress = min(self.effect / max(_DETECTED * error, 1e-300), 1e9) ** 2
        else:
            progress = units / (self.end or self.size or _USUAL_SIZE)
        return replace(self, progress=max(progress, 1e-12))

    def critical(self, level: float) -> float:
        """Return the z-score that is ever passed, on one side, with probability `level`."""
        from scipy.special import ndtri

        root = math.sqrt(self.progress)
        if self.end and root < 1:
            # O'Brien and Fleming's boundary is flat for the motion. By reflection, that is reached
            # twice as often as the motion ends beyond it.
            return float(-ndtri(_ON_THE_WAY * level / 2) / root)
        if self.end or not self.any_time:
            return float(-ndtri(level * (1 - _ON_THE_WAY * bool(self.end))))
        return float(boundary(self.progress, 0.0, level, self._stakes) / root)

    def tail(self, scores: Floats) -> Floats:
        """Return the levels at which these z-scores are critical. They can exceed 1."""
        from scipy.special import ndtr

        root = math.sqrt(self.progress)
        if self.end and root < 1:
            return np.asarray(2 * ndtr(-scores * root) / _ON_THE_WAY)
        if self.end or not self.any_time:
            return np.asarray(ndtr(-scores) / (1 - _ON_THE_WAY * bool(self.end)))
        wealth = log_wealth(np.minimum(scores, 1e100) * root, self.progress, 0.0, self._stakes)
        return np.asarray(np.exp(-np.maximum(wealth, 0)))

    @property
    def _stakes(self) -> Stakes:
        return _TUNED if self.size or self.effect else _UNTUNED
