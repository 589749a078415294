"""The proof's steps, an independent verifier, and what users read."""

import itertools
import json
import math

import numpy as np
import pytest
from scipy.optimize import brentq

from regretless import InputError
from regretless.experiments import units_needed
from regretless.experiments._checkers.sequences import (
    Pairs,
    boundary,
    crossed,
    log_wealth,
    overlap_sums,
    pair_levels,
    stakes_for,
    survivors,
)
from regretless.experiments._sequences import standings
from regretless.experiments._sequences.methods import allocation
from regretless.experiments._sequences.statistics import PairStatistics


def play(rates, goal="decide", size=400, seed=0, evidence=None, keep=1.0):
    rng, evidence = np.random.default_rng(seed), evidence or PairStatistics(len(rates[0]))
    for row in rates:
        p, baseline = allocation(evidence, goal)
        counts = rng.binomial(rng.multinomial(size, p), keep)
        sums = rng.binomial(counts, row)
        evidence.add(p, baseline, counts, sums, sums)
    return evidence


def kinds(evidence):
    return [alarm.kind for alarm in standings(evidence, "ABC").solution.alarms]


@pytest.mark.parametrize(
    ("span", "reach"), [((0, 1), 1), ((0, 9), 1), ((0, 9), 0.7), ((0, 9), 0.5)]
)
def test_the_inequality_behind_the_boundary(span, reach):
    z, (stakes, weights, remainder) = np.linspace(-reach, 1, 2001)[:, None], stakes_for(span, reach)
    least = stakes * z - (stakes * z) ** 2 / 2 - remainder * np.maximum(-z, 0) * z**2
    assert (np.log1p(stakes * z) >= least - 1e-14).all()
    assert np.exp(weights).sum() <= 1 + 1e-12


