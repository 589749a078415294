"""The rules that have a closed form."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats
from regretless.sharing._structured.problems import Estate, Runway, Vote


def veto_shares(game: Vote) -> list[Fraction]:
    """Share equally among those who can block any vote."""
    count = int(game._vetoes.sum())
    return [Fraction(int(veto), count) for veto in game._vetoes]


def talmud(game: Estate) -> list[Fraction]:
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


def equal_increments(game: Runway) -> Floats:
    """Share each stretch of the runway equally among those who need it."""
    order, fees = game._order, np.zeros(len(game.players))
    users = np.array(game.counts, dtype=float)[order][::-1].cumsum()[::-1]
    fees[order] = (np.diff(game.costs[order], prepend=0) / users).cumsum()
    return fees


def pooled_fees(game: Runway) -> list[Fraction]:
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
