"""The size of the ordinary differences among numbers, when a few may be huge penalties."""

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Floats

_FAR = 1e3
"""A cluster stands alone if all other numbers are this many times its width away."""
_FAR_FOR_A_PAIR = 1e5
"""Two numbers are often close by chance, so they must stand further from the rest."""
_ALLOWANCE = 16
"""Among evenly or normally spread numbers, the lower quartile of the gaps is 0.1 to 0.3 of the
mean gap. With this factor the estimate covers their whole range."""


def distinct_values(values: Floats) -> Floats:
    """Sort the numbers, and keep one of each run that differs only by rounding."""
    ordered = np.sort(values, axis=None)
    apart = np.diff(ordered) > 8 * ROUNDOFF * np.abs(ordered[1:])
    return ordered if apart.all() else np.asarray(ordered[np.append(True, apart)])


def ordinary(values: Floats) -> tuple[float, float]:
    """Return one of the ordinary numbers, and the range that they span without the extreme ones.

    Extremes show in two ways: as a cluster at zero or at either end that lies far from all else,
    or as a range much wider than the gaps between most neighbours account for. With neither, the
    range is that of all the numbers. It is never wider, and 0 only if all are equal.
    """
    found = distinct_values(values)
    if found.size == 1:
        return float(found[0]), float(np.ptp(values))
    anchors = dict.fromkeys(found[[int(np.abs(found).argmin()), -1, 0]].tolist())
    cluster = min((_cluster(found, anchor) for anchor in anchors), key=lambda own: own[-1] - own[0])
    gaps = np.diff(cluster)
    quartile = np.partition(gaps, gaps.size // 4)[gaps.size // 4]
    width = min(cluster[-1] - cluster[0], _ALLOWANCE * gaps.size * quartile)
    place = (gaps == quartile).argmax()
    return float(cluster[place]), float(np.ptp(values) if width == found[-1] - found[0] else width)


def dwarfed(values: Floats, times: float) -> tuple[float, float] | None:
    """Return `ordinary(values)` if the whole range is plainly so many times wider."""
    anchor, width = ordinary(values)
    # Results such as 0.1 + 0.2 - 0.3 cluster at zero, among the last digits of the others.
    if width * times >= np.ptp(values) or width < min(1e-9, 64 * ROUNDOFF * np.median(abs(values))):
        return None
    return anchor, width


def _cluster(ordered: Floats, anchor: float) -> Floats:
    """Return the numbers that are nearer to `anchor` than the first long jump, or else all."""
    place = int(ordered.searchsorted(anchor))
    first, end, factor = place, place + 1, _FAR_FOR_A_PAIR
    reach = float(np.diff(ordered[max(place - 1, 0) : place + 2]).min())
    while True:
        # All within the reach, widened, belong too. If that adds nobody, this is the jump.
        low = int(ordered.searchsorted(anchor - factor * reach))
        high = int(ordered.searchsorted(anchor + factor * reach, side="right"))
        if (low, high) == (first, end) or high - low <= 2:
            return ordered[low:high]
        if factor == _FAR:
            first, end = low, high
            reach = max(anchor - float(ordered[low]), float(ordered[high - 1]) - anchor)
        else:  # More than a pair, so the third number belongs, and the usual factor applies.
            near = np.abs(ordered[max(place - 2, 0) : place + 3] - anchor)
            reach, factor = float(np.sort(near)[2]), _FAR
