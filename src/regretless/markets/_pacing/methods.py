"""Newton's method on a smoothed market, and the standard error of its revenue.

In the smoothed market shares of an auction are in proportion to the bids to the power k, and
the price is the k-norm of the bids. A bidder keeps the share `multiplier**k` of its budget unspent.
The logs of the multipliers then minimise a smooth convex function, and k is raised in stages.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats, Matrix, row_blocks
from regretless._numerics.jit import kernel
from regretless.markets._pacing.checker import MEASURE, binding
from regretless.markets._pacing.model import Shares

Market = tuple[Floats, Floats]
"""Values and budgets."""
Proposal = tuple[Floats, Shares]

_SMALL = 2000
_NEGLIGIBLE = -36.0
"""The log of a share that is lost in rounding."""
_LAST_POWER, _MOST_STEPS = 13, 200
_CELLS_PER_CALL = 1 << 19


class _Sums(NamedTuple):
    spend: Floats
    curvature: Matrix[Floats]
    shares: Matrix[Floats]
    """A row for each auction, or none."""
    scratch: Matrix[Floats]


@kernel(small=_SMALL)
def _clear(
    work: int, logs: Matrix[Floats], base: Floats, move: Floats, k: float, sums: _Sums
) -> None:
    """Add up the auctions. `move` is apart from `base`, so that its last digits are not lost."""
    spend, curvature, shares, scratch = sums
    bids, weights = scratch[0], scratch[1]
    for t in range(len(logs)):
        top = most = -np.inf
        for i in range(base.size):
            bids[i] = logs[t, i] + base[i]
            top = bids[i] if bids[i] > top else top
        if top == -np.inf:
            continue
        for i in range(base.size):
            bids[i] = (bids[i] - top) + move[i]
            most = bids[i] if bids[i] > most else most
        total = 0.0
        for i in range(base.size):
            power = k * (bids[i] - most)
            weights[i] = math.exp(power) if power > _NEGLIGIBLE else 0.0
            total += weights[i]
        price = math.exp(top + most + math.log(total) / k)
        for i in range(base.size):
            if weights[i] > 0:
                share = weights[i] / total
                spend[i] += price * share
                curvature[i, i] += price * share * (1 + (k - 1) * (1 - share))
                if len(shares):
                    shares[t, i] = share
                if 1e-3 < share < 1:  # Leaving out pairs of small shares only shortens a step.
                    own, pull = curvature[i, i], (k - 1) * price * share / total
                    for j in range(base.size):
                        curvature[i, j] -= pull * weights[j]
                    curvature[i, i] = own


def _cleared(
    logs: Floats, base: Floats, move: Floats, k: float, shares: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return each bidder's spend, and how that changes with the logs of the multipliers."""
    size = len(base)
    sums = _Sums(np.zeros(size), np.zeros((size, size)), np.zeros((0, size)), np.zeros((2, size)))
    for rows in row_blocks(len(logs), size, _CELLS_PER_CALL):
        own = sums if shares is None else sums._replace(shares=shares[rows])
        _clear(logs[rows], base, move, k, own)
    return sums.spend, np.minimum(sums.curvature, sums.curvature.T)


