"""The compiled steps of a policy. Live and simulated use both run through these templates.

A policy is a pair of subroutines, which take the place of `weigh` and `learn` here. Its state is
`arms` (a row of numbers per arm), `common` (a vector of settings and totals) and a random stream.
The stream's whole state is one integer, so it saves as JSON.
"""

import math

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Axes3, Flags, Floats, Indices, Matrix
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


WEIGHT = 0
"""The column of `arms` in which `weigh` can leave each arm's probability."""
BY_WEIGHT = -1
"""What `weigh` returns when it has done so."""

# How `play` makes a reward from an arm's level and the round's noise.
ADD_NOISE, FLIP_COIN = 0, 1
# Entries of `logged` other than an arm.
ANY_ARM, NO_ARM = -1, -2


@subroutine
def weigh(arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags) -> int:
    """Return the one arm to play, or give each its probability. This one plays evenly."""
    for arm in range(len(arms)):
        arms[arm, WEIGHT] = 0.0
    return favour_top(arms, available)


@subroutine
def learn(
    arms: Floats, common: Floats, stream: Stream, arm: int, reward: float, memo: Floats
) -> None:
    """Take in a reward. Even play has no use for it."""


@subroutine
def remember(context: Floats, arm: int, probability: float, memo: Floats) -> None:
    """Keep what `learn` will need of a draw: by default the arm's features, if there are any."""
    row = arm if len(context) > 1 else 0
    for feature in range(memo.size):
        memo[feature] = context[row, feature]


@subroutine
def favour_top(arms: Floats, available: Flags) -> int:
    """Finish `weigh` from scores in the column WEIGHT: the top available arms share evenly."""
    top = -np.inf
    for arm in range(len(arms)):
        top = max(top, arms[arm, WEIGHT] if available[arm] else -np.inf)
    ties, leader = 0, 0
    for arm in range(len(arms)):
        if not arms[arm, WEIGHT] < top and available[arm]:
            ties, leader = ties + 1, arm
    if ties == 1:
        return leader
    for arm in range(len(arms)):
        arms[arm, WEIGHT] = (available[arm] and not arms[arm, WEIGHT] < top) / ties
    return BY_WEIGHT


@subroutine
def write_out(arms: Floats, leader: int) -> None:
    """Fill in the column WEIGHT, if `weigh` named one arm instead."""
    if leader != BY_WEIGHT:
        for arm in range(len(arms)):
            arms[arm, WEIGHT] = arm == leader


@subroutine
def _draw(arms: Floats, stream: Stream, leader: int) -> tuple[int, float]:
    """Count the arms that end at or before a random point. Branches here would be mispredicted."""
    if leader != BY_WEIGHT:
        return leader, 1.0
    point, total, arm = uniform(stream), 0.0, 0
    for other in range(len(arms) - 1):
        total += arms[other, WEIGHT]
        arm += total <= point
    while arm > 0 and not arms[arm, WEIGHT] > 0:  # The weights may add up to a little under 1.
        arm -= 1
    return arm, arms[arm, WEIGHT]


def weigh_only(
    arms: Matrix[Floats], common: Floats, stream: Stream, context: Matrix[Floats], available: Flags
) -> None:
    """Fill in the probabilities."""
    write_out(arms, weigh(arms, common, stream, context, available))


def choose(
    arms: Matrix[Floats],
    common: Floats,
    stream: Stream,
    context: Matrix[Floats],
    available: Flags,
    memo: Floats,
) -> tuple[int, float]:
    """Draw an arm, and return it with its weight."""
    arm, weight = _draw(arms, stream, weigh(arms, common, stream, context, available))
    remember(context, arm, weight, memo)
    return arm, weight


def update(
    arms: Matrix[Floats], common: Floats, stream: Stream, arm: int, reward: float, memo: Floats
) -> None:
    """Learn from a reward."""
    learn(arms, common, stream, arm, reward, memo)


def play(
    state: tuple[Matrix[Floats], Floats, Stream],
    available: Flags,
    memo: Floats,
    rounds: tuple[Axes3[Floats], Matrix[Floats], Floats, Indices, int],
    bounds: tuple[float, float],
    chosen: Indices,
    earned: Floats,
) -> int:
    """Play rounds until one's reward is out of bounds, and return how many came before it.

    An array of `rounds` with one row serves every round. A round counts only if the chosen arm is
    the `logged` one; otherwise `chosen` gets NO_ARM.
    """
    arms, common, stream = state
    contexts, levels, noise, logged, kind = rounds
    for step in range(chosen.size):
        context = contexts[min(step, len(contexts) - 1)]
        arm, weight = _draw(arms, stream, weigh(arms, common, stream, context, available))
        wanted = logged[min(step, len(logged) - 1)]
        if wanted != ANY_ARM and wanted != arm:
            chosen[step], earned[step] = NO_ARM, 0.0
            continue
        level = levels[min(step, len(levels) - 1), min(arm, levels.shape[1] - 1)]
        reward = 1.0 * (noise[step] < level) if kind == FLIP_COIN else level + noise[step]
        chosen[step], earned[step] = arm, reward
        if not bounds[0] <= reward <= bounds[1]:
            return step
        remember(context, arm, weight, memo)
        learn(arms, common, stream, arm, reward, memo)
    return chosen.size
