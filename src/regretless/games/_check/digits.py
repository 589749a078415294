"""How far each printed probability may lie from the number that it stands for."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers

# To one decimal place almost anything would pass, so such numbers are taken as they stand.
_FEWEST_DECIMALS = 2


def radii(profile: Sequence[Numbers], decimals: int | None, as_written: bool) -> list[Floats]:
    """Return half a unit in the last place for every weight.

    `decimals` is the most places anywhere. If the weights still hold their text, each strategy
    may have fewer, or a fixed number of significant digits instead.
    """
    if decimals is None or decimals < _FEWEST_DECIMALS:
        return [np.zeros(strategy.floats.size) for strategy in profile]
    places = (
        _places(own, decimals) if as_written else np.full(own.floats.size, decimals)
        for own in profile
    )
    return [0.5 * 0.1**own for own in places]


def _places(strategy: Numbers, most: int) -> Floats:
    texts = [] if strategy.source is None else strategy.source.tolist()
    numbers = [Decimal(0 if "/" in str(text) else text) for text in texts]
    decimals = max((-int(number.as_tuple().exponent) for number in numbers), default=0)
    if decimals < _FEWEST_DECIMALS:
        return np.full(strategy.floats.size, float(most))
    digits = max(len(number.as_tuple().digits) for number in numbers)
    places = [digits - 1 - number.adjusted() if number else decimals for number in numbers]
    return np.clip(np.array(places, dtype=np.float64), _FEWEST_DECIMALS, decimals)
