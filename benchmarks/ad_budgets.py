"""`allocate`, `pace` and their learners: python benchmarks/ad_budgets.py [SECTION ...]"""

from timing import duration, heading, row, run_sections, timed  # isort: skip

import numpy as np
import polars as pl

from regretless import markets


def speed():
    heading("100,000 auctions, 100 bidders", "Time, with check and interval", "Paced")
    rng, shape = np.random.default_rng(0), (100_000, 100)
    for name, values in {
        "uniform": rng.random(shape),
        "lognormal and correlated": rng.lognormal(size=shape) * rng.lognormal(size=(shape[0], 1)),
        "each in 5% of auctions": rng.random(shape) * (rng.random(shape) < 0.05),
    }.items():
        budgets = values.max(axis=1).sum() / 100 * rng.lognormal(size=100)
        seconds, result = timed(lambda v=values, b=budgets: markets.pace(v, b))
        assert result.status == "solved"
        row(name, duration(seconds), sum(own < 1 for own in result.solution.multipliers.values()))


def pace_coverage():
    """The truth is the revenue of a market of 300,000 auctions."""
    heading("Uniform values", "Auctions", "95% intervals that cover, of 400")
    rng = np.random.default_rng(0)
    for name, rates, count in (
        ("3 bidders, 2 paced", [0.1, 0.2, 9], 1000),
        ("the same", [0.1, 0.2, 9], 100),
        ("2 bidders, 1 on the edge of pacing", [1 / 3, 9], 1000),
        ("20 bidders, 15 paced", [0.02] * 15 + [9] * 5, 1000),
    ):
        rates, covered = np.array(rates), 0
        truth = markets.pace(rng.random((300_000, len(rates))), rates * 3e5).solution.revenue / 3e5
        for _ in range(400):
            found = markets.pace(rng.random((count, len(rates))), rates * count).solution
            covered += found.revenue_interval[0] <= truth * count <= found.revenue_interval[1]
        row(name, f"{count:,}", f"{covered / 400:.0%}")


def history():
    heading(
        "Weeks", "Noise", "Share of the best value", "Even split", "Value covered", "Spend covered"
    )
    rng, tops, bends = np.random.default_rng(0), np.array([14, 9, 12]), np.array([1, 4, 12])

    def truth(spend):
        return tops * (1 - np.exp(-spend / bends))

    def table(spend, value):
        columns = np.tile(list("abc"), len(spend)), spend.ravel(), value.ravel()
        return pl.DataFrame(dict(zip(("channel", "spend", "value"), columns, strict=True)))

    grid = np.tile(np.linspace(0, 6, 601)[:, None], 3)
    best = markets.allocate(table(grid, truth(grid)), 9).solution
    for weeks, noise in (26, 0.1), (104, 0.1), (104, 0.3):
        tallies = []
        for _ in range(100):
            spend = rng.uniform(0.3, 6, (weeks, 3))
            value = truth(spend) * (1 + noise * rng.normal(size=spend.shape))
            found = markets.allocate(table(spend, value), 9, given="history", rng=rng).solution
            real = truth(np.array(list(found.spend.values()))).sum()
            inside = [
                low <= best[name] <= high for name, (low, high) in found.spend_intervals.items()
            ]
            low, high = found.value_interval
            tallies.append(
                [
                    real / best.value,
                    truth(3).sum() / best.value,
                    low <= real <= high,
                    np.mean(inside),
                ]
            )
        row(weeks, f"{noise:.0%}", *(f"{share:.1%}" for share in np.mean(tallies, axis=0)))


def learner():
    heading("Periods", "Value a period (best 105)", "Return (least 2.25)")
    rng = np.random.default_rng(0)
    for periods in (100, 1000, 10_000):
        splitter = markets.BudgetSplitter(["a", "b"], budget=50, periods=periods, least_return=2.25)
        earned = 0.0
        for _ in range(periods):
            a, b = splitter.choose().values()
            values = np.interp(a, [0, 10, 30], [0, 40, 60]), np.interp(b, [0, 10, 40], [0, 25, 70])
            splitter.update(values + 2 * rng.normal(size=2))
            earned += sum(values) / periods
        row(f"{periods:,}", f"{earned:.1f}", f"{earned / sum(splitter.average.values()):.3f}")


def coordination():
    heading("Surplus an auction", "Campaign 1", "2", "3")
    rng, count = np.random.default_rng(0), 100_000
    values, budgets = rng.random((count, 3)) * [1, 1.2, 1.4], count * np.array([0.05, 0.1, 0.15])
    found = markets.coordinate_bids(values, budgets, outside=rng.random(count)).solution
    for name, surplus in ("alone", found.surplus_alone), ("coordinated", found.surplus):
        row(name, *(f"{own / count:.3f}" for own in surplus.values()))
    row("of the hindsight bound", f"{sum(found.surplus.values()) / found.upper_bound:.1%}", "", "")


if __name__ == "__main__":
    run_sections(speed, pace_coverage, history, learner, coordination)
