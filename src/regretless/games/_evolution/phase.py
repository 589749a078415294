"""The phase plot: a line for two actions, a triangle for three, a square for two by two."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, pairwise, product
from typing import Any

import numpy as np

from regretless._core.view import Dot, Drawing, Section, Stroke, Text, colour
from regretless._io.display import fitted, told_apart
from regretless._numerics.arrays import Floats
from regretless.games._evolution.checker.stability import invader
from regretless.games._evolution.populations import Field, Populations, State, rest_point

_WIDTH = 460
_LAYOUTS: dict[tuple[int, ...], tuple[int, list[tuple[int, int]]]] = {
    (2,): (110, [(420, 45), (40, 45)]),
    (3,): (410, [(230, 32), (40, 361), (420, 361)]),
    (2, 2): (410, [(440, 0), (120, 0), (0, 20), (0, 340)]),
}
"""The height, and a point for each action. A state is at their sum, weighted by its shares."""
_ARROW_STEPS = 11
_STRIDE = 2.0
_SHADE = 0.05
_MOST_POINTS = 4000

Mark = Stroke | Dot | Text


def phase_plot(problem: Populations, path: Floats | None) -> list[Section]:
    """Draw the flow, its rest points and any path, if the states fit on paper."""
    sizes = tuple(map(len, problem.actions))
    if sizes not in _LAYOUTS:
        return []
    height, corners = _LAYOUTS[sizes][0], np.array(_LAYOUTS[sizes][1], dtype=float)
    marks = [*_frame(problem, corners), *_arrows(problem, corners)]
    if path is not None:
        line = path[: _MOST_POINTS + 1] @ corners
        marks += [Stroke(_points(line), colour(0), 4 if sizes == (2,) else 2)]
    for state in _rest_points(problem):
        x, y = np.concatenate(state).astype(float) @ corners
        marks += [Dot(x, y, 6), *[Dot(x, y, 4.2, "paper")] * bool(invader(problem, state))]
    intro = "Arrows show which way the shares move. Whole lines of rest points are not marked."
    key = height - 10
    marks += [Dot(90, key, 5), Text(100, key + 4, "evolutionarily stable", "muted", "start")]
    marks += [Dot(265, key, 5), Dot(265, key, 3.4, "paper")]
    marks += [Text(275, key + 4, "other rest point", "muted", "start")]
    if path is not None:
        marks.append(Dot(line[0, 0], line[0, 1], 4, colour(0)))
        intro += " The coloured path starts at its dot."
    cut = "the later part of the path." * (path is not None and len(path) > _MOST_POINTS + 1)
    drawing = Drawing(_WIDTH, height, marks, "The replicator dynamics")
    return [Section("Phase plot", [drawing], [intro], cut, place="half")]


def _points(rows: Floats) -> list[tuple[float, float]]:
    return [(x, y) for x, y in rows.tolist()]


def _frame(problem: Populations, corners: Floats) -> Iterator[Mark]:
    names = [told_apart(own, 24) for own in problem.actions]
    if problem.single:
        yield Stroke(_points(corners), "muted", fill=_SHADE)
        for name, (x, y) in zip(names[0], corners.tolist(), strict=True):
            shift = int(np.sign(x - _WIDTH / 2))
            align: Any = ("start", "middle", "end")[shift + 1]
            yield Text(x + 14 * shift, y + (24 if shift else -14), fitted(name, 15), align=align)
        return
    (right, _), (left, _), (_, top), (_, bottom) = corners.tolist()
    yield Stroke([(left, top), (right, top), (right, bottom), (left, bottom)], "muted", fill=_SHADE)
    yield Text(right, bottom + 22, fitted(names[0][0], 12), align="end")
    yield Text(left, bottom + 22, fitted(names[0][1], 12), align="start")
    yield Text((left + right) / 2, bottom + 40, fitted(problem.names[0], 24), bold=True)
    for y, name in (top + 4, names[1][0]), (bottom + 4, names[1][1]):
        yield Text(left - 12, y, fitted(name, 8.5), align="end")
    yield Text(left - 12, (top + bottom) / 2, fitted(problem.names[1], 8), align="end", bold=True)


def _arrows(problem: Populations, corners: Floats) -> Iterator[Stroke]:
    """Follow the flow for a few pixels from each point of a grid. Arrows stop where it turns."""
    sizes = tuple(map(len, problem.actions))
    if sizes == (3,):
        grid = [[a / 11, b / 11, (11 - a - b) / 11] for a in range(12) for b in range(12 - a)]
    elif sizes == (2,):
        grid = [[a, 1 - a] for a in np.linspace(0.07, 0.93, 10).tolist()]
    else:
        pairs = product(np.linspace(0, 1, 10).tolist(), repeat=2)
        grid = [[a, 1 - a, b, 1 - b] for a, b in pairs]
    field = Field(problem, tuple(np.full(size, Fraction(1, size)) for size in sizes))
    shares, trail = np.array(grid, dtype=float), []
    for _ in range(_ARROW_STEPS):
        trail.append(shares @ corners)
        growth = field.growth(shares)
        flow = shares * (growth - field.within(np.add, shares * growth))
        speed = np.linalg.norm(flow @ corners, axis=1, keepdims=True)
        shares = (shares + _STRIDE * flow / np.where(speed > 1e-11, speed, np.inf)).clip(0, 1)
    for points in np.stack(trail, axis=1):
        moves = np.diff(points, axis=0)
        onward = [bool(a @ b > _STRIDE**2 / 2) for a, b in pairwise(moves)]
        if (count := [*onward, False].index(False)) > 2:
            tip, (dx, dy) = points[count], moves[count - 1]
            barbs = [
                tip - 2.4 * moves[count - 1] + side * np.array([dy, -dx]) for side in (1.4, -1.4)
            ]
            yield Stroke(
                _points(np.vstack([points[: count + 1], barbs[0], tip, barbs[1]])), "muted"
            )


def _rest_points(problem: Populations) -> Iterator[State]:
    """Yield those that are the only one with their support."""
    table = problem.tables[0][0]
    if problem.single:
        faces = (face for size in (1, 2, 3) for face in combinations(range(len(table)), size))
        yield from ((mix,) for face in faces if (mix := rest_point(table, face)) is not None)
        return
    pure = np.array([[Fraction(1), Fraction(0)], [Fraction(0), Fraction(1)]])
    yield from product(pure, repeat=2)
    first, second = (rest_point(own, [0, 1]) for own, _ in reversed(problem.tables))
    if first is not None and second is not None:
        yield first, second