def _logs(values: Floats, budgets: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.ascontiguousarray(np.log(values if budgets.all() else values[:, budgets > 0]))


def _settle(
    logs: Floats, budgets: Floats, base: Floats, move: Floats, k: float, tol: float
) -> Floats:
    """Return the move from `base` at which every budget balances."""

    def excess(move: Floats) -> tuple[Floats, Floats]:
        spend, curvature = _cleared(logs, base, move, k)
        kept = budgets * np.exp(np.minimum(k * (base + move), 30))
        return spend + kept - budgets, curvature + np.diag(k * kept + 1e-9 * budgets)

    error, curvature = excess(move)
    reach = 4.0
    for _ in range(_MOST_STEPS):
        if (np.abs(error) <= tol * budgets).all():
            break
        scale = curvature.diagonal() ** -0.5
        # The damping keeps a bidder who wins nothing from swamping the others' steps.
        damped = (curvature + np.diag(np.abs(error) * k / reach)) * scale * scale[:, None]
        step = -scale * np.linalg.solve(damped, scale * error)
        # The function's own changes are lost in rounding, so its slope judges a step.
        for halvings in range(60):  # noqa: B007
            trial = excess(move + step)
            if trial[0] @ step <= -0.5 * (error @ step):
                break
            step /= 2
        else:
            break
        reach = max(reach / 2**halvings, 1.0) if halvings else 4 * reach
        move, (error, curvature) = move + step, trial
    return move


def smoothed_newton(market: Market, rng: object) -> Iterator[Proposal]:
    """Yield the multipliers and shares of ever sharper markets."""
    values, funded = market[0], market[1] > 0
    logs, budgets = _logs(*market), binding(*market)[funded]
    if not funded.any():
        yield unpaced_shares(market)
        return
    # Each starts at the multiplier that would spend its budget on an even share of its values.
    base = np.log(np.minimum(budgets * len(budgets) / (values.sum(axis=0)[funded] + 1e-300), 0.9))
    move = np.zeros(len(budgets))
    for power in range(1, _LAST_POWER + 1):
        k, last = 10.0**power, power == _LAST_POWER
        # The first stage only finds the scale, so a sample serves.
        sample = np.ascontiguousarray(logs[:: 1 + (power == 1) * len(logs) // 10_000])
        tol = max(0.1 / k, 1e-11)
        move = _settle(sample, budgets * (len(sample) / len(logs)), base, move, k, tol)
        if last or power % 4 == 0:
            shares, multipliers = np.zeros(logs.shape), np.zeros(len(funded))
            _cleared(logs, base, move, k, shares)
            multipliers[funded] = np.where(k * (base + move) > -30, 1.0, np.exp(base + move))
            auctions, bidders = np.nonzero(shares)
            yield (
                multipliers,
                Shares(auctions, np.flatnonzero(funded)[bidders], shares[auctions, bidders]),
            )
        # In the end the path is straight in 1 / k.
        base, move = base + move, move / 10 * (power > 1)


def unpaced_shares(market: Market) -> Proposal:
    """Give each auction to the highest value of a bidder with money."""
    values, multipliers = market[0], (market[1] > 0).astype(float)
    winners = (values * multipliers).argmax(axis=1)
    return multipliers, Shares(np.arange(len(values)), winners, np.ones(len(values)))


@kernel(small=_SMALL)
def _spend_down(work: int, values: Matrix[Floats], left: Floats) -> float:
    revenue = 0.0
    for row in values:
        winner, price = 0, 0.0
        for i in range(left.size):
            if min(row[i], left[i]) > price:
                winner, price = i, min(row[i], left[i])
        left[winner] -= price
        revenue += price
    return revenue


def unpaced_revenue(values: Floats, budgets: Floats) -> float:
    """Return the revenue if each bids its value, or the rest of its budget if that is less."""
    return float(_spend_down(values, budgets.copy()))


def standard_error(market: Market, multipliers: Floats, prices: Floats, shares: Shares) -> float:
    """Return that of the revenue (after Liao and Kroer 2023).

    Paced bidders absorb part of each auction's luck, through the derivatives of their spend. A
    bidder near the edge of pacing could count either way, so the larger error is taken.
    """
    funded, count = market[1] > 0, len(prices)
    auctions, bidders, parts = shares
    paid, limits = parts * prices[auctions], binding(*market)
    spend, noise = (np.bincount(bidders, paid**power, len(funded))[funded] for power in (1, 2))
    noise = np.sqrt(np.maximum(noise - spend**2 / count, 0))
    logs, base = _logs(*market), np.log(multipliers[funded])
    # Derivatives are taken over a width that shrinks slowly, in units of the usual winning margin.
    sample = np.pad(logs[:: 1 + count // 5000] + base, ((0, 0), (1, 0)), constant_values=-np.inf)
    second, first = np.sort(sample, axis=1)[:, -2:].T
    margins = first[second > -np.inf] - second[second > -np.inf]
    k = max(2 * count**0.25 / max(float(margins.mean()) if margins.size else 1.0, 1e-6), 2.0)
    slopes = _cleared(logs, base, 0 * base, k)[1]
    room = np.where(base < 0, -base * slopes.diagonal(), spend - limits[funded])
    errors = []
    for paced in (room > 2 * noise, room > -2 * noise):
        damping, paced = np.zeros(len(funded)), paced & (slopes.diagonal() > 0)
        own = slopes[np.ix_(paced, paced)]
        # A rise in all multipliers raises spend in proportion, which the width must not blur.
        damping[np.flatnonzero(funded)[paced]] = np.linalg.solve(own, slopes.sum(axis=1)[paced])
        luck = prices - np.bincount(auctions, paid * damping[bidders], count)
        errors.append(float(luck.std(ddof=1)) * math.sqrt(count))
    return max(errors)


NEWTON: Proposer[Market, Proposal] = Method(
    name="smoothed_newton",
    question="pace",
    source="Conitzer et al. 2022; Liao and Kroer 2023",
    accepts="values and budgets in first-price auctions",
    certifies=MEASURE,
    run=smoothed_newton,
)
