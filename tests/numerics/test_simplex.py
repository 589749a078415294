import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from regretless._numerics.simplex import maximise


@given(st.integers(0, 2**32), st.integers(1, 9), st.integers(1, 9))
def test_agrees_with_scipy_on_degenerate_programs(seed, m, n):
    rng = np.random.default_rng(seed)
    tableau = rng.integers(-2, 4, (m + 1, n + 1)).astype(float)
    a, b, cost = tableau[:-1, :-1], tableau[:-1, -1], tableau[-1, :-1]
    truth = linprog(cost, a, b)
    vertex = maximise(tableau.copy(), rng)
    assert (vertex is not None) == truth.success
    if vertex is not None:
        assert (a @ vertex.primal <= b + 1e-9).all()
        assert (cost @ vertex.primal, -b @ vertex.dual) == pytest.approx((truth.fun,) * 2)
        again = maximise(tableau.copy(), rng, start=vertex.basis)
        assert cost @ again.primal == pytest.approx(truth.fun)
