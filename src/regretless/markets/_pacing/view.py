"""An equilibrium in words, and a test's arms side by side."""

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import BarCharts, Section, Table, View, bars_of
from regretless._io.display import figure
from regretless._io.labels import counted, quoted
from regretless.markets._pacing.model import PacingEquilibrium


def view(result: Result[PacingEquilibrium]) -> View:
    """Show each bidder's multiplier and spend, and the revenue."""
    found, bound = result.solution, result.certificate.bound
    header, *rows = found._rows()
    cells = [[cell if isinstance(cell, str) else figure(cell) for cell in row] for row in rows]
    titles = [str(title).capitalize() for title in header[:-1]] + ["Value won"]
    each, level = (found, *found.arms.values()), f"{100 * found.confidence:g}% interval"
    body: list[str | Table] = [Table(titles, cells, 1 + bool(found.arm), "Bidders")]
    for own in each:
        which = f" in {quoted(own.arm)}" if own.arm else ""
        ends, count = own.revenue_interval, counted(len(own.prices), "auction")
        likely = f" (long-run {level}: {figure(ends[0])} to {figure(ends[1])})" if ends else ""
        body.append(f"Revenue{which} is {figure(own.revenue)} from {count}{likely}.")
    if found.unpaced_revenue is not None and not found.arms:
        body.append(
            f"Full bids until the money runs out would bring {figure(found.unpaced_revenue)}."
        )
    verdicts = [_compared(own, found, level) for own in found.arms.values()]
    gap = "unknown" if bound is None else f"at most {format_bound(bound)}"
    promise = (
        "Guaranteed: top bids win, nobody overspends, and whoever is paced spends all, to 9 digits"
    )
    if result.status == "limit":
        promise = f"{why_stopped(result)}, so this may not be the equilibrium"
    return View(
        headline=verdicts[0].partition(":")[0]
        if len(verdicts) == 1
        else f"Revenue is {figure(found.revenue)}",
        body=[*body, *verdicts],
        promise=f"{promise}. The duality gap is {gap}.",
        charts=lambda: [
            Section(
                title,
                [
                    BarCharts(
                        [
                            bars_of(
                                title + f" in {own.arm}" * bool(own.arm), getattr(own, name), figure
                            )
                            for own in each
                        ]
                    )
                ],
                place="half",
            )
            for title, name in (("Multipliers", "multipliers"), ("Spend", "spend"))
        ],
    )


def _compared(own: PacingEquilibrium, control: PacingEquilibrium, level: str) -> str:
    names, ends = (quoted(own.arm or ""), quoted(control.arm or "")), own.lift_interval
    lift = f"{own.lift:+.4g} an auction"
    if ends is None:
        return f"{names[0]} cannot be compared with {names[1]}: {lift}, with no interval."
    how = (
        "earns more than"
        if ends[0] > 0
        else "earns less than"
        if ends[1] < 0
        else "cannot be told from"
    )
    return f"{names[0]} {how} {names[1]}: {lift} ({level}: {ends[0]:+.4g} to {ends[1]:+.4g})."
