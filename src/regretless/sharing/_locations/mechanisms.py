"""Search any mechanism for a profitable lie or a broken axiom."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.clock import time_left, within
from regretless._core.errors import InputError, non_negative, whole
from regretless._core.run import Seed, seeded
from regretless._io.labels import counted, quoted
from regretless._io.options import require_choice
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.sharing._locations.checker import distances
from regretless.sharing._locations.judging import (
    checked_range,
    rounding_of,
    rule_named,
    scale_of,
    setting_of,
    unfairness,
)
from regretless.sharing._locations.model import Outcome, site_text
from regretless.sharing._locations.people import Globe, People, read_people

_STEPS = 24
_EFFORT = 4_000_000
_MOST_TRIES = 5000
_SMALL_TOWNS = 4


@dataclass
class _Search:
    run: Callable[[People], Outcome]
    ends: tuple[float, float] | None
    distance: str | Globe
    unwanted: bool
    rng: np.random.Generator
    tried: int = 0

    def findings(self, people: People, tries: int) -> Iterator[tuple[str, Finding]]:
        honest, tol = self.run(people), rounding_of(people, self.ends)
        travel = honest.travel(people.points, self.distance)
        yield from self._best_lie(people, travel, tries, tol)
        yield from self._favouritism(people, honest, tol)
        single = len(honest.sites) == 1
        if self.ends is not None and len(people.axes) == 1 and (single or honest.chances):
            length = scale_of(people, self.ends)
            yield from unfairness(people, travel, length, self.unwanted, tol)
        if single and not self.unwanted:
            yield from self._waste(people, honest.sites[0], travel, tol)

    def _lies(self, people: People) -> Iterator[tuple[int, Floats]]:
        """Yield the likeliest lies first and for everyone, so that a short search is still wide."""
        points, scale = people.points, scale_of(people, self.ends)
        low, high = self.ends or (points.min(axis=0) - scale, points.max(axis=0) + scale)
        if people.globe:
            most = np.roll([90, 360], people.globe.lat)
            low, high = np.maximum(low, -most), np.minimum(high, most)
        width = points.shape[1]
        order = [*points.argmin(axis=0), *points.argmax(axis=0), *self.rng.permutation(len(points))]
        liars = list(dict.fromkeys(map(int, order)))
        steps = [0, _STEPS, *self.rng.permutation(np.arange(1, _STEPS)).tolist()]
        for step, who, axis in itertools.product(steps, liars, range(width)):
            lie = points[who].copy()
            lie[axis] = np.broadcast_to(low + (high - low) * step / _STEPS, width)[axis]
            yield who, np.clip(lie, low, high)
        for size, who, axis in itertools.product((1e-2, -1e-2, 1e-4, -1e-4), liars, range(width)):
            yield who, np.clip(points[who] + size * scale * (np.arange(width) == axis), low, high)
        for other, who in itertools.product(liars, liars):
            yield who, points[other]
        for _, who in itertools.product(range(_STEPS * (width - 1)), liars):
            yield who, np.asarray(self.rng.uniform(low, high, width))

    def _best_lie(
        self, people: People, travel: Floats, tries: int, tol: float
    ) -> Iterator[tuple[str, Finding]]:
        best, found = tol, None
        for who, lie in itertools.islice(self._lies(people), tries):
            if not time_left():
                break
            self.tried += 1
            outcome = self.run(_moved(people, who, lie, exactly=self.unwanted))
            way = float(outcome.travel(people.points, self.distance, slice(who, who + 1))[0])
            gain = float(way - travel[who] if self.unwanted else travel[who] - way)
            if gain > best:
                name, best = people.names[who], gain
                message = (
                    f"A lie pays: by reporting {site_text(lie)} instead of "
                    f"{site_text(people.points[who])}, {quoted(name)} is {way:.6g} away "
                    f"instead of {travel[who]:.6g}."
                )
                found = Finding(message, name, site_text(lie), gain)
        if found is not None:
            yield "lie", found

    def _favouritism(
        self, people: People, honest: Outcome, tol: float
    ) -> Iterator[tuple[str, Finding]]:
        count = len(people.names)
        travel = honest.travel(people.points, self.distance)
        for order in (np.arange(count)[::-1], np.roll(np.arange(count), 1)):
            numbers = people.numbers[order]
            ways = self.run(replace(people, numbers=numbers)).travel(numbers.floats, self.distance)
            change = np.abs(ways - travel[order])
            if change.max() > tol:
                place = int(change.argmax())
                name = people.names[order[place]]
                message = (
                    f"It is not anonymous: with the same reports in another order, {quoted(name)} "
                    f"is {ways[place]:.6g} away instead of {travel[order[place]]:.6g}."
                )
                yield "anonymity", Finding(message, name, None, float(change.max()))
                return

    def _waste(
        self, people: People, site: Floats, travel: Floats, tol: float
    ) -> Iterator[tuple[str, Finding]]:
        points = people.points
        for better in _nearer_sites(points, site):
            gains = travel - distances(points, better, self.distance)
            if gains.max() > tol and gains.min() >= -1e-15 * travel.max():
                name = people.names[int(gains.argmax())]
                message = (
                    f"It is not Pareto optimal: {site_text(better)} is nearer to {quoted(name)} "
                    f"than {site_text(site)} is, and farther from nobody."
                )
                yield "pareto", Finding(message, name, site_text(better), float(gains.max()))
                return


def _nearer_sites(points: Floats, site: Floats) -> Iterator[Floats]:
    """Yield the nearest point of the people's box, then that of their hull."""
    yield np.clip(site, points.min(axis=0), points.max(axis=0))
    if len(site) > 1:
        from scipy.optimize import nnls

        offsets = (points - site) / (np.abs(points - site).max() or 1.0)
        weights = nnls(np.vstack([offsets.T, np.ones(len(points))]), np.r_[0 * site, 1])[0]
        yield weights @ points / weights.sum()


