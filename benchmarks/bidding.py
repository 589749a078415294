"""Budgeted bidding. `ipinyou` needs REGRETLESS_DATA; `table` uses its prices if it is set."""

import json
import os
from pathlib import Path

from timing import duration, heading, ratio, row, run_sections, timed

# isort: split
import numpy as np

from regretless.markets import AuctionLog, read_auctions, replay_bids
from regretless.markets._bidding.methods.steps import value_table

DATA = os.environ.get("REGRETLESS_DATA")


def campaign():
    campaigns = json.loads(Path(DATA, "ipinyou/prices.json").read_text())
    found = next(each for each in campaigns if each["campaign"] == "2997")
    rate = found["clicks"] / found["impressions"]
    return AuctionLog(np.arange(301), rate, counts=found["price_counts"])


def plain_table(chances, value, auctions, budget):
    values = np.zeros((auctions, budget + 1))
    for t in range(1, auctions):
        before = values[t - 1]
        values[t] = before
        for price, chance in enumerate(chances):
            gains = value + before[: budget + 1 - price] - before[price:]
            values[t, price:] += chance * np.maximum(gains, 0)
    return values


def table():
    counts = campaign().counts + 1 if DATA else np.exp(-np.arange(301) / 63)
    problem = counts / counts.sum(), 0.004436, 1000, 1969
    value_table(*problem)
    ours, found = timed(lambda: value_table(*problem))
    peer, expected = timed(lambda: plain_table(*problem))
    np.testing.assert_allclose(found, expected, rtol=1e-12)
    heading("Value table", "regretless", "Plain NumPy", "Ratio")
    row("1000 x 1969", duration(ours), duration(peer), ratio(peer, ours))


def ipinyou():
    if not DATA:
        return
    log = read_auctions(Path(DATA, "ipinyou/replay-2997.csv.gz"))
    heading("History", "Bidder", "Clicks", "Wins", "Cost", "Value", "Bound")
    for title, history in ("training prices", campaign()), ("earlier rows", None):
        found = replay_bids(log, 1969, episode=1000, history=history).solution
        for name, each in found._outcomes().items():
            totals = f"{each.clicks:.0f}", each.wins, f"{each.spend:.0f}", f"{each.value:.2f}"
            row(title, name, *totals, f"{found.upper_bound:.2f}")


def first_price():
    rng, cases = np.random.default_rng(0), {}
    even = [AuctionLog(rng.permutation(np.arange(1, 1001) / 1000), 1) for _ in range(20)]
    cases["1,000 even prices, 20 orders"] = even, 250, None
    for name, link in ("unrelated to value", 0), ("in proportion to value", 1):
        quality, noise = rng.normal(size=(2, 100_000))
        log = AuctionLog(np.exp(4 + link * quality + 0.6 * noise), np.exp(quality))
        cases[f"100,000 prices {name}"] = [log], 10**6, None
    if DATA:
        cases["iPinYou 2997"] = (
            [read_auctions(Path(DATA, "ipinyou/replay-2997.csv.gz"))],
            1969,
            1000,
        )
        for each in json.loads(Path(DATA, "ipinyou/prices.json").read_text()):
            counts = np.array(each["price_counts"])
            log = AuctionLog(
                rng.choice(301, 20_000, p=counts / counts.sum()), rng.lognormal(0, 0.7, 20_000)
            )
            cases.setdefault("iPinYou's nine price lists, made-up values", ([], 150_000, None))[
                0
            ].append(log)
    heading("Share of the fixed shading bound", "Told all", "Told wins", "Told none", "dual_pacing")
    for name, (logs, budget, episode) in cases.items():
        shares = []
        for log in logs:
            terms = {"auction": "first", "episode": episode, "method": "learnt_shading"}
            runs = [
                replay_bids(log, budget, reveal=told, **terms).solution
                for told in ("all", "wins", "none")
            ]
            shares.append(
                [own.value / runs[0].shading_bound for own in (*runs, runs[0]["dual_pacing"])]
            )
        row(name, *(f"{share:.1%}" for share in np.mean(shares, axis=0)))


def day(rng, count, dearer=1.0, wave=0.0):
    quality = rng.normal(size=count)
    prices = dearer * np.exp(4 + 0.3 * quality + 0.6 * rng.normal(size=count))
    return AuctionLog(prices, np.exp(0.7 * quality + wave * np.sin(np.linspace(0, 6.28, count))))


def synthetic():
    rng, million = np.random.default_rng(0), 10**6
    names = "dual_pacing dynamic_program fluid_program trace_pacing linear_bid constant_bid"
    cases = {
        "1,000, steady": (day(rng, 1000), day(rng, 1000)),
        "a million, steady": (day(rng, million), day(rng, million)),
        "a million, prices up by half": (day(rng, million, dearer=1.5), day(rng, million)),
        "a million, daily wave": (day(rng, million, wave=1), day(rng, million, wave=1)),
    }
    replay_bids(day(rng, 20_000), 1)
    heading("Auctions", *names.split(), "Time for all")
    for title, (log, history) in cases.items():
        result = replay_bids(log, 8 * len(log), history=history)
        outcomes, bound = result.solution._outcomes(), result.solution.upper_bound
        shares = (f"{outcomes[name].value / bound:.1%}" for name in names.split())
        row(title, *shares, duration(result.seconds))


if __name__ == "__main__":
    run_sections(table, ipinyou, first_price, synthetic)
