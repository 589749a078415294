"""Explore then commit without looking for groups: by least squares, or by the Lasso."""

import math

import numpy as np

from regretless._core.errors import number
from regretless._core.run import Seed
from regretless._numerics.arrays import Floats
from regretless.bandits._arms import ArmNames
from regretless.bandits._factor import least_squares, with_ridge
from regretless.bandits._features import FeatureNames
from regretless.bandits._rewards import LARGEST, RewardRange
from regretless.bandits._switches import switch
from regretless.bandits._symmetry.explorer import Explorer


class LeastSquaresThenCommit(Explorer):
    """Explore as `ExploreModelsThenCommit` does, then play the best arm by plain least squares.

    `blocks` only sets the default length of the exploration.
    """

    _name = "least_squares_then_commit"

    def __init__(
        self,
        arms: ArmNames,
        *,
        features: FeatureNames,
        horizon: int,
        blocks: int | None = None,
        exploration: int | None = None,
        radius: float | None = None,
        reward_range: RewardRange | None = None,
        rng: Seed = None,
    ) -> None:
        super().__init__(arms, features, horizon, blocks, exploration, radius, reward_range, rng)

    def _estimate(self) -> Floats:
        return least_squares(with_ridge(self._factor, 0.0))


class LassoThenCommit(Explorer):
    """Like `LeastSquaresThenCommit`, with a penalty on jumps between neighbouring weights.

    After Hao, Lattimore and Wang (2020). The last weight counts as a jump to 0.

    Parameters
    ----------
    penalty, noise
        With n rewards and d features, a unit of jump costs `penalty * noise * sqrt(n ln d)`.
    sparse
        Penalise the weights themselves, for when most are 0.
    """

    _name = "lasso_then_commit"

    def __init__(
        self,
        arms: ArmNames,
        *,
        features: FeatureNames,
        horizon: int,
        blocks: int | None = None,
        noise: float = 1.0,
        penalty: float = 4.0,
        sparse: bool = False,
        exploration: int | None = None,
        radius: float | None = None,
        reward_range: RewardRange | None = None,
        rng: Seed = None,
    ) -> None:
        super().__init__(arms, features, horizon, blocks, exploration, radius, reward_range, rng)
        self._noise = number("noise", noise, 0, LARGEST)
        self._penalty, self._sparse = (
            number("penalty", penalty, 0, LARGEST),
            switch("sparse", sparse),
        )
        self._settings |= {"noise": self._noise, "penalty": self._penalty, "sparse": self._sparse}

    def _estimate(self) -> Floats:
        price = self._penalty * self._noise * math.sqrt(self._rows * math.log(self._size))
        x, y = self._factor[:-1, :-1], self._factor[:-1, -1]
        if self._sparse:
            return lasso(x, y, price)
        return lasso(x.cumsum(axis=1), y, price)[::-1].cumsum()[::-1].copy()


def lasso(x: Floats, y: Floats, price: float) -> Floats:
    """Minimise `|y - x b|^2 + price |b|_1` exactly.

    The residual is the point nearest to y with `|x'r| <= price / 2`, and b holds that problem's
    multipliers. Lawson and Hanson (1974, chapter 23) reduce it to non-negative least squares.
    """
    from scipy.optimize import nnls

    if 2 * abs(y @ x).max() <= price:
        return np.zeros(x.shape[1])
    unit, lengths = np.linalg.norm(y), np.tile(np.linalg.norm(x, axis=0), 2)
    lengths[lengths == 0] = 1
    both = np.hstack([x, -x])
    system = np.vstack([both, (y @ both - price / 2) / unit]) / lengths
    shares = nnls(system, np.append(np.zeros(y.size), 1.0), maxiter=100 * lengths.size)[0]
    up, down = np.split(shares / lengths * unit / (1 - system[-1] @ shares), 2)
    return np.asarray(up - down)
