"""Divisions of items and places for a facility, against every allocation or the exact best site."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
from flint import fmpq

from regretless.sharing._goods import checker as bundles
from regretless.sharing._locations import checker as axioms
from regretless.sharing._locations import checker as places
from regretless.sharing._locations import methods as optima

from . import Case
from ._awkward import amounts, exact, weights
from ._exact import ball, below
from ._pool import pooled, shaker
from ._regret import rational, rationals, worst


@pooled
def _items(rng):
    """Return whole values, and for each allocation what each person makes of each bundle."""
    people, items = int(rng.integers(2, 4)), int(rng.integers(1, 6))
    values = rng.integers(rng.choice([2, 10, 1000]), size=(people, items)).astype(object)
    values = values * 10 ** rng.choice([0, 0, 9, 30], values.shape).astype(object)
    values *= int(rng.choice([1, 1, -1]))
    owners = np.array(list(product(range(people), repeat=items)))
    held = (owners[:, None] == np.arange(people)[:, None]).astype(int).astype(object)
    worth = (held @ values.T).swapaxes(1, 2)
    return values.tolist(), worth.diagonal(axis1=1, axis2=2).tolist(), worth.min(axis=2).max(axis=0)


def maximin_shares(rng):
    people, chores = int(rng.integers(1, 4)), int(rng.choice([1, -1]))
    values = chores * rng.integers(rng.choice([2, 10, 10**17]), size=rng.integers(1, 7))
    owners = np.indices([people] * values.size).reshape(values.size, -1)
    best = np.min([values @ (owners == own) for own in range(people)], axis=0).max()
    return Case(bundles.counting_bound(values.tolist(), people), int(best))


def divisions(rng):
    values, every, shares = _items(rng)
    prices = [1 + int(own * 10**6) * max(map(abs, shares)) for own in weights(rng, len(values))]
    prices = [1 + price // (abs(share) or 1) for price, share in zip(prices, shares, strict=True)]
    if any(shares) and (min(shares) < 0 or rng.random() < 0.5):
        unit = math.lcm(*filter(None, shares))
        scales = [(i, unit // abs(share)) for i, share in enumerate(shares) if share]
        best = Fraction(max(min(own[i] * scale for i, scale in scales) for own in every), unit)
        return Case(bundles.ratio_ceiling(values, shares, prices), best)
    scores = [(sum(map(bool, own)), math.prod(filter(None, own))) for own in every]
    if min(map(min, values)) < 0 or not max(scores)[0]:
        return Case(None, 0)
    place = rng.integers(len(every))
    most, ceiling = bundles.nash_ceiling(values, every[place], prices)
    if most != max(scores)[0]:
        return Case(0, 1)
    gain = Fraction(bundles.mean_gain(scores[place][1], ceiling, most))
    return Case(scores[place][1] * (1 + gain) ** most, max(scores)[1])


def _ways(points, site, distance):
    gaps = points - rationals(site)
    if distance == "manhattan" or gaps.shape[1] == 1:
        return [ball(own) for own in abs(gaps).sum(axis=1)]
    return [ball(own).sqrt() for own in (gaps * gaps).sum(axis=1)]


def _cost(points, site, objective, distance):
    ways = _ways(points, site, distance)
    return sum(ways) if objective == "total_distance" else max(ways, key=lambda way: way.mid())


@pooled
def _people(rng):
    """Return the best site that floats can find, or exactly the best where there is a formula."""
    points = amounts(rng, (rng.integers(1, 7), rng.integers(1, 3)), 140)
    objective, distance = rng.choice(places.COSTS), rng.choice(["euclidean", "manhattan"])
    total, known, witness = objective == "total_distance", rationals(points), None
    if distance == "euclidean" and points.shape[1] > 1:
        witness = (optima.geometric_median if total else optima.enclosing_weights)(points)
        site = rationals(witness) if total else rationals(witness) @ known / sum(rationals(witness))
    elif total:
        site = np.sort(known, axis=0)[len(points) // 2]
    else:
        turn = np.array([[1, 1], [1, -1]], object)[: points.shape[1], : points.shape[1]]
        site = ((known @ turn).min(axis=0) + (known @ turn).max(axis=0)) @ turn / (2 * len(turn))
    site = np.array([Fraction(int(x.p), int(x.q)) for x in site])
    return (
        points,
        known,
        objective,
        distance,
        witness,
        site,
        _cost(known, site, objective, distance),
    )


def facility_costs(rng):
    points, known, objective, distance, witness, site, least = _people(rng)
    site = shaker(rng)(site.astype(float)) if rng.random() < 0.7 else rng.choice(points)
    witness = None if witness is None else shaker(rng)(witness)
    travel = places.distances(points, site, distance)
    found = places.judge_cost(points, travel, objective, distance, witness)
    return worst([(found.loss, below(_cost(known, site, objective, distance) - least))])


def _welfare(line, site, objective):
    utilities = 1 - abs(line - site)
    if objective == "equality":
        gaps = abs(utilities[:, None] - utilities).sum()
        return ball(1 - gaps / (2 * line.size * sum(utilities)) if gaps else 1)
    if objective == "total_utility" or not all(utilities):
        return ball(sum(utilities) if objective == "total_utility" else 0)
    return ball(utilities.prod()).root(line.size)


@pooled
def _line(rng):
    """The total and equality are best at a person or halfway between two. Nash's has a grid too."""
    line = rng.choice([0, 1, 0.5, 1e-300, 1 - 1e-16, *rng.random(7)], rng.integers(1, 7))
    known, objective = rationals(line), rng.choice(places.WELFARES)
    sites = {(a + b) / 2 for a, b in product(known, repeat=2)}
    sites |= {fmpq(k, 200) for k in range(201) if objective == "nash_welfare"}
    site = max(sorted(sites), key=lambda own: _welfare(known, own, objective).mid())
    return line, known, objective, int(site.p) / int(site.q), _welfare(known, site, objective)


def facility_welfare(rng):
    line, known, objective, best, most = _line(rng)
    site, *witness = shaker(rng)([best] * 2).clip(0, 1)
    site = site if rng.random() < 0.7 else rng.random()
    found = places.judge_welfare(line, float(site), objective, np.append(witness, rng.random(2)))
    return worst([(found.loss, below(most - _welfare(known, rational(site), objective)))])


def fair_claims(rng):
    line, share = np.sort(exact(amounts(rng, rng.integers(1, 6)))), Fraction(rng.random())
    share *= (line[-1] - line[0]) or 1
    person, axiom = rng.integers(line.size), rng.choice(list(axioms.AXIOMS))
    groups = [
        line[np.array(own)] for own in product([False, True], repeat=line.size) if own[person]
    ]
    if axiom != "proportional":
        groups = [g for g in groups if g[0] == g[-1] and (axiom == "unanimous" or g.size == 1)]
    truth = max(share * group.size - (group[-1] - group[0]) for group in groups)
    return Case(axioms.claims(line, share, axiom)[person], truth)


TRIALS = [maximin_shares, divisions, facility_costs, facility_welfare, fair_claims]
