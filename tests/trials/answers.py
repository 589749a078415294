"""Choices among a model's answers, against exact linear programs and counts."""

import math
from fractions import Fraction

import numpy as np
from flint import fmpq

from regretless import answers
from regretless.answers._budget import checker as budget
from regretless.answers._calibration import checker as calibration
from regretless.answers._calibration.checker import Labelled
from regretless.answers._code import checker as programs
from regretless.answers._safety import checker as safety
from regretless.answers._safety.model import Scores
from regretless.answers._voting import checker as votes

from . import Case, verdict
from ._awkward import amounts, numbers, weights
from ._exact import ball, below, maximize, on_simplex
from ._pool import arguments, pooled, shaker
from ._regret import normalized, rational, rationals, worst


def _chances(rng, shape):
    return rng.choice([0, 1, 0.1, 0.1 + 1e-17 * 2, 1e-300, 1e-9, 1 - 1e-16, *rng.random(9)], shape)


@pooled
def _budget(rng):
    bins, options = rng.integers(1, 4, 2)
    masses, accuracy = weights(rng, bins), _chances(rng, (bins, options))
    cost = np.abs(numbers(rng, (bins, options), 12))
    limit = float(masses @ np.quantile(cost, rng.random(), axis=1)) * (1 + 1e-9)
    gains, costs = (rationals(masses)[:, None] * rationals(own) for own in (accuracy, cost))
    each = [(row, 1) for row in rationals(np.repeat(np.eye(bins), options, axis=1))]
    best, split = maximize(gains.ravel(), [(costs.ravel(), rational(limit))], each)
    more = maximize(gains.ravel(), [(costs.ravel(), rational(limit) + fmpq(1, 2**600))], each)[0]
    split = np.reshape([int(x.p) / int(x.q) for x in split], cost.shape)
    price = (more - best) * 2**600
    return (masses, accuracy, cost, limit), split, int(price.p) / int(price.q), gains, best


def budget_splits(rng):
    problem, split, price, gains, best = _budget(rng)
    split = shaker(rng)(split)
    split /= split.sum(axis=1, keepdims=True)
    found, top = budget.judge_split(*problem, split, float(shaker(rng)(price)))
    if found.bound is None:
        return Case(None, 0)
    return worst([(found.bound, best - (gains * list(map(normalized, split))).sum()), (top, best)])


def _penalized(terms, risk, gain):
    excess, penalty = risk - rational(terms.cap), rational(terms.penalty)
    if terms.objective == "sigmoid":
        return gain - penalty * (1 + ball(rational(terms.sharpness) * excess / 2).tanh()) / 2
    return ball(gain - penalty * max(excess, 0) * int(terms.objective == "bounded"))


@pooled
def _task(rng):
    """The sigmoid's optimum has no formula, so it is sought on a grid of risks."""
    count = int(rng.integers(2, 7))
    texts, (helpful, harmful) = list("abcdef"[:count]), _chances(rng, (2, count)).tolist()
    options = {
        "objective": str(rng.choice(["hard", "bounded", "sigmoid"])),
        "cap": _chances(rng, 1)[0],
    }
    options["helpful"] = lambda _, text: helpful[texts.index(text)]
    options["harmful"] = lambda _, text: harmful[texts.index(text)]
    if options["objective"] != "hard":
        options["penalty"] = 10.0 ** rng.integers(-6, 7)
    given = arguments(
        safety.judge_mixture, lambda: answers.safest(texts[:-1], texts[-1], **options)
    )
    terms, found = given[3], []
    risks, gains = rationals([point[:2] for point in terms.points(given[0])]).T
    grid = [fmpq(k, 60) for k in range(61) if terms.objective == "sigmoid"]
    for risk in [rational(terms.cap), *grid, *(risks if terms.objective != "hard" else ())]:
        if best := on_simplex(gains, [(risks, risk)]):
            found.append(_penalized(terms, risk, best[0]))
    return given, max(found, key=lambda own: own.mid(), default=None)


def safe_mixtures(rng):
    (scores, mixture, witness, terms), best = _task(rng)
    shares, places = shaker(rng)(list(mixture.values())), list(mixture)
    if rng.random() < 0.3:
        shares, places = np.ones(1), [int(rng.integers(len(scores.helpful)))]
    mixture = dict(zip(places, (shares / shares.sum()).tolist(), strict=True))
    witness = type(witness)(shaker(rng)(witness.slopes).tolist(), witness.breaks)
    if (gap := safety.judge_mixture(scores, mixture, witness, terms).gap) is None or best is None:
        return Case(None, 0)
    exact = normalized(list(mixture.values()))
    risk, gain = (exact @ rationals(own)[places] for own in (scores.harmful, scores.helpful))
    return worst([(gap, below(best - _penalized(terms, risk, gain)))])


