"""`advise`: when to advise a person who may ignore it, and the audit of any other plan."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Finding, format_bound
from regretless._core.errors import InputError, number
from regretless._core.question import Question
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Verdict
from regretless._core.view import View, table_of
from regretless._io.answers import Answer
from regretless._io.labels import quoted
from regretless._numerics.arrays import Floats, Indices
from regretless.planning._advice.checker import certificate, losses
from regretless.planning._advice.methods import ADHERENCE_AWARE, best_plan, evaluate, silence
from regretless.planning._advice.model import Advice, Setting, setting, spoken
from regretless.planning._model.mdp import MDP, allowance
from regretless.planning._model.stochastic_policies import Lookup, keyed_by_state


def advise(
    mdp: MDP,
    person: Any,
    adherence: Any,
    *,
    charge: float = 0.0,
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Advice]:
    """Decide when to advise a person who may ignore it, and when to stay silent.

    Parameters
    ----------
    person
        `person[state][action]`, the chance of each action without advice.
    adherence
        The chance that an advised action is taken: one number, or one by state and action.
        Advice never makes an action less likely, so a chance below the person's own counts as that.
    charge
        What each piece of advice costs, in units of reward.
    tol
        Largest acceptable loss, with the same default as in `optimal_policy`.

    Examples
    --------
    >>> mdp = MDP([[[1.0], [1.0]]], [[0.0, 1.0]], discount=0.5, actions=["rest", "walk"])
    >>> [advise(mdp, [[0.5, 0.5]], 0.8, charge=c).solution.at(0) for c in (0.2, 0.4)]
    ['walk', None]
    """
    posed = setting(mdp, person, adherence, charge)
    tol = None if tol is None else number("tol", tol, 0)
    sign = -1.0 if mdp.cost else 1.0

    def by_state(values: Floats) -> dict[str, float]:
        return dict(zip(mdp.states, (values + 0.0).tolist(), strict=True))

    def judge(plan: Indices) -> Verdict[Advice]:
        values = evaluate(posed, plan, mdp._gains, posed.charge)
        unaided = evaluate(posed, silence(posed), mdp.rewards, 0.0)
        count = evaluate(posed, plan, np.zeros_like(mdp.rewards), -1.0)
        advice = Advice(
            by_state(sign * values), by_state(unaided), by_state(count), mdp, Lookup(mdp), plan
        )
        loss, allowed = losses(posed, plan, values, values), allowance(mdp, tol, values)
        return Verdict(advice, certificate(loss), bool(loss.max() <= allowed), float(loss.max()))

    run = Run("advise", time_limit=time_limit, progress=progress, notes=mdp.notes)
    return run.conclude(run.search(posed, [ADHERENCE_AWARE], judge, start=lambda: silence(posed)))


def view(result: Result[Advice]) -> View:
    """Show what to say in each state, and what that is worth."""
    advice, bound = result.solution, result.certificate.bound
    promise = "No bound on this plan's loss was proved."
    if bound is not None:
        promise = f"This plan loses at most {format_bound(bound)} against the best, from any state."
    return View(
        headline=f"Give advice in {advice._where()}",
        about=advice._mdp._about(),
        body=[table_of(advice._rows(), "Advice" + " at step 0" * bool(advice._mdp.horizon))],
        promise=promise,
    )


def check(
    mdp: MDP, answer: Answer, *, tol: float | None, person: Any, adherence: Any, charge: float = 0.0
) -> Audit:
    """Bound what a plan of advice loses against the best, and name the states where it loses most.

    The answer is a result of `advise`, or a dictionary from states to actions in which None or no
    entry means silence. With a horizon it may be a list of those, one per step.
    """
    posed = setting(mdp, person, adherence, charge)
    with answer.reading():
        plan = _read_plan(posed, keyed_by_state(mdp, answer, "advice"))
    best = best_plan(posed)
    earned, most = (evaluate(posed, own, mdp._gains, posed.charge) for own in (plan, best))
    loss, allowed = losses(posed, plan, earned, most), allowance(mdp, tol, most)
    findings = []
    for state in np.argsort(-loss, kind="stable")[:5]:
        if loss[state] > allowed:
            name, better = mdp.states[state], spoken(mdp, best[0, state])
            what = "stays silent" if better is None else f"advises {quoted(better)}"
            text = (
                f"From {quoted(name)} it loses up to {loss[state]:.6g}. The best plan {what} there."
            )
            findings.append(Finding(text, name, better, float(loss[state])))
    return Audit(certificate(loss), bool(loss.max() <= allowed), tuple(findings))


def _read_plan(posed: Setting, given: Any) -> Indices:
    plan, lookup = silence(posed), Lookup(posed.mdp)
    steps = [given] * len(plan) if isinstance(given, Mapping) else given
    if not (
        isinstance(steps, list | tuple)
        and len(steps) == len(plan)
        and all(isinstance(row, Mapping) for row in steps)
    ):
        raise InputError(
            "Give advice as a dictionary from states to actions, or with a horizon one per step."
        )
    for step, row in enumerate(steps):
        for label, action in row.items():
            state = lookup.state(label)
            if action is not None:
                plan[step, state] = lookup.pair(state, action)
    return plan


QUESTION = Question(
    methods=[ADHERENCE_AWARE],
    view=view,
    check=check,
    meaning="How much better the person would do with the best advice, charges included.",
)
