"""Audit a location from anywhere against a rule."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Finding, format_bound, malformed
from regretless._core.errors import InputError, non_negative
from regretless._core.result import Result
from regretless._numerics.convert import as_numbers
from regretless._numerics.scales import dwarfed
from regretless._io.labels import key
from regretless._io.numbers import read_numbers
from regretless._io.reading import read_table
from regretless._io.source import open_source
from regretless.sharing._limits import OUT_OF_TIME, time_left, within
from regretless.sharing._locations.judging import (
    judge,
    ratio_of,
    rounding_of,
    scale_of,
    site_text,
    unfairness,
)
from regretless.sharing._locations.people import is_number, read_people
from regretless.sharing._locations.placement import Placement
from regretless.sharing._locations.rules import PLACE, Outcome
from regretless.sharing._locations.setting import Setting, setting_of

_PRINTED = 1e-4
_DWARFED = 1e3


def audit(
    problem: Any,
    answer: Any,
    *,
    rule: str | None = None,
    range: tuple[float, float] | None = None,
    objective: str | None = None,
    distance: str = "euclidean",
    fairness: str | None = None,
    capacities: Sequence[int] | None = None,
    columns: Sequence[str] | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
) -> Audit:
    """Say whether an answer follows a rule, and bound its loss whether it does or not.

    The answer is a location or a list of them, a result of `locate`, its JSON or a file. The rule
    defaults to the one that the answer names, else the median. The range is never taken from
    the answer. `tol` is a distance. The default allows for printed rounding: 1e-4 of the range
    without far outliers, or of the median travel if that is more.
    """
    people, stated = read_people(problem, columns=columns), _stated(answer)
    rule = rule or stated.get("method") or "median"
    setting = setting_of(people, rule, range, objective, distance, fairness, capacities)
    with within(time_limit):
        return _audit(setting, stated, non_negative("tol", tol))


def _in_play(setting: Setting, ours: Outcome) -> float:
    """Return the range, or the usual travel if a few positions dwarf the gaps among the others."""
    people, whole = setting.people, scale_of(setting.people, setting.ends)
    flat = people.flat(people.points)
    cores = [dwarfed(np.append(axis, setting.ends or ()), _DWARFED) for axis in flat.T]
    widths = (core[1] if core else np.ptp(axis) for core, axis in zip(cores, flat.T, strict=True))
    usual = np.median(ours.travel(people.points, setting.distance))
    return min(whole, float(max(*widths, usual))) if any(cores) else whole


def _audit(setting: Setting, stated: dict[str, Any], tol: float | None) -> Audit:
    ours = PLACE[setting.rule.name](setting)
    length = _in_play(setting, ours)
    slack = (_PRINTED * length if tol is None else tol) + rounding_of(setting.people, (0, length))
    try:
        theirs = _well_formed(setting, stated, ours, slack)
    except InputError as error:
        return malformed(error)
    verdict, certificate = judge(setting, theirs)
    faults = list(_faults(setting, theirs, ours, slack))
    if setting.rule.optimizes and not time_left():  # Our site may not be the rule's.
        faults = [OUT_OF_TIME]
    worth = (
        f"Its {setting.objective.replace('_', ' ')} is {verdict.value:.6g}, and no location "
        f"betters {verdict.optimum:.6g}: a ratio of {ratio_of(verdict):.6g} and a loss of at most "
        f"{format_bound(verdict.loss)}."
    )
    return Audit(certificate, not faults, (*faults, Finding(worth)))


def _stated(answer: Any) -> dict[str, Any]:
    if isinstance(answer, str | os.PathLike):
        answer = _read(answer)
    if isinstance(answer, Result | Placement):
        answer = answer.to_dict()
    if not isinstance(answer, Mapping):
        return {"locations": answer}
    inner = answer.get("solution")
    return {**answer, **inner} if isinstance(inner, Mapping) else dict(answer)


def _read(path: str | os.PathLike[str]) -> Any:
    source = open_source(path)
    if source.opening.startswith(("{", "[")):
        try:
            return json.loads(source.text())
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source.name} is not JSON, or was cut short ({error}).") from None
    table = read_table(source)
    keys = [""] * table.width
    if not any(map(is_number, table.row(0))):
        keys, table = list(map(key, table.row(0))), table.below_header()
    odds = [c for c, title in enumerate(keys) if title in ("chance", "probability")]
    places = [c for c, title in enumerate(keys) if c not in odds and title != "facility"]
    places = [c for c in places if is_number(table.cells[0, c])] or places
    (sites, *chances), _ = read_numbers([table[:, part] for part in (places, odds) if part])
    return {"locations": sites.floats, "chances": chances[0].floats if chances else None}


def _well_formed(setting: Setting, stated: dict[str, Any], ours: Outcome, tol: float) -> Outcome:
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
