"""Bound the error of each share in a game with a structure."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless._numerics.exact import round_up
from regretless.sharing._checkers.structured_counts import counted_means
from regretless.sharing._structured.problems import Estate, Runway, Structured, Vote

MEASURE = "error of any share"
NO_BOUND = Certificate(MEASURE, None, "none")


def certify_average(game: Structured, rule: str, shares: Floats) -> Certificate:
    """Bound the distance to the Shapley value or to the scaled Banzhaf value."""
    if isinstance(game, Runway):
        return Certificate(MEASURE, _fee_error(game, shares), "numerical")
    assert isinstance(game, Vote | Estate)
    means, relative = counted_means(game._units, game._needed, rule, isinstance(game, Estate))
    if means.any():
        means *= float(game._total) / math.fsum(means)
    bound = abs(shares - means).max() + (3 * relative + 8 * ROUNDOFF) * means.max()
    return Certificate(MEASURE, float(bound * (1 + 4 * ROUNDOFF)), "numerical")


def _fee_error(game: Runway, fees: Floats) -> float:
    """Those who need a stretch must together pay its cost. Add up how far each of them is off."""
    users, fee, cost, errors = sum(game.counts), Fraction(0), Fraction(0), []
    for kind in game._order:
        checkpoint()
        raised = (Fraction(fees[kind]) - fee) * users
        errors.append(round_up(abs(raised - (game._amounts[kind] - cost)) / users))
        users, fee, cost = users - game.counts[kind], Fraction(fees[kind]), game._amounts[kind]
    return math.fsum(errors) * (1 + 4 * ROUNDOFF)


def certify_nucleolus(game: Structured, shares: Floats, witness: Sequence[Fraction]) -> Certificate:
    """Test, in exact arithmetic, conditions that only the nucleolus meets, and measure from it."""
    if sum(count * part for count, part in zip(game._counts, witness, strict=True)) != game._total:
        return NO_BOUND
    if isinstance(game, Runway):
        holds = _no_fee_can_rise(game, witness)
    elif isinstance(game, Estate):
        holds = _pairs_are_consistent(game._amounts, witness)
    else:
        assert isinstance(game, Vote)
        holds = _only_vetoes_are_paid(game, witness)
    gap = max(abs(Fraction(share) - part) for share, part in zip(shares, witness, strict=True))
    return Certificate(MEASURE, round_up(gap), "exact") if holds else NO_BOUND


def _only_vetoes_are_paid(game: Vote, shares: Sequence[Fraction]) -> bool:
    """The nucleolus lies in the core, which pays only veto players, and treats them alike."""
    weight, top = sum(game._amounts), max(shares)
    pairs = zip(game._amounts, shares, strict=True)
    return all(share == (top if weight - own < game._quota else 0) for own, share in pairs)


def _pairs_are_consistent(claims: Sequence[Fraction], awards: Sequence[Fraction]) -> bool:
    """Each must split what it and the largest claimant get as a contested garment.

    The largest claimant's award then fixes every other, and their total rises with it.
    """
    top = claims.index(max(claims))
    for player, (claim, award) in enumerate(zip(claims, awards, strict=True)):
        both = award + awards[top]
        conceded, given_up = both - min(both, claims[top]), both - min(both, claim)
        if not 0 <= award <= claim or (player != top and 2 * award != both + conceded - given_up):
            return False
    return True


def _no_fee_can_rise(game: Runway, fees: Sequence[Fraction]) -> bool:
    """Fees rise with cost, and the types up to any one save at least the fee of that one.

    Where the next fee is higher they must save exactly that, so theirs could not be raised.
    """
    order, paid = game._order, Fraction(0)
    for kind, following in pairwise(order):
        checkpoint()
        paid += game.counts[kind] * fees[kind]
        slack, rise = game._amounts[kind] - paid - fees[kind], fees[following] - fees[kind]
        if slack < 0 or rise < 0 or (slack and rise):
            return False
    return True
