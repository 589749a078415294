"""Measure any routing on a table, and audit one from anywhere."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.errors import InputError, number
from regretless._io.answers import Answer
from regretless._io.labels import Names, in_order, position_of, quoted
from regretless._io.long import Labels, open_log
from regretless._io.options import MAX_CELLS
from regretless._numerics.arrays import Floats
from regretless.answers._programme import Upgrades
from regretless.answers._routing import checker
from regretless.answers._routing.model import RouteOutcome
from regretless.answers._routing.reading import Outcomes, read_outcomes
from regretless.answers._routing.router import Router

NOISE = 0.1
"""No more than this share of overspending is put down to chance."""
_PRINTED = 1e-5


def outcome(data: Outcomes, chances: Floats, risk: float) -> RouteOutcome:
    """Return the mean score and cost of each row's chances."""
    score, cost = checker.earned(data, chances)
    shares = dict(zip(data.options, (data.masses @ chances).tolist(), strict=True))
    scores, costs = (checker.interval(data, own, risk) for own in (score, cost))
    costs = costs and (max(costs[0], 0.0), costs[1])
    return RouteOutcome(checker.mean(data, score), checker.mean(data, cost), shares, scores, costs)


def lead_of(data: Outcomes, chances: Floats, rival: Floats, price: float) -> Floats:
    """Return each row's gain in score, less what the rival could buy with the extra cost."""
    score, cost = checker.earned(data, chances - rival)
    return score - price * cost


def certified(data: Outcomes, chances: Floats, budget: float) -> tuple[Certificate, float | None]:
    """The bound is for the budget, or for what was spent if that is more."""
    budget = max(budget, checker.mean(data, checker.earned(data, chances)[1]))
    price = 0.0 if data.logged else Upgrades(data.masses, data.score, data.cost).price(budget).rate
    return checker.certificate(data, chances, budget, price)


def _rule(answer: Answer) -> Router | None:
    if isinstance(answer.given, Router):
        return answer.given
    saved = isinstance(answer.data, Mapping) and {"rule", "format"} & set(answer.data)
    return Router.from_dict(answer.data) if saved else None


def _chances(data: Outcomes, answer: Answer, decimal: str | None) -> Floats:
    """Return each row's chance of each option, from a table of them or a mapping."""
    chances, unit = np.zeros(data.cost.shape), "group" if data.means else "request"
    if answer.is_table:
        log = open_log(answer.table(), decimal=decimal)
        labels, place = (
            [Labels(log.named(own), MAX_CELLS) for own in (unit, "option")],
            log.head.find("probability"),
        )
        rows = log.whole(labels, [] if place is None else [place])
        cells = tuple(
            np.array(_places(list(own.codes), names, noun))[rows.labels[own.column]]
            for own, names, noun in zip(
                labels, (data.names, data.options), (unit, "option"), strict=True
            )
        )
        np.add.at(chances, cells, 1.0 if place is None else log.within(rows, place, 0, 1))
    else:
        taken = in_order(answer.data, data.names, unit, "choice")
        chances[np.arange(len(chances)), _places(taken, data.options, "option")] = 1
    for at in np.flatnonzero(np.abs(chances.sum(axis=1) - 1) > 1e-3)[:1]:
        raise InputError(
            f"The chances for {quoted(data.names[at])} add up to {chances[at].sum():g}, not 1."
        )
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def _places(labels: Sequence[object], names: Sequence[str], noun: str) -> list[int]:
    finder = Names(names)
    return [
        position_of(own, names, noun) if (at := finder.find(str(own))) is None else at
        for own in labels
    ]


def check(
    table: Any,
    answer: Answer,
    *,
    tol: float | None,
    budget: float,
    features: Sequence[str] | None = None,
    option: Sequence[str] | None = None,
    cost: str | None = None,
    decimal: str | None = None,
) -> Audit:
    """Audit a rule, or choices. On single requests, faults must be clear of chance at 99%."""
    data, budget, risk = (
        read_outcomes(table, features, option, cost),
        number("budget", budget, 0, 1e60),
        0.01,
    )
    with answer.reading():
        rule = _rule(answer)
        places = _places(rule.options, data.options, "option") if rule else []
        chances = np.zeros(data.cost.shape) if rule else _chances(data, answer, decimal)
    if rule:  # If the table lacks what it goes by, that is no fault of the rule's.
        chances[:, places] = rule._on(data)
    seen, (certificate, _) = outcome(data, chances, risk), certified(data, chances, budget)
    means = [(data.masses @ own)[None] for own in (data.score, data.cost)]
    price, printed, faults = (
        Upgrades(np.ones(1), *means).price(budget),
        _PRINTED * np.abs(means[0]).max(),
        [],
    )
    if checker.least_cost(data, chances, risk) > budget * (1 + _PRINTED):
        faults.append(f"The mean cost is {seen.cost:.6g}, above the budget of {budget:g}.")
    mixture = np.tile(price.mixtures(*means), (len(chances), 1))
    if (
        not faults
        and (ends := checker.interval(data, lead_of(data, chances, mixture, 0.0), risk))
        and ends[1] < -printed
    ):
        faults.append(
            f"This scores {seen.score:.6g}, and a blind mixture "
            f"{outcome(data, mixture, risk).score:.6g}."
        )
    allowed = (printed if data.means else np.inf) if tol is None else tol
    if (np.inf if certificate.bound is None else certificate.bound) > allowed:
        more = (
            "an unknown amount"
            if certificate.bound is None
            else f"up to {format_bound(certificate.bound)}"
        )
        faults.append(f"This scores {seen.score:.6g}, and the best routing {more} more.")
    undecided = not faults and seen.cost > (1 + NOISE) * budget
    if undecided:
        faults.append(f"The mean cost is well above the budget of {budget:g}, perhaps by chance.")
    verdict = "Undecided" if undecided else "Failed" if faults else "Passed"
    verdict += f": on this table it scores {seen.score:.6g} at a mean cost of {seen.cost:.6g}."
    if not faults and seen.cost > budget * (1 + _PRINTED):
        verdict += " That is above the budget, but by no more than chance explains."
    findings = tuple(map(Finding, faults))
    return Audit(certificate, not faults, findings, undecided, _conclusion=verdict)
