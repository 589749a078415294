"""How many units an experiment will take, from stated figures or from a past log."""

import math
from statistics import NormalDist
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._io.long import open_log
from regretless._io.options import MAX_CELLS, flag, require_choice
from regretless._io.reading import titles
from regretless.experiments._analysis.card import Several
from regretless.experiments._analysis.metrics import POOLED, estimate, regressors, values_of
from regretless.experiments._analysis.reading import asked, units_of
from regretless.experiments._checkers.looks import Looks
from regretless.experiments._checkers.sequences import LATE_SHARE, boundary, stakes_for
from regretless.experiments._logs.columns import names_units
from regretless.experiments._logs.rows import Reader
from regretless.experiments._logs.units import joined
from regretless.experiments._standings import checked_confidence, checked_range

Sizing = Literal["one_look", "planned_end", "tuned", "sequence"]

_MOST_UNITS = 1e15


def units_needed(
    mean: float,
    effect: float,
    *,
    design: Sizing = "sequence",
    arms: int = 2,
    power: float = 0.8,
    sd: float | None = None,
    correlation: float = 0.0,
    metrics: int = 1,
    reward_range: tuple[float, float] | None = None,
    tol: float = 0.0,
    confidence: float = 0.95,
) -> int:
    """Estimate the units, over all arms, within which an experiment reaches a verdict.

    This is a normal approximation for planning, not a promise.

    Parameters
    ----------
    mean, effect
        One arm is taken to earn `mean + effect` and all others `mean`, in units of reward.
    design
        "one_look" at the end; a "planned_end" with looks on the way; no end, but "tuned" by giving
        the answer as the `expected_size`; or the "sequence" of an experiment that states nothing.
    arms, metrics
        The number of arms, and that of metrics and guardrails.
    power
        The share of experiments that should have ended by then.
    sd
        The rewards' standard deviation. The default is the largest that the range allows,
        which is exact for conversions.
    correlation
        That of the reward with its covariates.
    tol
        The loss that a verdict may leave. Without one, equal arms never end.

    Examples
    --------
    >>> units_needed(0.10, 0.03, arms=5)
    24200
    >>> units_needed(0.05, 0.0025, design="one_look")
    244214
    """
    require_choice("design", design, get_args(Sizing))
    arms, power = whole("arms", arms, 2), number("power", power, 0.5, 1, below=True)
    left = 1 - number("correlation", correlation, -1, 1, above=True, below=True) ** 2
    alpha = (1 - checked_confidence(confidence)) / min(whole("metrics", metrics, 1), 2)
    mean, effect = number("mean", mean), number("effect", effect, 0)
    sd = None if sd is None else number("sd", sd, 0)
    if not (margin := effect + number("tol", tol, 0)):
        raise InputError("Equal arms never reach a verdict. Give an effect or a tol above 0.")
    least, most = span = checked_range(reward_range or (0, 1))
    width, level = most - least, alpha / (arms * (arms - 1))
    base, gap = (mean - least) / width, effect / width
    if not (inside := base >= 0 and base + gap <= 1 + 1e-12) and (reward_range or sd is None):
        raise InputError(
            f"mean must be at least {least:g}, and mean + effect at most {most:g}. For amounts, "
            "give their range or sd."
        )
    if design == "sequence" and inside and left == 1:
        spread = None if sd is None else sd / width
        units = _exactly(base, gap, margin / width, spread, span, arms, level, power, metrics == 1)
    else:
        if sd is None and effect:  # By Cohen's h, as the arms' variances differ.
            sd = effect / 2 / (math.asin(min(base + gap, 1) ** 0.5) - math.asin(base**0.5))
        elif sd is None:
            sd = width * math.sqrt(base * (1 - base))
        scale = 2 * arms * left * (sd / margin) ** 2
        units = _normally(design, scale, arms, level, power)
    if units >= _MOST_UNITS:
        raise InputError("A verdict would take over 1e15 units. Give a larger effect or tol.")
    if design == "one_look":
        return arms * max(math.ceil(units / arms), 2)
    return int(float(f"{math.ceil(max(units, 2 * arms)):.3g}"))


