"""`analyze`: compare the arms of a test that was run elsewhere, from its log."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate
from regretless._core.clock import OutOfTime, seconds_left
from regretless._core.errors import InputError, number
from regretless._core.question import Question
from regretless._core.result import Result
from regretless._core.run import Progress, Run
from regretless._core.view import View
from regretless._io.answers import Answer
from regretless._io.labels import quoted
from regretless._io.long import Log
from regretless._io.options import MAX_CELLS, flag
from regretless._io.reading import titles
from regretless.experiments._analysis.methods import METHODS, Rewards, compared, read_wide
from regretless.experiments._analysis.model import Analysis, Criteria, planned
from regretless.experiments._analysis.sequences import SequencePass, sequenced
from regretless.experiments._audit import audit_winner, claimed_winner
from regretless.experiments._checkers import one_look
from regretless.experiments._logs.columns import (
    Columns,
    arm_columns,
    find_columns,
    lower_is_better,
    usual,
)
from regretless.experiments._logs.periods import readings, require_own_totals
from regretless.experiments._logs.roles import UNREAD, opened_in_time, surveyed
from regretless.experiments._logs.survey import Survey
from regretless.experiments._standings import (
    MEASURE,
    Alarm,
    Comparison,
    Range,
    Standings,
    checked_confidence,
)
from regretless.experiments._views import MEANING, standings_view

_UNREAD = Comparison(
    Standings(
        arms=(),
        leader="",
        decided=False,
        alarms=(),
        sentence=f"No verdict: {UNREAD}.",
        reference="",
        control=None,
        reward_range=(0.0, 1.0),
    ),
    Certificate(MEASURE, None, "none"),
    "start",
)


def analyze(
    log: Any,
    *,
    arm: str | None = None,
    reward: str | None = None,
    period: str | None = None,
    probability: str | None = None,
    count: str | None = None,
    squares: str | None = None,
    unit: str | None = None,
    minimize: bool | None = None,
    cumulative: bool | None = None,
    control: str | None = None,
    plan: str | Mapping[str, float] | None = None,
    reward_range: tuple[float, float] | None = None,
    tol: float | None = None,
    confidence: float = 0.95,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Result[Analysis]:
    """Compare the arms of a test that was run elsewhere, and bound the loss from the leader.

    With logged probabilities the result holds at any time and under drift. Without them it holds
    for one look. What the method assumes is tested where the log allows, and the rest is in the
    certificate.

    Parameters
    ----------
    log
        A CSV, xlsx or Parquet file, or a DataFrame: a row per unit or event, totals per arm and
        period, or a column per arm.
    arm, reward, period, probability, count, squares, unit
        Columns' names. One that is left out is found by its name and its content, and "" says that
        there is none. `probability` is the chosen arm's; columns such as p_A and p_B give every
        arm's. With `count`, a row totals that many units; amounts then need their `squares`.
        Rows with one `unit` count as one observation.
    minimize
        Whether lower rewards are better; by default, if they are named cost, loss, errors or so.
    cumulative
        Whether totals are running ones; by default, the numbers decide.
    control
        The arm to measure effects and lift against.
    plan
        The intended split, to test the actual one against: "even", or weights by arm.
    reward_range
        The lowest and highest possible reward. Others are capped, and counted.
    tol
        The loss that a verdict may leave, in units of reward; 0 by default.
    confidence
        The probability with which all the intervals and the verdict hold together.
    time_limit, progress
        If so many seconds pass before the whole log is read, the status is "limit" and there are
        no arms and no verdict. `progress` is called meanwhile.
    """
    run = Run("analyze", time_limit=time_limit, progress=progress)
    criteria = Criteria(checked_confidence(confidence), number("tol", tol or 0.0, 0), control)
    _require_plan(plan)
    named = {"arm": arm, "reward": reward, "period": period, "probability": probability}
    named |= {"count": count, "squares": squares, "unit": unit}
    with run.spending():
        opened = opened_in_time(log, sheet=sheet, decimal=decimal, max_cells=max_cells)
        places = arm_columns(opened.head, surely=arm == "") if not any(named.values()) else []
        if places and (arm == "" or usual(opened.head, "reward", {}) is None):
            criteria = replace(criteria, sign=-1 if minimize else 1)
            periods, rewards = read_wide(opened, places, reward_range)
            names = [titles(opened.head)[place] for place in places]
            found, notes = compared(names, [periods], rewards, criteria), list(periods.notes)
        else:
            named |= {"arm": arm or None, "reward": reward or None}
            columns = find_columns(opened.head, **named)
            lower = lower_is_better(opened.head, columns.reward) if minimize is None else minimize
            criteria = replace(criteria, sign=-1 if lower else 1)
            found, notes = _standings(opened, columns, reward_range, cumulative, criteria)
        found = found if plan is None else _against_plan(found, plan)
    if run.stopped_by:
        found, notes = _UNREAD, []
    run.notes = (*notes, *["Lower rewards are better."] * (criteria.sign < 0))
    run.method, any_time = found.method, found.method.endswith("sequence")
    solution = Analysis(
        **vars(found.solution), any_time=any_time, minimize=criteria.sign < 0, notes=run.notes
    )
    return run.result(solution, found.certificate, "limit" if run.stopped_by else found.status)


def _standings(
    log: Log, columns: Columns, limits: Range | None, cumulative: bool | None, criteria: Criteria
) -> tuple[Comparison, list[str]]:
    """Return the standings in a log with a column of arms, and how it was read."""

    def gather(survey: Survey) -> SequencePass | None:
        if survey.reader.columns.any_time:
            return SequencePass(survey, criteria.sign)
        deque(survey, maxlen=0)
        return None

    survey, gathered = surveyed(log, columns, limits, gather)
    reader = survey.reader
    if gathered is not None:
        require_own_totals(survey, cumulative)
        result, notes = sequenced(gathered, criteria)
        if columns.period is not None and "period" in columns.settled:
            notes.append("The periods are not needed: the probabilities already allow for drift.")
        return result, [*reader.notes(period=None), *notes]
    found, span = readings(survey, cumulative), reader.reward_range
    width = max(reader.high - reader.low, 0.0)
    if reader.columns.squares is None:
        width = width or span[1] - span[0]
    result = compared(reader.arms, found, Rewards(span, width, survey.origin), criteria)
    return result, [*reader.notes(period=found[0].column), *found[0].notes]


def _require_plan(plan: object) -> None:
    if isinstance(plan, Mapping):
        if sum(number(f"The plan for {quoted(str(a))}", w, 0) for a, w in plan.items()) > 0:
            return
    elif plan is None or plan == "even":
        return
    raise InputError(f'{flag("plan")} is "even" or a share for each arm, not {plan!r:.60}.')


def _against_plan(result: Comparison, plan: str | Mapping[str, float]) -> Comparison:
    found = result.solution
    units = {arm.name: arm.n for arm in found.arms}
    weights = planned(plan, list(units))
    counts = np.array([units.get(name, 0) for name in weights], dtype=float)
    shares = np.array(list(weights.values())) / sum(weights.values())
    if (p_value := one_look.split_p_value(counts, shares)) >= one_look.LEVEL:
        return result
    due = counts.sum() * shares
    arm = int((abs(counts - due) / np.sqrt(due + 1e-9)).argmax())
    alarm = Alarm(
        "sample_ratio",
        f"Sample-ratio mismatch: {quoted(list(weights)[arm])} has {counts[arm]:,.0f} units where "
        f"the plan gives about {due[arm]:,.0f} (p = {p_value:.2g}). Look for lost, repeated or "
        "cached exposures before trusting any effect.",
    )
    return result.withheld("the split does not match the plan, so units may be missing", alarm)


def check(log: Any, answer: Answer, *, tol: float | None, **terms: Any) -> Audit:
    """Bound the loss from shipping the arm that the answer names. `terms` are `analyze`'s."""
    if answer.question == "evaluate_policy":
        raise InputError(f"This estimates a policy's value. Name the policy with {flag('target')}.")
    claim = claimed_winner(answer)
    stated: dict[str, Any] = {"confidence": claim.confidence or 0.95, "minimize": claim.minimize}
    ours = analyze(log, **stated | terms, time_limit=seconds_left())
    if ours.status == "limit":
        raise OutOfTime
    return audit_winner(ours.solution, ours.certificate, answer, claim.value, tol, claim.tol, 0.0)


def view(result: Result[Analysis]) -> View:
    """Show the standings, and for how many looks they hold."""
    return standings_view(result, any_time=result.solution.any_time)


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING, answers_are_text=True)
