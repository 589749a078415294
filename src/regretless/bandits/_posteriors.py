"""The probability that each arm is the best, given beliefs about the arms' means."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from regretless._numerics.arrays import Flags, Floats, row_blocks

Functions = Callable[[Floats], Floats]
"""Takes points in an array whose last axis has length 1, and puts the arms along that axis."""

QUADRATURE_ERROR = 1e-6

_PANEL_ERROR = 1e-10
_NODES = 12
_MOST_HALVINGS = 60
# A log-concave distribution has under exp(1 - k) of its mass beyond k standard deviations.
_REACH = 25
_SAMPLES = 160_000
_ROOT_TAU = float(np.sqrt(2 * np.pi))


@dataclass(slots=True)
class BetaBeliefs:
    """Independent Beta distributions, with a row of two parameters per arm."""

    error: ClassVar[float] = QUADRATURE_ERROR
    parameters: Floats
    available: Flags

    def vector(self) -> Floats:
        """Integrate over the log odds, where the densities are smooth whatever the parameters."""
        from scipy.special import betainc, betaln, digamma, expit, log_expit, polygamma

        a, b = self.parameters[self.available].T

        def cdf(y: Floats) -> Floats:
            tail = betainc(np.where(y > 0, b, a), np.where(y > 0, a, b), expit(-abs(y)))
            return np.where(y > 0, 1 - tail, tail)

        def pdf(y: Floats) -> Floats:
            return np.asarray(np.exp(a * log_expit(y) + b * log_expit(-y) - betaln(a, b)))

        centres, scales = digamma(a) - digamma(b), np.sqrt(polygamma(1, a) + polygamma(1, b))
        rounding = 1e-14 * float((a + b).max())
        return _among(self.available, _integrate(cdf, pdf, centres, scales, rounding))


@dataclass(slots=True)
class NormalBeliefs:
    """Independent normal distributions, with a row per arm: the mean and the standard deviation.

    Arms with an infinite mean share all the probability.
    """

    error: ClassVar[float] = QUADRATURE_ERROR
    parameters: Floats
    available: Flags

    def vector(self) -> Floats:
        """Integrate in units of the largest deviation, from the largest mean."""
        from scipy.special import ndtr

        centres, scales = self.parameters[self.available].T
        top, unit = centres.max(), scales.max()
        if top == np.inf or unit == 0:
            return _among(self.available, 1.0 * (centres == top))
        with np.errstate(over="ignore"):
            centres = np.maximum((centres - top) / unit, -4 * _REACH)
        scales = np.maximum(scales / unit, 1e-9)

        def cdf(y: Floats) -> Floats:
            return np.asarray(ndtr((y - centres) / scales))

        def pdf(y: Floats) -> Floats:
            return np.asarray(np.exp(-(((y - centres) / scales) ** 2) / 2) / (scales * _ROOT_TAU))

        return _among(self.available, _integrate(cdf, pdf, centres, scales, 1e-15 / scales.min()))


@dataclass(slots=True)
class CorrelatedBeliefs:
    """Means `rows @ (centre + scale * e)`, with e standard normal."""

    error: ClassVar[float] = 0.005
    """With probability 99.9% for each arm, by Hoeffding's inequality."""
    rows_and_centre: Callable[[], tuple[Floats, Floats]]
    scale: float
    available: Flags
    seed: int

    def vector(self) -> Floats:
        """Count wins in samples. Arms with equal rows split theirs."""
        rows, centre = self.rows_and_centre()
        rows, kind, copies = np.unique(
            rows[self.available], axis=0, return_inverse=True, return_counts=True
        )
        rng, wins = np.random.default_rng(self.seed), np.zeros(len(rows))
        for block in row_blocks(_SAMPLES, max(rows.shape), 1 << 20):
            noise = rng.standard_normal((block.stop - block.start, centre.size))
            winners = ((centre + self.scale * noise) @ rows.T).argmax(axis=1)
            wins += np.bincount(winners, minlength=len(rows))
        return _among(self.available, (wins / copies)[kind.ravel()])


def _among(available: Flags, weights: Floats) -> Floats:
    vector = np.zeros(available.size)
    vector[available] = weights / weights.sum()
    return vector


def _integrate(
    cdf: Functions, pdf: Functions, centres: Floats, scales: Floats, rounding: float
) -> Floats:
    """Integrate each arm's density times the others' distribution functions.

    A panel is halved until the rule reproduces two integrals that are known: each arm's own mass,
    which shows any missed spike, and the mass of the maximum, which is the sum of those wanted.
    """
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    cuts = np.linspace((centres - _REACH * scales).max(), (centres + _REACH * scales).max(), 5)
    panels = [(left, right, 0) for left, right in pairwise(cuts)]
    wins = np.zeros(centres.size)
    while panels:
        left, right, halvings = panels.pop()
        middle, half = (left + right) / 2, (right - left) / 2
        points = np.array([left, *(middle + half * nodes), right])[:, None]
        below, masses = cdf(points), half * weights[:, None] * pdf(points[1:-1])
        top = below.prod(axis=1)
        if top[-1] - top[0] <= _PANEL_ERROR:
            continue
        found = (masses * (top[1:-1, None] / np.maximum(below[1:-1], 1e-300))).sum(axis=0)
        known = np.append(below[-1] - below[0], top[-1] - top[0])
        misses = abs(np.append(masses.sum(axis=0), found.sum()) - known) - rounding * known
        if misses.max() <= _PANEL_ERROR or halvings == _MOST_HALVINGS:
            wins += found * (known[-1] / max(found.sum(), 1e-300))
        else:
            panels += [(left, middle, halvings + 1), (middle, right, halvings + 1)]
    return wins
