from fractions import Fraction

import numpy as np
import pytest

from regretless._numerics import exact_solve
from regretless._numerics.exact import fraction_text


@pytest.mark.parametrize("brief", [0, 1e9], ids=["child process", "same process"])
def test_solves_or_reports_singular(monkeypatch, brief):
    monkeypatch.setattr(exact_solve, "_BRIEF_COST", brief)
    matrix = np.array([[2, 1], [1, 3]], dtype=object) * 10**30
    assert exact_solve.solve_exactly(matrix, [10**30, 0]) == [Fraction(3, 5), Fraction(-1, 5)]
    assert exact_solve.solve_exactly(np.ones((2, 2), dtype=object), [1, 0]) is None


def test_fractions_of_any_length_can_be_written():
    assert fraction_text(Fraction(-1, 10**5000)) == "-1/1" + "0" * 5000
