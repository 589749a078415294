"""The compiled steps of a policy. Live and simulated use both run through these templates.

A policy is a pair of subroutines, which take the place of `weigh` and `learn` here. Its state is
`arms` (a row of numbers per arm), `common` (a vector of settings and totals) and a random stream.
"""

import numpy as np

from regretless._numerics.arrays import Flags, Floats, Indices
from regretless._numerics.jit import subroutine
from regretless.bandits._draws import Stream, uniform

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
    arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags
) -> None:
    """Fill in the probabilities."""
    write_out(arms, weigh(arms, common, stream, context, available))


def choose(
    arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags, memo: Floats
) -> tuple[int, float]:
    """Draw an arm, and return it with its weight."""
    arm, weight = _draw(arms, stream, weigh(arms, common, stream, context, available))
    remember(context, arm, weight, memo)
    return arm, weight


def update(
    arms: Floats, common: Floats, stream: Stream, arm: int, reward: float, memo: Floats
) -> None:
    """Learn from a reward."""
    learn(arms, common, stream, arm, reward, memo)


def play(
    state: tuple[Floats, Floats, Stream],
    available: Flags,
    memo: Floats,
    rounds: tuple[Floats, Floats, Floats, Indices, int],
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
