"""The least-squares fit of reward = arm + environment + noise, and the bound that it gives.

The environments' shifts are eliminated, so the cost hardly depends on how many there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats, Indices
from regretless.bandits._arms import Arm, shown

MEASURE = "shortfall from the best arm"
INTERACTION_LEVEL = 0.01
"""Below this p-value the pulls refute the model, and it gives no bound."""
MOST_ARMS = 5000
"""The fit keeps a few square tables with a row per arm."""
_MOST_SHOWN = 6


@dataclass(frozen=True)
class Layout:
    """The normal equations for the arms, once every reward is centred in its environment.

    Attributes
    ----------
    information, scores
        The arms' effects solve `information @ effects = scores`, up to a common constant.
    within, contrasts
        The sum of squares within environments, and its degrees of freedom.
    pure, repeats
        The same within cells. A cell is one arm in one environment.
    """

    counts: Floats
    information: Floats
    scores: Floats
    within: float
    contrasts: float
    pure: float
    repeats: float

    @classmethod
    def of_cells(
        cls, arm: Indices, environment: Indices, counts: Floats, means: Floats, spreads: Floats
    ) -> Self:
        """Take distinct cells with pulls, each with its sum of squared deviations."""
        from scipy.sparse import csr_array

        _, first, environment = np.unique(environment, return_index=True, return_inverse=True)
        means = means - means[first][environment]
        sizes = np.bincount(environment, counts)
        centred = means - (np.bincount(environment, counts * means) / sizes)[environment]
        shares = csr_array((counts / np.sqrt(sizes[environment]), (environment, arm)))
        information = -(shares.T @ shares).toarray()
        np.fill_diagonal(information, 0)
        np.fill_diagonal(information, -information.sum(axis=1))
        pure, pulls = float(spreads.sum()), float(counts.sum())
        return cls(
            counts=np.bincount(arm, counts).astype(float),
            information=information,
            scores=np.bincount(arm, counts * centred).astype(float),
            within=pure + float(counts @ centred**2),
            contrasts=pulls - sizes.size,
            pure=pure,
            repeats=pulls - counts.size,
        )

    @classmethod
    def of_sums(
        cls, arm: Indices, environment: Indices, counts: Floats, sums: Floats, squares: Floats
    ) -> Self:
        """Take distinct cells with pulls. Raw squares lose digits if the means dwarf the noise."""
        spreads = np.maximum(squares - sums**2 / counts, 0)
        return cls.of_cells(arm, environment, counts, sums / counts, spreads)


@dataclass(frozen=True)
class Fit:
    """Effects can be compared only between arms of one group: those that environments link."""

    layout: Layout
    groups: Indices
    effects: Floats
    inverse: Floats
    residual: float
    freedom: float

    @property
    def noise(self) -> float | None:
        """The estimated standard deviation of a reward, if any pulls are left over to tell."""
        return float(np.sqrt(self.residual / self.freedom)) if self.freedom > 0 else None

    def errors(self, chosen: int) -> Floats:
        """Return the standard error of each arm's difference from one, per unit of noise."""
        inverse = self.inverse
        variances = inverse.diagonal() + inverse[chosen, chosen] - 2 * inverse[chosen]
        return np.asarray(np.sqrt(np.maximum(variances, 0)))

    def interaction(self) -> float | None:
        """Return the p-value of the F-test that the arms differ alike in all environments."""
        from scipy.special import fdtrc

        layout = self.layout
        freedom, misfit = self.freedom - layout.repeats, self.residual - layout.pure
        if freedom <= 0 or layout.repeats <= 0:
            return None
        if misfit <= 1e-12 * layout.within:
            return 1.0
        if layout.pure == 0:
            return 0.0
        ratio = misfit / freedom / (layout.pure / layout.repeats)
        return float(fdtrc(freedom, layout.repeats, ratio))


def require_few(arms: int) -> None:
    """Refuse more arms than the square tables can hold."""
    if arms > MOST_ARMS:
        raise InputError(
            f"Least squares takes up to {MOST_ARMS:,} arms, not {arms:,}. Compare a shortlist."
        )


def fit(layout: Layout) -> Fit:
    """Solve the normal equations, with the effects of each group adding up to 0."""
    from scipy.sparse.csgraph import connected_components

    count, labels = connected_components(layout.information < 0, directed=False)
    groups = labels.astype(np.int64)
    inverse = np.linalg.inv(layout.information + (groups == groups[:, None]))
    effects = inverse @ layout.scores
    residual = max(layout.within - float(effects @ layout.scores), 0.0)
    return Fit(layout, groups, effects, inverse, residual, layout.contrasts - groups.size + count)


def certify(
    fitted: Fit, chosen: int, arms: Indices, confidence: float, noise: float | None
) -> Certificate:
    """Bound the chosen arm's shortfall from the best of `arms`, sharing the risk among pairs."""
    from scipy.special import ndtri, stdtrit

    if arms.size == 1:
        return Certificate(MEASURE, 0.0, "exact")
    scale = fitted.noise if noise is None else noise
    if scale is None or (fitted.groups[arms] != fitted.groups[chosen]).any():
        return Certificate(MEASURE, None, "none")
    if (p := fitted.interaction()) is not None and p < INTERACTION_LEVEL:
        return Certificate(MEASURE, None, "none")
    risk = (1 - confidence) / (arms.size * (arms.size - 1) / 2)
    quantile = -(stdtrit(fitted.freedom, risk) if noise is None else ndtri(risk))
    gaps = fitted.effects - fitted.effects[chosen] + quantile * scale * fitted.errors(chosen)
    assumes = (
        "an environment shifts all arms alike; noise is independent and normal, with "
        + ("one variance" if noise is None else f"standard deviation {noise:g}")
        + "; one look, at a time fixed in advance; approximate if pulls followed earlier rewards"
    )
    return Certificate(
        MEASURE, max(0.0, float(gaps[arms].max())), "statistical", confidence, assumes
    )


def unlinked(fitted: Fit, arms: Sequence[Arm], columns: Indices, place: int) -> str | None:
    """Say which arms cannot be compared with the one at `place`, if any."""
    apart = np.flatnonzero(fitted.groups[columns] != fitted.groups[columns[place]])
    if not apart.size:
        return None
    names = ", ".join(shown(arms[k]) for k in apart[:_MOST_SHOWN])
    return (
        f"No chain of shared environments links arm {shown(arms[place])} to {names}"
        f"{', ...' * (apart.size > _MOST_SHOWN)}, so their difference cannot be told from a shift. "
        "Pull them in one environment, or use wider environments."
    )


def doubts(fitted: Fit, noise: float | None) -> list[str]:
    """Give the reasons that the fit itself shows for distrusting it."""
    found, p = [], fitted.interaction()
    if p is not None and p < INTERACTION_LEVEL:
        found.append(
            f"The arms differ by different amounts in different environments (p = {p:.2g}), so "
            "no arm may be best in all, and there is no bound. If shifts multiply, take logs."
        )
    if noise is None and fitted.noise is None:
        found.append("There are too few pulls to estimate the noise. Add some, or give `noise`.")
    elif noise is None and fitted.residual <= 1e-14 * fitted.layout.within:
        found.append("The rewards show no noise at all, so the bound allows for none.")
    return found
