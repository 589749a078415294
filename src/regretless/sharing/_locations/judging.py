"""Vet a question, find the witnesses that the checker needs, and put its verdicts into words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.clock import time_left
from regretless._core.errors import InputError, number, whole
from regretless._core.question import spelled
from regretless._io.answers import OUT_OF_TIME, Answer
from regretless._io.labels import counted, key, quoted
from regretless._io.numbers import read_numbers
from regretless._io.options import flag, require_choice
from regretless._io.table import Table
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import as_numbers, round_up
from regretless._numerics.scales import dwarfed
from regretless.sharing._locations import checker, methods
from regretless.sharing._locations.checker import (
    AXIOMS,
    COSTS,
    WELFARES,
    claims,
    remoteness,
)
from regretless.sharing._locations.methods import RULES
from regretless.sharing._locations.model import Mechanism, Outcome, Setting, site_text
from regretless.sharing._locations.people import LARGEST, Globe, People, is_number, read_people

_RANGE = "--range LO HI (range=(LO, HI) in Python)"
_PRINTED = 1e-4
_DWARFED = 1e3


def setting_of(
    people: People,
    rule: str,
    ends: Any,
    objective: str | None = None,
    distance: str = "euclidean",
    fairness: str | None = None,
    capacities: Sequence[int] | None = None,
) -> Setting:
    """Refuse what a rule cannot do, and say what would work."""
    row, width = rule_named(rule), people.points.shape[1]
    objective = str(objective or row.objective).replace("-", "_")
    allowed = COSTS if row.name == "inner_point" else (*COSTS, *WELFARES)
    require_choice("objective", objective, ("remoteness",) if row.unwanted else allowed)
    require_choice("distance", str(distance), ("euclidean", "manhattan"))
    require_choice("fairness", fairness, ("proportional", "unanimous"))
    if fairness is not None and row.name != "unwanted":
        raise InputError(f'{flag("fairness")} applies only to the rule "unwanted".')
    user = f'The rule "{row.name}"' if row.name != "median" else f'The objective "{objective}"'
    if width > 1 and (row.name != "median" or objective in WELFARES):
        raise InputError(
            f"{user} is for people on a line, but they have {width} coordinates. "
            f"Choose one with {flag('columns')}, or use the median and a distance."
        )
    if width > 2 and (objective, distance) == ("largest_distance", "manhattan"):
        raise InputError("The largest Manhattan distance is judged only on a line or a plane.")
    if ends is None and (row.needs_range or objective in WELFARES):
        user = f'The rule "{row.name}"' if row.needs_range else f'The objective "{objective}"'
        raise InputError(
            f"{user} needs {_RANGE}: the interval in which the facility may stand. "
            "One taken from the people's reports could be gamed."
        )
    _require_capacities(row, len(people.names), capacities)
    fairness = fairness or ("unanimous" if row.name == "unwanted_lottery" else "proportional")
    metric = people.metric(distance)
    return Setting(people, row, checked_range(people, ends), objective, metric, fairness)


def rule_named(name: object) -> Mechanism:
    """Find a rule, spelled with hyphens or underscores."""
    require_choice("rule", spelled(name), list(RULES))
    return RULES[spelled(name)]


def checked_range(people: People, ends: Any) -> tuple[Any, Any] | None:
    """Validate an interval, which holds for every coordinate."""
    if ends is None:
        return None
    try:
        first, second = ends
    except (TypeError, ValueError):
        raise InputError(f"{_RANGE} takes two numbers, not {ends!r:.60}.") from None
    low, high = (number("Each end of the range", end, -LARGEST, LARGEST) for end in (first, second))
    if low >= high:
        raise InputError(f"The range runs from {low:.15g} to {high:.15g}. Make LO less than HI.")
    outside = np.argwhere((people.points < low) | (people.points > high))
    if len(outside):
        raise InputError(
            f"{quoted(people.names[outside[0, 0]])} is at {people.points[tuple(outside[0])]:.15g}, "
            f"outside the range {low:.15g} to {high:.15g}. Correct the position or widen the range."
        )
    return first, second


def _require_capacities(rule: Mechanism, count: int, capacities: Sequence[int] | None) -> None:
    if rule.name != "inner_point":
        if capacities is not None:
            raise InputError(f'{flag("capacities")} applies only to the rule "inner_point".')
        return
    given = [count // 2] * 2 if capacities is None else np.ravel(capacities).tolist()
    if count % 2 or [whole("A capacity", size) for size in given] != [count // 2] * 2:
        raise InputError(
            f"InnerPoint needs two equal facilities with no place to spare, but there are "
            f"{counted(count, 'person', 'people')}"
            + ("" if capacities is None else f" and capacities {given}")
            + ". With unequal sizes or spare places, no rule is at once anonymous, Pareto optimal "
            "and strategyproof (Walsh 2022)."
        )


def judge(setting: Setting, outcome: Outcome) -> tuple[checker.Verdict, Certificate]:
    """Compare an outcome with the optimum of the setting's objective."""
    measure = f"loss of {setting.objective.replace('_', ' ').replace('nash', 'Nash')}"
    if setting.rule.unwanted:
        verdict = _judge_unwanted(setting, outcome)
        return verdict, Certificate(measure, verdict.loss, "exact")
    points, objective, distance = setting.people.points, setting.objective, setting.distance
    travel = outcome.travel(points, distance)
    if outcome.assignment is not None:
        verdict = checker.judge_halves(points[:, 0], travel, objective)
    elif isinstance(distance, Globe):
        find = (
            methods.geometric_median if objective == "total_distance" else methods.enclosing_weights
        )
        best = find(distance.in_space(points))
        verdict = checker.judge_on_globe(points, travel, objective, distance, best)
    elif objective in checker.COSTS:
        witness = None
        if points.shape[1] > 1 and distance == "euclidean":
            total = objective == "total_distance"
            points = points if not total else _near_origin(points)
            witness = (methods.geometric_median if total else methods.enclosing_weights)(points)
        verdict = checker.judge_cost(points, travel, objective, distance, witness)
    else:
        line, site = setting.to_unit(points[:, 0]), float(setting.to_unit(outcome.sites[0, 0]))
        verdict = checker.judge_welfare(line, site, objective, _witness(setting, outcome, line))
    return verdict, Certificate(measure, verdict.loss, "numerical")


