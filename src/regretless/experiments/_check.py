"""`check`: pick the question, and hand over to the audit."""

from collections.abc import Mapping, Sequence
from typing import Any

from regretless._core.certificate import Audit
from regretless._core.errors import InputError
from regretless._io.answers import audit
from regretless._io.options import MAX_CELLS
from regretless.experiments._analysis.card import Several
from regretless.experiments._live import Experiment


def check(
    problem: Any,
    answer: Any,
    *,
    question: str | None = None,
    tol: float | None = None,
    confidence: float | None = None,
    arm: str | None = None,
    reward: Several = None,
    per: str | None = None,
    covariate: Several = None,
    guardrail: Several = None,
    cap: float | None = None,
    control: str | None = None,
    any_time: bool | None = None,
    expected_size: int | None = None,
    least_effect: float | None = None,
    planned_end: int | None = None,
    period: str | None = None,
    probability: str | None = None,
    count: str | None = None,
    squares: str | None = None,
    unit: str | None = None,
    minimize: bool | None = None,
    cumulative: bool | None = None,
    plan: str | Mapping[str, float] | None = None,
    reward_range: tuple[float, float] | None = None,
    target: Any = None,
    target_column: str | None = None,
    context: str | Sequence[str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Audit:
    """Bound the loss from shipping an arm that anyone has named the winner.

    With a `target` or a `target_column`, bound instead the error of an estimate of its value.

    Parameters
    ----------
    problem
        An open `Experiment`, or a log. The options from `arm` on are those of `analyze` and
        `evaluate_policy`, and only for a log.
    answer
        An arm's name or an estimate; or a result, the dictionary of one, or the `Path` of a file.
    question
        "experiment", "analyze" or "evaluate_policy". It follows from the problem and the options.
    tol
        The largest bound that passes. The default is the bound that a result claims. For a bare
        name it is the experiment's `tol`, or for a log 0: the arm must be shown to be the best.
        A bare estimate must lie in the confidence interval.
    confidence
        The level of the bound: by default the one that a result claims, or else the
        experiment's, or 0.95.
    """
    terms: dict[str, Any] = {"arm": arm, "reward": reward, "period": period, "count": count}
    terms |= {"probability": probability, "squares": squares, "unit": unit, "plan": plan}
    terms |= {"minimize": minimize, "cumulative": cumulative, "reward_range": reward_range}
    terms |= {"target": target, "target_column": target_column, "decimal": decimal, "sheet": sheet}
    terms |= {"per": per, "covariate": covariate, "guardrail": guardrail, "cap": cap}
    terms |= {"control": control, "any_time": any_time, "expected_size": expected_size}
    terms |= {"least_effect": least_effect, "planned_end": planned_end}
    terms["context"] = context
    asked = "experiment"
    if not isinstance(problem, Experiment):
        asked = "analyze" if target is None and target_column is None else "evaluate_policy"
        terms["max_cells"] = max_cells
    if question not in (None, asked):
        raise InputError(f'The question for this problem is "{asked}", not {question!r:.60}.')
    return audit(asked, problem, answer, tol=tol, confidence=confidence, **terms)
