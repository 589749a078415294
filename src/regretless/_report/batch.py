"""The page for a batch of tasks: how they ended, and the first results."""

from collections.abc import Mapping, Sequence

from regretless._io.labels import counted
from regretless._report.figures import Bar, BarCharts, Bars, Table
from regretless._report.old_page import Badge, Page, Section, colour


def batch_page(
    title: str,
    counts: Mapping[str, int],
    outcome: str,
    promise: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    stopped: bool,
) -> str:
    """Draw the page. `counts` has the number of tasks per status, with "error" for bad lines."""
    total = sum(counts.values())
    badge = Badge.of_status("limit" if stopped or "limit" in counts else "solved")
    if "error" in counts:
        badge = Badge("bad", "Some tasks failed")
    elif badge.tone == "good" and set(counts) != {"solved"}:
        badge = Badge("warning", "Not all solved")
    bars = [Bar(status, count / total, f"{count:,}") for status, count in counts.items()]
    table = Table([[name] for name in header], rows, len(header))
    hidden = total - len(rows)
    sections = [
        Section("How the tasks ended", [BarCharts([Bars("Tasks", "", colour(0), bars)])]),
        Section("Results", [table], left_out=f"{counted(hidden, 'more task')}." * bool(hidden)),
    ]
    return Page(
        title=title,
        about=[],
        badge=badge,
        headline=outcome,
        answer=[],
        promise=promise,
        sections=sections,
    ).html()
