"""`regretless experiment size`: how many units each design takes."""

import json as json_format
import sys
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from regretless._cli.terminal import say, show_table
from regretless._core.errors import InputError
from regretless._io.flags import File, Reading, given
from regretless.experiments import baseline, units_needed

_DESIGNS = {
    "one_look": ("One look, at the end", ""),
    "planned_end": ("Looks on the way to an end", "--planned-end {}"),
    "tuned": ("No end, tuned", "--expected-size {}"),
    "sequence": ("No end, nothing stated", ""),
}


@Parameter(name="*", group=Group("From a past log, in place of --mean and --sd"))
@dataclass(frozen=True, kw_only=True)
class Past:
    """A log of the time before the experiment, and as long. Its columns are those of analyze.

    Parameters
    ----------
    log
        A table with a row per unit or event, or with totals. It needs no arms.
    reward
        The metric: a column, clicks/views, sum(C) or any(C).
    unit
        The id of the user or other unit.
    per
        The column to divide the metric by.
    covariate
        A column from earlier still, which the experiment will have too. Repeatable.
    cap
        The percentile at which units' totals will be capped.
    count
        The number of units that a row totals.
    squares
        With --count and amounts: the sum of the squared rewards.
    """

    log: File | None = None
    reward: str | None = None
    unit: str | None = None
    per: str | None = None
    covariate: Annotated[list[str] | None, Parameter(negative="")] = None
    cap: float | None = None
    count: str | None = None
    squares: str | None = None


def size(
    *,
    mean: float | None = None,
    effect: float | None = None,
    lift: str | None = None,
    design: Literal["one-look", "planned-end", "tuned", "sequence"] | None = None,
    arms: int = 2,
    metrics: int = 1,
    power: float = 0.8,
    sd: float | None = None,
    correlation: float | None = None,
    reward_range: Annotated[
        tuple[float, float] | None, Parameter(allow_leading_hyphen=True)
    ] = None,
    tol: float = 0.0,
    confidence: float = 0.95,
    json: bool = False,
    past: Past = Past(),
    reading: Reading = Reading(),
) -> None:
    """Estimate how many units, over all arms, each design takes to reach a verdict.

    Parameters
    ----------
    mean
        Today's mean reward, such as 0.1 for a conversion rate of 10%.
    effect
        How much more the best arm earns, such as 0.03 for 3 points.
    lift
        Instead: that as a share of the mean, such as 5%.
    design
        Give only this design's size. All are shown by default.
    arms
        The number of arms; 2 by default.
    metrics
        The number of metrics and guardrails; 1 by default.
    power
        The share of such experiments that should have ended by then; 0.8 by default.
    sd
        The standard deviation of an amount. Conversions need none.
    correlation
        That of the reward with its covariates.
    reward_range
        The least and the most that a unit can count for, as in 0 500.
    tol
        A loss small enough to ship with; 0 by default.
    confidence
        The probability that no verdict is ever wrong; 0.95 by default.
    json
        Print JSON.
    """
    if (effect is None) == (lift is None):
        raise InputError("Give either --effect or --lift.")
    about: dict[str, Any] = {"mean": mean, "sd": sd, "correlation": correlation or 0.0}
    if past.log is not None and (mean, sd, correlation) == (None, None, None):
        *figures, seen = baseline(**given(past), **given(reading))
        about = dict(zip(about, figures, strict=True))
        if not json:
            known = ", ".join(f"{name} {value:.4g}" for name, value in about.items() if value)
            say(f"{past.log}: {seen:,} units, {known}.")
    elif given(past) or mean is None:
        raise InputError("Give either --mean, or a past --log with its columns.")
    about["effect"] = effect if lift is None else _fraction(lift) * abs(about["mean"])
    if about["effect"] < 0:  # A fall takes as many units as the rise back from it.
        about |= {"mean": about["mean"] + about["effect"], "effect": -about["effect"]}
    terms = about | {"arms": arms, "metrics": metrics, "power": power, "tol": tol}
    terms |= {"reward_range": reward_range, "confidence": confidence}
    wanted = [design.replace("-", "_")] if design else list(_DESIGNS)
    sizes = {name: units_needed(**terms, design=name) for name in wanted}  # type: ignore[arg-type]
    units = sizes[wanted[-1]]
    if json:
        answer = {"n_units": units, "power": power, "designs": sizes, **about}
        sys.stdout.write(json_format.dumps(answer) + "\n")
        return
    say(f"About {100 * power:g}% of such experiments reach a verdict within {units:,} units.")
    if design is None:
        say("Stating more at the start changes that:")
        say()
        rows = [
            (_DESIGNS[name][0], _DESIGNS[name][1].format(n), f"{n:,}") for name, n in sizes.items()
        ]
        show_table(("Design", "Give new or analyze", "Units"), rows, labels=2)


def _fraction(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError("--lift is a share of the mean, such as 5% or 0.05.") from None
    if share >= 1 and not text.endswith("%"):
        raise InputError(
            f"--lift {text} may be {text}% or {100 * share:g}%. Write it with its sign."
        )
    return share
