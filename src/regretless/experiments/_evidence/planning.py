"""How long a verdict is likely to take."""

import math
from statistics import NormalDist

from regretless._core.errors import InputError, number, whole
from regretless.experiments._checkers.boundary import boundary
from regretless.experiments._checkers.pairs import LATE_SHARE
from regretless.experiments._evidence.settings import checked_confidence, checked_range

_MOST_UNITS = 1e15


def units_needed(
    mean: float,
    effect: float,
    *,
    arms: int = 2,
    power: float = 0.8,
    sd: float | None = None,
    reward_range: tuple[float, float] = (0.0, 1.0),
    tol: float = 0.0,
    confidence: float = 0.95,
) -> int:
    """Estimate the units, over all arms, within which the goal "decide" reaches a verdict.

    This is a normal approximation for planning, not a promise.

    Parameters
    ----------
    mean, effect
        One arm is taken to earn `mean + effect` and all others `mean`, in units of reward.
    arms
        The number of arms.
    power
        The share of experiments that should have ended by then.
    sd
        The rewards' standard deviation. The default is the largest that the range allows,
        which is exact for conversions.
    tol
        The loss that a verdict may leave. Without one, equal arms never end.

    Examples
    --------
    >>> units_needed(0.10, 0.03, arms=5)
    24200
    """
    least, most = checked_range(reward_range)
    width, rivals = most - least, whole("arms", arms, 2) - 1
    base = (number("mean", mean, least, most) - least) / width
    gap = number("effect", effect, 0) / width
    if base + gap > 1 + 1e-12:
        raise InputError(f"mean + effect must be at most {most:g}. For amounts, give their range.")
    margin = gap + number("tol", tol, 0) / width
    if not margin:
        raise InputError("Equal arms never reach a verdict. Give an effect or a tol above 0.")
    alpha = 1 - checked_confidence(confidence)
    luck = NormalDist().inv_cdf(number("power", power, 0.5, 1, below=True))
    level = alpha * (1 - LATE_SHARE) / (rivals * (rivals + 1))
    root = math.sqrt(rivals)
    scale = root / (root + 1)
    middle = base + gap * (1 - scale)
    variance = middle * (1 - middle) if sd is None else (number("sd", sd, 0) / width) ** 2
    units = float(rivals + 1)
    while units < _MOST_UNITS:
        weight = units * scale / (root + rivals)
        squares = weight * variance
        cubes = squares * ((1 - scale) ** 2 * middle + scale**2 * (1 - middle))
        wanted = (float(boundary(squares, cubes, level)) + luck * math.sqrt(squares)) / margin
        if wanted <= weight * (1 + 1e-6):
            return int(float(f"{math.ceil(units):.3g}"))
        units *= wanted / weight
    raise InputError("A verdict would take over 1e15 units. Give a larger effect or tol.")
