"""`evaluate_policy`: what another policy would have earned, from the log of the one that ran."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.clock import OutOfTime, seconds_left
from regretless._core.errors import InputError, number
from regretless._core.question import Method, Question, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Run
from regretless._io.answers import Answer
from regretless._io.labels import listed
from regretless._io.numbers import read_numbers
from regretless._io.options import MAX_CELLS, flag
from regretless._io.reading import column, titles
from regretless._io.source import PathName, open_source
from regretless._numerics.arrays import Floats
from regretless.experiments._audit import Claim, claim_in
from regretless.experiments._logs.columns import find_columns
from regretless.experiments._logs.periods import require_own_totals
from regretless.experiments._logs.roles import UNREAD, opened_in_time, surveyed
from regretless.experiments._logs.rows import Reader
from regretless.experiments._offpolicy import checker, contextual
from regretless.experiments._offpolicy.methods import (
    METHODS,
    Sums,
    Weighed,
    direct,
    doubly_robust,
    gather,
    ips,
    snips,
    weigh,
)
from regretless.experiments._offpolicy.model import PolicyValue, Target, target_of, unplayable
from regretless.experiments._offpolicy.view import MEANING, view
from regretless.experiments._policy import FORMAT, Policy
from regretless.experiments._standings import checked_confidence

MEASURE = "error of the estimate"


def evaluate_policy(
    log: Any,
    target: Any = None,
    *,
    target_column: str | None = None,
    context: str | Sequence[str] | None = None,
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
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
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
        Or a function from a row's context, as a dictionary, to an arm or to probabilities by arm;
        a `Policy`; or the .json file of one. It must not have been fitted to this log.
    target_column
        Instead of `target`: the column with the target's probability of each logged arm.
    context
        The columns that a function may read, and that the reward model uses with it or a `Policy`.
        By default they are all that have no other role and do not seem to be outcomes.
    prior_mean
        What the reward model expects of an arm that has few rows; by default the log's mean.
    method
        The estimate to report: "snips", "ips" or "doubly_robust". The default is the last for a
        function or a `Policy`, and otherwise the first.
    confidence
        The probability with which the interval holds.
    time_limit, progress
        As in `analyze`.
    """
    if isinstance(target, str | os.PathLike) and _is_saved(target):
        target = Policy.load(target)
    features = [context] * bool(context) if isinstance(context, str) else context
    if features is not None and not callable(target):
        raise InputError(f"{flag('context')} goes with a target that is a function or a policy.")
    row = next(
        choose(METHODS, "doubly_robust" if callable(target) and method == "auto" else method)
    )
    run = Run("evaluate_policy", row.name, time_limit=time_limit, progress=progress)
    confidence = checked_confidence(confidence)
    prior = None if prior_mean is None else number("prior_mean", prior_mean)
    if (target is None) == (not target_column):
        raise InputError(f"Give either {flag('target')} or {flag('target-column')}.")
    if target_column and row.run is doubly_robust:
        raise InputError(f"doubly_robust needs every arm's probability. Pass {flag('target')}.")
    with run.spending():
        opened = opened_in_time(log, sheet=sheet, decimal=decimal, max_cells=max_cells)
        head, policy = opened.head, None
        if target_column:
            column(head, "target-column", target_column)
        elif not callable(target):
            policy = target_of(target, arm or "arm", titles(head), decimal)
        named = {"arm": arm, "reward": reward, "probability": probability, "count": count}
        named |= {"squares": squares, "unit": unit, "target": target_column}
        named["context"] = (policy and policy.context) or ""
        survey, sums = surveyed(opened, find_columns(head, **named), reward_range, gather)
        if sums is None:
            raise InputError(
                f"{head.name}: this log cannot answer that without the probability with which "
                f"each arm was chosen. Pass {flag('probability')} with one of: "
                f"{listed(titles(head), 20)}."
            )
        require_own_totals(survey, cumulative)
        reader, (n, earned) = survey.reader, sums.halves[:2].sum(axis=(1, 2, 3)).tolist()
        if not n:
            raise InputError(f"{head.name} has no units with a final reward.")
        if callable(target):
            weighed, reasons, notes = contextual.weigh(reader, target, features, prior, max_cells)
        else:
            shares, reasons = _shares(reader, policy, sums)
            weighed = weigh(sums, shares, prior, reader.reward_range[0])
            notes = reader.notes(period=None)
        value = replace(
            _value(reader, weighed, earned, reasons, row, confidence), notes=tuple(notes)
        )
    if run.stopped_by:
        unread = PolicyValue(
            answerable=False, reasons=(UNREAD,), sentence=f"No estimate: {UNREAD}."
        )
        return run.result(unread, Certificate(MEASURE, None, "none"))
    certificate, run.notes = _certificate(value, survey.reader, confidence), value.notes
    return run.result(value, certificate, "undecided" if certificate.bound is None else "solved")


