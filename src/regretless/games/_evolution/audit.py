"""Auditing a path, or a claim that mixes are stable, from anywhere."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.errors import InputError
from regretless._io.answers import Answer, rounding_radius
from regretless._io.labels import Names, counted, is_id, key, listed, position_of, quoted
from regretless._io.numbers import read_numbers
from regretless._io.table import Table, read_booleans
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless._numerics.exact import as_numbers
from regretless.games._evolution import solving
from regretless.games._evolution.checker import paths, stability
from regretless.games._evolution.methods import PATH
from regretless.games._evolution.model import TestedMix, titles
from regretless.games._evolution.populations import (
    Field,
    Populations,
    State,
    populations_of,
    state_of,
)
from regretless.games._evolution.view import MEANINGS, in_words, why_unstable
from regretless.games._formats.answers import read_answer

_MOST_TIMES = 200_000
_LEADS = ("time", "t", "stable")
_SHARES = ("share", "probability", "frequency")


class _Path(NamedTuple):
    times: Floats
    shares: Floats
    """A row per time, with the populations side by side."""
    decimals: int | None = None


class _Claim(NamedTuple):
    shares: Any
    stable: bool = True
    mutant: Any = None


class _Claims(NamedTuple):
    claims: list[_Claim]
    complete: bool = False
    decimals: int | None = None


def check(
    game: Any,
    answer: Answer,
    *,
    question: str,
    tol: float | None,
    start: Any = None,
    duration: float | None = None,
    mix: Any = None,
    populations: int | None = None,
    matrix: str | None = None,
    decimals: int | None = None,
    decimal: str | None = None,
) -> Audit:
    """Judge whichever the answer holds, a path or mixes, unless the terms ask for the other."""
    problem = populations_of(game, populations, matrix, answer.data)
    first = None if start is None else state_of(problem, start, "The start")
    wants_path = question == "replicator" or first is not None or duration is not None
    unused: list[str] = []
    with answer.reading():
        given = _read(problem, answer, decimal, unused)
        if isinstance(given, _Path) and (question == "stable_strategies" or mix is not None):
            raise InputError("The answer is a path, not a mix.")
        if wants_path and not isinstance(given, _Path):
            raise InputError("The answer is no path. That has a time, and the shares at that time.")
    radius = rounding_radius(given.decimals if decimals is None else decimals, tol)
    if isinstance(given, _Path):
        found = _audit_path(problem, answer, given, first, duration, tol, radius)
    else:
        radius = max(radius, solving.FLOAT_ROUNDING) if tol is None else tol
        found = _audit_mixes(problem, answer, given, mix, radius)
    meaning = MEANINGS[found.certificate.measure]
    findings = (
        *found.findings,
        *(Finding(f"The column {quoted(own)} was not used.") for own in unused),
    )
    return replace(found, findings=findings, _problem=problem.game, _meaning=meaning)


def _audit_path(
    problem: Populations,
    answer: Answer,
    path: _Path,
    start: State | None,
    duration: float | None,
    tol: float | None,
    radius: float,
) -> Audit:
    """Bound the distance to a path of our own, and that one's to the exact solution."""
    times, allowed = path.times, solving.TOLERANCE + radius if tol is None else tol
    with answer.reading():
        if not (np.isfinite(np.column_stack(path[:2])).all() and 0 < len(times) <= _MOST_TIMES):
            raise InputError(f"A path needs finite numbers, at 1 to {_MOST_TIMES:,} times.")
        if times[0] < 0 or (np.diff(times) <= 0).any():
            raise InputError("The times must be 0 or more, and each later than the one before.")
    if start is None and times[0]:
        raise InputError("The path has no shares at time 0. Give them with --start (start=).")
    with answer.reading():
        start = start or state_of(problem, _split(problem, path.shares[0]), "The start", allowed)
    field = Field(problem, start)
    solving.require_span(field, times[-1])
    grid = np.union1d([0, *times], np.arange(0, times[-1], solving.STEP / field.rate))
    *_, logs = field.first, *PATH.run(field, grid)
    exact, errors = (part[grid.searchsorted(times)] for part in paths.enclosure(field, grid, logs))
    gaps = np.abs(path.shares - exact)
    bound = float((gaps.max(axis=1) + errors).max()) * (1 + 4 * ROUNDOFF)
    faults = []
    for at in np.flatnonzero(gaps.max(axis=1) - errors > allowed)[:1]:
        name = titles(problem.names, problem.actions)[worst := int(gaps[at].argmax())]
        said = f"is {exact[at, worst]:.9g}, to within {format_bound(errors[at])}, not"
        message = f"At time {times[at]:g}, the share of {quoted(name)} {said}"
        faults.append(Finding(f"{message} {path.shares[at, worst]:.9g}.", alternative=name))
    if duration is not None and abs(times[-1] - duration) > 1e-9 * duration:
        faults.append(Finding(f"The path ends at time {times[-1]:g}, not {duration:g}."))
    undecided = not faults and bound > allowed
    if undecided:
        until = times[np.argmax(gaps.max(axis=1) + errors > allowed)]
        faults.append(Finding(f"From time {until:g}, the exact path is not known closely enough."))
    said = f"every share is within {format_bound(bound)} of the exact path's."
    if faults and not undecided:
        said = "Failed: this is not the exact path over the time asked for."
    else:
        said = f"{'Undecided' if undecided else 'Passed'}: {said}"
    rounded = not faults and bound > allowed - radius
    findings = (
        *faults,
        *[Finding("The answer is rounded, and the exact path rounds to it.")] * rounded,
    )
    certificate = Certificate(paths.MEASURE, bound, "numerical")
    return Audit(certificate, not faults, findings, undecided, _conclusion=said)


