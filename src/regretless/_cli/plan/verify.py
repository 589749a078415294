"""`regretless verify` for a policy."""

from dataclasses import replace

from regretless import planning
from regretless._cli.audits import deliver_audit
from regretless._cli.plan.flags import Goal
from regretless._core.certificate import format_bound
from regretless._core.errors import InputError
from regretless._io import flags as options
from regretless._io.flags import File, Output, Reading
from regretless._report.planning import words
from regretless.planning._optimal.answers import load
from regretless.planning._optimal.stated import Misstated


def verify(
    problem: File,
    answer: File,
    /,
    *,
    goal: Goal = Goal(),
    tol: options.Amount = None,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Audit a policy from anywhere: how much does it lose, and in which states?

    Parameters
    ----------
    problem
        The table of transitions.
    answer
        The JSON or CSV that plan writes, or a table of state and action, with a column step or
        probability if needed. The numbers in a column named value must be right too.
    tol
        The largest loss that passes. The default is that of plan.
    """
    options.require_amounts(tol=tol)
    output.prepare(problem, answer)
    given = load(answer, **options.given(replace(reading, sheet=None)))
    mdp = (goal := _as_planned(goal, given)).read(problem, reading)
    audit = planning.check(mdp, given, tol=tol, max_decisions=goal.max_decisions)
    bound = audit.certificate.bound
    conclusion = "The policy does not pass, and its loss has no bound."
    if bound is not None:
        verdict = "passes" if audit.passed else "does not pass"
        conclusion = (
            f"The policy {verdict}: it loses at most {format_bound(bound)} {words.per(mdp)}."
        )
        if not audit.passed and all(isinstance(found, Misstated) for found in audit.findings):
            conclusion = (
                "The answer does not pass: its values are wrong, though its policy loses at most "
                f"{format_bound(bound)} {words.per(mdp)}."
            )
    notes = (words.about(mdp), *mdp.notes)
    return deliver_audit("optimal_policy", audit, conclusion, words.MEANING, output, notes)


def _as_planned(goal: Goal, answer: object) -> Goal:
    """With no flag for the criterion, take the one that our own JSON records."""
    saved = answer.get("solution") if isinstance(answer, dict) else None
    if goal.total or goal.average or goal.discount is not None or goal.horizon is not None:
        return goal
    if not isinstance(saved, dict) or "criterion" not in saved:
        raise InputError("Say what the policy is for: --discount, --horizon, --average or --total.")
    average = saved["criterion"] == "average"
    return replace(
        goal,
        discount=None if average else saved.get("discount"),
        horizon=saved.get("horizon"),
        average=average,
        cost=goal.cost or saved.get("cost") is True,
    )
