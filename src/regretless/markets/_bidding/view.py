"""A replay of auctions in words, with each bidder's spend over time."""

import math

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import Lines, Section, Series, Table, View
from regretless._io.labels import counted
from regretless.markets._bidding.model import BidReplay


def view(result: Result[BidReplay]) -> View:
    """Show every bidder's totals beside the bound."""
    found, gap = result.solution, format_bound(result.certificate.bound or 0)
    each = f" in each of {found.n_episodes:,} episodes" * (found.n_episodes > 1)
    stopped = f"{why_stopped(result)}, so not every bidder finished. " * (result.status == "limit")
    return View(
        headline=f"{found.bidder} wins {found.wins:,} of {counted(found.n_auctions, 'auction')}, "
        f"worth {_figure(found.value)}, for {_figure(found.spend)}",
        body=[_table(found)],
        alarms=[note for note in found.notes if note not in result.notes],
        promise=f"{stopped}{found.bidder} kept to the budget of {_figure(found.budget)}{each}. "
        f"At these prices, even hindsight could win at most {gap} more value.",
        charts=lambda: [
            _spending(found, [found.bidder], "Spend against the plan"),
            _spending(found, list(found._outcomes()), "Spend of every bidder"),
        ],
    )


def _figure(amount: float) -> str:
    return f"{amount:,.0f}" if 1e5 <= amount < 1e15 else f"{amount:,.6g}"


def _share(value: float, bound: float) -> str:
    """Round down, so that 100% means that nothing but rounding is left."""
    return f"{math.floor(1000 * value / bound + 1e-9) / 10:.1f}%" if bound else "-"


def _table(found: BidReplay) -> Table:
    rows = [["Bidder", "Value", "Of bound", "Spend", "Wins", "Clicks"]]
    for name, each in found._outcomes().items():
        worth = _figure(each.value), _share(each.value, found.upper_bound)
        rows.append(
            [name, *worth, _figure(each.spend), f"{each.wins:,}", _figure(each.clicks or 0)]
        )
    rows.append(["hindsight bound", _figure(found.upper_bound), "", "", "", ""])
    header, *rows = (row[: 5 if found.clicks is None else 6] for row in rows)
    return Table(header, rows, 1, "Bidders")


def _spending(found: BidReplay, names: list[str], title: str) -> Section:
    outcomes = found._outcomes()
    lines = [Series(name, found._times, outcomes[name]._course) for name in names]
    lines.append(Series("plan", found._times, found._plan, look=11))
    plan = "follows the latest past run" if found.bidder == "trace_pacing" else "spends evenly"
    mean = " Lines are means over the full episodes." * (found.n_episodes > 1)
    intro = f"The plan {plan}. A line that goes flat at the budget has run out early.{mean}"
    return Section(title, [Lines(lines, "Auctions", "Spent so far")], [intro], place="half")