def _near_origin(points: Floats) -> Floats:
    """Remove a large offset, which would leave a witness few digits. Such differences are exact."""
    far = 2 * np.ptp(points, axis=0) <= np.abs(points[0])
    return np.asarray(points - np.where(far, points[0], 0))


def _witness(setting: Setting, outcome: Outcome, line: Floats) -> Floats:
    if outcome.witness is not None and setting.objective == setting.rule.objective:
        return outcome.witness
    if setting.objective == "equality":
        return methods.gini_optimum(line)[1]
    return np.array([methods.nash_optimum(line)] if setting.objective == "nash_welfare" else [])


def _judge_unwanted(setting: Setting, outcome: Outcome) -> checker.Verdict:
    line, low, high, denominator = setting.integers
    exact = outcome.exact or [Fraction(repr(site)) for site in outcome.sites[:, 0].tolist()]
    finer = int(np.lcm.reduce(np.array([site.denominator for site in exact], dtype=object)))
    sites = [int(site * denominator * finer) for site in exact]
    value = remoteness(line * finer, sites, outcome.chances or [Fraction(1)]) / finer / denominator
    best = max(remoteness(line, [end], [Fraction(1)]) for end in (low, high)) / denominator
    return checker.Verdict(float(value), float(best), round_up(max(Fraction(), best - value)))


def ratio_of(verdict: checker.Verdict) -> float:
    """Return how many times worse than the optimum a value is."""
    small, large = sorted(verdict[:2])
    return 1.0 if small == large else large / small if small else float("inf")


