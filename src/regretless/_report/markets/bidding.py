"""The words and the page for a replay of auctions."""

import math
from pathlib import PurePath

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._io.labels import counted
from regretless._report.figures import Remarks, Table
from regretless._report.old_page import Badge, Page, Section
from regretless._report.old_plots import Series, line_chart
from regretless._report.sections import certificate_section
from regretless._report.text import Label
from regretless.markets._bidding.outcomes import BidReplay

MEANING = "How much more value the same budget could win with the whole log known."


def _figure(amount: float) -> str:
    return f"{amount:,.0f}" if 1e5 <= amount < 1e15 else f"{amount:,.6g}"


def _share(value: float, bound: float) -> str:
    """Round down, so that 100% means that nothing but rounding is left."""
    return f"{math.floor(1000 * value / bound + 1e-9) / 10:.1f}%" if bound else "-"


def table(found: BidReplay) -> list[list[str]]:
    """Return a header, a row per bidder, and the bound."""
    rows = [["Bidder", "Spend", "Wins", "Value", "Of bound", "Clicks"]]
    for name, each in found._outcomes().items():
        share, clicks = _share(each.value, found.upper_bound), _figure(each.clicks or 0)
        rows.append(
            [name, _figure(each.spend), f"{each.wins:,}", _figure(each.value), share, clicks]
        )
    rows.append(["hindsight bound", "", "", _figure(found.upper_bound), "", ""])
    return [row[: 5 if found.clicks is None else 6] for row in rows]


def promise(result: Result[BidReplay]) -> str:
    """Say what is guaranteed."""
    found = result.solution
    gap = format_bound(result.certificate.bound or 0)
    each = f" in each of {found.n_episodes:,} episodes" * (found.n_episodes > 1)
    return (
        f"{found.bidder} kept to the budget of {_figure(found.budget)}{each}. At these prices, "
        f"even hindsight could win at most {gap} more value."
    )


def page(result: Result[BidReplay], name: str) -> str:
    """Return the report."""
    found = result.solution
    header, *rows = table(found)
    sections = [
        _spending(found, [found.bidder], "Spend against the plan"),
        _spending(found, list(found._outcomes()), "Spend of every bidder"),
        Section("Bidders", [Table([[title] for title in header], rows, 1)]),
        certificate_section(result, MEANING),
    ]
    if found.notes:
        sections.append(Section("Notes", [Remarks(found.notes)], place="half"))
    return Page(
        title="Budgeted bidding",
        about=[Label(PurePath(name).name)],
        badge=Badge("good", "Within budget"),
        headline=f"{found.bidder} wins {found.wins:,} of {counted(found.n_auctions, 'auction')}, "
        f"worth {_figure(found.value)}, for {_figure(found.spend)}",
        answer=(),
        promise=promise(result),
        sections=sections,
    ).html()


def _spending(found: BidReplay, names: list[str], title: str) -> Section:
    outcomes = found._outcomes()
    lines = [Series(name, found._times, outcomes[name]._course) for name in names]
    lines.append(Series("plan", found._times, found._plan, look=11))
    plan = "follows the latest past run" if found.bidder == "trace_pacing" else "spends evenly"
    mean = " Lines are means over the full episodes." * (found.n_episodes > 1)
    intro = f"The plan {plan}. A line that goes flat at the budget has run out early.{mean}"
    return Section(title, [line_chart(lines, "Auctions", "Spent so far")], [intro], place="half")
