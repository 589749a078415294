"""How much a policy from anywhere loses, and where."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.errors import InputError, number
from regretless._io.labels import listed, quoted
from regretless._numerics.arrays import Flags, Floats
from regretless.planning._checkers import brackets
from regretless.planning._checkers.residuals import Choices, floor
from regretless.planning._checkers.tolerance import aim, allowance
from regretless.planning._mixed import Lookup
from regretless.planning._model.mdp import MDP
from regretless.planning._optimal import totals
from regretless.planning._optimal.answers import Malformed, plain, rules_of
from regretless.planning._optimal.evaluation import NEARLY_ONE, relative_values
from regretless.planning._optimal.methods import backward_induction
from regretless.planning._optimal.policy import Policy
from regretless.planning._optimal.question import MAX_DECISIONS, optimal_policy, require_model
from regretless.planning._optimal.stated import misstated, stated_values
from regretless.planning._optimal.sweeps import Rows, Step

_NAMED = 5


def audit(
    mdp: MDP,
    policy: Any,
    *,
    start: Any = None,
    max_decisions: int = MAX_DECISIONS,
    tol: float | None = None,
) -> Audit:
    """Bound what a policy loses against the best one, and judge any values stated beside it."""
    require_model(mdp, max_decisions)
    tol, origins = None if tol is None else number("tol", tol, 0), _origins(mdp, start)
    try:
        policy = plain(policy)
        rules, stated = rules_of(mdp, policy), stated_values(mdp, policy)
    except Malformed as fault:
        return _unbounded(str(fault))
    if mdp.horizon:
        rules *= mdp.horizon // len(rules)
        lower, upper = brackets.finite_bracket(mdp, rules.__getitem__)
        tol = allowance(mdp, tol, upper)
        steps = backward_induction(Rows.of(mdp), mdp.horizon)
    else:
        best = optimal_policy(mdp, tol=min(aim(mdp, tol), aim(mdp, None)) / 100).solution
        if endless := best._unbounded():
            return _unbounded(f"The {mdp._goal()} is unbounded from {listed(endless)}.")
        upper = _as_gains(mdp, best.lower_bound if mdp.cost else best.upper_bound)
        tol = allowance(mdp, tol, upper)
        lower = _earned(mdp, rules[0], tol)
        steps = _best_step(best)
    certificate = brackets.loss_certificate(mdp, lower[origins], upper[origins])
    if not (origins.all() or mdp.average):
        certificate = replace(certificate, measure="loss from the start")
    wrong = tuple(misstated(mdp, stated, lower, upper, tol, _NAMED))
    if certificate.bound is not None and certificate.bound <= tol:
        return Audit(certificate, not wrong, wrong)
    if certificate.bound is None:
        losses = _cycles(mdp, rules[0])
    else:
        losses = _losses(mdp, np.where(origins | mdp.average, upper - lower, 0), tol)
    return Audit(certificate, False, (*losses, *_mistakes(mdp, rules, steps, tol), *wrong))


def _as_gains(mdp: MDP, values: Floats) -> Floats:
    """Turn a policy's values into the checker's, in which more is better and ends are worth 0."""
    values = values if mdp._final is None else values - mdp._final
    return -values if mdp.cost else values


def _origins(mdp: MDP, start: Any) -> Flags:
    """Mark the states from which a loss counts."""
    origins = np.full(mdp.n_states, start is None)
    if start is not None:
        lookup, several = Lookup(mdp), isinstance(start, Iterable) and not isinstance(start, str)
        origins[[lookup.state(state) for state in (start if several else [start])]] = True
    if not origins.any():
        raise InputError("start lists no state. Name one, or leave it out.")
    return origins


def _unbounded(message: str) -> Audit:
    return Audit(Certificate("loss from any state", None, "none"), False, (Finding(message),))


def _earned(mdp: MDP, rule: Choices, tol: float) -> Floats:
    """Return the best checked lower end from a few witnesses."""
    if mdp.criterion == "total":
        least = totals.least_margin(mdp, totals.values_with_fee(mdp, rule, 0.0))
        witnesses = [totals.values_with_fee(mdp, rule, f) for f in (least, 100 * least + tol / 1e3)]
    else:
        chain = totals.chain_of(mdp, rule)
        discounts = NEARLY_ONE if mdp.average else (mdp.discount,)
        witnesses = [relative_values(*chain, discount) for discount in discounts]
    return np.asarray(np.max([brackets.lower_values(mdp, rule, w) for w in witnesses], axis=0))


def _best_step(best: Policy) -> Iterator[tuple[int, Step]]:
    mdp = best.mdp
    if np.isfinite(best.values).all():
        pairs = np.flatnonzero(mdp.pair_actions == best.actions[mdp.pair_states])
        yield 0, Step(pairs, _as_gains(mdp, best.values), 0.0, 0.0)


def _losses(mdp: MDP, losses: Floats, tol: float) -> Iterator[Finding]:
    if mdp.average:
        yield Finding(f"The policy loses up to {format_bound(losses[0])} per step in the long run.")
        return
    for state in np.argsort(-losses, kind="stable")[:_NAMED]:
        if losses[state] > tol:
            name, loss = mdp._state(state), float(losses[state])
            message = f"From state {quoted(name)} the policy loses up to {loss:.6g} in all."
            yield Finding(message, name, None, loss)


def _cycles(mdp: MDP, rule: Choices) -> Iterator[Finding]:
    labels, closed = brackets.closed_classes(mdp, rule.pairs)
    states = mdp.pair_states[rule.pairs[mdp.rewards[rule.pairs] != 0]]
    stuck = [mdp._state(state) for state in np.unique(states[closed[labels[states]]])[:9]]
    if stuck:
        yield Finding(f"The policy never ends: it returns to {listed(stuck)} for ever.", stuck[0])
    else:
        yield Finding("Rounding hides the totals, so no bound on the loss could be proved.")


def _mistakes(
    mdp: MDP, rules: list[Choices], steps: Iterator[tuple[int, Step]], tol: float
) -> Iterator[Finding]:
    """Name the single decisions that cost most if all later ones are right."""
    worst: list[tuple[float, int, int, int]] = []
    for turn, step in steps:
        best = floor(mdp, Choices.always(step.pairs), step.values)
        regret = best - floor(mdp, rules[turn], step.values)
        tops = np.argsort(-regret, kind="stable")[:_NAMED]
        worst += [(-float(regret[s]), turn, s, step.pairs[s]) for s in tops if regret[s] > tol]
        worst = sorted(worst)[:_NAMED]
    for loss, turn, state, pair in worst:
        name, better = mdp._state(state), mdp.actions[mdp.pair_actions[pair]]
        when = f" at step {turn}" * bool(mdp.horizon)
        message = (
            f"In state {quoted(name)}{when}, {quoted(better)} is better by {-loss:.6g} a visit."
        )
        yield Finding(message, name, better, -loss)