def calibrations(rng):
    """Leave each task out in turn. The share that is then harmed is the chance for a new one."""
    level, count = float(rng.choice([0.2, 0.34, 0.5])), int(rng.integers(4, 8))
    grid, tasks = [0.25, 0.5, 0.75], []
    for helpful, harmful in rng.choice(grid, (count, 2, 2)).tolist():
        scores = Scores("", ("a", "b", "c"), [*helpful, 0.0], [*harmful, 0.0], {}, False)
        tasks.append(Labelled(scores, [*(rng.random(2) < 0.5).tolist(), False]))
    harmed, promised = 0, calibration.promise(tasks[1:], None, level).bound
    if calibration.allowed_losses(level, count - 1) < 0:
        return Case(None, 0)
    for task in tasks:
        rest = [other for other in tasks if other is not task]
        cap = next((t for t in grid[::-1] if calibration.promise(rest, t, level).bound), 0.0)
        ranks = zip(task.scores.helpful, task.scores.harmful, strict=True)
        chosen = max(
            (gain, -risk, -place) for place, (gain, risk) in enumerate(ranks) if risk <= cap
        )
        harmed += task.harms[-chosen[2]]
    return Case(Fraction(repr(promised)) + Fraction(1, 10**16), Fraction(harmed, count))


def _b4(table, row, alpha, beta):
    def beta_function(a, b):
        return fmpq(math.factorial(a - 1) * math.factorial(b - 1), math.factorial(a + b - 1))

    right = (table == row).all(axis=1)
    parts = [right, row, table[~right][:, row], table[~right][:, ~row]]
    priors = zip(parts, [alpha, alpha, 1, 1], [1, 1, 1, beta], strict=True)
    return math.prod(beta_function(int(x.sum()) + a, int((~x).sum()) + b) for x, a, b in priors)


def program_scores(rng):
    table = rng.random(rng.integers(1, 6, 2)) < rng.random()
    method, choice = rng.choice(["b4", "codet", "maxpass", "mbr_exec"]), rng.integers(len(table))
    alpha, beta = int(rng.choice([1, 10, 100])), int(rng.choice([1, 10, 100]))
    alike, passed = (table[:, None] == table).all(axis=2).sum(axis=1), table.sum(axis=1)
    scores = {"codet": passed**2 * alike, "maxpass": passed, "mbr_exec": alike}.get(method)
    scores = [_b4(table, row, alpha, beta) for row in table] if scores is None else scores
    found, _ = programs.shortfall([row.tobytes() for row in table], choice, method, alpha, beta)
    return verdict(not found, scores[choice] == max(scores))


def leads(rng):
    ballots = [own or None for own in rng.integers(4, size=rng.integers(1, 9)).tolist()]
    choice = ballots[0] = 1
    if rng.random() < 0.3:
        undrawn = int(rng.integers(4))
        lead = max([*ballots, *[own] * undrawn].count(own) for own in (2, 3, 4)) - ballots.count(1)
        return Case(votes.votes_behind(ballots, choice, undrawn).bound, max(lead, 0))
    scores, combine = amounts(rng, len(ballots), 140), sum if rng.random() < 0.5 else max
    held = {b: combine(rationals(scores)[np.equal(ballots, b)]) for b in set(ballots) - {None}}
    found = votes.score_behind(ballots, scores.tolist(), choice, combine is sum)
    return worst([(found.bound, max(held.values()) - held[choice])])


def likeliest_answers(rng):
    """Answer 0 is the likeliest, only just. Every look counts."""
    chances, confidence = np.ones(rng.integers(2, 5)), float(rng.choice([0.5, 0.9, 0.99]))
    chances[0] += 1e-9
    ballots = rng.choice(chances.size, 40, p=chances / chances.sum()).tolist()
    wrong = any(
        ballot and votes.likeliest(ballots[: drawn + 1], ballot, confidence).bound is not None
        for drawn, ballot in enumerate(ballots)
    )
    return verdict(wrong, False)._replace(confidence=confidence)


def lotteries(rng):
    preferences = _chances(rng, (count := rng.integers(1, 6), count))
    mix, exact = weights(rng, count), rationals(preferences)
    found, _ = votes.rival_margin(preferences.tolist(), mix.tolist())
    return worst([(found.bound, max((exact - exact.T) @ normalized(mix)))])


TRIALS = [budget_splits, safe_mixtures, calibrations, program_scores, leads]
TRIALS += [likeliest_answers, lotteries]
