"""A choice of program in words and bars."""

from regretless._core.result import Result, Row
from regretless._core.view import Bar, BarCharts, Bars, Section, Table, View, colour
from regretless._io.labels import quoted
from regretless.answers._code.model import ProgramChoice

PROMISE = "Nothing is guaranteed: scores only rank the programs, and all of them may be wrong."

_NO_EVIDENCE = "No program passes any test, so the choice is arbitrary."
_UNJUDGED = "A program that could not be judged may be better than the choice."
_MOST_BARS = 12


def view(result: Result[ProgramChoice]) -> View:
    """List the choice, then those of the other methods, then the rest by score."""
    found, names = result.solution, result.solution._names
    _, *rows = found._rows()
    order = sorted(range(len(rows)), key=lambda i: (i != found.choice, not rows[i][-1], -found[i]))
    header = "Program", *["Name"] * bool(names), "Passed", "Score", "Chosen by"
    cells = ([f"{c:.6g}" if isinstance(c, float) else str(c) for c in rows[i]] for i in order)
    passed, most = found._passed, max(found._passed) or 1
    bars = [
        Bar(names[i] if names else f"program {i}", passed[i] / most, f"{passed[i]:,}")
        for i in order[:_MOST_BARS]
    ]
    name = f" ({quoted(names[found.choice])})" if names else ""
    headline = f"Of {len(rows):,}, {result.method} chooses program {found.choice}{name}"
    return View(
        headline=headline,
        body=[
            Table(header, cells, 1 + bool(names), "Programs", total=len(rows), leads=True),
            f"{headline}.",
        ],
        alarms=warnings(result),
        promise=PROMISE,
        charts=lambda: [
            Section("The leaders", [BarCharts([Bars("Tests passed", "", colour(0), bars)])])
        ],
    )


def row(result: Result[ProgramChoice]) -> Row:
    """Give the choice, its counts and each method's choice, for a line of a batch."""
    found = result.solution
    return found.choice, found.n_passed, found.n_agreeing, *found.choices.values()


def warnings(result: Result[ProgramChoice]) -> list[str]:
    """Say what could not be run, and why a choice is undecided."""
    found = result.solution
    if result.status != "undecided":
        return list(found.notes)
    return [*found.notes, _UNJUDGED if found.n_passed else _NO_EVIDENCE]
