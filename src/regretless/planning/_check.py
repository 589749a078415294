"""`check`: one audit for every question of the area."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from regretless._core.certificate import Audit
from regretless._core.errors import InputError
from regretless._io.options import require_choice
from regretless.planning._advice.question import audit as audit_advice
from regretless.planning._goodhart.question import audit as audit_proxy
from regretless.planning._model.mdp import MDP
from regretless.planning._model.search import DecisionTree, SearchProblem
from regretless.planning._optimal.audit import audit as audit_policy
from regretless.planning._search.question import audit as audit_tree

_AUDITS: dict[str, Callable[..., Audit]] = {
    "optimal_policy": audit_policy,
    "adaptive_search": audit_tree,
    "advise": audit_advice,
    "optimize_proxy": audit_proxy,
    "worst_case_policy": audit_proxy,
}


def check(
    problem: Any,
    answer: Any,
    *,
    question: str | None = None,
    tol: float | None = None,
    **terms: Any,
) -> Audit:
    """Judge a policy, a decision tree or a plan of advice, and say where it loses most.

    Parameters
    ----------
    problem
        What the question's own function takes.
    answer
        A result. A policy may also be an action's name or position for each state; a dictionary
        from states to actions, or to dictionaries of probabilities; an array of probabilities by
        state and action; with a horizon, one of these for each step; or a file or DataFrame.
        A tree may be its `to_dict()`, and advice a dictionary from states to actions.
    question
        The name of that function. By default it follows from the answer and the terms. For
        "optimize_proxy" and "worst_case_policy", a policy passes if no true reward within the
        angle makes it worse than the uniform policy.
    tol
        The largest loss that passes. The default is that function's.
    terms
        Its options that define the question: `max_decisions`; `first`; `person`, `adherence` and
        `charge`; or `angle` and `start`. For "optimal_policy", `start` is a state or a list of
        them, and only the loss from there counts.

    Examples
    --------
    >>> mdp = MDP(transitions=[[[1.0], [1.0]]], rewards=[[1.0, 2.0]], discount=0.9)
    >>> round(check(mdp, [0]).certificate.bound, 6)
    10.0
    """
    question = _asked(problem, answer, terms) if question is None else question
    require_choice("question", question, tuple(_AUDITS))
    audit = _AUDITS[question]
    taken = {p.name: p for p in signature(audit).parameters.values() if p.kind is p.KEYWORD_ONLY}
    for name in sorted(terms.keys() - taken.keys()):
        raise InputError(f"{name}= does not apply to {question}, which takes {', '.join(taken)}.")
    if missing := [f"{n}=" for n, p in taken.items() if p.default is p.empty and n not in terms]:
        raise InputError(f"To check an answer to {question}, give {' and '.join(missing)}.")
    return audit(problem, answer, tol=tol, **terms)


def _asked(problem: Any, answer: Any, terms: Mapping[str, Any]) -> str:
    fields = answer if isinstance(answer, Mapping) else {}
    own = fields.get("question", getattr(answer, "question", None))
    if isinstance(own, str) and own in _AUDITS:
        return own
    if terms.keys() & {"person", "adherence"}:
        return "advise"
    if "angle" in terms:
        return "optimize_proxy"
    tree = isinstance(answer, DecisionTree) or "nodes" in fields
    if isinstance(problem, SearchProblem) or (tree and not isinstance(problem, MDP)):
        return "adaptive_search"
    return "optimal_policy"
