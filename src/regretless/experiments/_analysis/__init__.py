"""`analyze`: compare the arms of a test that was run elsewhere, from its log."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from regretless._core.certificate import Audit, Certificate
from regretless._core.clock import OutOfTime, seconds_left
from regretless._core.errors import InputError, number
from regretless._core.question import Question
from regretless._core.result import Result
from regretless._core.run import Progress, Run
from regretless._io.answers import Answer
from regretless._io.labels import key, listed, quoted
from regretless._io.long import Log
from regretless._io.options import MAX_CELLS, flag
from regretless._io.reading import titles
from regretless.experiments._analysis.card import Card, Several, several
from regretless.experiments._analysis.methods import (
    METHODS,
    Estimate,
    Rewards,
    compared,
    estimated,
    read_wide,
)
from regretless.experiments._analysis.model import Analysis, Criteria
from regretless.experiments._analysis.reading import asked, require_own_rows, units_in
from regretless.experiments._analysis.scorecard import Scorecard
from regretless.experiments._analysis.sequences import SequencePass, sequenced
from regretless.experiments._analysis.splits import (
    Plan,
    against_even,
    against_ids,
    against_plan,
    require_plan,
)
from regretless.experiments._audit import audit_winner, claimed_winner
from regretless.experiments._checkers.looks import Looks
from regretless.experiments._logs.columns import (
    Columns,
    arm_columns,
    lower_is_better,
    usual,
)
from regretless.experiments._logs.periods import is_ramp, readings, require_own_totals
from regretless.experiments._logs.roles import UNREAD, opened_in_time, surveyed
from regretless.experiments._logs.rows import Reader
from regretless.experiments._logs.survey import Survey
from regretless.experiments._standings import (
    MEASURE,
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
    reward: Several = None,
    per: str | None = None,
    covariate: Several = None,
    guardrail: Several = None,
    segment: str | None = None,
    cap: float | None = None,
    period: str | None = None,
    probability: str | None = None,
    count: str | None = None,
    squares: str | None = None,
    unit: str | None = None,
    minimize: bool | None = None,
    cumulative: bool | None = None,
    control: str | None = None,
    plan: Plan | None = None,
    any_time: bool = False,
    expected_size: int | None = None,
    least_effect: float | None = None,
    planned_end: int | None = None,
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
    for one look, unless you ask for more. What the method assumes is tested where the log allows,
    and the rest is in the certificate.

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
    reward, per
        Several rewards are several metrics, of which the first decides. Each is a column, a ratio
        as in "clicks/views", or "sum(C)", "any(C)", "mean(C)", "median(C)" or "p95(C)". `per`
        divides all bare columns; if it names the units, their totals are compared.
    covariate
        One or more columns from before the experiment, which narrow the intervals (CUPED).
    guardrail
        One or more metrics that must not get worse: "errors:min" if lower is better,
        "revenue:max" if higher is, and with a margin "revenue:max:2%" or "errors:min:0.01".
    segment
        A column within whose values the deciding metric is shown too.
    cap
        A percentile, such as 99, of the units' totals that are not 0. Larger ones are cut to it.
    minimize
        Whether lower rewards are better; by default, if they are named cost, loss, errors or so.
    cumulative
        Whether totals are running ones; by default, the numbers decide.
    control
        The arm to measure effects and lift against.
    plan
        The intended split, to test the actual one against: "even", or weights by arm.
    any_time, expected_size, least_effect, planned_end
        Any of these gives approximate intervals that hold however often you look: untuned; at
        their narrowest near so many units, or where such an effect shows; or up to so many units.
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
    looks = Looks.of(any_time, expected_size, least_effect, planned_end)
    criteria = Criteria(
        checked_confidence(confidence), number("tol", tol or 0.0, 0), control, looks=looks
    )
    require_plan(plan)
    named = {"arm": arm, "period": period, "probability": probability}
    named |= {"count": count, "squares": squares, "unit": unit}
    wishes: dict[str, Any] = {"reward": several(reward), "per": per, "segment": segment, "cap": cap}
    wishes |= {"covariate": several(covariate), "guardrail": several(guardrail)}
    with run.spending():
        opened = opened_in_time(log, sheet=sheet, decimal=decimal, max_cells=max_cells)
        unasked = not any((named | wishes).values())
        places = arm_columns(opened.head, surely=arm == "") if unasked else []
        if places and (arm == "" or usual(opened.head, "reward", {}) is None):
            criteria, name = replace(criteria, sign=-1 if minimize else 1), ("reward", "reward")
            periods, rewards = read_wide(opened, places, reward_range)
            names = [titles(opened.head)[place] for place in places]
            found = _compared(names, estimated([periods], rewards), criteria)
            notes, ramped = list(periods.notes), True
        else:
            named["arm"] = arm or None
            card, columns = asked(opened.head, named, **wishes, held=looks.any_time)
            lower = lower_is_better(opened.head, columns.reward) if minimize is None else minimize
            criteria = replace(criteria, sign=-1 if lower else 1, share=card.share)
            found, notes, ramped = _standings(
                opened, columns, card, reward_range, cumulative, criteria
            )
            name = card.metrics[0].name, card.metrics[0].formula
        found = against_even(found, ramped=ramped) if plan is None else against_plan(found, plan)
        found = found.named(*name)
    if run.stopped_by:
        found, notes = _UNREAD, []
    run.notes = (*notes, *["Lower rewards are better."] * (criteria.sign < 0))
    run.method, any_time = found.method, found.solution.design != "one_look"
    solution = Analysis(
        **vars(found.solution), any_time=any_time, minimize=criteria.sign < 0, notes=run.notes
    )
    return run.result(solution, found.certificate, "limit" if run.stopped_by else found.status)


def _standings(
    log: Log,
    columns: Columns,
    card: Card,
    limits: Range | None,
    cumulative: bool | None,
    criteria: Criteria,
) -> tuple[Comparison, list[str], bool]:
    """Return the standings by a column of arms, how it was read, and if the split changes."""

    def gather(survey: Survey) -> SequencePass | None:
        if survey.reader.columns.any_time:
            return SequencePass(survey, criteria.sign)
        deque(survey, maxlen=0)
        return None

    survey, gathered = surveyed(log, columns, limits, gather)
    reader, scorecard = survey.reader, None
    if criteria.control is None and not card.is_bare and "control" in map(key, reader.arms):
        criteria = replace(criteria, control="control")
    if cumulative is not False:
        require_own_rows(survey, card)
    if gathered is not None:
        require_own_totals(survey, cumulative)
        exact = card.is_direct and not criteria.looks.any_time
        if columns.measures:
            criteria = replace(criteria, looks=replace(criteria.looks, any_time=True))
            scorecard = Scorecard(units_in(survey, card, []), reader.arms, card, criteria)
        own = None if exact or scorecard is None else scorecard.verdict()
        result, notes = sequenced(gathered, criteria, own)
        if columns.period is not None and "period" in columns.settled:
            notes.append("The periods are not needed: the probabilities already allow for drift.")
        notes, ramped = [*reader.notes(period=None), *notes], True
    else:
        found, span = readings(survey, cumulative), reader.reward_range
        if not found[0].cells.units.any():
            raise InputError("The log counts no units. Check the column of counts.")
        if columns.measures:
            scorecard = Scorecard(units_in(survey, card, found), reader.arms, card, criteria)
            result = scorecard.verdict()
        else:
            width = max(reader.high - reader.low, 0.0)
            if reader.columns.squares is None:
                width = width or span[1] - span[0]
            fitted = estimated(found, Rewards(span, width, survey.origin))
            result = _compared(reader.arms, fitted, criteria)
        notes = [*reader.notes(period=found[0].column), *found[0].notes]
        ramped = any(is_ramp(survey, own) for own in found)
    if scorecard is not None:
        result = scorecard.completed(result)
        notes += [*_divisors(reader, card), *scorecard.notes]
    result, said = against_ids(result, reader.held, card)
    notes += said
    return result, notes, ramped


def _compared(names: list[str], fitted: Estimate, criteria: Criteria) -> Comparison:
    looks = criteria.looks.at(fitted.units.sum(), fitted.error)
    return compared(names, fitted, replace(criteria, looks=looks))


def _divisors(reader: Reader, card: Card) -> list[str]:
    """Say what bare columns are divided by, where units have several rows."""
    columns, bare = reader.columns, [own.name for own in card.measures if own.kind == "plain"]
    if columns.unit is None or not bare:
        return []
    per = "row" if columns.count is None else quoted(titles(reader.log.head)[columns.count])
    return [f"Compared per {per}: {listed(bare, 20)}. For each unit's total, ask for sum(...)."]


def check(log: Any, answer: Answer, *, tol: float | None, **terms: Any) -> Audit:
    """Bound the loss from shipping the arm that the answer names. `terms` are `analyze`'s."""
    if answer.question == "evaluate_policy":
        raise InputError(f"This estimates a policy's value. Name the policy with {flag('target')}.")
    claim = claimed_winner(answer)
    stated: dict[str, Any] = {"confidence": claim.confidence or 0.95, "minimize": claim.minimize}
    stated["control"] = claim.control
    ours = analyze(log, **stated | terms, time_limit=seconds_left())
    if ours.status == "limit":
        raise OutOfTime
    return audit_winner(ours.solution, ours.certificate, answer, claim, tol, claim.tol, 0.0)


QUESTION = Question(
    methods=METHODS, view=standings_view, check=check, meaning=MEANING, answers_are_text=True
)