@pytest.mark.parametrize("p", [1e-6, 0.1, 0.5, 1 - 1e-6])
@pytest.mark.parametrize("guess", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("rates", [(0.01, 0.01), (0.99, 0.99), (0.2, 0.7), (1.0, 0.0)])
def test_the_mixture_has_expectation_at_most_one_over_all_paths(p, guess, rates):
    paths = np.array(list(itertools.product(range(4), repeat=5)))
    arms, rewards = paths // 2, paths % 2
    # The allocation and the baseline react to the last reward, and the means drift.
    flip = np.pad(rewards[:, :-1], ((0, 0), (1, 0))) == 1
    first, guesses = np.where(flip, 1 - p, p), np.where(flip, 1 - guess, guess)
    means = np.outer(np.linspace(1, 0.8, 5), rates)
    drawn = means[np.arange(5), arms]
    chance = (np.where(arms, 1 - first, first) * np.where(rewards, drawn, 1 - drawn)).prod(axis=1)
    counts = np.eye(2)[arms]
    sums = counts * rewards[..., None]
    steps = overlap_sums(np.stack([first, 1 - first], axis=-1), guesses, counts, sums, sums)
    excess = steps.lead - steps.weight * (means[:, :, None] - means[:, None])
    totals = (part.sum(axis=1) for part in (excess, steps.squares, steps.cubes))
    assert chance.sum() == pytest.approx(1)
    assert np.tensordot(chance, np.exp(log_wealth(*totals)), 1).max() <= 1 + 1e-12


def test_the_boundary_is_the_root_and_never_under_it():
    squares = np.append(0, np.logspace(-3, 12, 60))
    for level, skew in itertools.product([0.4, 1e-3, 1e-12], [0, 1]):
        sums = squares, skew * squares
        excess = boundary(*sums, level)
        assert (log_wealth(excess, *sums) >= -math.log(level)).all()
        assert crossed(excess * (1 + 1e-6), *sums, level).all()
        assert not crossed(excess * (1 - 1e-6), *sums, level).any()


def slow_upper_bound(log, a, b, level):
    """From the manual's formulas, a decision at a time."""
    total = squares = cubes = weight = 0.0
    for p, m, arm, y in log:
        share = {a: p[b], b: -p[a]}.get(arm, 0) / (p[a] + p[b])
        step = -share * (y - m)
        total, squares = total - step, squares + step**2
        cubes += step**2 * abs(share) * (m if arm == b else 1 - m)
        weight += p[a] * p[b] / (p[a] + p[b])
    shape = np.array([1 / (1 + ((j - 6) / 4) ** 2) for j in range(32)])
    rungs = [
        (0.9 * 2 ** (-j / 2), 0.7 * shape[j] / shape.sum() + 0.04 * (j == 0)) for j in range(32)
    ]
    k = max(max(p) / (max(p) + min(p)) for p, *_ in log)
    assert 0.95 < 1.27 * k < 1.27  # So the two larger stakes are lost.

    def wealth(s):
        logs = (
            x * s
            - x * x * squares / 2
            + (math.log1p(-x * k) + x * k + (x * k) ** 2 / 2) * cubes / k**3
            for x, _ in rungs
        )
        return sum(w * math.exp(term) for (_, w), term in zip(rungs, logs, strict=True))

    return (total + brentq(lambda s: wealth(s) - 1 / level, 0, 300)) / weight


def test_a_separate_verifier_gets_the_certificate_from_the_raw_log():
    rng, log, evidence = np.random.default_rng(1), [], PairStatistics(3)
    for _ in range(600):
        p, m = rng.dirichlet([2, 2, 2]), rng.random()
        arm = rng.choice(3, p=p)
        y, hot = rng.beta(1 + arm / 5, 3), np.eye(3)[arm]
        log.append((p, m, arm, y))
        evidence.add(p, m, hot, hot * y, hot * y * y)
    result = standings(evidence, "ABC", reward_range=(10, 60))
    leader = "ABC".index(result.solution.leader)
    bounds = [slow_upper_bound(log, a, leader, 0.9 * 0.05 / 6) for a in range(3) if a != leader]
    assert result.certificate.bound == pytest.approx(50 * max(bounds), rel=1e-7)


def test_stacking_and_saving_change_nothing():
    rng = np.random.default_rng(2)
    p, guesses = rng.dirichlet([1, 1, 1], 300), rng.random(300)
    counts = rng.multinomial(rng.integers(0, 200, 300), p)
    sums = rng.binomial(counts, 0.2)
    whole, parts = PairStatistics(3), PairStatistics(3)
    whole.add(p, guesses, counts, sums, sums)
    for group in zip(p, guesses, counts, sums, sums, strict=True):
        parts.add(*group)
        parts = PairStatistics.from_dict(json.loads(json.dumps(parts.to_dict())))
    for key in ("pairs", "split", "blocks", "width"):
        assert np.allclose(whole.to_dict()[key], parts.to_dict()[key])


def test_late_arms_never_overspend_alpha():
    levels = pair_levels(500, 3, 0.05)
    assert 0.0499 < levels.sum() - levels.trace() <= 0.05
    assert (levels[:4, :4] == pair_levels(4, 3, 0.05)).all()


def test_a_late_arm_reopens_the_verdict_and_gains_nothing_from_a_better_season():
    evidence = play([[0.05, 0.1]] * 30)
    assert standings(evidence, "AB").solution.sentence == (
        "Ship B: it loses nothing to any other arm, at 95%."
    )
    evidence.add_arm()
    assert standings(evidence, "ABC").status == "undecided"
    assert allocation(evidence, "decide")[0].tolist() == [0, 0.5, 0.5]
    found = standings(play([[0.25, 0.3, 0.25]] * 60, evidence=evidence), "ABC").solution
    assert (found.leader, found.decided) == ("B", True)
    assert found.arms[2].interval[0] < -0.05 < found.arms[2].interval[1]


def test_pausing_the_winner_brings_the_others_back():
    evidence, live = play([[0.1, 0.1, 0.3]] * 10), [True, True, False]
    assert allocation(evidence, "decide")[0].tolist() == [0, 0, 1]
    assert allocation(evidence, "decide", live)[0].tolist() == [0.5, 0.5, 0]
    assert standings(evidence, "ABC", live=live).status == "undecided"


def test_a_circle_of_wins_eliminates_nobody():
    wins = np.pad(1000 * np.roll(np.eye(3), 1, axis=1), (0, 1))
    sums = Pairs(wins + wins.T, wins, np.ones((4, 4)), np.ones((4, 4)))
    assert survivors(sums, pair_levels(4, 4, 0.05), np.ones(4, bool)).all()


def test_a_tolerance_ends_a_tie_and_lift_is_against_the_control():
    evidence = PairStatistics(2)
    evidence.add([0.5, 0.5], 0.1, [100_000] * 2, [10_000, 10_200], [10_000, 10_200])
    assert standings(evidence, "AB").solution.sentence.startswith("No verdict yet")
    result = standings(evidence, "AB", tol=0.005, control="A")
    assert result.solution.sentence.startswith("Ship B: it loses at most 0.")
    assert result.solution.arms[1].lift == pytest.approx(0.02)
    assert result.certificate.bound == pytest.approx(-result.solution.arms[1].interval[0])


def test_earning_is_not_fooled_by_the_arm_that_got_the_good_season():
    evidence = PairStatistics(2)
    evidence.add([0.9, 0.1], 0, [9000, 1000], [900, 50], [900, 50])
    evidence.add([0.1, 0.9], 0, [1000, 9000], [350, 2700], [350, 2700])
    assert evidence.sums[1] > 2 * evidence.sums[0]
    assert allocation(evidence, "earn")[0] == pytest.approx([0.95, 0.05], abs=1e-4)


def test_alarms_ring_for_their_cause_alone():
    flat, rising = np.full((60, 3), 0.1), np.linspace([0.05] * 3, [0.15] * 3, 60)
    assert kinds(play(flat, "earn")) == []
    assert kinds(play([[0.1, 0.2, 0.4]] * 60, "earn")) == []
    assert kinds(play(rising, "earn")) == ["drift"]
    lossy = play(flat, keep=[1, 1, 0.85])
    assert kinds(lossy) == ["sample_ratio"]
    result = standings(lossy, "ABC", tol=0.5)
    assert (result.status, result.certificate.bound) == ("undecided", None)


def chosen_log(rng, gap, p):
    counts = rng.multinomial(1000, p)
    sums = rng.binomial(counts, np.linspace(0.05, 0.3, len(p))[:, None] + [gap, 0]).ravel()
    return PairStatistics.from_chosen(2, [0, 1] * len(p), p.ravel(), counts.ravel(), sums, sums)


def test_inverse_probabilities_cover_the_gap_where_pooled_means_reverse_it():
    rng, p = np.random.default_rng(3), np.linspace([0.9, 0.1], [0.1, 0.9], 60)
    results = [standings(chosen_log(rng, 0.03, p), "AB", control="B") for _ in range(200)]
    arms = [result.solution.arms for result in results]
    assert all(a.mean < b.mean for a, b in arms)
    assert np.mean([a.interval[0] <= 0.03 <= a.interval[1] for a, _ in arms]) >= 0.95
    assert np.mean([r.solution.decided and r.solution.leader == "A" for r in results]) > 0.9
    assert "at least 0.1" in results[0].certificate.assumes


def test_inverse_probabilities_notice_an_arm_that_was_absent():
    assert kinds(
        PairStatistics.from_chosen(3, [0, 1], [0.5, 0.5], [900] * 2, [9] * 2, [9] * 2)
    ) == ["sample_ratio"]


@pytest.mark.parametrize(
    "group",
    [
        ([0.5, 0.4], 0, [1, 1], [0, 0], [0, 0]),
        ([1, 0], 0, [1, 1], [0, 0], [0, 0]),
        ([0.5, 0.5], 2, [1, 1], [0, 0], [0, 0]),
        ([0.5, 0.5], 0, [1, 1], [2, 0], [4, 0]),
        ([0.5, 0.5], 0, [1, 1], [np.nan, 0], [0, 0]),
    ],
)
def test_impossible_totals_are_refused_and_leave_no_trace(group):
    evidence = PairStatistics(2)
    with pytest.raises(InputError):
        evidence.add(*group)
    assert evidence.to_dict() == PairStatistics(2).to_dict()


@pytest.mark.parametrize("given", [(0.1, 0), (10, 1), (0.9, 0.2), (0.1, -0.1), (0.1, 1e-12)])
def test_impossible_plans_are_refused(given):
    with pytest.raises(InputError):
        units_needed(*given)
