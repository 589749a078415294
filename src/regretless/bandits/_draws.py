"""Random numbers for compiled policies. The whole state is one integer, so it saves as JSON."""

import math

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Floats
from regretless._numerics.jit import subroutine

Stream = NDArray[np.uint64]

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)
_LAYERS = 256
_TAIL = 3.6541528853610088
_LAYER_AREA = 0.004928673233974655


def _ziggurat() -> tuple[Floats, Floats]:
    """Return the widths and heights of layers of equal area under the normal curve."""
    widths = [_LAYER_AREA / math.exp(-(_TAIL**2) / 2), _TAIL]
    for _ in range(_LAYERS - 2):
        height = _LAYER_AREA / widths[-1] + math.exp(-(widths[-1] ** 2) / 2)
        widths.append(math.sqrt(-2 * math.log(height)))
    widths.append(0.0)
    return np.array(widths), np.array([math.exp(-(width**2) / 2) for width in widths])


_WIDTHS, _HEIGHTS = _ziggurat()


def new_stream(rng: np.random.Generator) -> Stream:
    """Start a stream at a random place."""
    return np.array([rng.bit_generator.random_raw()], dtype=np.uint64)


@subroutine
def _bits(stream: Stream) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    stream[0] += _STEP
    z: np.uint64 = stream[0]
    z = (z ^ (z >> np.uint64(30))) * _FIRST_MIX
    z = (z ^ (z >> np.uint64(27))) * _SECOND_MIX
    return z ^ (z >> np.uint64(31))


@subroutine
def uniform(stream: Stream) -> float:
    """Draw from [0, 1)."""
    return float(np.int64(_bits(stream) >> np.uint64(11))) * 2.0**-53


@subroutine
def normal(stream: Stream) -> float:
    """Draw a standard normal number by the ziggurat method (Marsaglia and Tsang 2000)."""
    while True:
        bits = _bits(stream)
        layer = bits & np.uint64(_LAYERS - 1)
        above = layer + np.uint64(1)
        x: float = (np.int64(bits >> np.uint64(11)) * 2.0**-52 - 1) * _WIDTHS[layer]
        if abs(x) < _WIDTHS[above]:
            return x
        while layer == 0:
            beyond = -math.log(1 - uniform(stream)) / _TAIL
            if -2 * math.log(1 - uniform(stream)) > beyond * beyond:
                return math.copysign(_TAIL + beyond, x)
        rise = uniform(stream) * (_HEIGHTS[above] - _HEIGHTS[layer])
        if _HEIGHTS[layer] + rise < math.exp(-x * x / 2):
            return x


@subroutine
def gamma(stream: Stream, shape: float) -> float:
    """Draw from a gamma distribution with a shape of at least 0.1 (Marsaglia and Tsang 2000)."""
    shrink = 1.0
    if shape < 1:
        shrink = (1 - uniform(stream)) ** (1 / shape)
        shape += 1
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        x = normal(stream)
        v = 1 + c * x
        if v > 0:
            v, square, u = v * v * v, x * x, 1 - uniform(stream)
            if u < 1 - 0.0331 * square * square:
                return d * v * shrink
            if math.log(u) < square / 2 + d * (1 - v + math.log(v)):
                return d * v * shrink
