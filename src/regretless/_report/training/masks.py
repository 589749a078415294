"""The words and the page for a comparison of masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from regretless._core.result import Result
from regretless._io.display import brief_percent
from regretless._io.labels import counted, listed
from regretless._report.figures import Remarks, Table
from regretless._report.old_page import Badge, Page, Section, colour
from regretless._report.old_plots import Series, heat_picture, line_chart
from regretless._report.text import Label, shortened
from regretless.training._masks.comparison import MaskComparison

PROMISE = "Path density is a guide to early training speed. Nothing is guaranteed."

_MOST_LAYERS = 12
_METRICS = {
    "trace": "Trace",
    "decay": "Decay",
    "effective_rank": "Effective rank",
    "gap": "Gap",
    "energy": "Top-5 energy",
}


@dataclass(frozen=True)
class Graphons:
    """A row per set of masks: its name, its colour, and each layer's picture and caption."""

    template: ClassVar[str] = "training/graphons.html"
    layers: Sequence[str]
    rows: Sequence[tuple[str, str, Sequence[tuple[str, str]]]]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3g}"


def standings(found: MaskComparison) -> list[list[str]]:
    """Return a header and a row per set of masks."""
    metrics = _METRICS if found.ranking[0].spectrum else {}
    return [
        ["Mask", "Sparsity", "Path density", "Thinnest layer", *metrics.values()],
        *(
            [
                entry.name,
                brief_percent(entry.sparsity),
                _figure(entry.path_density),
                brief_percent(min(entry.densities.values())),
                *(_figure(getattr(entry.spectrum, metric)) for metric in metrics),
            ]
            for entry in found.ranking
        ),
    ]


def headline(found: MaskComparison) -> str:
    """Name the masks that keep the most paths."""
    best = found.ranking[0].path_density
    if not best:
        return "The masks could not be ranked" if best is None else "No mask leaves a path"
    leaders = [entry.name for entry in found.ranking if entry.path_density == best]
    return f"{listed(leaders)} {'keep' if leaders[1:] else 'keeps'} the most paths"


def _graphons(found: MaskComparison) -> Section:
    layers = list(found.ranking[0].graphons)
    places = np.linspace(0, len(layers) - 1, min(len(layers), _MOST_LAYERS)).round()
    shown, rows = [layers[int(place)] for place in places], []
    for place, entry in enumerate(found.ranking):
        pictures = []
        for layer in shown:
            graphon, kept = entry.graphons[layer], entry.densities[layer]
            caption = f"{brief_percent(kept)} kept, peak {graphon.max():.2g}"
            picture = heat_picture(graphon / (graphon.max() or 1))
            pictures.append((picture, caption if kept else "collapsed"))
        rows.append((entry.name, colour(place), pictures))
    intro = (
        "The chance that a weight is kept, from blank at 0 to full colour at each picture's peak. "
        "Outputs run down and inputs across, both by rising degree. Where a cell holds few "
        "neurons, sorting gives even a random mask a slope."
    )
    hidden = len(layers) - len(shown)
    left_out = f"{counted(hidden, 'layer')} between these." if hidden else ""
    return Section("Graphons", [Graphons(shown, rows)], [intro], left_out)


def _spectra(found: MaskComparison) -> list[Section]:
    lines = [
        Series(entry.name, np.arange(1.0, len(values) + 1), values, look=place)
        for place, entry in enumerate(found.ranking)
        if entry.spectrum and (values := entry.spectrum.eigenvalues).any()
    ]
    if not lines:
        return []
    intro = (
        "The eigenvalues of each Graphon NTK, in the paper's form and without biases. "
        "The ranking does not use them."
    )
    chart = line_chart(lines, "Rank", "Eigenvalue", log_x=True, log_y=True)
    return [Section("Spectra", [chart], [intro], place="half")]


def masks_page(result: Result[MaskComparison], model: str) -> str:
    """Return the report of a comparison."""
    found = result.solution
    header, *rows = standings(found)
    intro = (
        "Path density is the share of paths from input to output that survive. "
        "The thinnest layer is the one that keeps the least of its weights."
    )
    sections = [Section("Ranking", [Table([[title] for title in header], rows, 1)], [intro])]
    if found.warnings:
        sections.append(Section("Warnings", [Remarks(found.warnings)]))
    sections += [_graphons(found), *_spectra(found)]
    if found.notes:
        sections.append(Section("Notes", [Remarks(found.notes)], place="half"))
    return Page(
        title="Sparse masks",
        about=[Label(shortened(model)), f", {counted(len(found.ranking[0].masks), 'layer')}"],
        badge=Badge("good", "Ranked")
        if result.status == "solved"
        else Badge.of_status("undecided"),
        headline=headline(found),
        answer=[],
        promise=PROMISE,
        sections=sections,
    ).html()
