"""A replay of auctions in words, with each bidder's spend over time."""

import math

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import Lines, Section, Series, Table, View
from regretless._io.display import figure
from regretless._io.labels import counted
from regretless.markets._bidding.model import BidReplay


def view(result: Result[BidReplay]) -> View:
    """Show every bidder's totals beside the bound."""
    found, gap = result.solution, format_bound(result.certificate.bound or 0)
    each = f" in each of {found.n_episodes:,} episodes" * (found.n_episodes > 1)
    stopped = f"{why_stopped(result)}, so not every bidder finished. " * (result.status == "limit")
    return View(
        headline=f"{found.bidder} wins {found.wins:,} of {counted(found.n_auctions, 'auction')}, "
        f"worth {figure(found.value)}, for {figure(found.spend)}",
        body=[_table(found)],
        alarms=[note for note in found.notes if note not in result.notes],
        promise=f"{stopped}{found.bidder} kept to the budget of {figure(found.budget)}{each}. "
        f"At these prices, {rival(found.auction)} could win at most {gap} more value.",
        charts=lambda: [
            _spending(found, [found.bidder], "Spend against the plan"),
            _spending(found, list(found._outcomes()), "Spend of every bidder"),
        ],
    )


def rival(auction: str) -> str:
    """Name what the bound is measured against."""
    return "the best fixed shading in hindsight" if auction == "first" else "even hindsight"


def _share(value: float, bound: float) -> str:
    """Round down, so that 100% means that nothing but rounding is left."""
    return f"{math.floor(1000 * value / bound + 1e-9) / 10:.1f}%" if bound else "-"


def _table(found: BidReplay) -> Table:
    rows = [["Bidder", "Value", "Of bound", "Spend", "Wins", "Clicks"]]
    bound = found.upper_bound if found.shading_bound is None else found.shading_bound
    for name, each in found._outcomes().items():
        worth = figure(each.value), _share(each.value, bound)
        rows.append([name, *worth, figure(each.spend), f"{each.wins:,}", figure(each.clicks or 0)])
    rows += [["fixed shading bound", figure(bound), "", "", "", ""]] * (found.auction == "first")
    rows.append(["hindsight bound", figure(found.upper_bound), "", "", "", ""])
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
