"""The words and the page for a located facility."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from regretless._core.certificate import Audit, format_bound
from regretless._core.result import Result
from regretless._numerics.arrays import Floats
from regretless._report.figures import Fact, Remarks, Table
from regretless._report.page import Badge, Page, Section
from regretless._report.text import fitted, width
from regretless._io.labels import counted
from regretless.sharing import Placement
from regretless.sharing._checkers.axioms import AXIOMS
from regretless.sharing._locations.judging import site_text

MEANING = "How much better the best location would do on this objective, fair or not."

_OBJECTIVES = {
    "nash_welfare": "Nash welfare (the geometric mean of the utilities)",
    "equality": "equality (1 less the Gini index of the utilities)",
    "remoteness": "total distance kept",
}
_LEFT, _WIDTH, _TOP, _PLANE, _LINE = 70, 560, 44, 340, 110
_MOST_NAMES = 20
_MOST_ROWS = 20
_DOT = 5


def headline(found: Placement) -> str:
    """Say where the facility goes."""
    sites = list(map(site_text, found._sites()))
    if found.chances:
        draws = (f"{s} with chance {c}" for s, c in zip(sites, found.chances, strict=True))
        return f"Draw the place: {', or '.join(draws)}"
    if len(sites) > 1:
        return f"Put the facilities at {' and '.join(sites)}"
    return f"Put the facility at {sites[0]}"


def properties(result: Result[Placement]) -> list[str]:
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


def promise(result: Result[Placement]) -> str:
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


@dataclass(frozen=True, kw_only=True)
class Map:
    """People and sites in the drawing's own units. Each list starts with x and y."""

    template: ClassVar[str] = "sharing/locations.html"
    bottom: float
    dots: Sequence[tuple[float, float, float, int]]
    """Also a radius and a colour."""
    names: Sequence[tuple[float, float, str]]
    sites: Sequence[tuple[float, float, str]]
    across: Sequence[tuple[float, str]]
    upward: Sequence[tuple[float, str]]
    axes: Sequence[str]


def _ticks(low: float, high: float, start: float, scale: float) -> list[tuple[float, str]]:
    from matplotlib.ticker import MaxNLocator

    ticks = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high)
    values = [float(v) for v in ticks if low <= v <= high]
    return [(start + (value - low) * scale, f"{value:.10g}") for value in values]


def _map(found: Placement) -> Map:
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
    return Map(
        bottom=bottom,
        dots=[(x * cell, y * cell, r, int(c)) for (x, y, c), r in zip(merged, radii, strict=True)],
        names=_names(found.people, spots) if len(spots) <= _MOST_NAMES else (),
        sites=[(x, y, text) for (x, y), text in zip(drawn(sites), labels, strict=True)],
        across=_ticks(low[0], high[0], _LEFT, 1 / unit),
        upward=_ticks(low[1], high[1], bottom, -1 / unit) if plane else (),
        axes=axes,
    )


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


def location_page(result: Result[Placement], searched: Audit | None, notes: Sequence[str]) -> str:
    """Return the report of a placement, and of the search for lies if there was one."""
    from regretless._report.sections import certificate_section, reading_section

    found = result.solution
    order = np.argsort(found.distances * (1 if found.objective == "remoteness" else -1))
    rows = [[found.people[i], f"{found.distances[i]:.6g}"] for i in order[:_MOST_ROWS]]
    table = Table([["Person"], ["Expected distance" if found.chances else "Distance"]], rows, 1)
    hidden = len(order) - len(rows)
    intro = "Dots are people, and a larger dot is more of them. A diamond is a facility."
    intro += " People of one colour share a facility." * (found.assignment is not None)
    flat = f"{counted(len(found.axes) - 2, 'more coordinate')}." if len(found.axes) > 2 else ""
    rest = f"{hidden:,} who are better off." if hidden else ""
    sections = [
        Section("People and facility", [_map(found)], [intro], flat),
        Section("Worst off first", [table], left_out=rest, place="half"),
        certificate_section(result, MEANING, [Fact("Ratio", f"{found.ratio:.6g}")]),
    ]
    if searched is not None:
        remarks = Remarks([finding.message for finding in searched.findings])
        sections.append(Section("Audit of the rule", [remarks], place="half"))
    return Page(
        title="A location",
        about=[counted(len(order), "person", "people")],
        badge=Badge.of_status(result.status),
        headline=headline(found),
        answer=[[line] for line in properties(result)],
        promise=promise(result),
        sections=[*sections, *reading_section(notes)],
    ).html()