def _audit_mixes(
    problem: Populations, answer: Answer, given: _Claims, asked: Any, radius: float
) -> Audit:
    verdicts, faults, remarks = [], [], []
    for claim in given.claims:
        with answer.reading():
            state = state_of(problem, claim.shares, "The mix", radius)
            mutant = None if claim.mutant is None else state_of(problem, claim.mutant, "The mutant")
        verdict, rounded = solving.tested(problem, state, radius if claim.stable else 0.0)
        verdicts.append(verdict)
        remarks += rounded
        name = in_words(problem, verdict.shares)
        if claim.stable and not verdict.stable:
            faults.append(f"{name} is not stable. {why_unstable(problem, verdict)}")
        elif verdict.stable and not claim.stable:
            faults.append(f"{name} is stable, though the answer says that it is not.")
        elif mutant is not None and stability.invasion(problem, state, mutant) is None:
            faults.append(f"The answer's mutant is no witness against {name}.")
    wanted: list[TestedMix] = []
    if asked is not None:
        wanted.append(
            solving.tested(problem, state_of(problem, asked, "The mix", radius), radius)[0]
        )
    elif given.complete:
        solving.list_stable(problem, wanted.append)
    held = {verdict.shares for verdict in verdicts}
    for lacking in (one for one in wanted if one.shares not in held):
        if asked is None or not any(_alike(lacking.shares, one.shares) for one in verdicts):
            stable = ", which is stable" * lacking.stable
            faults.append(f"The answer leaves out {in_words(problem, lacking.shares)}{stable}.")
    complete = given.complete and asked is None and not faults
    stable = counted(sum(one.stable for one in verdicts), "mix", "mixes")
    said = f"Passed: every verdict is right, with {stable} stable{' and no other' * complete}."
    return Audit(
        solving.counted_unstable(verdicts, complete),
        not faults,
        tuple(map(Finding, (*faults, *remarks))),
        _conclusion="Failed: in exact arithmetic, the answer is wrong." if faults else said,
    )


def _alike(first: Any, second: Any) -> bool:
    """Whether two states differ by no more than floats would."""
    one, other = (as_numbers(np.hstack(own), "The mix").floats for own in (first, second))
    return bool(np.abs(one - other).max() <= solving.FLOAT_ROUNDING)


def _split(problem: Populations, row: Any) -> list[Any]:
    return np.split(row, np.cumsum(list(map(len, problem.actions)))[:-1])


def decimals_in(texts: Iterable[str]) -> int | None:
    """Return how many decimal places shares were written with, unless some are not decimals."""
    found = [re.fullmatch(r"\s*\d*(?:[.,](\d*))?\s*", text) for text in texts]
    places = [len(one[1] or "") for one in found if one]
    return max(places) if places and all(found) else None


def _read(
    problem: Populations, answer: Answer, decimal: str | None, unused: list[str]
) -> _Path | _Claims:
    """Take our own table or JSON, a bare mix, or a profile as for a Nash equilibrium."""
    data = None if answer.is_table else answer.data
    if answer.is_table:
        if (found := _from_table(problem, answer.table(), decimal, unused)) is not None:
            return found
    elif isinstance(data, Mapping) and ({"times", "shares"} <= data.keys() or "mixes" in data):
        try:
            return _from_json(problem, data, bool(answer.path))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            detail = f" {error}" if isinstance(error, InputError) else ""
            raise InputError(f"The answer is not in the form that --json gives.{detail}") from None
    elif problem.single and not _is_profile(problem, data):
        values = data.values() if isinstance(data, Mapping) else np.ravel(np.array(data, object))
        return _Claims(
            [_Claim(data)], False, decimals_in(map(str, values)) if answer.path else None
        )
    profiles = read_answer(answer, problem.game, decimal=decimal)
    claims = []
    for profile in profiles:
        mixes = [own.floats if own.source is None else own for own in profile.strategies]
        if problem.single and not _alike(*([own.floats] for own in profile.strategies)):
            raise InputError("The two players' mixes differ, but one population has only one mix.")
        claims.append(_Claim(mixes[0] if problem.single else mixes))
    return _Claims(claims, not claims, profiles[0].decimals if profiles else None)