def _normally(design: str, scale: float, arms: int, level: float, power: float) -> float:
    """`scale` is the number of units at which the gap is one standard error."""
    from scipy.optimize import brentq
    from scipy.special import ndtr

    # The best arm must beat each rival, and its own luck is common to those comparisons.
    luck, weights = np.polynomial.hermite_e.hermegauss(60)
    weights /= weights.sum()

    def short(lead: float, z: float) -> float:
        wins = weights @ ndtr(2**0.5 * (lead - z) + luck) ** (arms - 1)
        # As is customary for one look, a verdict the wrong way counts too: one in a million.
        return float(wins + (arms == 2) * ndtr(-lead - z) - power)

    units = max(scale, 1.0)
    for _ in range(30):  # Only an untuned sequence's bar depends on the answer.
        size = math.ceil(units)
        looks = Looks(
            any_time=design != "one_look",
            size=size if design == "tuned" else None,
            end=size if design == "planned_end" else None,
        )
        z = looks.at(size).critical(level)
        units = max(scale * brentq(short, 0, z + 20, (z,)) ** 2, 1.0) if short(0, z) < 0 else 1.0
        if design != "sequence":
            break
    return units


def _exactly(
    base: float,
    gap: float,
    margin: float,
    sd: float | None,
    span: tuple[float, float],
    arms: int,
    level: float,
    power: float,
    leaning: bool,
) -> float:
    """Follow the exact sequence under the goal "decide", on rewards scaled to 0 to 1.

    It is `leaning` towards the leader unless there are further metrics.
    """
    luck, root = NormalDist().inv_cdf(power), math.sqrt(arms - 1) if leaning else 1.0
    scale = root / (root + 1)
    middle, stakes = base + gap * (1 - scale), stakes_for(span, scale)
    variance = middle * (1 - middle) if sd is None else sd**2
    units = float(arms)
    while units < _MOST_UNITS:
        weight = units * scale / (root + arms - 1)
        squares = weight * variance
        cubes = squares * ((1 - scale) ** 2 * middle + scale**2 * (1 - middle))
        bar = float(boundary(squares, cubes, level * (1 - LATE_SHARE), stakes))
        if (wanted := (bar + luck * math.sqrt(squares)) / margin) <= weight * (1 + 1e-6):
            break
        units *= wanted / weight
    return units


class Baseline(NamedTuple):
    """A metric in a past log, in the terms of `units_needed`. `sd` is None for conversions."""

    mean: float
    sd: float | None
    correlation: float
    n_units: int


def baseline(
    log: Any,
    *,
    reward: str | None = None,
    unit: str | None = None,
    per: str | None = None,
    covariate: Several = None,
    cap: float | None = None,
    count: str | None = None,
    squares: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Baseline:
    """Measure a metric in a past log, which needs no arms. The options are those of `analyze`.

    Take a stretch as long as the experiment is to be: a unit's total grows with time.
    """
    opened = open_log(log, sheet=sheet, decimal=decimal, max_cells=max_cells)
    people = list(filter(names_units, titles(opened.head)))
    if unit is None and len(people) > 1:
        raise InputError(f"Several columns may hold the units. Name one with {flag('unit')}.")
    named = {"arm": "", "period": "", "probability": "", "count": count, "squares": squares}
    named["unit"] = people[0] if unit is None and people else unit
    terms: dict[str, Any] = {"reward": reward, "per": per, "covariate": covariate, "cap": cap}
    card, columns = asked(opened.head, named, **terms, held=True)
    if card.metrics[0].level:
        raise InputError("A plan needs a mean or a ratio, and not a quantile.")
    reader = Reader(opened, columns, None)
    list(reader)
    units = units_of(reader, joined(reader.held), card, [(POOLED, None)])
    values = values_of(units, card.metrics[0], card.cap)[0]
    x = [own for name in card.covariates for own in regressors(units.traits[name])]
    plain, adjusted = (estimate(units, values, 2.0, own)[0] for own in ([], x))
    n, mean, variance = round(plain.units[0]), float(plain.means[0]), float(plain.variances[0])
    if not variance > 0:
        raise InputError(f"{opened.head.name}: the metric never varies, so it cannot guide a plan.")
    converts = plain.span == (0, 1) and math.isclose(n * variance, mean * (1 - mean))
    sd = None if converts else n * math.sqrt(variance / (n - 1))
    return Baseline(
        mean, sd, math.sqrt(min(max(1 - adjusted.variances[0] / variance, 0), 0.9999)), n
    )
