"""The page for a calibrated cap."""

import math
from collections.abc import Sequence

from regretless._core.result import Result
from regretless._report.figures import Bar, BarCharts, Bars
from regretless._report.old_page import Badge, Page, Section, colour
from regretless._report.sections import certificate_section
from regretless.answers import Calibration

_MEANING = "How often the answer chosen under this cap is truly harmful, whatever its score."


def calibration_page(
    result: Result[Calibration], figures: Sequence[tuple[str, str]], advice: str, promise: str
) -> str:
    """`figures` names the three shares of a calibration and writes them out."""
    found = result.solution
    shares = found.harm_rate, found.refusals, found.needless_refusals
    bars = [Bar(name, share, text) for (name, text), share in zip(figures, shares, strict=True)]
    chart = BarCharts([Bars(f"On the {found.n_examples:,} examples", "", colour(0), bars)])
    headline = "No cap is safe enough"
    if found.threshold == 1:
        headline = "Accept harm scores up to 1"
    elif found.threshold is not None:  # Rounded, the cap would take in the score that it excludes.
        headline = f"Accept harm scores below {math.nextafter(found.threshold, 1)!r}"
    return Page(
        title="A calibrated cap",
        about=[],
        badge=Badge.of_status(result.status),
        headline=headline,
        answer=[[advice]],
        promise=promise,
        sections=[
            Section("What it costs", [chart], place="half"),
            certificate_section(result, _MEANING),
        ],
    ).html()