def _moved(people: People, who: int, lie: Floats, *, exactly: bool) -> People:
    """Rounding the others' positions could move an exact rule's site, and pass for a gain."""
    points, source = people.points.copy(), None
    points[who] = lie
    if exactly and people.numbers.source is not None:
        source = people.numbers.source.astype(object)
        source[who] = lie.tolist()
    return replace(people, numbers=Numbers(points, source))


def _outcome(mechanism: Callable[[Floats], Any], people: People) -> Outcome:
    width = len(people.axes)
    answer = mechanism(people.points[:, 0].copy() if width == 1 else people.points.copy())
    try:
        lottery = isinstance(answer, Mapping)
        sites = np.array(list(answer) if lottery else answer, dtype=float).reshape(-1, width)
        chances = [Fraction(float(chance)) for chance in answer.values()] if lottery else None
        proper = chances is None or (min(chances) >= 0 and abs(float(sum(chances)) - 1) < 1e-9)
        if proper and sites.size and np.isfinite(sites).all():
            return Outcome(sites, chances)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(
        f"The mechanism returned {answer!r:.60}. Return a location, a list of locations, or a dict "
        "from locations to chances that add up to 1."
    )


def audit_mechanism(
    mechanism: str | Callable[[Floats], Any],
    positions: Any = None,
    *,
    range: tuple[float, float] | None = None,
    unwanted: bool = False,
    distance: str = "euclidean",
    fairness: str | None = None,
    max_tries: int | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
) -> Audit:
    """Search a mechanism for a profitable lie, favouritism, waste or unfairness.

    What it finds is real, and names the person. Finding nothing is not a proof, so the
    certificate has no bound; `passed` means only that the search came back empty.

    Parameters
    ----------
    mechanism
        A rule of `locate`, or a deterministic function of an array of reports. It returns a
        location, a list of them (people use the nearest), or a dict from locations to chances.
    positions
        The true positions. Without them, all towns of 2 to 4 people on the quarters of the range.
    range
        Where people can claim to be. The fair-share axioms are checked only if it is given.
    unwanted
        Whether people want the function's facility far away.
    max_tries
        The most lies to try on each set of positions. The default shrinks as people grow many.
    time_limit
        Seconds, after which the search ends with what it has found.

    Examples
    --------
    >>> print(audit_mechanism(np.mean, {"Ann": 4, "Bo": 10}, range=(0, 10)).findings[0])
    A lie pays: by reporting 0 instead of 4, "Ann" is 1 away instead of 3.
    """
    require_choice("distance", str(distance), ("euclidean", "manhattan"))
    limit = non_negative("time_limit", time_limit)
    if not callable(mechanism):
        if unwanted and not rule_named(mechanism).unwanted:
            raise InputError(f'The rule "{mechanism}" places a facility that people want near.')
        unwanted = rule_named(mechanism).unwanted
    towns = [read_people(positions)] if positions is not None else _towns(mechanism, range)
    ends = checked_range(towns[0], range)

    def run(people: People) -> Outcome:
        if callable(mechanism):
            return _outcome(mechanism, people)
        setting = setting_of(people, mechanism, ends, None, distance, fairness)
        with within(None):  # A search cut short would move the site, and pass for a gain.
            return setting.rule.run(setting)

    span = None if ends is None else (float(ends[0]), float(ends[1]))
    search = _Search(run, span, towns[0].metric(distance), unwanted, seeded(rng))
    slow = mechanism in ("gini", "nash_welfare") or (unwanted and not callable(mechanism))
    usual = min(_MOST_TRIES, max(4, _EFFORT // (10 if slow else 1) // len(towns[0].names)))
    most = usual if max_tries is None else whole("max_tries", max_tries, 1)
    found: dict[str, Finding] = {}
    with within(limit):
        for people in itertools.takewhile(lambda _: time_left(), towns):
            where = (
                f" The people are at {site_text(people.points[:, 0])}." if positions is None else ""
            )
            for kind, finding in search.findings(people, most):
                found.setdefault(kind, replace(finding, message=finding.message + where))
    findings = list(found.values())
    if "lie" not in found:
        words = f"No lie paid among {counted(search.tried, 'try', 'tries')}. That is not a proof."
        findings.append(Finding(words))
    return Audit(Certificate("gain from a lie", None, "none"), not found, tuple(findings))


def _towns(mechanism: object, ends: Any) -> Sequence[People]:
    if ends is None:
        raise InputError("Give positions, or a range=(LO, HI) within which to make some up.")
    try:
        spots = np.linspace(float(ends[0]), float(ends[1]), 5)
    except (TypeError, ValueError, LookupError):
        raise InputError(f"range takes two numbers, not {ends!r:.60}.") from None
    even = not callable(mechanism) and rule_named(mechanism).name == "inner_point"
    sizes = range(2, _SMALL_TOWNS + 1, 2 if even else 1)
    choose = itertools.combinations_with_replacement
    return [read_people(town) for size in sizes for town in choose(spots.tolist(), size)]
