"""Find the witnesses that the checkers need, and put their verdicts into words."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from regretless._core.certificate import Certificate, Finding
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import round_up
from regretless._io.labels import quoted
from regretless.sharing._checkers import places
from regretless.sharing._checkers.axioms import AXIOMS, claims, remoteness
from regretless.sharing._checkers.globe import Globe
from regretless.sharing._checkers.places import Verdict
from regretless.sharing._locations import optima
from regretless.sharing._locations.people import People
from regretless.sharing._locations.rules import Outcome
from regretless.sharing._locations.setting import Setting


def judge(setting: Setting, outcome: Outcome) -> tuple[Verdict, Certificate]:
    """Compare an outcome with the optimum of the setting's objective."""
    measure = f"loss of {setting.objective.replace('_', ' ').replace('nash', 'Nash')}"
    if setting.rule.unwanted:
        verdict = _judge_unwanted(setting, outcome)
        return verdict, Certificate(measure, verdict.loss, "exact")
    points, objective, distance = setting.people.points, setting.objective, setting.distance
    travel = outcome.travel(points, distance)
    if outcome.assignment is not None:
        verdict = places.judge_halves(points[:, 0], travel, objective)
    elif isinstance(distance, Globe):
        find = (
            optima.geometric_median if objective == "total_distance" else optima.enclosing_weights
        )
        best = find(distance.in_space(points))
        verdict = places.judge_on_globe(points, travel, objective, distance, best)
    elif objective in places.COSTS:
        witness = None
        if points.shape[1] > 1 and distance == "euclidean":
            total = objective == "total_distance"
            points = points if not total else _near_origin(points)
            witness = (optima.geometric_median if total else optima.enclosing_weights)(points)
        verdict = places.judge_cost(points, travel, objective, distance, witness)
    else:
        line, site = setting.to_unit(points[:, 0]), float(setting.to_unit(outcome.sites[0, 0]))
        verdict = places.judge_welfare(line, site, objective, _witness(setting, outcome, line))
    return verdict, Certificate(measure, verdict.loss, "numerical")


def _near_origin(points: Floats) -> Floats:
    """Remove a large offset, which would leave a witness few digits. Such differences are exact."""
    far = 2 * np.ptp(points, axis=0) <= np.abs(points[0])
    return np.asarray(points - np.where(far, points[0], 0))


def _witness(setting: Setting, outcome: Outcome, line: Floats) -> Floats:
    if outcome.witness is not None and setting.objective == setting.rule.objective:
        return outcome.witness
    if setting.objective == "equality":
        return optima.gini_optimum(line)[1]
    return np.array([optima.nash_optimum(line)] if setting.objective == "nash_welfare" else [])


def _judge_unwanted(setting: Setting, outcome: Outcome) -> Verdict:
    line, low, high, denominator = setting.integers
    exact = outcome.exact or [Fraction(repr(site)) for site in outcome.sites[:, 0].tolist()]
    finer = int(np.lcm.reduce(np.array([site.denominator for site in exact], dtype=object)))
    sites = [int(site * denominator * finer) for site in exact]
    value = remoteness(line * finer, sites, outcome.chances or [Fraction(1)]) / finer / denominator
    best = max(remoteness(line, [end], [Fraction(1)]) for end in (low, high)) / denominator
    return Verdict(float(value), float(best), round_up(max(Fraction(), best - value)))


def ratio_of(verdict: Verdict) -> float:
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


def site_text(site: Floats) -> str:
    """Write a number, or coordinates in brackets."""
    text = ", ".join(f"{value:.{10 if abs(value) < 1e4 else 15}g}" for value in site.tolist())
    return text if len(site) == 1 else f"({text})"
