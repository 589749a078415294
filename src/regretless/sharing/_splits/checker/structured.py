"""Bound the error of each share in a game with a structure, and find who could object."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Floats, frozen
from regretless._numerics.exact import round_up
from regretless.sharing._checkers.excess import INDIFFERENT
from regretless.sharing._coalitions.split import Complaint, Split, WeightedGroup
from regretless.sharing._splits.model import Airport, Bankruptcy, Structured, WeightedVoting

MEASURE = "error of any share"
NO_BOUND = Certificate(MEASURE, None, "none")

_BLOCK = 256
_MOST_BYTES = 200_000_000
_BYTES_PER_WEIGHT = 16


def certify_average(game: Structured, rule: str, shares: Floats) -> Certificate:
    """Bound the distance to the Shapley value or to the scaled Banzhaf value."""
    if isinstance(game, Airport):
        return Certificate(MEASURE, _fee_error(game, shares), "numerical")
    assert isinstance(game, WeightedVoting | Bankruptcy)
    means, relative = counted_means(game._units, game._needed, rule, isinstance(game, Bankruptcy))
    if means.any():
        means *= float(game._total) / math.fsum(means)
    bound = abs(shares - means).max() + (3 * relative + 8 * ROUNDOFF) * means.max()
    return Certificate(MEASURE, float(bound * (1 + 4 * ROUNDOFF)), "numerical")


def _fee_error(game: Airport, fees: Floats) -> float:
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
    if isinstance(game, Airport):
        holds = _no_fee_can_rise(game, witness)
    elif isinstance(game, Bankruptcy):
        holds = _pairs_are_consistent(game._amounts, witness)
    else:
        assert isinstance(game, WeightedVoting)
        holds = _only_vetoes_are_paid(game, witness)
    gap = max(abs(Fraction(share) - part) for share, part in zip(shares, witness, strict=True))
    return Certificate(MEASURE, round_up(gap), "exact") if holds else NO_BOUND


def _only_vetoes_are_paid(game: WeightedVoting, shares: Sequence[Fraction]) -> bool:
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


def _no_fee_can_rise(game: Airport, fees: Sequence[Fraction]) -> bool:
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


def counted_means(
    weights: Sequence[int], needed: int, rule: str, divisible: bool
) -> tuple[Floats, float]:
    """Return each player's mean contribution, and a bound on the relative error of each.

    A player contributes 1 by bringing the weight up to `needed`, or if `divisible`, every unit
    that it adds up to there. Coalitions are counted by size and weight. That only adds and
    multiplies positive numbers, so the relative error is known in advance.
    """
    players, copies = len(weights), Counter(weights)
    if not divisible:  # Blocking a vote gives the same power as passing one.
        needed = min(needed, sum(weights) - needed + 1)
    if not needed:
        return np.zeros(players), 0.0
    chances = np.array([2.0 ** (1 - players)])
    if rule == "shapley":
        most = min(sum(total < needed for total in accumulate(sorted(weights))), players - 1)
        chances = np.array([1 / (players * math.comb(players - 1, k)) for k in range(most + 1)])
    table = np.zeros((chances.size, needed))
    table[0, 0] = 1
    table = _joined(table, list((copies - Counter(set(copies))).elements()), rule)
    room = needed - np.arange(needed)
    means = {}
    for weight, counts in _without_each(table, sorted(copies), rule):
        adds = np.minimum(room, weight) if divisible else room <= weight
        terms = (chances @ counts) * adds
        means[weight] = math.fsum(np.add.reduceat(terms, np.arange(0, needed, _BLOCK)))
    # Each term is rounded at most this often, in whatever order the sums are taken.
    steps = 2 * players + min(needed, _BLOCK) + 8
    return np.array([means[weight] for weight in weights]), 2 * steps * ROUNDOFF


def _without_each(table: Floats, weights: list[int], rule: str) -> Iterator[tuple[int, Floats]]:
    """Yield each weight, and the counts once all the others have joined."""
    if len(weights) == 1:
        yield weights[0], table
        return
    left, right = weights[: len(weights) // 2], weights[len(weights) // 2 :]
    yield from _without_each(_joined(table.copy(), right, rule), left, rule)
    yield from _without_each(_joined(table, left, rule), right, rule)


def _joined(table: Floats, weights: Sequence[int], rule: str) -> Floats:
    """Add players in place. For Shapley's rule there is a row per size, else one for all."""
    width = table.shape[1]
    pairs = list(zip(table[:0:-1], table[-2::-1], strict=False))
    for weight in weights:
        checkpoint()
        if weight < width:
            for larger, smaller in pairs if rule == "shapley" else [(table[0], table[0])]:
                target = larger[weight:]
                target += smaller[: width - weight]
    return table


