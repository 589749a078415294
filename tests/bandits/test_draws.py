import numpy as np
import pytest
from numpy.typing import NDArray
from scipy import stats

from regretless._numerics.arrays import Floats
from regretless._numerics.jit import Native
from regretless.bandits._steps import gamma, normal


def fill(stream: NDArray[np.uint64], out: Floats, shape: float) -> None:
    for place in range(out.size):
        out[place] = gamma(stream, shape) if shape else normal(stream)


def sample(shape):
    args = np.array([1], np.uint64), np.empty(500_000), shape
    Native(fill).call(*args)
    return args[1]


def test_normal_draws_are_right_also_in_the_tail():
    drawn = sample(0.0)
    assert stats.kstest(drawn, "norm").pvalue > 0.01
    assert stats.binomtest(int((abs(drawn) > 3.7).sum()), drawn.size, 2.156e-4).pvalue > 0.01


@pytest.mark.parametrize("shape", [0.1, 1.0, 50.0])
def test_gamma_draws_are_right(shape):
    assert stats.kstest(sample(shape), "gamma", (shape,)).pvalue > 0.01
