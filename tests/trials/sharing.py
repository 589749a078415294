"""Splits of a gain, against sums over every coalition and exact linear programs."""

import math
from itertools import permutations

import numpy as np
from flint import fmpq, fmpq_mat

from regretless import sharing
from regretless.sharing._expected import checker as noisy
from regretless.sharing._splits import checker as splits
from regretless.sharing._splits.checker import intervals, structured

from . import Case
from ._awkward import amounts, numbers
from ._exact import maximize
from ._pool import arguments, pooled, shaker
from ._regret import rational, rationals, worst


def _members(players):
    return np.arange(1 << players)[:, None] >> np.arange(players) & 1


def _mean_marginals(gains, shapley=True):
    players, found = len(gains).bit_length() - 1, []
    for bit in 1 << np.arange(players):
        masks = [mask for mask in range(len(gains)) if not mask & bit]
        parts = [players * math.comb(players - 1, m.bit_count()) if shapley else 1 for m in masks]
        found.append(
            sum((gains[m | bit] - gains[m]) / k for m, k in zip(masks, parts, strict=True))
        )
    return np.array(found)


def _value(gains, rule):
    found = _mean_marginals(gains, rule == "shapley")
    return found * (gains[-1] / sum(found)) if sum(found) else found


def _levels(gains, floors):
    """Yield each level's excess and a split that attains it. The last split is the nucleolus."""
    players = len(gains).bit_length() - 1
    inside = _members(players).tolist()

    def row(mask, excess=0):  # Shares and the excess are each a difference of two variables.
        return [-x for x in [*inside[mask], excess]] + [*inside[mask], excess]

    def rank(masks):
        return fmpq_mat([inside[mask] for mask in masks]).rank()

    fixed, free = {len(gains) - 1: 0}, set(range(1, len(gains) - 1))
    least = [(row(1 << i), -gains[1 << i]) for i in range(players) if floors]
    while free:
        equal = [(row(mask), excess - gains[mask]) for mask, excess in fixed.items()]
        rows = [(row(mask, 1), -gains[mask]) for mask in free]
        value, point = maximize(row(0, 1), rows + least, equal)
        yield -value, np.subtract(point[:players], point[players + 1 : -1])
        rows = [(row(mask), -value - gains[mask]) for mask in free]
        for mask in sorted(free):
            most = maximize([-x for x in row(mask)], rows + least, equal)[0]
            fixed |= {mask: -value} if most == gains[mask] + value else {}
        free = {mask for mask in free if rank([*fixed, mask]) > rank(fixed)}


def _nucleolus(gains, floors=True):
    return list(_levels(gains, floors))[-1][1]


def _split(rng, rule, players):
    gains = np.append(0, amounts(rng, (1 << players) - 1))
    if rule == "nucleolus" and (lack := math.fsum(gains[1 << np.arange(players)]) - gains[-1]) > 0:
        gains[-1] += 2 * lack
    game = sharing.CoalitionGame(gains)
    return arguments(splits.certify, lambda: getattr(sharing, rule)(game)), rationals(gains)


@pooled
def _averaged(rng):
    rule = ["shapley", "banzhaf"][rng.integers(2)]
    given, gains = _split(rng, rule, int(rng.integers(1, 7)))
    return given, _value(gains, rule)


def averages(rng):
    (gains, rule, shares, *rest), truth = _averaged(rng)
    bound = splits.certify(gains, rule, shares := shaker(rng)(shares), *rest).bound
    return Case(None, 0) if bound is None else worst([(bound, max(abs(rationals(shares) - truth)))])


@pooled
def _least_core(rng):
    given, gains = _split(rng, "least_core", int(rng.integers(2, 5)))
    return given, gains, next(_levels(gains, False))[0]


def least_cores(rng):
    (rough, rule, shares, *rest), gains, least = _least_core(rng)
    bound = splits.certify(rough, rule, shares := shaker(rng)(shares), *rest).bound
    excess = max((gains - _members(shares.size).astype(object) @ rationals(shares))[1:-1])
    return Case(None, 0) if bound is None else worst([(bound, excess - least)])


@pooled
def _kohlberg(rng):
    rule = ["nucleolus", "prenucleolus"][rng.integers(2)]
    given, gains = _split(rng, rule, players := int(rng.choice([2, 3, 3, 4])))
    if rule == "nucleolus" and sum(gains[1 << np.arange(players)]) > gains[-1]:
        return given, gains, None
    return given, gains, _nucleolus(gains, rule == "nucleolus")


