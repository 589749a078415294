"""Audits of answers from elsewhere, where the scale or the terms could mislead."""

from fractions import Fraction

import numpy as np
import pytest

from regretless import sharing
from regretless.sharing._splits.checker import mean_marginals


@pytest.mark.parametrize("question", ["nucleolus", "prenucleolus", "least_core", "core"])
def test_a_prohibitive_value_excuses_no_split(question):
    # By hand: A's complaint -a meets that of B + C, a - 100, at 50.
    game = {"A": 0, "B": 0, "C": 0, "A+B": -1e12, "A+C": 0, "B+C": 100, "A+B+C": 200}
    assert sharing.check(game, [50, 75, 75], question=question).passed
    assert not sharing.check(game, [200, 0, 0], question=question).passed


def test_the_bound_on_marginals_covers_underflow():
    tiny = 5e-324
    values, error = mean_marginals(np.array([0, tiny, 0, 4 * tiny]), "shapley")
    assert abs(Fraction(values[0]) - Fraction(tiny) * 5 / 2) <= error


@pytest.mark.parametrize("terms", [{"chores": True}, {"rule": "nash_welfare"}])
def test_an_allocation_is_judged_by_its_own_terms(terms):
    points = [[10, 10, 10, 10], [1, 1, 1, 97]] if "rule" in terms else [[9, 1], [1, 9]]
    result = sharing.divide(points, **terms)
    audit = sharing.check(points, result)
    assert audit.passed
    assert audit.certificate.measure == result.certificate.measure


def test_samples_confirm_refute_or_leave_open():
    samples = {"A": [1, 3] * 500, "B": [1, 3] * 500, "A+B": [10]}

    def findings(shares):
        audit = sharing.check(samples, shares, reward_range=(0, 4))
        assert audit.passed == (not audit.findings)
        return " ".join(map(str, audit.findings))

    assert not findings([5, 5])
    assert "expects to gain" in findings([1, 9])
    assert "neither" in findings([2, 8])
    assert "add up to 9" in findings([4.5, 4.5])
