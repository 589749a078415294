"""`analyze`."""

import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.result import Result
from regretless._io.labels import quoted
from regretless._io.long import Log, open_log
from regretless._io.options import MAX_CELLS, flag
from regretless._io.reading import titles
from regretless.experiments._analysis.asked import Asked, planned, withheld
from regretless.experiments._analysis.columns import Columns, find_columns, lower_is_better, usual
from regretless.experiments._analysis.comparison import Rewards, compared
from regretless.experiments._analysis.periods import readings, require_own_totals
from regretless.experiments._analysis.roles import surveyed
from regretless.experiments._analysis.sequences import Gathered, sequenced
from regretless.experiments._analysis.survey import Survey
from regretless.experiments._analysis.wide import arm_columns, read_wide
from regretless.experiments._checkers import one_look
from regretless.experiments._evidence import Alarm, Standings
from regretless.experiments._evidence.settings import Range, checked_confidence


@dataclass(frozen=True, repr=False, kw_only=True)
class Analysis(Standings):
    """The standings in a log.

    Attributes
    ----------
    any_time
        Whether the intervals and the verdict hold however often you look. If not, they are
        approximate and hold for one look.
    minimize
        Whether lower rewards are better. Means and effects are as logged either way.
    notes
        How the log was read.
    """

    any_time: bool
    minimize: bool
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Analysis: {' '.join([self.sentence, *map(str, self.alarms), *self.notes])}>"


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
    """
    started = time.perf_counter()
    asked = Asked(checked_confidence(confidence), number("tol", tol or 0.0, 0), control)
    _require_plan(plan)
    opened = open_log(log, sheet=sheet, decimal=decimal, max_cells=max_cells)
    named = {"arm": arm, "reward": reward, "period": period, "probability": probability}
    named |= {"count": count, "squares": squares, "unit": unit}
    places = arm_columns(opened.head, surely=arm == "") if not any(named.values()) else []
    if places and (arm == "" or usual(opened.head, "reward", {}) is None):
        asked = replace(asked, sign=-1 if minimize else 1)
        periods, rewards = read_wide(opened, places, reward_range)
        names = [titles(opened.head)[place] for place in places]
        result, notes = compared(names, [periods], rewards, asked), list(periods.notes)
    else:
        columns = find_columns(
            opened.head, **named | {"arm": arm or None, "reward": reward or None}
        )
        lower = lower_is_better(opened.head, columns.reward) if minimize is None else minimize
        asked = replace(asked, sign=-1 if lower else 1)
        result, notes = _standings(opened, columns, reward_range, cumulative, asked)
    if plan is not None:
        result = _against_plan(result, plan)
    notes += ["Lower rewards are better."] * (asked.sign < 0)
    any_time, lower = result.method.endswith("sequence"), asked.sign < 0
    return Result(
        "analyze",
        Analysis(**vars(result.solution), any_time=any_time, minimize=lower, notes=tuple(notes)),
        result.certificate,
        "solved" if result.solution.decided else "undecided",
        result.method,
        time.perf_counter() - started,
    )


def _standings(
    log: Log, columns: Columns, limits: Range | None, cumulative: bool | None, asked: Asked
) -> tuple[Result[Standings], list[str]]:
    """Return the standings in a log with a column of arms, and how it was read."""

    def gather(survey: Survey) -> Gathered | None:
        if survey.reader.columns.any_time:
            return Gathered(survey, asked.sign)
        deque(survey, maxlen=0)
        return None

    survey, gathered = surveyed(log, columns, limits, gather)
    reader = survey.reader
    if gathered is not None:
        require_own_totals(survey, cumulative)
        result, notes = sequenced(gathered, asked)
        if columns.period is not None and "period" in columns.settled:
            notes.append("The periods are not needed: the probabilities already allow for drift.")
        return result, [*reader.notes(period=None), *notes]
    found, span = readings(survey, cumulative), reader.reward_range
    width = max(reader.high - reader.low, 0.0)
    if reader.columns.squares is None:
        width = width or span[1] - span[0]
    result = compared(reader.arms, found, Rewards(span, width, survey.origin), asked)
    return result, [*reader.notes(period=found[0].column), *found[0].notes]


def _require_plan(plan: object) -> None:
    if isinstance(plan, Mapping):
        if sum(number(f"The plan for {quoted(str(a))}", w, 0) for a, w in plan.items()) > 0:
            return
    elif plan is None or plan == "even":
        return
    raise InputError(f'{flag("plan")} is "even" or a share for each arm, not {plan!r:.60}.')


def _against_plan(result: Result[Standings], plan: str | Mapping[str, float]) -> Result[Standings]:
    found = result.solution
    units = {arm.name: arm.n for arm in found.arms}
    weights = planned(plan, list(units))
    counts = np.array([units.get(name, 0) for name in weights], dtype=float)
    shares = np.array(list(weights.values())) / sum(weights.values())
    if (p_value := one_look.split_p_value(counts, shares)) >= one_look.SPLIT_LEVEL:
        return result
    due = counts.sum() * shares
    arm = int((abs(counts - due) / np.sqrt(due + 1e-9)).argmax())
    alarm = Alarm(
        "sample_ratio",
        f"Sample-ratio mismatch: {quoted(list(weights)[arm])} has {counts[arm]:,.0f} units where "
        f"the plan gives about {due[arm]:,.0f} (p = {p_value:.2g}). Look for lost, repeated or "
        "cached exposures before trusting any effect.",
    )
    return withheld(result, "the split does not match the plan, so units may be missing", alarm)
