"""`optimize_proxy` and `worst_case_policy`: optimise a reward that stands in for the true one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.clock import running
from regretless._core.errors import InputError, non_negative
from regretless._core.question import Question
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Verdict
from regretless._core.view import Lines, Section, Series, View, table_of
from regretless._io.answers import Answer
from regretless._numerics.arrays import euclidean
from regretless.planning._goodhart.checker import (
    best_sure_gain,
    largest_fall,
    least_gain,
    most_gain,
)
from regretless.planning._goodhart.methods import (
    EARLY_STOP,
    FALL,
    METHODS,
    SHORTFALL,
    WORST_CASE,
    optimum,
)
from regretless.planning._goodhart.model import CautiousPolicy, Cone, Proposal, cone
from regretless.planning._model.mdp import MDP
from regretless.planning._model.stochastic_policies import (
    by_pair,
    keyed_by_state,
    named,
    read_chances,
)

_ASSUMES = "the true reward is within the angle of the proxy, and is scaled to its length"


def optimize_proxy(
    mdp: MDP,
    *,
    angle: float,
    start: Any = None,
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[CautiousPolicy]:
    """Pursue the model's reward ever harder, and stop before a true reward could start to fall.

    Parameters
    ----------
    angle
        The most by which the true reward may differ from the model's, in degrees below 90, as
        `reward_angle` measures it.
    start
        A state, or chances by state. By default all that are not terminal are equally likely.
    tol
        In units of reward. The default is a millionth of the proxy's length over 1 - discount.

    Examples
    --------
    >>> mdp = MDP([[[1.0], [1.0], [1.0]]], [[0.0, 0.9, 1.0]], discount=0.5)
    >>> [optimize_proxy(mdp, angle=q).solution.given_up < 1e-6 for q in (0, 45)]
    [True, False]
    """
    posed = cone(mdp, angle, start)
    judge, stay = _judge(posed, tol), Proposal((posed.uniform,), cut_short=True)

    def finished(proposal: Proposal) -> Verdict[CautiousPolicy]:
        with running(None):
            verdict = judge(proposal)
        passed = verdict.passed and not proposal.cut_short
        return Verdict(verdict.solution, verdict.certificate, passed, -verdict.solution.sure_gain)

    run = Run("optimize_proxy", time_limit=time_limit, progress=progress, notes=mdp.notes)
    return run.conclude(run.search(posed, [EARLY_STOP], finished, start=lambda: stay))


def worst_case_policy(
    mdp: MDP,
    *,
    angle: float,
    start: Any = None,
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[CautiousPolicy]:
    """Find the policy that gains most on the uniform one under the worst true reward.

    The options are those of `optimize_proxy`.

    Examples
    --------
    >>> mdp = MDP([[[1.0], [1.0], [1.0]]], [[0.0, 1.0, 1.0]], discount=0.5)
    >>> [round(p, 3) for p in worst_case_policy(mdp, angle=45).solution.policy["0"].values()]
    [0.0, 0.5, 0.5]
    """
    posed = cone(mdp, angle, start)
    stay = Proposal((posed.uniform,), posed.cos * posed.proxy)
    run = Run("worst_case_policy", time_limit=time_limit, progress=progress, notes=mdp.notes)
    return run.conclude(run.search(posed, [WORST_CASE], _judge(posed, tol), start=lambda: stay))


def view(result: Result[CautiousPolicy]) -> View:
    """Show the policy, and the proxy's return on the way to it."""
    found, certificate = result.solution, result.certificate

    def charts() -> list[Section]:
        line = Series("proxy return", np.arange(len(found.path), dtype=float), np.array(found.path))
        chart = Lines([line], "Steps from the uniform policy", "Proxy return")
        return [Section("The path", [chart], place="half")]

    return View(
        headline=f"This policy is sure to gain {found.sure_gain:.6g} on the uniform one",
        body=[
            table_of(found._rows(), "Policy"),
            f"Its proxy return is {found.proxy_return:.6g}, which is within "
            f"{format_bound(found.given_up)} of the proxy's optimum.",
        ],
        promise=f"The {certificate.measure} is at most {format_bound(certificate.bound or 0)}.",
        charts=charts,
    )


def check(mdp: MDP, answer: Answer, *, tol: float | None, angle: float, start: Any = None) -> Audit:
    """Bound how much worse than the uniform policy `policy[state][action]` can truly be.

    It passes if no true reward within the angle makes it worse by more than `tol`.
    """
    posed = cone(mdp, angle, start)
    with answer.reading():
        chances = read_chances(mdp, keyed_by_state(mdp, answer, "policy"), "policy")
    gain = least_gain(posed, posed.visits(posed.uniform), posed.visits(chances))
    promise = Certificate(
        "true loss against the uniform policy", max(0.0, -gain), "numerical", assumes=_ASSUMES
    )
    change = f"gains at least {gain:.6g} on" if gain >= 0 else f"may lose {-gain:.6g} to"
    finding = Finding(f"Under true rewards within the angle, it {change} the uniform policy.")
    return Audit(promise, -gain <= _allowed(posed, tol), (finding,))


def reward_angle(mdp: MDP, rewards: Any) -> float:
    """Return the degrees between the model's rewards and `rewards[state][action]`.

    Scale, constants and shaping by a potential make no difference. In a model of costs, give costs.
    """
    posed = cone(mdp, 0, None)
    other = np.where(mdp.pair_actions < 0, 0.0, by_pair(mdp, rewards, "rewards"))
    if not np.isfinite(other).all():
        raise InputError("rewards needs a finite number for every action of every state.")
    other = posed.unshaped(-other if mdp.cost else other)
    if not posed.length or not other.any():
        raise InputError(
            "One of the rewards makes all policies equally good, so there is no angle."
        )
    along = float(posed.axis @ other)
    return math.degrees(math.atan2(euclidean(other - along * posed.axis), along))


def _allowed(posed: Cone, tol: float | None) -> float:
    size = posed.length or euclidean(posed.mdp.rewards)
    given = non_negative("tol", tol)
    return 1e-6 * size / (1 - posed.mdp.discount) if given is None else given


def _judge(posed: Cone, tol: float | None) -> Callable[[Proposal], Verdict[CautiousPolicy]]:
    mdp, allowed = posed.mdp, _allowed(posed, tol)
    proxy_values = optimum(mdp, mdp._gains)[1]

    def judge(proposal: Proposal) -> Verdict[CautiousPolicy]:
        path, rival = [posed.visits(policy) for policy in proposal.path], proposal.rival
        sure = least_gain(posed, path[0], path[-1])
        if rival is None:
            measure, bound = FALL, largest_fall(posed, path)
        else:
            best = best_sure_gain(posed, rival, optimum(mdp, rival)[1], path[0])
            measure, bound = SHORTFALL, max(0.0, best - sure)
        returns = tuple(float(mdp.rewards @ visits) for visits in path)
        given_up = max(0.0, most_gain(posed, mdp._gains, proxy_values, path[-1]))
        answer = CautiousPolicy(named(mdp, proposal.path[-1]), returns[-1], given_up, sure, returns)
        promise = Certificate(measure, bound, "numerical", assumes=_ASSUMES)
        return Verdict(answer, promise, bound <= allowed, bound)

    return judge


QUESTION = Question(
    methods=METHODS,
    view=view,
    check=check,
    meaning="It is taken under the least favourable true reward within the angle.",
)