def nucleoli(rng):
    """The least change of the game has no formula, so the truth is a floor under it.

    Changing each value by d moves the least excess, and that of any split, by less than 2d.
    It moves the nucleolus of up to four players by less than 16d.
    """
    (rough, rule, shares, *rest), gains, exact = _kohlberg(rng)
    bound = splits.certify(rough, rule, shares := shaker(rng)(shares), *rest).bound
    if bound is None or exact is None:
        return Case(None, 0)
    shares, inside = rationals(shares), _members(shares.size).astype(object)
    ours, least = (max((gains - inside @ own)[1:-1]) for own in (shares, exact))
    floors = [abs(sum(shares) - gains[-1]), max(abs(shares - exact)) / 16]
    return worst([(bound, max(*floors, (ours - least) / 4))])


@pooled
def _structure(rng):
    sizes = np.abs(numbers(rng, int(rng.integers(2, 5)), 60)) + rng.integers(2)
    # These games take a float for the shortest decimal that prints it.
    texts = [repr(float(f"{size:.{rng.integers(17)}e}")) for size in sizes]
    exact, inside = rationals(np.array(texts, object)), _members(sizes.size).astype(object)
    part = f"{sizes.sum() * rng.choice([0.3, 0.5, rng.random()]):.3e}"
    sums, sign = inside @ exact, 1
    match rng.integers(3):
        case 0:
            game = sharing.WeightedVoting(list(map(float, texts)), quota=float(part))
            gains = [fmpq(int(own >= rational(part))) for own in sums]
        case 1:
            game = sharing.Bankruptcy(list(map(float, texts)), estate=float(part))
            gains = [max(rational(part) - sums[-1] + own, fmpq()) for own in sums]
        case _:
            game, sign = sharing.Airport(list(map(float, texts))), -1
            gains = -(inside * exact).max(axis=1)
    rule = ["shapley", "banzhaf", "nucleolus"][rng.integers(3)]
    checker = structured.certify_nucleolus if rule == "nucleolus" else structured.certify_average
    given = arguments(checker, lambda: getattr(sharing, rule)(game))
    return (
        checker,
        given,
        sign * (_nucleolus(gains) if rule == "nucleolus" else _value(gains, rule)),
    )


def structured_splits(rng):
    checker, given, truth = _structure(rng)
    place, given = 1 if checker is structured.certify_nucleolus else 2, list(given)
    given[place] = shaker(rng)(given[place])
    bound, error = checker(*given).bound, max(abs(rationals(given[place]) - truth))
    return Case(None, 0) if bound is None else worst([(bound, error)])


def sampled_shares(rng):
    gains, confidence = np.append(0, numbers(rng, 7, 90)), float(rng.choice([0.5, 0.9, 0.99]))
    orders = np.array(list(permutations(range(3))))
    added = np.diff(gains[(1 << orders).cumsum(axis=1)], prepend=0)
    added, tally = np.take_along_axis(added, orders.argsort(axis=1), axis=1), intervals.Tally(3)
    for _ in range(look := int(rng.integers(1, 3))):
        tally.add(added[rng.integers(6, size=rng.choice([2, 30, 1000]))])
    errors, _ = intervals.certify(tally, look, confidence, float(np.ptp(added)))
    truths = abs(rationals(tally.means) - _mean_marginals(rationals(gains)))
    return worst(zip(errors.tolist(), truths, strict=True))._replace(confidence=confidence)


def noisy_cores(rng):
    """The total is known, and every other coalition pays one end of the range."""
    convex, confidence = rng.random() < 0.5, float(rng.choice([0.5, 0.9, 0.99]))
    inside, high = _members(3), 2.0 ** rng.integers(-100, 100)
    chances = (inside @ rng.random(3)) ** rng.choice([1, 2, 4]) if convex else rng.random(8)
    chances, counts = chances[1:] / chances.max(), rng.choice([1, 100, 10**4, 10**8], 7)
    counts[:] = counts[0] if rng.random() < 0.7 else counts
    means = high * np.append(rng.binomial(counts, chances)[:-1] / counts[:-1], chances[-1])
    terms = {"low": 0.0, "high": high, "known": True, "confidence": confidence}
    evidence = noisy.SampleMeans(players=3, masks=range(1, 8), counts=counts, means=means, **terms)
    orders = np.array([[0, 1, 2], [1, 2, 0], [2, 0, 1]])
    shares = shaker(rng)(noisy.vertices(evidence, orders).mean(axis=0))
    if convex:
        bound = noisy.gain_if_convex(evidence, orders, shares)
    else:
        bound = noisy.gain_from_leaving(evidence, shares)
    excess = rationals(high * chances) - inside[1:].astype(object) @ rationals(shares)
    return worst([(bound, max(excess[:-1]))])._replace(confidence=confidence)


TRIALS = [averages, least_cores, nucleoli, structured_splits, sampled_shares, noisy_cores]
