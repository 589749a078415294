"""Bounds from bandits and experiments, on worlds whose means are known.

An always-valid bound is judged at its worst look. The confidences are low, so that a miss can show.
"""

import numpy as np

from regretless.bandits._checkers import shortfall, two_way
from regretless.experiments._checkers import sequences
from regretless.experiments._offpolicy import checker as weighted_mean

from . import Case, verdict
from ._awkward import weights


def _confidence(rng):
    return float(rng.choice([0.5, 0.9, 0.99]))


def _chances(rng, count):
    """Draw means in [0, 1] that are often tied, nearly tied or at an end."""
    common = rng.choice([0.001, 0.05, 0.5, 0.999])
    return (common + rng.choice([0, 1e-3, 0.1, 1]) * rng.uniform(-1, 1, count)).clip(0, 1)


def _never(rang, confidence):
    return verdict(rang, False)._replace(confidence=confidence)


def best_arms(rng):
    """The leader gets most pulls, and is named even when it only had luck."""
    means, confidence = _chances(rng, rng.integers(2, 5)), _confidence(rng)
    low, span = rng.choice([0, -1, 1e6]), 2.0 ** rng.integers(0, 100)
    counts, wins, cases = np.zeros(means.size), np.zeros(means.size), []
    model = shortfall.Model(confidence, [low, low + span], span / 2 if rng.random() < 0.4 else None)
    for batch in rng.integers(1, [3, 3000]):
        pulls = np.where(wins == wins.max(), 3 * batch, batch)
        counts, wins = counts + pulls, wins + rng.binomial(pulls, means)
        seen = wins / counts
        evidence = shortfall.Tallies(counts, low + span * seen, span**2 * wins * (1 - seen))
        bound = shortfall.certify(evidence, chosen := int(seen.argmax()), model).bound
        cases.append(Case(bound, span * (means.max() - means[chosen]), confidence))
    return min(cases, key=lambda case: case.bound - case.truth)


def two_way_fits(rng):
    arms, places = rng.integers(2, 5, 2)
    noise, confidence = 10.0 ** rng.integers(-100, 100), _confidence(rng)
    effects, shifts = noise * _chances(rng, arms), noise * rng.normal(size=places)
    arm, place = np.nonzero(rng.random((arms, places)) < rng.choice([0.7, 1]) + np.eye(1, places))
    counts = rng.integers(1, rng.choice([3, 1000]), arm.size).astype(float)
    means = effects[arm] + shifts[place] * rng.choice([1, 1e9])
    means += noise * rng.normal(size=arm.size) / np.sqrt(counts)
    spreads = noise**2 * 2 * rng.gamma((counts - 1) / 2)
    fitted = two_way.fit(two_way.Layout.of_cells(arm, place, counts, means, spreads))
    chosen, known = int(fitted.effects.argmax()), noise if rng.random() < 0.5 else None
    found = two_way.certify(fitted, chosen, np.arange(arms), confidence, known)
    return Case(found.bound, effects.max() - effects[chosen], confidence)


def boundaries(rng):
    """Steps have mean 0 and are -1 or more, with any skew."""
    chance, size, confidence = (
        _chances(rng, 1).clip(1e-4, 1 - 1e-4)[0],
        rng.random(),
        _confidence(rng),
    )
    down = size * min(1, chance / (1 - chance) * rng.choice([1, 100]))
    up, batches = down * (1 - chance) / chance, np.ceil(1.3 ** np.arange(40)).astype(int)
    ups = rng.binomial(batches, chance).cumsum()
    downs = batches.cumsum() - ups
    total, squares, cubes = ups * up - downs * down, ups * up**2 + downs * down**2, downs * down**3
    limit = sequences.boundary(squares, cubes, 1 - confidence)
    look = (total - limit).argmax()
    if sequences.crossed(total, squares, cubes, 1 - confidence).any():
        return _never(True, confidence)
    return Case(limit[look], total[look], confidence)


def gaps_between_arms(rng):
    """The split follows the rewards so far, and the baseline may be far off."""
    means, confidence = _chances(rng, arms := rng.integers(2, 4)), _confidence(rng)
    won, seen, rows = np.ones(arms), np.full(arms, 2), []
    for batch in 4 ** np.arange(1, 8):
        split = 0.5 * weights(rng, arms) + 0.5 * (won / seen) / (won / seen).sum()
        counts = rng.multinomial(batch, split)
        wins = rng.binomial(counts, means)
        rows.append((split, rng.choice([0, 1, won.sum() / seen.sum()]), counts, wins, wins))
        won, seen = won + wins, seen + counts
    sums = sequences.overlap_sums(*(np.array(own, float) for own in zip(*rows, strict=True)))
    sums = sequences.Pairs(*(own.cumsum(axis=0) for own in sums))
    lower = sequences.lower_bounds(sums, sequences.pair_levels(arms, arms, 1 - confidence))
    gaps = means[:, None] - means
    look, a, b = np.unravel_index((lower - gaps - 9 * np.eye(arms)).argmax(), lower.shape)
    return Case(-lower[look, a, b], -gaps[a, b], confidence)


def weighted_means(rng):
    means, confidence = _chances(rng, 3), _confidence(rng)
    logged, target = 0.999 * weights(rng, 3) + 0.001 / 3, weights(rng, 3)
    low, span, w = rng.choice([0, -1, 100]), 2.0 ** rng.integers(0, 100), target / logged
    counts = rng.multinomial(rng.choice([1, 100, 10**4, 10**7]), logged)
    wins = rng.binomial(counts, means)
    sums = low * counts + span * wins
    squares = low**2 * (counts - wins) + (low + span) ** 2 * wins
    parts = counts.sum(), w @ counts, w @ sums, w**2 @ counts, w**2 @ sums, w**2 @ squares
    ends = weighted_mean.interval(weighted_mean.Moments(*parts), low, low + span, 1 - confidence)
    truth = low + span * float(np.clip(target @ means, 0, 1))
    case = Case(ends[1], truth) if truth >= ends[0] else Case(-ends[0], -truth)
    return case._replace(confidence=confidence)


def split_alarms(rng):
    split = weights(rng, rng.integers(2, 5))
    counts = rng.multinomial(np.ceil(1.5 ** np.arange(30)).astype(int), split).cumsum(axis=0)
    shares = np.full(split.size, 1 / split.size)
    rang = sequences.mismatched(*sequences.split_sums(split, counts.astype(float)), shares).any()
    return _never(rang, 1 - sequences.ALARM_LEVEL)


def change_alarms(rng):
    means, width = _chances(rng, rng.integers(1, 4)), sequences.FIRST_WIDTH << rng.integers(10)
    counts = rng.multinomial(width, rng.dirichlet(np.ones(means.size), rng.integers(2, 33)))
    found = sequences.change(counts.astype(float), rng.binomial(counts, means).astype(float), width)
    return _never(found is not None, 1 - sequences.ALARM_LEVEL)


TRIALS = [best_arms, two_way_fits, boundaries, gaps_between_arms, weighted_means]
TRIALS += [split_alarms, change_alarms]
