"""The Graphon NTK of a ReLU network without biases, its counterpart at finite width, spectra.

Layer l computes z = w h / sqrt(len(h)), where w has variance W(u, v) between cells u and v.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats
from regretless.training._masks.graphons import cuts, floats, matrices, require_chain

Form = Literal["paper", "masked"]
Layers = Sequence[Any] | Mapping[str, Any]

_BLOCK_VALUES = 1 << 16
"""Pairs of inputs times cells in one block, few enough to stay in the processor's cache."""

_NOISE = 1e-10
_ROUNDING = 1e-4
"""How far from symmetric and semidefinite a kernel computed in single precision may be."""


def graphon_ntk(inputs: Any, graphons: Layers, *, form: Form = "paper") -> Floats:
    """Return the neural tangent kernel of an infinitely wide, sparse ReLU MLP.

    Parameters
    ----------
    inputs
        One example per row. Further axes are flattened.
    graphons
        One per layer, from input to output, with rows as outputs. A number is a constant graphon.
        The columns of the first are equal runs of the input's coordinates, in their own order.
    form
        "paper" differentiates by every weight, as Pham et al. (2025) do. "masked" counts only
        the weights that are kept, as training under a mask does.

    Examples
    --------
    >>> graphon_ntk([[2**0.5, 0], [0, 2**0.5]], [0.5, 0.5, 0.5]).round(6).tolist()
    [[0.1875, 0.042857], [0.042857, 0.1875]]
    """
    x = _examples(inputs, form)
    layers = _aligned(matrices("graphons", graphons))
    weights = np.ones(len(layers))
    if (layers[0] == layers[0][:, :1]).all():
        # ReLU is homogeneous, so every cell then holds a multiple of the dense network's
        # covariance. One input finds the multiples, and one cell does the rest.
        dense, one = [np.ones((1, 1))] * len(layers), np.ones((1, 1, 1))
        layers[0] = layers[0][:, :1]
        weights = (_terms(one, one, layers, form) / _terms(one, one, dense, form)).ravel()
        layers = dense
    parts = _by_cell(x, layers[0].shape[1])
    side = max(1, int((_BLOCK_VALUES / max(max(layer.shape) for layer in layers)) ** 0.5))
    kernel = np.empty((len(x), len(x)))
    for i in range(0, len(x), side):
        for j in range(i, len(x), side):
            terms = _terms(parts[:, i : i + side], parts[:, j : j + side], layers, form)
            block = np.tensordot(weights, terms, 1)
            block = (block + block.T) / 2 if i == j else block
            kernel[i : i + side, j : j + side] = block
            kernel[j : j + side, i : i + side] = block.T
    return kernel


def _examples(inputs: Any, form: str) -> Floats:
    if form not in ("paper", "masked"):
        raise InputError(f'form must be "paper" or "masked", not {form!r}.')
    x = floats("inputs", inputs)
    if x.ndim < 2:
        raise InputError(f"inputs must have one example per row, not shape {x.shape}.")
    return x.reshape(len(x), -1)


def _aligned(layers: list[Floats]) -> list[Floats]:
    """Stretch sides of one cell to fit their neighbours."""
    require_chain("graphons", layers, stretch=True)
    sides = [layers[0].shape[1]]
    sides += [max(a.shape[0], b.shape[1]) for a, b in pairwise(layers)]
    sides.append(layers[-1].shape[0])
    return [np.broadcast_to(w, (sides[k + 1], sides[k])) for k, w in enumerate(layers)]


def _by_cell(x: Floats, cells: int) -> Floats:
    """Split the coordinates into cells, scaled so that the cells' mean product is x.x' / d."""
    size = x.shape[1]
    if cells > size:
        raise InputError(
            f"graphons[0] has {cells:,} columns but an input has only {size:,} coordinates. "
            "Average its columns."
        )
    edges = cuts(size, cells)
    parts = np.zeros((cells, len(x), np.diff(edges).max()))
    for part, start, end in zip(parts, edges, edges[1:], strict=False):
        part[:, : end - start] = x[:, start:end] * (cells / size) ** 0.5
    return parts


def _through(graphon: Floats, values: Floats) -> Floats:
    if graphon.size == 1:
        return graphon.item() * values
    return np.tensordot(graphon / graphon.shape[1], values, 1)


