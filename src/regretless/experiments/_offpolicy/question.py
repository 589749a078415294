"""`evaluate_policy`."""

import time
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, number
from regretless._core.result import Result
from regretless._io.labels import listed
from regretless._io.long import open_log
from regretless._io.options import MAX_CELLS, flag, require_choice
from regretless._io.reading import column, titles
from regretless._numerics.arrays import Floats
from regretless.experiments._analysis.columns import find_columns
from regretless.experiments._analysis.periods import require_own_totals
from regretless.experiments._analysis.roles import surveyed
from regretless.experiments._analysis.rows import Reader
from regretless.experiments._checkers import weighted_mean
from regretless.experiments._evidence.settings import checked_confidence
from regretless.experiments._offpolicy.catalogue import METHODS
from regretless.experiments._offpolicy.sums import Sums, gather, modelled
from regretless.experiments._offpolicy.targets import Target, target_of
from regretless.experiments._offpolicy.value import PolicyValue

MEASURE = "error of the estimate"


def evaluate_policy(
    log: Any,
    target: Any = None,
    *,
    target_column: str | None = None,
    arm: str | None = None,
    reward: str | None = None,
    probability: str | None = None,
    count: str | None = None,
    squares: str | None = None,
    unit: str | None = None,
    cumulative: bool | None = None,
    reward_range: tuple[float, float] | None = None,
    prior_mean: float | None = None,
    method: str = "auto",
    confidence: float = 0.95,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Result[PolicyValue]:
    """Estimate the mean reward that another policy would have earned on a log's units.

    If the log cannot tell, the status is "undecided", there is no estimate and no bound, and
    the solution says why. The log and its columns are as for `analyze`.

    Parameters
    ----------
    target
        "uniform" over the log's arms; one arm's name; probabilities by arm; or a table with the
        columns arm and probability, and perhaps one more that the log has too, such as position.
        It must not have been fitted to this log.
    target_column
        Instead of `target`: the column with the target's probability of each logged arm.
    prior_mean
        What the reward model expects of an arm that has few rows; by default the log's mean.
    method
        The estimate to report: "snips" (the default), "ips" or "doubly_robust".
    confidence
        The probability with which the interval holds.
    """
    started = time.perf_counter()
    confidence = checked_confidence(confidence)
    prior = None if prior_mean is None else number("prior_mean", prior_mean)
    require_choice("method", method, ["auto", *(row.name for row in METHODS)])
    method = "snips" if method == "auto" else method
    if (target is None) == (not target_column):
        raise InputError(f"Give either {flag('target')} or {flag('target-column')}.")
    if target_column and method == "doubly_robust":
        raise InputError(f"doubly_robust needs every arm's probability. Pass {flag('target')}.")
    opened = open_log(log, sheet=sheet, decimal=decimal, max_cells=max_cells)
    head, policy = opened.head, None
    if target_column:
        column(head, "target-column", target_column)
    else:
        policy = target_of(target, arm or "arm", titles(head), decimal)
    named = {"arm": arm, "reward": reward, "probability": probability, "count": count}
    context = (policy and policy.context) or ""
    named |= {"squares": squares, "unit": unit, "context": context, "target": target_column}
    survey, sums = surveyed(opened, find_columns(head, **named), reward_range, gather)
    if sums is None:
        raise InputError(
            f"{head.name}: this log cannot answer that without the probability with which each "
            f"arm was chosen. Pass {flag('probability')} with one of: {listed(titles(head), 20)}."
        )
    require_own_totals(survey, cumulative)
    value = _value(survey.reader, sums, policy, method, confidence, prior)
    certificate = _certificate(value, survey.reader, confidence)
    seconds = time.perf_counter() - started
    if certificate.bound is None:
        return Result("evaluate_policy", value, certificate, "undecided", method, seconds)
    return Result("evaluate_policy", value, certificate, "solved", method, seconds)


def _shares(reader: Reader, policy: Target | None, sums: Sums) -> tuple[Floats, list[str]]:
    """Return the target's probabilities, and an objection if it plays what the log could not."""
    arms, absent = reader.arms, list[str]()
    if reader.columns.target is not None:
        return np.ones(sums.largest.shape), []
    shares = np.full(sums.largest.shape, 1 / len(arms))
    if policy is not None:
        shares, absent = policy.over(reader.contexts, arms)
    reasons = [f"it never tried {listed(absent)}; its arms are {listed(arms)}"] * bool(absent)
    if barred := [arms[i] for i in np.flatnonzero((sums.barred & (shares > 0)).any(axis=0))]:
        reasons.append(f"some units had no chance of getting {listed(barred)}")
    return shares, reasons


def _value(
    reader: Reader,
    sums: Sums,
    policy: Target | None,
    method: str,
    confidence: float,
    prior: float | None,
) -> PolicyValue:
    shares, reasons = _shares(reader, policy, sums)
    n, earned = sums.halves[:2].sum(axis=(1, 2, 3)).tolist()
    if not n:
        raise InputError(f"{reader.log.head.name} has no units with a final reward.")
    first = (sums.halves[2:] * shares).sum(axis=(1, 2, 3)).tolist()
    moments = weighted_mean.Moments(
        n, *first, *(sums.squared * shares**2).sum(axis=(1, 2)).tolist()
    )
    largest, (low, high) = float((sums.largest * shares).max()), reader.reward_range
    reasons = reasons or weighted_mean.objections(moments, largest)
    whole = reader.columns.target is None
    direct, robust = modelled(sums, shares, prior, low) if whole else (None, None)
    ips, snips = moments.wy / n, moments.wy / moments.w if moments.w else None
    estimate = interval = None
    risk = 1 - confidence
    sentence = f"This log cannot answer that: {'; '.join(reasons)}."
    if not reasons:
        estimate = {"ips": ips, "snips": snips, "doubly_robust": robust}[method]
        sentence = (
            f"The target would have earned about {estimate:.4g} a unit, against {earned / n:.4g} "
            "in the log"
        )
        if reader.bounded:
            interval = weighted_mean.interval(moments, low, high, risk)
            sentence += (
                f": between {interval[0]:.4g} and {interval[1]:.4g}, at "
                f"{100 * confidence:.10g}%, whenever you look."
            )
        else:
            sentence += f". A bound needs the rewards' range: pass {flag('reward-range')}."
    normal = None if reasons else weighted_mean.normal_interval(moments, low, high, risk)
    return PolicyValue(
        answerable=not reasons,
        reasons=tuple(reasons),
        estimate=estimate,
        interval=interval,
        approximate_interval=normal,
        ips=ips,
        snips=snips,
        direct=direct,
        doubly_robust=robust,
        logged_mean=earned / n,
        n_units=int(n),
        mean_weight=moments.w / n,
        max_weight=largest,
        effective_sample_size=moments.effective,
        sentence=sentence,
        notes=tuple(reader.notes(period=None)),
    )


def _certificate(value: PolicyValue, reader: Reader, confidence: float) -> Certificate:
    if value.estimate is None or value.interval is None:
        return Certificate(MEASURE, None, "none")
    low, high = reader.reward_range
    assumes = (
        f"the logged probabilities are right; rewards lie in [{low:g}, {high:g}]; every arm of "
        "the target always had a chance; the target was fixed without seeing these rewards"
    )
    bound = max(abs(value.estimate - end) for end in value.interval)
    return Certificate(MEASURE, bound, "statistical", confidence, assumes)