def _is_saved(path: PathName) -> bool:
    """Whether this is a saved policy. A table of probabilities may be in JSON too."""
    is_json = os.fspath(path).lower().endswith(".json")
    return is_json and FORMAT in open_source(path).text()


def _shares(reader: Reader, policy: Target | None, sums: Sums) -> tuple[Floats, list[str]]:
    """Return the target's probabilities, and an objection if it plays what the log could not."""
    arms, absent = reader.arms, list[str]()
    if reader.columns.target is not None:
        return np.ones(sums.largest.shape), []
    shares = np.full(sums.largest.shape, 1 / len(arms))
    if policy is not None:
        shares, absent = policy.over(reader.contexts, arms)
    barred = [arms[i] for i in np.flatnonzero((sums.barred & (shares > 0)).any(axis=0))]
    return shares, unplayable(absent, barred, arms)


def _value(
    reader: Reader,
    weighed: Weighed,
    earned: float,
    reasons: list[str],
    method: Method[Callable[[Weighed], float | None]],
    confidence: float,
) -> PolicyValue:
    (moments, largest, *_), (low, high) = weighed, reader.reward_range
    n, whole = moments.n, reader.columns.target is None
    reasons = reasons or checker.objections(moments, largest)
    estimate, interval, risk = None, None, 1 - confidence
    sentence = f"This log cannot answer that: {'; '.join(reasons)}."
    if not reasons:
        estimate = method.run(weighed)
        sentence = (
            f"The target would have earned about {estimate:.4g} a unit, against {earned / n:.4g} "
            "in the log"
        )
        if reader.bounded:
            interval = checker.interval(moments, low, high, risk)
            sentence += (
                f": between {interval[0]:.4g} and {interval[1]:.4g}, at "
                f"{100 * confidence:.10g}%, whenever you look."
            )
        else:
            sentence += f". A bound needs the rewards' range: pass {flag('reward-range')}."
    normal = None if reasons else checker.normal_interval(moments, low, high, risk)
    return PolicyValue(
        answerable=not reasons,
        reasons=tuple(reasons),
        estimate=estimate,
        interval=interval,
        approximate_interval=normal,
        ips=ips(weighed),
        snips=snips(weighed),
        direct=direct(weighed) if whole else None,
        doubly_robust=doubly_robust(weighed) if whole else None,
        logged_mean=earned / n,
        n_units=int(n),
        mean_weight=moments.w / n,
        max_weight=largest,
        effective_sample_size=moments.effective,
        sentence=sentence,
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


def check(log: Any, answer: Answer, *, tol: float | None, **terms: Any) -> Audit:
    """Bound the error of an estimate from anywhere. `terms` are those of `evaluate_policy`."""
    with answer.reading():
        claim = _in_table(answer) if answer.is_table else claim_in(answer, "estimate")
        estimate = number('The answer\'s "estimate"', claim.value)
    terms = {"confidence": claim.confidence or 0.95} | terms
    ours = evaluate_policy(log, **terms, time_limit=seconds_left())
    if ours.status == "limit":
        raise OutOfTime
    findings = (Finding(ours.solution.sentence),)
    if (ends := ours.solution.interval) is None:
        return Audit(ours.certificate, False, findings)
    bound, tol = max(abs(estimate - end) for end in ends), claim.tol if tol is None else tol
    passed = ends[0] <= estimate <= ends[1] if tol is None else bound <= tol
    return Audit(replace(ours.certificate, bound=bound), passed, findings)


def _in_table(answer: Answer) -> Claim:
    table = answer.table()
    if table.width != 2 or "estimate" not in table.column(0):
        raise InputError(f'{table.name} must have a row of "estimate" and a number.')
    cell = table[[table.column(0).index("estimate")], 1:]
    return Claim(float(read_numbers([cell], None)[0][0].floats[0, 0]))


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)
