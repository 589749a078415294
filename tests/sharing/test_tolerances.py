"""No default tolerance depends on the units, on prohibitive values, or on one huge share."""

import numpy as np
import pytest

from regretless import sharing

RULES = [sharing.nucleolus, sharing.prenucleolus, sharing.least_core, sharing.shapley]
SIZES = np.array([mask.bit_count() for mask in range(32)])
scales = pytest.mark.parametrize("scale", [1e-12, 1, 1e12])


def values(seed):
    found = np.round(4 * SIZES**2 * (1 + np.random.default_rng(seed).random(32)))
    found[-1] = 220
    return found


def moved(shares, amount):
    return shares + amount * np.array([0, 0, 0, 1, -1])


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("scale", "wealth"), [(1e-12, 0), (1e12, 0), (1, 1e7), (1, 1e12)])
def test_what_one_player_brings_to_every_group_is_only_added_to_that_share(rule, scale, wealth):
    for seed in range(3):
        plain = rule(values(seed)).solution.shares
        game = scale * values(seed) + wealth * (np.arange(32) & 1)
        result = rule(game)
        assert result.status == "solved"
        assert sharing.check(game, result).passed
        if rule is not sharing.least_core:
            assert result.solution.shares[1:] / scale == pytest.approx(plain[1:], abs=1e-3)
        wrong = moved(result.solution.shares, 30 * scale)
        assert not sharing.check(game, wrong, question=rule.__name__).passed


@pytest.mark.parametrize("rule", RULES[:2])
@pytest.mark.parametrize("penalty", [1e4, 1e10, 1e15])
def test_groups_that_never_form_change_nothing(rule, penalty):
    mild, game = values(0), values(0)
    mild[[3, 7, 12]], game[[3, 7, 12]] = -2000, -penalty
    result = rule(game)
    assert result.status == "solved"
    assert result.solution.shares == pytest.approx(rule(mild).solution.shares)
    assert not sharing.check(game, moved(result.solution.shares, 1), question=rule.__name__).passed


@scales
@pytest.mark.parametrize("longest", [100, 1e12])
def test_one_long_runway_excuses_no_other_share(scale, longest):
    game = sharing.Airport(np.array([6, 12, longest]) * scale)
    # By hand: three share the first 6, two the next 6, and the last pays for the rest.
    for shares, passes in ([2, 5, longest - 7], True), ([5, 2, longest - 7], False):
        assert sharing.check(game, np.array(shares) * scale, question="shapley").passed == passes


@scales
@pytest.mark.parametrize("far", [5, 1e5, 1e12])
def test_one_far_person_excuses_no_other_site(scale, far):
    people = np.array([1, 2, 3, 4, far]) * scale
    for site, passes in (3, True), (3.0001, True), (2, False):
        assert sharing.check(people, [site * scale], question="locate").passed == passes
    plane = np.column_stack([people, people[::-1]])
    for site, passes in ([3, 3], True), ([3, 2], False):
        assert sharing.check(plane, [np.array(site) * scale], question="locate").passed == passes


@scales
@pytest.mark.parametrize("rule", ["maximin", "nash_welfare"])
def test_a_division(rule, scale):
    points = sharing.Points(np.array([[4, 4, 1, 1], [1, 1, 4, 4]]) * scale)
    result = sharing.divide(points, rule=rule)
    assert result.status == "solved"
    assert result.solution.bundles == (points.items[:2], points.items[2:])
    assert not sharing.check(points, [[2, 3], [0, 1]], question="divide", rule=rule).passed