def unfairness(
    people: People, travel: Floats, length: float, unwanted: bool, tol: float
) -> Iterator[tuple[str, Finding]]:
    """Yield each broken axiom of a line, naming the person who is wronged most."""
    order = np.argsort(people.points[:, 0], kind="stable")
    line, travel = people.points[order, 0] - people.points.min(), travel[order]
    for axiom, title in AXIOMS.items():
        owed = claims(line, length / len(line) / (2 if unwanted else 1), axiom)
        due = owed if unwanted else length - owed
        wrongs = due - travel if unwanted else travel - due
        worst = int(wrongs.argmax())
        if wrongs[worst] > tol:
            name = people.names[order[worst]]
            message = (
                f"It breaks {title}: {quoted(name)} is {travel[worst]:.6g} away, "
                f"and is owed {'at least' if unwanted else 'at most'} {due[worst]:.6g}."
            )
            yield axiom, Finding(message, name, None, float(wrongs[worst]))


def scale_of(people: People, ends: tuple[float, float] | None) -> float:
    """Return the length against which a difference counts as small."""
    if ends is not None:
        return float(ends[1]) - float(ends[0])
    return float(
        np.ptp(people.flat(people.points), axis=0).max() or np.abs(people.points).max() or 1.0
    )


def rounding_of(people: People, ends: tuple[float, float] | None) -> float:
    """Return a distance that floating point may have made up."""
    return 1e-9 * scale_of(people, ends) + 1e-15 * float(np.abs(people.points).max())


def check(
    problem: Any,
    answer: Answer,
    *,
    tol: float | None,
    rule: str | None = None,
    range: tuple[float, float] | None = None,
    objective: str | None = None,
    distance: str = "euclidean",
    fairness: str | None = None,
    capacities: Sequence[int] | None = None,
    columns: Sequence[str] | None = None,
) -> Audit:
    """Say whether an answer follows a rule, and bound its loss whether it does or not.

    The answer is a location or a list of them, a result of `locate`, its JSON or a file. The rule
    defaults to the one that the answer names, else the median. The range is never taken from
    the answer. `tol` is a distance. The default allows for printed rounding: 1e-4 of the range
    without far outliers, or of the median travel if that is more.
    """
    people, rule = (
        read_people(problem, columns=columns),
        rule or answer.stated("method") or "median",
    )
    setting = setting_of(people, rule, range, objective, distance, fairness, capacities)
    ours = setting.rule.run(setting)
    length = _in_play(setting, ours)
    slack = (_PRINTED * length if tol is None else tol) + rounding_of(setting.people, (0, length))
    with answer.reading():
        theirs = _well_formed(setting, answer, ours, slack)
    verdict, certificate = judge(setting, theirs)
    faults = list(_faults(setting, theirs, ours, slack))
    if setting.rule.optimizes and not time_left():  # Our site may not be the rule's.
        faults = [OUT_OF_TIME]
    worth = (
        f"Its {setting.objective.replace('_', ' ')} is {verdict.value:.6g}, and no location "
        f"betters {verdict.optimum:.6g}: a ratio of {ratio_of(verdict):.6g} and a loss of at most "
        f"{format_bound(verdict.loss)}."
    )
    conclusion = f"The answer {'does not follow' if faults else 'follows'} the rule."
    return Audit(certificate, not faults, (*faults, Finding(worth)), _conclusion=conclusion)


def _in_play(setting: Setting, ours: Outcome) -> float:
    """Return the range, or the usual travel if a few positions dwarf the gaps among the others."""
    people, whole = setting.people, scale_of(setting.people, setting.ends)
    flat = people.flat(people.points)
    cores = [dwarfed(np.append(axis, setting.ends or ()), _DWARFED) for axis in flat.T]
    widths = (core[1] if core else np.ptp(axis) for core, axis in zip(cores, flat.T, strict=True))
    usual = np.median(ours.travel(people.points, setting.distance))
    return min(whole, float(max(*widths, usual))) if any(cores) else whole


def _read(table: Table) -> dict[str, Any]:
    keys = [""] * table.width
    if not any(map(is_number, table.row(0))):
        keys, table = list(map(key, table.row(0))), table.below_header()
    odds = [c for c, title in enumerate(keys) if title in ("chance", "probability")]
    places = [c for c, title in enumerate(keys) if c not in odds and title != "facility"]
    places = [c for c in places if is_number(table.cells[0, c])] or places
    (sites, *chances), _ = read_numbers([table[:, part] for part in (places, odds) if part])
    return {"locations": sites.floats, "chances": chances[0].floats if chances else None}


