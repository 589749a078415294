"""`analyze`."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, number
from regretless._core.result import Result
from regretless._tables.labels import quoted
from regretless._tables.long import open_log
from regretless._tables.options import MAX_CELLS, flag
from regretless.experiments._analysis.asked import Asked, planned
from regretless.experiments._analysis.columns import find_columns, require_one_experiment
from regretless.experiments._analysis.comparison import compared
from regretless.experiments._analysis.rows import Reader
from regretless.experiments._analysis.sequences import sequenced
from regretless.experiments._checkers import one_look
from regretless.experiments._evidence import Alarm, Standings
from regretless.experiments._evidence.settings import checked_confidence


@dataclass(frozen=True, repr=False, kw_only=True)
class Analysis(Standings):
    """The standings in a log.

    Attributes
    ----------
    any_time
        Whether the intervals and the verdict hold however often you look. If not, they are
        approximate and hold for one look.
    notes
        How the log was read.
    """

    any_time: bool
    notes: tuple[str, ...]


def analyze(
    log: Any,
    *,
    arm: str | None = None,
    reward: str | None = None,
    period: str | None = None,
    probability: str | None = None,
    count: str | None = None,
    squares: str | None = None,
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
    for one look, and under drift only if there are periods. The certificate says what it assumes.

    Parameters
    ----------
    log
        A CSV, xlsx or Parquet file, or a DataFrame: a row per unit, or totals per arm and period.
    arm, reward, period, probability, count, squares
        Columns' names. One that is left out is looked for under its usual names, and "" says that
        there is none. `probability` is the chosen arm's; columns such as p_A and p_B give every
        arm's. With `count`, a row totals that many units; amounts then need their `squares`.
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
    confidence = checked_confidence(confidence)
    asked = Asked(confidence, 0.0 if tol is None else number("tol", tol, 0), control)
    _require_plan(plan)
    opened = open_log(log, sheet=sheet, decimal=decimal, max_cells=max_cells)
    named = {"arm": arm, "reward": reward, "period": period, "probability": probability}
    columns = find_columns(opened.head, **named, count=count, squares=squares)
    require_one_experiment(opened.head, columns)
    any_time = columns.probability is not None or bool(columns.probabilities)
    if any_time:
        columns = replace(columns, period=None)
    reader = Reader(opened, columns, reward_range)
    result = (sequenced if any_time else compared)(reader, asked)
    if plan is not None:
        result = _against_plan(result, plan)
    notes = reader.notes()
    if any_time and period:
        notes.append("The periods are not needed: the probabilities already allow for drift.")
    return Result(
        "analyze",
        Analysis(**vars(result.solution), any_time=any_time, notes=tuple(notes)),
        result.certificate,
        "solved" if result.solution.decided else "undecided",
        result.method,
        time.perf_counter() - started,
    )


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
    sentence = "No verdict: the split does not match the plan, so units may be missing."
    arms, alarms = tuple(replace(a, loss_bound=None) for a in found.arms), (alarm, *found.alarms)
    return replace(
        result,
        solution=replace(found, arms=arms, decided=False, alarms=alarms, sentence=sentence),
        certificate=Certificate(result.certificate.measure, None, "none"),
    )
