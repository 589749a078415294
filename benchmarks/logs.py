"""Simulated logs of two arms. In each, B earns `lift` times what A does."""

import numpy as np
import polars as pl

START = np.datetime64("2025-03-01T00:00")


def _log(rng, share, rate, lift, **columns):
    second = rng.random(len(rate)) < share
    won = rng.random(len(rate)) < rate * np.where(second, lift, 1)
    return pl.DataFrame({"arm": np.where(second, "B", "A"), "converted": won * 1, **columns})


def _ramp(rng, lift, n=6000):
    """B's share goes from 10% to 90% in ten steps, while the rate triples."""
    day = np.arange(n) * 10 // n
    share = 0.1 + 0.8 * day / 9
    moment = (START + np.arange(n) * 14_400 // n).astype(str)
    log = _log(rng, share, 0.1 + 0.2 * day / 9, lift, day=day, seen=moment, p_B=share)
    chosen = pl.when(arm="B").then("p_B").otherwise(1 - pl.col("p_B"))
    return log.with_columns(p_A=1 - pl.col("p_B"), score=chosen)


def _shuffled(rng, log):
    return log[rng.permutation(log.height)]


def ramp_with(*columns, shuffled=True):
    def make(rng, lift):
        log = _ramp(rng, lift).select("arm", "converted", *columns)
        return _shuffled(rng, log) if shuffled else log

    return make


def clean(rng, lift):
    return _log(rng, 0.5, np.full(4000, 0.1), lift)


def harmless(rng, lift):
    """Other outcomes, and facts about the user that have nothing to do with the arm."""
    log = clean(rng, lift)
    n, won = log.height, log["converted"].to_numpy()
    return log.with_columns(
        user_id=rng.permutation(n),
        country=rng.choice(list("abcdefg"), n),
        age=rng.integers(18, 80, n),
        score=rng.uniform(0.2, 0.9, n).round(2),
        joined=(START.astype("M8[D]") - rng.integers(0, 900, n)).astype(str),
        clicked=won | (rng.random(n) < 0.2),
        spent=(won * rng.exponential(40, n)).round(2),
        page=log["arm"].str.to_lowercase(),
    )


def _totals(rng, users, rates, lift):
    """Take users and rates by day and arm."""
    won = rng.binomial(users, rates * np.array([1, lift]))
    days = np.repeat(np.arange(len(users)), 2)
    return {"day": days, "arm": ["A", "B"] * len(users), "converted": won.ravel()}, users, won


def unnamed_counts(rng, lift):
    columns, users, _ = _totals(rng, rng.poisson([900, 100], (14, 2)), 0.05, lift)
    return pl.DataFrame(columns | {"exposed": users.ravel()})


def cumulative(rng, lift):
    columns, users, won = _totals(rng, rng.poisson(300, (14, 2)), 0.1, lift)
    running = {"users": users.cumsum(axis=0).ravel(), "converted": won.cumsum(axis=0).ravel()}
    return pl.DataFrame(columns | running)


def swinging(spread):
    def make(rng, lift):
        rates = 0.1 * rng.uniform(1 - spread, 1 + spread, (10, 2))
        columns, users, _ = _totals(rng, np.full((10, 2), 5000), rates, lift)
        return pl.DataFrame(columns | {"users": users.ravel()})

    return make


def _people(rng, lift, n=600):
    second, visits = rng.random(n) < 0.5, rng.geometric(0.1, n)
    rates = 0.6 * rng.beta(0.5, 2.5, n) * np.where(second, lift, 1)
    return np.where(second, "B", "A"), visits, rates


def events(rng, lift):
    arms, visits, rates = _people(rng, lift)
    who = rng.permutation(np.repeat(np.arange(visits.size), visits))
    won = (rng.random(who.size) < rates[who]) * 1
    return pl.DataFrame({"cookie": who, "arm": arms[who], "converted": won})


def per_person(rng, lift):
    arms, visits, rates = _people(rng, lift)
    return pl.DataFrame({"arm": arms, "impressions": visits, "clicks": rng.binomial(visits, rates)})


def whale(rng, lift):
    """Half of B's mean comes from an order that most logs never see."""
    log = clean(rng, 0.5 * lift)
    rare = (log["arm"] == "B").to_numpy() * (rng.random(log.height) < 5e-5 * lift)
    revenue = 10 * log["converted"].to_numpy() + 10_000 * rare
    return log.select("arm", revenue=revenue, probability=0.5)


def late_arm(rng, lift):
    alone = np.arange(4000) < 150
    chosen = np.where(alone, 1, 0.5)
    return _log(rng, 0.5 * ~alone, np.where(alone, 0.6, 0.05), lift, probability=chosen)


def segments(rng, lift):
    """B is worse where it is often shown, and as much better where it seldom is."""
    share = np.tile([0.5, 0.02], 10)
    second = rng.binomial(5000, share)
    users = np.r_[5000 - second, second]
    rates = np.r_[np.full(20, 0.12), lift * np.tile([0.08, 0.16], 10)]
    shares = {"p_A": np.tile(1 - share, 2), "p_B": np.tile(share, 2)}
    columns = {"arm": ["A"] * 20 + ["B"] * 20, "users": users, **shares}
    return pl.DataFrame(columns | {"converted": rng.binomial(users, rates)})


def uneven_segments(rng, lift):
    mobile = rng.random(4000) < 0.5
    device = np.where(mobile, "mobile", "desktop")
    return _log(rng, 0.2 + 0.6 * mobile, 0.1 + 0.15 * mobile, lift, device=device)


def last_seen(rng, lift):
    log = clean(rng, lift)
    day = rng.integers(0, 10, log.height) + log["converted"].to_numpy() * rng.integers(3, 9, 4000)
    return log.with_columns(date=(START.astype("M8[D]") + day).astype(str))


KINDS = {
    "a row per unit": clean,
    "eight harmless columns more": harmless,
    "a ramp, and days": ramp_with("day"),
    "a ramp, and timestamps under any name": ramp_with("seen"),
    "a ramp, and only the order of the rows": ramp_with(shuffled=False),
    "a ramp, and every arm's probability": ramp_with("p_A", "p_B"),
    "a ramp, and the chosen arm's under any name": ramp_with("score"),
    "totals, with counts under any name": unnamed_counts,
    "running totals": cumulative,
    "gaps that swing by day, much": swinging(0.3),
    "gaps that swing by day, about as much as their noise": swinging(0.07),
    "several rows a unit, with ids under any name": events,
    "totals per person": per_person,
    "probabilities, and amounts with no range": whale,
    "an arm that came late": late_arm,
    "probabilities that differ by segment": segments,
    "a split that differs by segment": uneven_segments,
    "a date that the outcome moves": last_seen,
}
