"""A located facility in words and on a map."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._core.view import (
    Dot,
    Drawing,
    Fact,
    Section,
    Stroke,
    Table,
    Text,
    View,
    colour,
)
from regretless._io.display import amount, fitted, width
from regretless._io.labels import counted
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import short_fraction
from regretless.sharing._locations.checker import AXIOMS
from regretless.sharing._locations.model import Placement, site_text

MEANING = "How much better the best location would do on this objective, fair or not."

_OBJECTIVES = {
    "nash_welfare": "Nash welfare (the geometric mean of the utilities)",
    "equality": "equality (1 less the Gini index of the utilities)",
    "remoteness": "total distance kept",
}
_LEFT, _WIDTH, _TOP, _PLANE, _LINE = 60, 370, 44, 340, 110
_MOST_NAMES = 20
_MOST_ROWS = 20
_DOT = 5


def view(result: Result[Placement]) -> View:
    """Show the place, each person's way to it, and any search for lies."""
    found, searched = result.solution, result._more.get("audit")
    body: list[str | Table] = [_headline(found) + "."]
    if found.exact and any(site.denominator > 1 for site in found.exact):
        body.append(f"Exactly: {' or '.join(map(short_fraction, found.exact))}.")
    body += [_people(found), *(f"Audit: {one}" for one in getattr(searched, "findings", ()))]
    intro = "Dots are people, and a larger dot is more of them. A diamond is a facility."
    intro += " People of one colour share a facility." * (found.assignment is not None)
    flat = f"{counted(len(found.axes) - 2, 'more coordinate')}." if len(found.axes) > 2 else ""
    return View(
        about=counted(len(found.people), "person", "people"),
        headline=_headline(found),
        body=[*body, *_properties(result)],
        promise=_promise(result),
        facts=[Fact("Ratio", f"{found.ratio:.6g}")],
        charts=lambda: [Section("People and facility", [_map(found)], [intro], flat)],
    )


def _people(found: Placement) -> Table:
    points = found.positions.reshape(len(found.people), -1)
    spread = float(found.distances.max() if found.unit else np.ptp(points, axis=0).max())
    way = ("Expected distance" if found.chances else "Distance") + f" ({found.unit})" * bool(
        found.unit
    )
    uses = found.assignment

    def rows() -> Iterator[list[str]]:
        for at, name in enumerate(found.people):
            site = [] if uses is None else [f"{found.locations[uses[at]]:.15g}"]
            yield [
                name,
                *(f"{x:.15g}" for x in points[at]),
                amount(found.distances[at], spread),
                *site,
            ]

    header = ["Person", *found.axes, way, *["Uses"] * (uses is not None)]
    return Table(header, rows(), 1, "People", _MOST_ROWS, len(points))


def _headline(found: Placement) -> str:
    """Say where the facility goes."""
    sites = list(map(site_text, found._sites()))
    if found.chances:
        draws = (f"{s} with chance {c}" for s, c in zip(sites, found.chances, strict=True))
        return f"Draw the place: {', or '.join(draws)}"
    if len(sites) > 1:
        return f"Put the facilities at {' and '.join(sites)}"
    return f"Put the facility at {sites[0]}"


def _properties(result: Result[Placement]) -> list[str]:
    """Say whether the rule can be gamed, and which axioms the outcome meets."""
    found = result.solution
    gamed = "cannot be gamed: nobody gains by misreporting their own position"
    gamed = gamed if found.strategyproof else "can be gamed: use it only on positions you trust"
    if found.unit:
        gamed = "cannot be gamed on a flat map, but the globe's curvature can reward a lie"
    lines = [f"The rule {result.method} {gamed}."]
    met = [AXIOMS[axiom] for axiom, holds in found.fair.items() if holds]
    broken = [AXIOMS[axiom] for axiom, holds in found.fair.items() if not holds]
    parts = [f"meets {name}" for name in met[-1:]] + [f"breaks {name}" for name in broken[:1]]
    if parts:
        lines.append(
            f"This outcome {' but '.join(parts)}{' in expectation' * bool(found.chances)}."
        )
    return lines


def _promise(result: Result[Placement]) -> str:
    """Say what the checker guarantees."""
    found = result.solution
    name = _OBJECTIVES.get(found.objective, found.objective.replace("_", " "))
    ratio = f"a ratio of {found.ratio:.6g}" if math.isfinite(found.ratio) else "no finite ratio"
    lead = "Stopped at a limit. " * (result.status == "limit")
    value = f"{found.value:.6g} {found.unit or ''}".strip()
    return (
        f"{lead}The {name} is {value} and no location betters {found.optimum:.6g}: "
        f"{ratio}, and a loss of at most {format_bound(result.certificate.bound or 0.0)}."
    )