def described(game: Structured, shares: Floats, unscaled: Floats | None = None) -> Split:
    """Say whether this split is stable, and whether any is."""
    players, group = game.players, closest(game, shares)
    stable = group is None or group.excess <= INDIFFERENT * float(game._total)
    empty, proof = False, tuple[WeightedGroup, ...]()
    if isinstance(game, WeightedVoting):
        empty = not game._vetoes.any()
        stable = not empty and bool(shares[~game._vetoes].sum() <= INDIFFERENT)
    if empty:
        others = (players[:out] + players[out + 1 :] for out in range(len(players)))
        proof = tuple(WeightedGroup(members, 1.0, 1 / (len(players) - 1)) for members in others)
    return Split(
        players=players,
        shares=frozen(shares + 0),
        cost=game.cost,
        counts=game._users,
        alone=frozen(np.array([game._value([player]) for player in range(len(players))])),
        stable=stable,
        core_empty=empty,
        closest=group,
        proof=proof,
        unscaled=None if unscaled is None else frozen(unscaled),
    )


def closest(game: Structured, shares: Floats) -> Complaint | None:
    """Return the group with the largest excess, if it can be found. No share may be negative."""
    if sum(game._counts) == 1:
        return None
    if isinstance(game, Airport):
        return _overcharged(game, shares)
    groups = [np.arange(shares.size) == shares.argmin()]
    if isinstance(game, Bankruptcy):
        losses = game.claims - shares
        out = losses < 0
        out[losses.argmin()] = True
        out[losses.argmax()] &= not out.all()
        groups.append(~out)
    else:
        assert isinstance(game, WeightedVoting)
        optional = np.flatnonzero(~game._vetoes)
        if not shares[optional].any():
            groups += [np.arange(shares.size) != voter for voter in optional[:1]]
        elif max(shares.size, _BYTES_PER_WEIGHT) * game._spare <= _MOST_BYTES:
            groups.append(_cheapest_winners(game, shares))
        else:
            return None
    complaints = (_complaint(game, shares, np.flatnonzero(group).tolist()) for group in groups)
    return max(complaints, key=lambda complaint: complaint.excess)


def _complaint(game: Structured, shares: Floats, group: list[int]) -> Complaint:
    value, share = game._value(group), math.fsum(shares[group])
    return Complaint(tuple(game.players[member] for member in group), value, share, value - share)


def _cheapest_winners(game: WeightedVoting, shares: Floats) -> NDArray[np.bool_]:
    """Leave out the best paid voters who can be spared: a knapsack."""
    optional, room = np.flatnonzero(~game._vetoes), game._spare
    best, choices = np.zeros(room + 1), []
    for voter in optional:
        checkpoint()
        weight = game._units[voter]
        without = best[: room + 1 - weight] + shares[voter]
        choices.append(without >= best[weight:])
        np.maximum(best[weight:], without, out=best[weight:])
    stays = np.ones(shares.size, dtype=bool)
    for voter, leaves in zip(optional[::-1], choices[::-1], strict=True):
        if room >= game._units[voter] and leaves[room - game._units[voter]]:
            stays[voter], room = False, room - game._units[voter]
    return stays


def _overcharged(game: Airport, fees: Floats) -> Complaint:
    """The group is either everyone up to some type, or everyone but the user who pays least."""
    order = game._order
    costs, counts, fees = game.costs[order], np.array(game.counts)[order], fees[order]
    names, paid = [game.players[kind] for kind in order], (counts * fees).cumsum()
    out = int(fees[: fees.size - (counts[-1] == 1)].argmin())
    rest = [f"{names[out]} (all but one)"] * int(counts[out] > 1)
    options = [(names[:out] + rest + names[out + 1 :], costs[-1], paid[-1] - fees[out])]
    if fees.size > 1:
        last = int((paid - costs)[:-1].argmax())
        options.append((names[: last + 1], costs[last], paid[last]))
    members, cost, share = max(options, key=lambda option: option[2] - option[1])
    return Complaint(tuple(members), float(cost), float(share), float(share - cost))
