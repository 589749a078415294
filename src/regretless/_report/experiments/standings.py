"""An experiment's standings as sections of a page."""

from collections.abc import Sequence

from regretless._core.result import Result
from regretless._io.display import brief_percent
from regretless._io.labels import counted
from regretless._report.experiments import words
from regretless._report.figures import Bar, BarCharts, Bars, Remarks, Table
from regretless._report.old_page import Badge, Page, Section, colour
from regretless._report.sections import certificate_section
from regretless._report.text import Sentence
from regretless.experiments._evidence import Standings

_MOST_BARS = 30
_LOSS = "How much more the best other arm earns than the leader, in units of reward."


def sections(result: Result[Standings]) -> list[Section]:
    """Show any alarms, the effects, the split and the certificate."""
    found = result.solution
    header, rows = words.table(found)
    effects = Table([[title] for title in header], rows, words.LABEL_COLUMNS)
    alarms = [Section("Alarms", [Remarks([alarm.message for alarm in found.alarms])])]
    return [
        *(alarms if found.alarms else []),
        Section("Effects", [effects], [words.meaning(result)]),
        _split_section(found),
        certificate_section(result, _LOSS),
    ]


def badge(standings: Standings) -> Badge:
    """Give the outcome at a glance."""
    if any(alarm.kind == "sample_ratio" for alarm in standings.alarms):
        return Badge("bad", "Sample-ratio mismatch")
    return Badge("good", "Decided") if standings.decided else Badge("warning", "Undecided")


def page(
    result: Result[Standings], title: str, about: Sentence = (), more: Sequence[Section] = ()
) -> Page:
    """Return a whole report, with `more` sections after its own."""
    found = result.solution
    return Page(
        title=title,
        about=about,
        badge=badge(found),
        headline="There is a verdict" if found.decided else "There is no verdict",
        answer=(),
        promise=found.sentence,
        sections=[*sections(result), *more],
    )


def _split_section(standings: Standings) -> Section:
    units = sum(arm.n for arm in standings.arms)
    shares = [(arm, arm.n / max(units, 1)) for arm in standings.arms]
    bars = [Bar(arm.name, share, brief_percent(share), f"{arm.n:,}") for arm, share in shares]
    hidden = len(bars) - _MOST_BARS
    rest = f"{counted(hidden, 'more arm')}." if hidden > 0 else ""
    chart = Bars("Share of units", counted(units, "unit"), colour(0), bars[:_MOST_BARS], rest)
    return Section("Split", [BarCharts([chart])], place="half")
