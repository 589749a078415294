"""Figures drawn by Matplotlib. It is never given a user's label, so fonts and `$` cannot matter."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._report.page import colour

if TYPE_CHECKING:
    from matplotlib.axes import Axes

History = Sequence[tuple[float, float, str]]

_MOST_POINTS = 200
_MOST_DOTS = 40
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "regretless",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "ytick.major.size": 0,
}


@dataclass(frozen=True)
class Curve:
    """An SVG drawing, and its legend as pairs of a colour and a name."""

    template: ClassVar[str] = "curve.html"
    svg: str
    legend: Sequence[tuple[str, str]]
    left_out: str


def convergence_curve(history: History, seconds: float) -> Curve:
    """Draw bounds against time as steps, since each holds until the next is found."""
    from matplotlib import style
    from matplotlib.figure import Figure

    kept = np.unique(np.linspace(0, len(history) - 1, _MOST_POINTS).round().astype(int))
    points = [history[position] for position in kept]
    methods = list(dict.fromkeys(method for *_, method in points))
    drawing = io.StringIO()
    with style.context(["default", _STYLE]):  # Whatever the user's own matplotlibrc says.
        figure = Figure(figsize=(4.6, 3.1), layout="constrained")
        _draw_steps(figure.add_subplot(), points, methods, seconds)
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(drawing, format="svg", transparent=True, metadata=unsigned)
    svg = drawing.getvalue()
    hidden = len(history) - len(points)
    return Curve(
        svg[svg.index("<svg") :],
        [(colour(position), method) for position, method in enumerate(methods)],
        f"{hidden:,} of the {len(history):,} points, evenly along the curve." if hidden else "",
    )


def _draw_steps(axes: "Axes", points: History, methods: Sequence[str], seconds: float) -> None:
    end = max(seconds, points[-1][0])
    scale, unit = (1000, "milliseconds") if end < 1 else (1, "seconds")
    times = scale * np.array([*(point[0] for point in points), end])
    heights = _set_decades(axes, [bound for _, bound, _ in points])
    axes.step(times, [*heights, heights[-1]], where="post", linewidth=1.4, gid="steps")
    size = 7 if len(points) <= _MOST_DOTS else 4
    for position, method in enumerate(methods):
        own = [i for i, point in enumerate(points) if point[2] == method]
        name = f"dots-{colour(position)}-{position}"
        axes.plot(times[own], heights[own], "o", ms=size, mew=0, gid=name, clip_on=False)
    if times[0] < times[-1] / 4:  # Otherwise loading compiled code would squeeze the curve.
        axes.set_xlim(left=0)
    axes.set_xlabel(unit)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="y", linewidth=0.6)


def _set_decades(axes: "Axes", bounds: Sequence[float]) -> Floats:
    """Label the axis in powers of ten and return the bounds' heights. 0 gets a line of its own."""
    powers = [math.log10(bound) for bound in bounds if 0 < bound < math.inf] or [0.0]
    low = math.floor(min(powers))
    high = max(math.ceil(max(powers)), low + 1)
    step = math.ceil((high - low) / 6)
    ticks = {float(power): _power_of_ten(power) for power in range(low, high + step, step)}
    top, zero = max(ticks), low - float(step)
    if 0 in bounds:
        ticks[zero] = "exactly 0"
        axes.axhline(low - step / 2, linestyle=(0, (2, 3)), linewidth=0.8, gid="break")
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set_ylim(min(ticks) - 0.2 * step, top + 0.2 * step)
    return np.array([min(math.log10(bound), top) if bound else zero for bound in bounds])


def _power_of_ten(power: int) -> str:
    return f"{10.0**power:g}" if abs(power) < 5 else f"1e{power:+03d}"


def heat_picture(heat: Floats) -> str:
    """Return a data URL of a PNG with a pixel per entry, from clear at 0 to opaque at 1."""
    from matplotlib.image import imsave

    pixels = np.zeros((*heat.shape, 4), np.uint8)
    pixels[..., 3] = 17 * np.round(15 * heat.clip(0, 1))  # Sixteen shades compress well.
    picture = io.BytesIO()
    imsave(picture, pixels, format="png", origin="upper", metadata={"Software": ""})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