def _ticks(low: float, high: float, start: float, scale: float) -> list[tuple[float, str]]:
    from matplotlib.ticker import MaxNLocator

    ticks = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high)
    values = [float(v) for v in ticks if low <= v <= high]
    return [(start + (value - low) * scale, f"{value:.10g}") for value in values]


def _map(found: Placement) -> Drawing:
    points, sites = found.positions.reshape(len(found.people), -1)[:, :2], found._sites()[:, :2]
    plane, axes = points.shape[1] == 2, found.axes[:2]
    if found._globe:
        points, sites = (found._globe.unrolled(part, points) for part in (points, sites))
    if found._globe and found._globe.lat == 0:  # North is up.
        points, sites, axes = points[:, ::-1], sites[:, ::-1], axes[::-1]
    everything = np.vstack([points, sites])
    low, high = everything.min(axis=0), everything.max(axis=0)
    if found.range and not plane:
        low, high = np.array(found.range)[:, None]
    room = np.array([_WIDTH, _PLANE][: len(low)], dtype=float)
    # Both axes share a scale, so that distances look as they are.
    unit = 1.08 * float(((high - low) / room).max() or max(1, np.abs(low).max()) / _WIDTH)
    low, high = (low + high - unit * room) / 2, (low + high + unit * room) / 2
    bottom = _TOP + (_PLANE if plane else _LINE)

    def drawn(values: Floats) -> Floats:
        offsets = (values - low) / unit
        heights = bottom - offsets[:, 1] if plane else np.full(len(values), bottom - 14.0)
        return np.column_stack([_LEFT + offsets[:, 0], heights])

    spots = drawn(points)
    colours = np.zeros(len(spots)) if found.assignment is None else 2 * found.assignment
    cell = 1 if len(spots) <= 200 else 8
    merged, counts = np.unique(np.c_[(spots / cell).round(), colours], axis=0, return_counts=True)
    radii = _DOT * counts**0.25 if cell == 1 else 1 + 3 * np.sqrt(counts / counts.max())
    labels = [f"chance {c}" for c in found.chances] if found.chances else ["facility"] * len(sites)
    marks: list[Stroke | Dot | Text] = [
        Text(_LEFT + _WIDTH / 2, bottom + 36, fitted(axes[0], 40), "muted")
    ]
    for x, text in _ticks(low[0], high[0], _LEFT, 1 / unit):
        marks.append(Stroke([(x, _TOP if plane else bottom - 14), (x, bottom)], "rule"))
        marks.append(Text(x, bottom + 16, text, "muted"))
    for y, text in _ticks(low[1], high[1], bottom, -1 / unit) if plane else [(bottom - 14.0, "")]:
        marks += [
            Stroke([(_LEFT, y), (_LEFT + _WIDTH, y)], "rule"),
            Text(_LEFT - 6, y + 4, text, "muted", "end"),
        ]
    marks += [Text(4, 16, fitted(name, 10), "muted", "start") for name in axes[1:]]
    for (x, y, own), radius in zip(merged, radii, strict=True):
        marks.append(Dot(x * cell, y * cell, radius, colour(int(own)), 0.8))
    for place, ((x, y), text) in enumerate(zip(drawn(sites), labels, strict=True)):
        top, diamond = 18 + 15 * place, [(x, y - 10), (x + 10, y), (x, y + 10), (x - 10, y)]
        marks.append(Stroke([(x, top + 5), (x, y - 10)], colour(1), dashed=True))
        marks += [
            Stroke(diamond, colour(1), 2.5, fill=0.05),
            Text(x, top, text, colour(1), bold=True),
        ]
    if len(spots) <= _MOST_NAMES:
        marks += [Text(*name) for name in _names(found.people, spots)]
    return Drawing(_LEFT + _WIDTH + 45, bottom + 44, marks, "The people and the facility")


def _names(people: Sequence[str], spots: Floats) -> list[tuple[float, float, str]]:
    """Lift each name until it clears the others, and leave out one that finds no room."""
    placed: list[tuple[float, float, str]] = []
    for name, (x, y) in zip(people, spots.tolist(), strict=True):
        text = fitted(name, 8)
        for height in (y - 13 - 14 * level for level in range(6)):
            if height > 10 and not any(
                abs(height - v) < 13 and abs(x - u) < 6 * (width(text) + width(other)) + 2
                for u, v, other in placed
            ):
                placed.append((x, height, text))
                break
    return placed
