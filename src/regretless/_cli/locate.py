"""`regretless locate`, and `verify` for its answers."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

from regretless import sharing
from regretless._cli import options, stopwatch
from regretless._cli.exits import Exit
from regretless._cli.options import File, Output, Reading
from regretless._cli.share.audits import deliver
from regretless._cli.terminal import (
    SEE_ALL,
    complain,
    progress_bar,
    say,
    short_fraction,
    show_table,
)
from regretless._core.certificate import Audit
from regretless._core.driver import Interrupted
from regretless._core.result import Result
from regretless._report.sharing import locations as words
from regretless._io.display import amount
from regretless.sharing._locations.audit import audit as audit_answer
from regretless.sharing._locations.people import People, read_people

_MOST_PEOPLE = 20
_Seconds = Annotated[float | None, Parameter(group=options.SEARCH)]
_Unused = Parameter(show=False)


@Parameter(name="*", group=options.QUESTION)
@dataclass(frozen=True, kw_only=True)
class Question:
    """What to place, and how to judge it.

    Parameters
    ----------
    rule
        median (the default), uniform-phantom, mid-or-nearest, nash-welfare, gini, inner-point,
        unwanted or unwanted-lottery.
    range
        LO HI: the interval in which the facility may stand. All but median and inner-point need it.
    objective
        Judge by total-distance, largest-distance, total-utility, nash-welfare or equality.
    distance
        euclidean (the default) or manhattan.
    fairness
        For an unwanted facility: proportional (the default) or unanimous.
    capacities
        The sizes of inner-point's two facilities.
    columns
        The columns that hold the coordinates, joined by commas.
    """

    rule: str | None = None
    range: tuple[float, float] | None = None
    objective: str | None = None
    distance: str | None = None
    fairness: str | None = None
    capacities: tuple[int, int] | None = None
    columns: str | None = None

    def read(self, path: str, reading: Reading) -> tuple[People, dict[str, Any]]:
        """Return the people, and the other flags as keyword arguments."""
        flags = options.given(self)
        columns = flags.pop("columns").split(",") if self.columns is not None else None
        return read_people(path, columns=columns, **options.given(reading)), flags


def locate(
    file: File,
    /,
    *,
    question: Question = Question(),
    audit: Annotated[bool, Parameter(group=options.QUESTION)] = False,
    time_limit: _Seconds = None,
    seed: Annotated[int, Parameter(group=options.SEARCH)] = 0,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Place a facility fairly, and say how far that is from the best place.

    Parameters
    ----------
    file
        A row per person: a name if you like, and one or more coordinates. "-" is standard input.
    audit
        Also search the rule, on these positions, for a profitable lie or a broken axiom.
    time_limit
        Seconds, after which the searches stop and the bound reached is printed.
    seed
        Fixes the order of the audit's search.
    """
    options.require_amounts(time_limit=time_limit, seed=seed)
    output.prepare(file)
    people, flags = question.read(file, reading)
    for note in people.notes:
        complain(note, "note")
    result: Result[sharing.Placement]
    limit, searched = stopwatch.remaining(time_limit), None
    try:
        with progress_bar(None, limit) as bar:
            result = sharing.locate(people, time_limit=limit, progress=bar, **flags)
    except Interrupted as interrupt:
        result, audit = interrupt.result, False  # type: ignore[assignment]
    if audit:
        names = "range", "distance", "fairness"
        shared: dict[str, Any] = {name: flags[name] for name in names if name in flags}
        shared |= {"time_limit": stopwatch.remaining(time_limit), "rng": seed}
        searched = sharing.audit_mechanism(result.method, people, **shared)
    extra: dict[str, Any] = {} if searched is None else {"audit": searched.to_dict()}
    extra["read_as"] = list(people.notes)
    output.deliver(
        lambda: result.to_dict() | extra,
        result.solution._rows,
        lambda: _show(result, searched),
        lambda: words.location_page(result, searched, people.notes),
    )
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED


def _show(result: Result[sharing.Placement], searched: Audit | None) -> None:
    found = result.solution
    say(words.headline(found) + ".")
    if found.exact and any(site.denominator > 1 for site in found.exact):
        say(f"Exactly: {' or '.join(map(short_fraction, found.exact))}.")
    say()
    points = found.positions.reshape(len(found.people), -1)
    spread = float(found.distances.max() if found.unit else np.ptp(points, axis=0).max())
    header = ["Person", *found.axes, "Expected distance" if found.chances else "Distance"]
    header[-1] += f" ({found.unit})" * bool(found.unit)
    rows = [
        [name, *(f"{value:.15g}" for value in point), amount(way, spread)]
        for name, point, way in zip(
            found.people[:_MOST_PEOPLE], points, found.distances, strict=False
        )
    ]
    if found.assignment is not None:
        header.append("Uses")
        for row, site in zip(rows, found.assignment, strict=False):
            row.append(f"{found.locations[site]:.15g}")
    show_table(header, rows, labels=1)
    if len(points) > _MOST_PEOPLE:
        say(f"... and {len(points) - _MOST_PEOPLE:,} more. {SEE_ALL}")
    say()
    for finding in () if searched is None else searched.findings:
        say(f"Audit: {finding}")
    for line in (*words.properties(result), words.promise(result)):
        say(line)


def verify(
    problem: File,
    answer: File,
    /,
    *,
    question: Question = Question(),
    tol: options.Amount = None,
    time_limit: _Seconds = None,
    audit: Annotated[bool, _Unused] = False,
    seed: Annotated[int, _Unused] = 0,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Audit a location from anywhere: does it follow the rule, and what does it lose?

    Parameters
    ----------
    problem
        The people's positions.
    answer
        The JSON or CSV that locate writes, or a table with a row of coordinates per site.
    tol
        How far off the answer may be, as a distance. The default is 1e-4 of the range.
    time_limit
        Seconds to search for the optimum.
    """
    options.require_amounts(tol=tol, time_limit=time_limit)
    output.prepare(problem, answer)
    people, flags = question.read(problem, reading)
    limit = stopwatch.remaining(time_limit)
    found = audit_answer(people, answer, tol=tol, time_limit=limit, **flags)
    conclusion = f"The answer {'follows' if found.passed else 'does not follow'} the rule."
    return deliver("locate", found, conclusion, words.MEANING, output, people.notes)
