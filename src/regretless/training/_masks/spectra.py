"""What the eigenvalues of a kernel say."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats
from regretless.training._masks.arrays import floats

_NOISE = 1e-10
_ROUNDING = 1e-4
"""How far from symmetric and semidefinite a kernel computed in single precision may be."""


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A kernel's eigenvalues and the four metrics of Pham et al. (2025), which ignore its scale.

    A metric is None where there are too few positive eigenvalues to define it.

    Attributes
    ----------
    eigenvalues
        From largest to smallest. Those below 1e-10 of the largest count as 0.
    trace
        Their sum.
    decay
        The alpha for which k ** -alpha fits the positive ones best, in logarithms.
    effective_rank, gap, energy
        The trace over the largest; the largest over the second; the top five over the trace.
    """

    eigenvalues: Floats = field(repr=False)
    trace: float
    decay: float | None
    effective_rank: float | None
    gap: float | None
    energy: float | None

    def to_dict(self) -> dict[str, Any]:
        """Return the spectrum as JSON-ready data."""
        return vars(self) | {"eigenvalues": self.eigenvalues.tolist()}


def spectral_metrics(kernel: Any) -> Spectrum:
    """Summarise the spectrum of a symmetric, positive semidefinite matrix.

    Examples
    --------
    >>> spectral_metrics([[4, 0], [0, 1]]).effective_rank
    1.25
    """
    matrix = floats("kernel", kernel)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise InputError(f"kernel must be a square matrix, not of shape {matrix.shape}.")
    if abs(matrix - matrix.T).max() > _ROUNDING * abs(matrix).max():
        raise InputError("kernel must be symmetric: use the same inputs on both sides.")
    values = np.linalg.eigvalsh(matrix)[::-1].astype(np.float64)
    if values[-1] < -_ROUNDING * values[0]:
        raise InputError(f"This is no kernel: it has the negative eigenvalue {values[-1]:.3g}.")
    values[values <= _NOISE * values[0]] = 0
    values.flags.writeable = False
    top, trace = values[values > 0], float(values.sum())
    if not len(top):
        return Spectrum(values, 0.0, None, None, None, None)
    decay = gap = None
    if len(top) > 1:
        decay = -float(np.polyfit(np.log(np.arange(1, len(top) + 1)), np.log(top), 1)[0])
        gap = float(top[0] / top[1])
    return Spectrum(values, trace, decay, trace / float(top[0]), gap, float(top[:5].sum()) / trace)
