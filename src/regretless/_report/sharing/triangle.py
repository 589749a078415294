"""The core of three players, drawn in the triangle of splits that leave nobody worse off."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._report.old_page import colour
from regretless._report.text import fitted

_CORNERS = np.array([[200.0, 30.0], [50.0, 290.0], [350.0, 290.0]])
_LABELS = ((200, 20), (50, 310), (350, 310))
_LABEL_EMS = 11
_FARTHEST = 1.5


@dataclass(frozen=True)
class Triangle:
    """Polygons and lines as SVG lists of points. `corners` has a place, a colour and a name."""

    template: ClassVar[str] = "sharing/triangle.html"
    box: str
    outline: str
    core: str
    limits: Sequence[str]
    point: Sequence[float]
    corners: Sequence[tuple[int, int, str, str]]


def triangle(gains: Floats, shares: Floats, players: Sequence[str]) -> Triangle | None:
    """Draw a game of three. There is no triangle unless cooperating leaves something over."""
    alone = gains[[1, 2, 4]]
    if (surplus := gains[7] - alone.sum()) <= 1e-9 * abs(gains).max():
        return None
    # The other two can secure so much that a player's part of the surplus cannot pass this.
    most = (gains[7] - gains[[6, 5, 3]] - alone) / surplus
    core = list(np.eye(3))
    for player in range(3):
        core = _clipped(core, player, most[player] + 1e-9)
    limits = [_points(_line(player, most[player])) for player in range(3) if 0 <= most[player] < 1]
    parts = (shares - alone) / surplus
    point = parts @ _CORNERS if abs(parts).max() <= _FARTHEST else np.zeros(0)
    seen = np.vstack([[-30, 0], [430, 320], point.reshape(-1, 2) - 12, point.reshape(-1, 2) + 12])
    box = " ".join(f"{edge:.0f}" for edge in [*seen.min(axis=0), *np.ptp(seen, axis=0)])
    names = zip(_LABELS, players, strict=True)
    corners = [
        (x, y, colour(i), fitted(name, _LABEL_EMS)) for i, ((x, y), name) in enumerate(names)
    ]
    return Triangle(box, _points(list(np.eye(3))), _points(core), limits, point.tolist(), corners)


def _clipped(polygon: list[Floats], player: int, most: float) -> list[Floats]:
    kept = []
    for start, end in zip(polygon, polygon[1:] + polygon[:1], strict=True):
        if start[player] <= most:
            kept.append(start)
        if (start[player] <= most) != (end[player] <= most):
            kept.append(start + (end - start) * (most - start[player]) / (end - start)[player])
    return kept


def _line(player: int, part: float) -> list[Floats]:
    corners = np.eye(3)
    return [part * corners[player] + (1 - part) * corners[player - step] for step in (1, 2)]


def _points(parts: Sequence[Floats]) -> str:
    return " ".join("{:.1f},{:.1f}".format(*part @ _CORNERS) for part in parts)
