"""`regretless locate`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from cyclopts import Parameter

from regretless._core.result import Result
from regretless._io import answers
from regretless._io.flags import QUESTION, File, Flag, Job, Reading, Seed, given
from regretless.sharing._locations import audit_mechanism, locate
from regretless.sharing._locations.people import read_people

VERIFY = """Audit a location from anywhere: does it follow the rule, and what does it lose?

The answer is the JSON or CSV that locate writes, or a table with a row of coordinates per site.
--tol is a distance, by default 1e-4 of the range.
"""


@Parameter(name="*", group=QUESTION)
@dataclass(frozen=True, kw_only=True)
class Terms:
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


def command(
    file: File,
    /,
    *,
    terms: Terms = Terms(),
    audit: Flag = False,
    seed: Seed = 0,
    reading: Reading = Reading(),
) -> Job:
    """Place a facility fairly, and say how far that is from the best place.

    Parameters
    ----------
    file
        A row per person: a name if you like, and one or more coordinates. "-" is standard input.
    audit
        Also search the rule, on these positions, for a profitable lie or a broken axiom.
    seed
        Fixes the order of the audit's search.
    """
    flags = given(terms)
    columns = flags.pop("columns").split(",") if "columns" in flags else None
    people = read_people(file, columns=columns, **given(reading))

    def ask(time_limit: float | None, progress: Any) -> Result[Any]:
        result = locate(people, time_limit=time_limit, progress=progress, **flags)
        if not audit:
            return result
        shared = {name: flags[name] for name in ("range", "distance", "fairness") if name in flags}
        left = time_limit and max(time_limit - result.seconds, min(time_limit, 0.1))
        found = audit_mechanism(result.method, people, time_limit=left, rng=seed, **shared)
        return replace(result, _more={"audit": found})

    return Job(ask, partial(answers.audit, "locate", people, **flags), people.notes)
