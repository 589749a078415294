"""The rules for games with a structure: closed forms, and averages over weights."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices
from regretless.sharing._splits.model import Airport, Bankruptcy, WeightedVoting

_NOISE = 1e-14


def veto_shares(game: WeightedVoting) -> list[Fraction]:
    """Share equally among those who can block any vote."""
    count = int(game._vetoes.sum())
    return [Fraction(int(veto), count) for veto in game._vetoes]


def talmud(game: Bankruptcy) -> list[Fraction]:
    """Share awards equally up to half of each claim, and beyond that losses likewise."""
    claims, halves = game._amounts, [claim / 2 for claim in game._amounts]
    if game._estate <= sum(halves):
        return _equally(game._estate, halves)
    losses = _equally(sum(claims) - game._estate, halves)
    return [claim - loss for claim, loss in zip(claims, losses, strict=True)]


def _equally(amount: Fraction, caps: Sequence[Fraction]) -> list[Fraction]:
    for served, cap in enumerate(sorted(caps)):
        level = amount / (len(caps) - served)
        if level <= cap:
            break
        amount -= cap
    return [min(cap, level) for cap in caps]


def equal_increments(game: Airport) -> Floats:
    """Share each stretch of the runway equally among those who need it."""
    order, fees = game._order, np.zeros(len(game.players))
    users = np.array(game.counts, dtype=float)[order][::-1].cumsum()[::-1]
    fees[order] = (np.diff(game.costs[order], prepend=0) / users).cumsum()
    return fees


def pooled_fees(game: Airport) -> list[Fraction]:
    """Raise fees together until the cheapest types save only as much as one of them pays.

    A pool whose fee would fall below that of the one before is merged with it.
    """
    order = game._order
    pools: list[tuple[int, int, Fraction, Fraction]] = []
    paid = Fraction(0)
    for place, kind in enumerate(order):
        checkpoint()
        first, users = place, game.counts[kind]
        while True:
            fee = (game._amounts[kind] - paid) / (users + (place < len(order) - 1))
            if not pools or pools[-1][2] <= fee:
                break
            first, more, _, paid = pools.pop()
            users += more
        pools.append((first, users, fee, paid))
        paid += users * fee
    fees, end = [Fraction(0)] * len(order), len(order)
    for first, _, fee, _ in reversed(pools):
        for kind in order[first:end]:
            fees[kind] = fee
        end = first
    return fees


def mean_contributions(game: WeightedVoting | Bankruptcy, rule: str) -> Floats:
    """Return each voter's chance of reaching the quota, or what each claimant adds on average.

    If everyone joins with chance p, a player's mean contribution is a polynomial in p. Its value at
    one half is Banzhaf's, and its integral Shapley's (Owen 1972), which Gauss's rule gives exactly.
    """
    weights, needed, divisible = game._units, game._needed, isinstance(game, Bankruptcy)
    sizes, position = np.unique(weights, return_inverse=True)
    mirror = sum(weights) - needed + (not divisible)
    means = np.zeros(sizes.size)
    for chance, mass in _nodes(len(weights), rule):
        below = _weight_distribution(weights, chance, max(needed, mirror)).cumsum()
        if divisible:
            below = below.cumsum()
        # Taking a player out is stable only up to one half. Above, count those who stay away.
        direct, mirrored = (_swings(below[:end], sizes, chance) for end in (needed, mirror))
        if rule == "banzhaf":  # Both sides agree, and the shorter one loses fewer digits.
            flipped = sizes - mirrored if divisible else mirrored
            means = direct if needed <= mirror else flipped
        else:
            means += mass * (direct + (sizes - mirrored if divisible else mirrored))
    means[means < _NOISE * means.max()] = 0
    return means[position] * (float(game._unit) if isinstance(game, Bankruptcy) else 1.0)


def _nodes(players: int, rule: str) -> list[tuple[float, float]]:
    """Return the chances up to one half, with their masses."""
    if rule == "banzhaf":
        return [(0.5, 1.0)]
    pairs = players // 4 + 1
    points, masses = np.polynomial.legendre.leggauss(2 * pairs)
    return list(zip((points[:pairs] + 1) / 2, masses[:pairs] / 2, strict=True))


def _weight_distribution(weights: Sequence[int], chance: float, length: int) -> Floats:
    odds, reach = np.zeros(length + max(weights) + 1), 1
    odds[0] = 1
    for weight in sorted(weights):
        checkpoint()
        joined = chance * odds[:reach]
        odds[:reach] -= joined
        odds[weight : weight + reach] += joined
        reach = min(reach + weight, length)
    return odds


def _swings(below: Floats, sizes: Indices, chance: float) -> Floats:
    """Divide each player out of the cumulative distribution, and take its last step."""
    swings = np.zeros(len(sizes))
    for index, size in enumerate(sizes):
        checkpoint()
        if size:
            steps = -np.diff(below[::-size], append=0)
            terms = np.cumprod(np.full(steps.size, -chance / (1 - chance)))
            swings[index] = -(terms @ steps) / chance
    return swings