def _is_profile(problem: Populations, data: Any) -> bool:
    if isinstance(data, Mapping):
        names = {"strategies", "equilibria", *problem.game._player_names}
        return bool(data.keys() & names - set(problem.actions[0]))
    is_pair = isinstance(data, list | tuple | np.ndarray) and np.iterable(data) and len(data) == 2
    return is_pair and all(np.iterable(own) and not isinstance(own, str) for own in data)


def _from_json(problem: Populations, data: Mapping[str, Any], printed: bool) -> _Path | _Claims:
    """Shares are matched by name where the answer has names, and else by position."""
    names = data.get("actions", problem.actions)
    if list(map(len, names)) != list(map(len, problem.actions)):
        raise InputError("Its populations, or their actions, are not those of the game.")
    pairs = zip(problem.actions, names, strict=True)
    orders = [
        [position_of(a, list(map(str, theirs)), "action") for a in own] for own, theirs in pairs
    ]

    def ordered(parts: Any) -> Iterator[Any]:
        for part, order in zip(parts, orders, strict=True):
            if np.shape(part)[-1] != len(order):
                raise InputError("It needs a share for each action.")
            yield np.array(part)[..., order]

    if "mixes" not in data:
        times = as_numbers(data["times"], "The times").floats
        shares = as_numbers(np.hstack(list(ordered(data["shares"]))), "The shares").floats
        if shares.ndim != 2 or times.shape != shares.shape[:1]:
            raise InputError("It needs a row of shares for each time.")
        return _Path(times, shares, decimals_in(map(str, shares.flat)) if printed else None)
    claims = []
    for one in data["mixes"]:
        floats, exact = (list(ordered(one.get(own, one["shares"]))) for own in ("shares", "exact"))
        if not _alike(floats, exact) or not isinstance(one.get("stable", True), bool):
            raise InputError('"exact" must agree with "shares", and "stable" be true or false.')
        mutant = one.get("mutant") and list(ordered(one["mutant"]))
        claims.append(_Claim(exact, one.get("stable", True), mutant))
    return _Claims(claims, bool(data.get("complete", not claims)))


def _from_table(
    problem: Populations, table: Table, decimal: str | None, unused: list[str]
) -> _Path | _Claims | None:
    """Read a row or a column per action, and collect the titles of the columns that are not used.

    Columns of actions may have one for the time or the verdict beside them. None if it is neither.
    """
    wanted, header = titles(problem.names, problem.actions), table.row(0)
    keys, columns = list(map(key, header)), range(table.width)
    if problem.single and table.height == len(wanted) + 1 and keys[0] not in _LEADS:
        for names in columns:
            rows = [
                at + 1 for at in map(Names(table.column(names)[1:]).find, wanted) if at is not None
            ]
            rest = [at for at in columns if at != names]
            shares = rest if len(rest) == 1 else [at for at in rest if keys[at] in _SHARES]
            if len(set(rows)) == len(wanted) and len(shares) == 1:
                unused += [header[at] for at in rest if at not in shares]
                mix = read_numbers([cells := table[rows, shares]], decimal)[0][0].fractions()
                return _Claims([_Claim(mix.ravel())], False, decimals_in(cells.column(0)))
    first = int(keys[0] in _LEADS and table.width > len(wanted))  # An action may be "time" too.
    found = [first + at for at in map(Names(header[first:]).find, wanted) if at is not None]
    rest = [at for at in columns if at not in found and not is_id(header[at])]
    leads = [at for at in rest if keys[at] in _LEADS]
    if len(set(found)) < len(wanted) or len(leads) != bool(rest):
        if leads:
            raise InputError(f"{table.name} needs a column time or stable, and {listed(wanted)}.")
        return None
    unused += [header[at] for at in rest if at not in leads]
    is_path = any(keys[at] != "stable" for at in leads)
    if table.height == 1 and not is_path:
        return _Claims([], True)
    body = table.below_header()
    places = decimals_in(body.cells[:, found].ravel().tolist())
    if is_path:
        times, path = read_numbers([body[:, leads], body[:, found]], decimal)[0]
        return _Path(times.floats.ravel(), path.floats, places)
    stable = read_booleans(body, leads[0]).tolist() if leads else [True] * body.height
    mixes = read_numbers([body[:, found]], decimal)[0][0].fractions()
    claims = [_Claim(_split(problem, mix), own) for mix, own in zip(mixes, stable, strict=True)]
    return _Claims(claims, False, places)
