"""Counts and sums of rewards per arm, in which the past can fade."""

import math
from collections.abc import Sequence

from regretless._core.errors import number
from regretless._numerics.arrays import Floats
from regretless._numerics.jit import subroutine
from regretless.bandits._compiled import CompiledPolicy
from regretless.bandits._draws import Stream
from regretless.bandits._rewards import Rewards

# Columns of `arms`. MEAN and SPREAD, one over the root of COUNT, follow from the two before them.
COUNT, SUM, MEAN, SPREAD = range(1, 5)
FIRST_ROW = (0.0, 0.0, 0.0, 0.0, 0.0)
# Entries of `common`. A policy's own settings begin at OWN.
TOTAL, DISCOUNT, LOW, SPAN, OWN = range(5)

_FORGOTTEN = 1e-100


def checked_discount(discount: float) -> float:
    """Validate the share of its weight that a reward keeps at each later one."""
    return number("discount", discount, 0, 1, above=True)


def first_common(discount: float, unit: Rewards | None, *own: float) -> Sequence[float]:
    """Start `common`. Rewards are tallied as shares of the range `unit`, if there is one."""
    return (0.0, discount, *((unit.low, unit.span) if unit else (0.0, 1.0)), *own)


class Tallying(CompiledPolicy):
    """A policy whose rows begin with the tallies."""

    def _is_sound(self) -> bool:
        return bool(self._table[:, [COUNT, SPREAD]].min() >= 0 and self._common[TOTAL] >= 0)


@subroutine
def tally(
    arms: Floats, common: Floats, stream: Stream, arm: int, reward: float, memo: Floats
) -> None:
    """Discount all earlier rewards (Garivier and Moulines 2011), then add this one."""
    discount = common[DISCOUNT]
    if discount < 1:
        growth = 1 / math.sqrt(discount)
        for other in range(len(arms)):
            kept = arms[other, COUNT] > _FORGOTTEN
            arms[other, COUNT] *= discount * kept
            arms[other, SUM] *= discount * kept
            arms[other, SPREAD] *= growth * kept
    common[TOTAL] = common[TOTAL] * discount + 1
    count = arms[arm, COUNT] = arms[arm, COUNT] + 1
    arms[arm, SUM] += (reward - common[LOW]) * (1 / common[SPAN])
    arms[arm, MEAN] = arms[arm, SUM] / count
    arms[arm, SPREAD] = math.sqrt(count) * (1 / count)  # The two slow steps then overlap.
