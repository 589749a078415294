"""Judge anyone's allocation."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.clock import seconds_left
from regretless._core.errors import InputError
from regretless._core.question import spelled
from regretless._core.run import Run
from regretless._io.answers import OUT_OF_TIME, Answer
from regretless._io.labels import Names, counted, listed, quoted
from regretless._io.options import require_choice
from regretless._io.reading import table_of
from regretless._io.source import is_readable
from regretless.sharing._goods.checker import MEASURES, Judge
from regretless.sharing._goods.model import Division, Points
from regretless.sharing._goods.solving import SOLVER_TOL, allocate
from regretless.sharing._goods.tables import ITEM, PERSON, as_points
from regretless.sharing._goods.view import MEANINGS

_SHAPES = "An allocation is a bundle of items per person, or a table with columns item and person."


def check(
    problem: Any,
    answer: Answer,
    *,
    question: str,
    tol: float | None,
    chores: bool | None = None,
    rule: str | None = None,
) -> Audit:
    """Check that every item is given once, and that no allocation is better by the rule.

    `answer` is a result or its JSON, a list or mapping of bundles, or an `item,person` table.
    """
    if question != "divide":
        raise InputError("Maximin shares are audited as part of a division. Use `divide`.")
    points = as_points(problem)
    require_choice("rule", rule and spelled(rule), list(MEASURES))
    chores, rule = terms_of(answer, chores, rule)
    with answer.reading():
        require_choice("rule", rule, list(MEASURES))
        stated = answer.table() if answer.is_table else answer.data
        owners, faults = _owners(points, _pairs(points, stated))
    if faults:
        return Audit(Certificate(MEASURES[rule], None, "none"), False, tuple(faults))
    result, found = allocate(Run("divide", time_limit=seconds_left()), points, chores, rule)
    given, certificate = Judge(found).division(rule, owners)
    faults = list(_misstated(stated, given))
    findings = [*faults, *_remarks(given)]
    bound = certificate.bound
    close = bound is not None and bound <= (SOLVER_TOL * found.by_solver if tol is None else tol)
    if not close:
        objection = _objection(given, result.solution, bound)
        if objection is None and result.status == "limit" and not faults:
            findings.insert(0, OUT_OF_TIME)
        else:
            gap = f"a gap of {format_bound(bound or 0.0)} was not ruled out"
            findings.insert(0, Finding(objection or f"No better allocation was found, but {gap}."))
    return Audit(certificate, close and not faults, tuple(findings), _meaning=MEANINGS[rule])


def terms_of(answer: Answer, chores: bool | None, rule: str | None) -> tuple[bool, str]:
    """Where the caller is silent, judge an answer by the terms that it names."""
    stated = answer.data if isinstance(answer.data, Mapping) and "bundles" in answer.data else {}
    rule = spelled(rule or stated.get("rule", "maximin"))
    return stated.get("chores") is True if chores is None else bool(chores), rule


def _pairs(points: Points, answer: Any) -> list[tuple[Any, Any]]:
    if is_readable(answer):
        body = table_of(answer).below_header()
        item, person = body.find(*ITEM), body.find(*PERSON)
        if item is None or person is None:
            raise InputError(f"{body.name}: {_SHAPES}")
        return list(zip(body.column(item), body.column(person), strict=True))
    people: Any = points.people
    if isinstance(answer, Mapping) and "bundles" in answer:
        people, answer = answer.get("people", people), answer["bundles"]
    try:
        if not isinstance(answer, Mapping):
            answer = dict(zip(people, answer, strict=True))
        if all(isinstance(person, str) for person in answer.values()):
            return list(answer.items())
        return [(item, person) for person, bundle in answer.items() for item in bundle]
    except (TypeError, ValueError):
        raise InputError(_SHAPES) from None


def _owners(points: Points, pairs: list[tuple[Any, Any]]) -> tuple[list[int], list[Finding]]:
    items, people = Names(points.items), Names(points.people)
    owners: dict[int, int] = {}
    faults = []
    for item, person in pairs:
        j, i = items.find(str(item)), people.find(str(person))
        if j is None and hasattr(item, "__index__") and 0 <= item < len(points.items):
            j = int(item)
        if j is None:
            faults.append(f"{quoted(str(item))} is not one of the items {listed(points.items)}.")
        elif i is None:
            faults.append(f"{quoted(str(person))} is not one of {listed(points.people)}.")
        elif j in owners:
            faults.append(f"{quoted(points.items[j])} is given twice.")
        else:
            owners[j] = i
    if missing := [item for j, item in enumerate(points.items) if j not in owners]:
        faults.append(f"Nobody gets {listed(missing)}.")
    return [owners[j] for j in sorted(owners)], list(map(Finding, dict.fromkeys(faults)))


def _misstated(answer: Any, given: Division) -> Iterator[Finding]:
    if not isinstance(answer, Mapping) or not isinstance(answer.get("maximin_shares"), list):
        return
    people = Names(given.people)
    for name, stated in zip(
        answer.get("people", given.people), answer["maximin_shares"], strict=False
    ):
        if (i := people.find(str(name))) is not None:
            low, high = given.share_lower_bounds[i], given.share_upper_bounds[i]
            number = stated if isinstance(stated, int | float) else math.nan
            if not low * (1 - 1e-6) <= number <= high * (1 + 1e-6):
                share = f"{given.maximin_shares[i]:.12g}"
                yield Finding(
                    f"The maximin share of {quoted(name)} is {share}, not {stated!r:.30}."
                )


def _remarks(given: Division) -> Iterator[Finding]:
    for i, person in enumerate(given.people):
        value, share = given.values[i], given.maximin_shares[i]
        if value > share if given.chores else value < share:
            message = f"{quoted(person)} gets {value:.12g} with a maximin share of {share:.12g}."
            yield Finding(message, person, gain=abs(share - value))
        if gain := max(given.envy[i]):
            other = given.people[given.envy[i].index(gain)]
            message = f"{quoted(person)} envies {quoted(other)} by {gain:.12g}."
            yield Finding(message, person, other, gain)


def _objection(given: Division, best: Division, bound: float | None) -> str | None:
    shown = "; ".join(
        f"{quoted(person)} gets {listed(bundle, 20) or 'nothing'}"
        for person, bundle in zip(best.people, best.bundles, strict=True)
    )
    if given.rule == "online":
        if given.guarantee is None:
            return "No online rule promises anything for goods among three or more people."
        if given.share_lower_bounds != given.share_upper_bounds:
            return None
        return f"The maximin ratio is {given.ratio:.6g}, but {given.guarantee:.6g} is promised."
    if bound is None:
        served = sum(value > 0 for value in best.values)
        return f"{counted(served, 'person', 'people')} could get something of value: {shown}."
    name = "Nash welfare" if given.rule == "nash_welfare" else "maximin ratio"
    ours, theirs = (
        (each.nash_welfare if given.rule == "nash_welfare" else each.ratio) or 0.0
        for each in (best, given)
    )
    if ours < theirs if given.chores else ours > theirs:
        return f"The {name} is {theirs:.6g}, but it is {ours:.6g} if {shown}."
    return None
