"""The words and the page for a comparison of few-shot trainings."""

import math
from pathlib import PurePath

from regretless._core.result import Result
from regretless._io.labels import counted
from regretless._report.figures import Bar, BarCharts, Bars, Fact, Facts, Remarks, Table
from regretless._report.old_page import Badge, Page, Section, colour
from regretless._report.text import Label, duration
from regretless.training._fewshot.comparison import FewShotComparison, Interval

_MOST_LINES = 200
_VERDICTS = {
    "helped": (Badge("good", "Helped"), "The synthetic data helped"),
    "hurt": (Badge("bad", "Hurt"), "The synthetic data hurt"),
    "undecided": (
        Badge("warning", "Undecided"),
        "It is undecided whether the synthetic data helped",
    ),
}


def _span(interval: Interval, sign: str = "") -> str:
    """Write percentage points, rounding outwards."""
    low, high = math.floor(1000 * interval[0]), math.ceil(1000 * interval[1])
    return f"{low / 10:{sign}.1f} to {high / 10:{sign}.1f}"


def _title(training: str) -> str:
    return "real only" if training == "real_only" else training


def _level(found: FewShotComparison) -> str:
    return f"{100 * found.confidence:.10g}% interval"


def table(found: FewShotComparison) -> list[list[str]]:
    """Return a header and a row for each training."""
    rows = [["Training", "Accuracy", _level(found), "Gain (points)", _level(found)]]
    for name, share in found.accuracy.items():
        gain = ["", ""]
        if name in found.gain:
            gain = [f"{100 * found.gain[name]:+.1f}", _span(found.gain_interval[name], "+")]
        rows.append([_title(name), f"{share:.1%}", _span(found.accuracy_interval[name]), *gain])
    return rows


def setting(found: FewShotComparison) -> str:
    """Say what was trained on."""
    return (
        f"Trained on {sum(found.n_real):,} real and {sum(found.n_synthetic):,} synthetic images "
        f"of {len(found.classes):,} classes."
    )


def evidence(result: Result[FewShotComparison]) -> str:
    """Give the figures behind the verdict."""
    found, method = result.solution, result.method
    return (
        f"On {counted(sum(found.n_held_out), 'held-out real image')}, {method} scores "
        f"{100 * found.gain[method]:+.1f} points against real only ({_level(found)} "
        f"{_span(found.gain_interval[method], '+')}). Nothing bounds how far that is from the best."
    )


def headline(found: FewShotComparison) -> str:
    """Give the verdict."""
    return _VERDICTS[found.verdict][1]


def page(result: Result[FewShotComparison], real: str, synthetic: str, backbone: str) -> str:
    """Return the report."""
    found = result.solution
    header, *rows = table(found)
    bars = [
        Bar(_title(name), share, f"{share:.1%}", _span(found.accuracy_interval[name]))
        for name, share in found.accuracy.items()
    ]
    chart = BarCharts([Bars("Held-out accuracy", _level(found), colour(0), bars)])
    intro = "All three are scored on the same images, and each gain compares them image by image."
    sections = [
        Section("Trainings", [chart, Table([[title] for title in header], rows, 1)], [intro]),
        _classes(found),
        Section("How it was trained", [_facts(result, backbone)], place="half"),
    ]
    if found.notes:
        notes = [Remarks(found.notes[:_MOST_LINES])]
        sections.append(Section("Notes", notes, left_out=_rest(len(found.notes)), place="half"))
    return Page(
        title="Few-shot learning",
        about=[Label(PurePath(real).name), " with ", Label(PurePath(synthetic).name)],
        badge=_VERDICTS[found.verdict][0],
        headline=headline(found),
        answer=[[setting(found)]],
        promise=evidence(result),
        sections=sections,
    ).html()


def _rest(lines: int) -> str:
    return f"{counted(lines - _MOST_LINES, 'more line')} in --json." if lines > _MOST_LINES else ""


def _classes(found: FewShotComparison) -> Section:
    header = ["Class", "Real", "Synthetic", "Held out", *map(_title, found.class_accuracy)]
    counts, shares = (found.n_real, found.n_synthetic, found.n_held_out), found.class_accuracy
    rows = [
        [
            str(name),
            *(f"{column[row]:,}" for column in counts),
            *("-" if column[row] is None else f"{column[row]:.0%}" for column in shares.values()),
        ]
        for row, name in enumerate(found.classes[:_MOST_LINES])
    ]
    intro = "Images and held-out accuracy in each class. With few images, these are rough."
    figure = Table([[title] for title in header], rows, 1)
    return Section("Classes", [figure], [intro], _rest(len(found.classes)))


def _facts(result: Result[FewShotComparison], backbone: str) -> Facts:
    found = result.solution
    covered = "Synthetic images whose region has a real one. The rest are not penalised."
    pure = "Images of their region's commonest class. A mixed region pulls classes together."
    return Facts(
        [
            Fact("Backbone", backbone, "It stays frozen; a linear classifier is trained on top."),
            Fact("Coverage", f"{found.coverage:.0%}", covered),
            Fact("Purity", f"{found.purity:.0%}", pure),
            Fact(
                "Certificate", "none", "The intervals allow only for the draw of held-out images."
            ),
            Fact("Time", duration(result.seconds)),
        ]
    )
