from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regretless._core.clock import Clock, OutOfTime, running
from regretless._numerics.pivoting import IntegerTableau


def tableau_of(matrix, rhs):
    return IntegerTableau(np.array(matrix, dtype=object), np.array(rhs, dtype=object))


def point(tableau):
    numerators, denominator = tableau.values()
    assert denominator > 0
    return [Fraction(numerator, denominator) for numerator in numerators]


def test_two_pivots_reach_the_corner_found_by_hand():
    tableau = tableau_of([[2, 1], [1, 3]], [1, 1])
    assert tableau.pivot(tableau.leaving_row(0), 0) == 2
    assert tableau.pivot(tableau.leaving_row(1), 1) == 3
    assert tableau.basis == [0, 1]
    assert point(tableau) == [Fraction(2, 5), Fraction(1, 5)]


def test_a_ray_has_no_leaving_row():
    assert tableau_of([[-1], [0]], [1, 1]).leaving_row(0) is None


def test_a_negative_entry_can_be_the_pivot():
    tableau = tableau_of([[-2, 1], [-1, 3]], [-4, -1])
    tableau.pivot(0, 0)
    assert point(tableau) == [2, 0]
    tableau.pivot(tableau.leaving_row(1), 1)
    assert point(tableau) == [Fraction(11, 5), Fraction(2, 5)]


def test_a_copy_pivots_alone():
    tableau = tableau_of([[2]], [1])
    twin = tableau.copy()
    twin.pivot(0, 0)
    assert (tableau.basis, point(tableau), point(twin)) == ([1], [0], [Fraction(1, 2)])


def test_a_pivot_cut_short_changes_nothing():
    tableau = tableau_of([[2]], [1])
    with running(Clock(0.0, lambda: None)), pytest.raises(OutOfTime):
        tableau.pivot(0, 0)
    assert (tableau.basis, point(tableau)) == ([1], [0])


@given(st.integers(0, 10**6))
def test_walks_through_ties_stay_feasible_and_can_be_retraced(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(1, 3, (5, 4)).astype(object)
    tableau = tableau_of(matrix, [1] * 5)
    for _ in range(12):
        entering = int(rng.choice([v for v in range(9) if v not in tableau.basis]))
        left = tableau.pivot(tableau.leaving_row(entering), entering)
        assert tableau.basis[tableau.leaving_row(left)] == entering
        z = point(tableau)
        slacks = 1 - matrix.dot(z)
        for variable, value in enumerate([*z, *slacks]):
            assert value >= 0 if variable in tableau.basis else value == 0
