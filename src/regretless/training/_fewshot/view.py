"""A comparison of few-shot trainings in words, tables and bars."""

import math
from collections.abc import Iterator

from regretless._core.result import Result
from regretless._core.view import Bar, BarCharts, Bars, Fact, Section, Table, View, colour
from regretless._io.labels import counted
from regretless.training._fewshot.model import FewShotComparison, Interval

_MOST_ALARMS = 20
_VERDICTS = {
    "helped": "The synthetic data helped",
    "hurt": "The synthetic data hurt",
    "undecided": "It is undecided whether the synthetic data helped",
}
_COVERED = "Synthetic images whose region has a real one. The rest are not penalised."
_PURE = "Images of their region's commonest class. A mixed region pulls classes together."


def view(result: Result[FewShotComparison]) -> View:
    """Show each training's accuracy and gain, and the figures behind the verdict."""
    found, method, rows = result.solution, result.method, []
    level, headline = f"{100 * found.confidence:.10g}% interval", _VERDICTS[found.verdict]
    for name, share in found.accuracy.items():
        gain = ["", ""]
        if name in found.gain:
            gain = [f"{100 * found.gain[name]:+.1f}", _span(found.gain_interval[name], "+")]
        rows.append([_title(name), f"{share:.1%}", _span(found.accuracy_interval[name]), *gain])
    header = "Training", "Accuracy", level, "Gain (points)", level
    table = Table(header, rows, title="Trainings", leads=True)
    setting = (
        f"Trained on {sum(found.n_real):,} real and {sum(found.n_synthetic):,} synthetic images "
        f"of {len(found.classes):,} classes."
    )
    more = len(found.notes) - _MOST_ALARMS
    rest = [f"And {more:,} more notes, which --json and the page list."] * (more > 0)
    return View(
        headline=headline,
        body=[table, setting, f"{headline}."],
        alarms=[*found.notes[:_MOST_ALARMS], *rest],
        promise=f"On {counted(sum(found.n_held_out), 'held-out real image')}, {method} scores "
        f"{100 * found.gain[method]:+.1f} points against real only ({level} "
        f"{_span(found.gain_interval[method], '+')}). "
        "Nothing bounds how far that is from the best.",
        facts=[
            Fact("Coverage", f"{found.coverage:.0%}", _COVERED),
            Fact("Purity", f"{found.purity:.0%}", _PURE),
        ],
        charts=lambda: _charts(found, level),
    )


def _span(interval: Interval, sign: str = "") -> str:
    """Write percentage points, rounding outwards."""
    low, high = math.floor(1000 * interval[0]), math.ceil(1000 * interval[1])
    return f"{low / 10:{sign}.1f} to {high / 10:{sign}.1f}"


def _title(training: str) -> str:
    return "real only" if training == "real_only" else training


def _charts(found: FewShotComparison, level: str) -> Iterator[Section]:
    bars = [
        Bar(_title(name), share, f"{share:.1%}", _span(found.accuracy_interval[name]))
        for name, share in found.accuracy.items()
    ]
    intro = "All three are scored on the same images, and each gain compares them image by image."
    chart = BarCharts([Bars("Held-out accuracy", level, colour(0), bars)])
    yield Section("Accuracy", [chart], [intro])
    counts, shares = (found.n_real, found.n_synthetic, found.n_held_out), found.class_accuracy
    header = "Class", *map(_title, shares), "Real", "Synthetic", "Held out"
    rows = (
        [
            str(name),
            *("-" if column[row] is None else f"{column[row]:.0%}" for column in shares.values()),
            *(f"{column[row]:,}" for column in counts),
        ]
        for row, name in enumerate(found.classes)
    )
    intro = "Held-out accuracy and images in each class. With few images, these are rough."
    yield Section("Classes", [Table(header, rows)], [intro])
    if rest := found.notes[_MOST_ALARMS:]:
        yield Section("Further notes", [Table([""], [[note] for note in rest])])
