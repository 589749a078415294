"""`locate`: place a facility by a rule, and say how far that is from the best."""

from collections.abc import Callable, Sequence
from typing import Any

from regretless._core.clock import time_left, within
from regretless._core.question import Question
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Verdict
from regretless._io.options import MAX_CELLS
from regretless._numerics.arrays import Floats, frozen
from regretless.sharing._locations.checker import AXIOMS
from regretless.sharing._locations.judging import (
    check,
    judge,
    ratio_of,
    rounding_of,
    setting_of,
    unfairness,
)
from regretless.sharing._locations.mechanisms import audit_mechanism
from regretless.sharing._locations.methods import METHODS
from regretless.sharing._locations.model import Outcome, Placement, Setting
from regretless.sharing._locations.people import read_people
from regretless.sharing._locations.view import MEANING, view

__all__ = ["Placement", "audit_mechanism", "locate"]


_OPTIMAL = 1e-7


def locate(
    positions: Any,
    *,
    rule: str = "median",
    range: tuple[float, float] | None = None,
    objective: str | None = None,
    distance: str = "euclidean",
    fairness: str | None = None,
    capacities: Sequence[int] | None = None,
    columns: Sequence[str] | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Result[Placement]:
    """Place a facility by a rule, with a checked bound on what it loses against the best place.

    Parameters
    ----------
    positions
        A number or a row of coordinates per person: a sequence, a mapping from names, a
        DataFrame or a file's name.
    rule
        "median", "uniform_phantom", "mid_or_nearest", "nash_welfare", "gini", "inner_point",
        "unwanted" or "unwanted_lottery".
    range
        The interval in which the facility may stand. All rules but the median and InnerPoint need
        it, and it must not depend on the reports.
    objective
        What to judge by, if not the rule's own: "total_distance", "largest_distance",
        "total_utility", "nash_welfare" (the geometric mean of the utilities) or "equality"
        (1 less their Gini index). A utility is 1 - distance / the range's length.
    distance
        "euclidean" or "manhattan". Between latitudes and longitudes, both are in km on the globe.
    fairness
        For "unwanted": "proportional" (the default) or the weaker "unanimous".
    capacities
        For "inner_point": the two facilities' sizes. Any but equal halves are refused.
    columns
        The columns of a table that hold the coordinates.
    time_limit
        Seconds, after which the searches for an optimum stop. The bound then holds but is wider,
        and "nash_welfare" and "gini" give the best site so far.
    decimal, sheet, max_cells
        How to read a file.

    Examples
    --------
    >>> found = locate([0, 0, 30], rule="uniform_phantom", range=(0, 30)).solution
    >>> found.locations.tolist(), round(found.ratio, 6), found.strategyproof
    ([10.0], 1.2, True)
    """
    people = read_people(
        positions, columns=columns, decimal=decimal, sheet=sheet, max_cells=max_cells
    )
    setting = setting_of(people, rule, range, objective, distance, fairness, capacities)
    run = Run(
        "locate", setting.rule.name, time_limit=time_limit, progress=progress, notes=people.notes
    )
    found = None
    with run.spending():
        found = _placed(setting)
    with within(0):  # After Ctrl-C, do without the searches.
        return run.conclude(found or _placed(setting))


def _placed(setting: Setting) -> Verdict[Placement]:
    people, distance = setting.people, setting.distance
    outcome = setting.rule.run(setting)
    verdict, certificate = judge(setting, outcome)
    travel = outcome.travel(people.points, distance)
    line = len(people.axes) == 1
    placement = Placement(
        locations=frozen(outcome.sites[:, 0] if line else outcome.sites),
        exact=tuple(outcome.exact) if outcome.exact else None,
        chances=tuple(outcome.chances) if outcome.chances else None,
        assignment=None if outcome.assignment is None else frozen(outcome.assignment),
        axes=people.axes,
        people=people.names,
        positions=people.points[:, 0] if line else people.points,
        distances=frozen(travel),
        _globe=people.globe,
        range=None if setting.ends is None else setting.range,
        objective=setting.objective,
        value=verdict.value,
        optimum=verdict.optimum,
        ratio=ratio_of(verdict),
        strategyproof=setting.rule.strategyproof and not people.globe,
        fair=_axioms_met(setting, outcome, travel),
    )
    finished = not setting.searches or time_left()
    if setting.rule.optimizes and setting.objective == setting.rule.objective:
        finished = verdict.loss <= _OPTIMAL
    return Verdict(placement, certificate, finished, verdict.loss)


def _axioms_met(setting: Setting, outcome: Outcome, travel: Floats) -> dict[str, bool]:
    people = setting.people
    if setting.ends is None or len(people.axes) > 1 or outcome.assignment is not None:
        return {}
    (low, high), tol = setting.range, rounding_of(people, setting.range)
    broken = dict(unfairness(people, travel, high - low, setting.rule.unwanted, tol))
    return {axiom: axiom not in broken for axiom in AXIOMS}


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)