def _well_formed(setting: Setting, answer: Answer, ours: Outcome, tol: float) -> Outcome:
    stated = _read(answer.table()) if answer.is_table else answer.data
    stated = stated if isinstance(stated, Mapping) else {"locations": stated}
    if stated.get("locations") is None:
        raise InputError('The answer has no "locations".')
    sites = as_numbers(stated["locations"], "The answer").floats
    if sites.size != ours.sites.size or not (np.abs(sites) <= 1e150).all():
        count, width = ours.sites.shape
        raise InputError(f"The answer must have {count} location(s) of {width} finite number(s).")
    sites = sites.reshape(ours.sites.shape)
    order = np.argsort(sites[:, 0])
    if setting.ends is not None:
        low, high = setting.range
        if sites.min() < low - tol or sites.max() > high + tol:
            raise InputError(f"The answer is outside the range {low:.15g} to {high:.15g}.")
        sites = np.clip(sites, low, high)
    chances = None
    if ours.chances is not None:
        given = stated.get("chances")
        odds = as_numbers([] if given is None else given, "The chances").floats.ravel()
        if len(odds) != len(sites) or not (odds.min() >= 0 and abs(odds.sum() - 1) <= _PRINTED):
            raise InputError('A lottery needs "chances", one per location, that add up to 1.')
        parts = list(map(Fraction, odds[order].tolist()))
        chances = [part / sum(parts) for part in parts]
    given = stated.get("assignment")
    assignment = ours.assignment
    if assignment is not None and given is not None:
        used = as_numbers(given, "The assignment").floats
        if not np.array_equal(np.sort(used, axis=None), np.sort(assignment)):
            raise InputError("The assignment must send half of the people to 0 and half to 1.")
        assignment = np.argsort(order)[used.ravel().astype(np.int64)]
    return Outcome(sites[order], chances, assignment, witness=ours.witness)


def _faults(setting: Setting, theirs: Outcome, ours: Outcome, tol: float) -> Iterator[Finding]:
    people, rule = setting.people, setting.rule
    travel, due = (o.travel(people.points, setting.distance) for o in (theirs, ours))
    broken: dict[str, Finding] = {}
    if setting.ends is not None and (rule.unwanted or rule.name == "uniform_phantom"):
        length = scale_of(people, setting.ends)
        broken = dict(unfairness(people, travel, length, rule.unwanted, tol))
    if setting.fairness in broken:
        yield broken[setting.fairness]
    if rule.name == "median":  # With an even number of people, any site between the two is one.
        upper = np.sort(people.flat(people.points), axis=0)[len(travel) // 2]
        lower, site = people.flat(ours.sites), people.flat(theirs.sites)
        follows = bool(((site >= lower - tol) & (site <= upper + tol)).all())
    elif rule.name == "unwanted":
        follows = setting.fairness not in broken and travel.mean() >= due.mean() - tol
    elif rule.name == "gini":
        follows = _ties(replace(setting, objective=rule.objective), theirs, ours, tol)
    else:
        follows = max(np.abs(theirs.sites - ours.sites).max(), np.abs(travel - due).max()) <= tol
    if not follows:
        sites = (" or " if ours.chances else " and ").join(map(site_text, ours.sites))
        odds = f", with chances {' and '.join(map(str, ours.chances))}" if ours.chances else ""
        message = f'It does not follow the rule "{rule.name}", which gives {sites}{odds}.'
        yield Finding(message, None, sites)


def _ties(setting: Setting, theirs: Outcome, ours: Outcome, tol: float) -> bool:
    """Whether the answer is an optimum other than ours, to within what `tol` is worth there."""
    if np.abs(theirs.sites - ours.sites).max() <= tol:
        return True
    near = (np.clip(theirs.sites + step, *setting.range) for step in (0, -tol, tol))
    here, *around = (judge(setting, replace(theirs, sites=site))[0] for site in near)
    return here.loss <= 1e-9 + max(abs(verdict.value - here.value) for verdict in around)