def _terms(left: Floats, right: Floats, layers: list[Floats], form: Form) -> Floats:
    """Return each layer's part of the kernel between two blocks of inputs."""
    moment = left @ right.transpose(0, 2, 1)
    squares = [(side**2).sum(axis=2) for side in (left, right)]
    forward, slopes = [], []
    for depth, graphon in enumerate(layers, start=1):
        covariance = _through(graphon, moment)
        forward.append(covariance if form == "masked" else moment.mean(axis=0))
        if depth < len(layers):
            variances = [_through(graphon, square) for square in squares]
            moment, slope = _relu(covariance, *variances)
            squares = [variance / 2 for variance in variances]
            slopes.append(slope)
    backward = np.ones_like(covariance)
    terms = np.empty((len(layers), *covariance.shape[1:]))
    for k in reversed(range(len(layers))):
        terms[k] = (backward * forward[k]).mean(axis=0)
        if k:
            backward = slopes[k - 1] * _through(layers[k].T, backward)
    return terms


def _relu(covariance: Floats, left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Return E[relu(z) relu(z')] and E[relu'(z) relu'(z')] for centred Gaussians."""
    scale = np.sqrt(left)[:, :, None] * np.sqrt(right)[:, None, :]
    # Where a variance is 0, an angle of pi makes both expectations 0.
    cosine = np.divide(covariance, scale, out=np.full_like(scale, -1.0), where=scale > 0)
    np.clip(cosine, -1, 1, out=cosine)
    slope = np.arccos(-cosine) / (2 * np.pi)
    return scale * (np.sqrt(1 - cosine * cosine) / (2 * np.pi) + slope * cosine), slope


def finite_ntk(
    inputs: Any, weights: Layers, masks: Layers | None = None, *, form: Form = "paper"
) -> Floats:
    """Return the tangent kernel of one finite ReLU MLP, without forming its Jacobian.

    Each layer divides by the square root of its fan-in, so standard normal `weights` and masks
    from `sample_mask` approach `graphon_ntk`. Several outputs count as their sum, divided by the
    square root of their number.

    Examples
    --------
    >>> finite_ntk([[1.0]], [[[2.0]], [[3.0]]]).tolist()
    [[13.0]]
    """
    x = _examples(inputs, form)
    layers = matrices("weights", weights, unit=False)
    require_chain("weights", layers, stretch=False)
    kept = [np.ones_like(w) for w in layers] if masks is None else matrices("masks", masks)
    if [mask.shape for mask in kept] != [w.shape for w in layers]:
        raise InputError("masks must have one matrix for each of the weights, of the same shape.")
    if any((mask % 1).any() for mask in kept):
        raise InputError("masks must hold only 0 and 1. Draw them from graphons with sample_mask.")
    if x.shape[1] != layers[0].shape[1]:
        raise InputError(
            f"An input has {x.shape[1]:,} values but weights[0] has {layers[0].shape[1]:,} columns."
        )
    layers = [w * mask / w.shape[1] ** 0.5 for w, mask in zip(layers, kept, strict=True)]
    signals = [x]
    for w in layers[:-1]:
        signals.append(np.maximum(signals[-1] @ w.T, 0))
    slope = np.full((len(x), len(layers[-1])), len(layers[-1]) ** -0.5)
    kernel = np.zeros((len(x), len(x)))
    for w, mask, signal in zip(layers[::-1], kept[::-1], signals[::-1], strict=True):
        if form == "paper" or mask.all():
            kernel += (slope @ slope.T) * (signal @ signal.T) / w.shape[1]
        else:
            kernel += _over_kept(slope, signal, mask) / w.shape[1]
        if signal is not x:
            slope = (slope @ w) * (signal > 0)
    return kernel


def _over_kept(slope: Floats, signal: Floats, mask: Floats) -> Floats:
    """Multiply the Jacobian of a layer's kept weights by its transpose, a strip at a time."""
    rows, columns = np.nonzero(mask)
    slope, signal = slope.T.copy(), signal.T.copy()
    total = np.zeros((slope.shape[1],) * 2)
    for start in range(0, len(rows), 4096):
        strip = slope[rows[start : start + 4096]] * signal[columns[start : start + 4096]]
        total += strip.T @ strip
    return total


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
