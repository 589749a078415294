"""Policies for contextual bandits, whose rewards are linear in features."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.run import Seed
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.jit import subroutine
from regretless.bandits._arms import LARGEST, ArmNames, RewardRange, Rewards, switch
from regretless.bandits._compiled import CompiledPolicy, Steps
from regretless.bandits._features import EVERY_ARM, FeatureNames, Features, Needed
from regretless.bandits._policy import Chances, Context
from regretless.bandits._posteriors import CorrelatedBeliefs, NormalBeliefs
from regretless.bandits._regression import add_row, first_model, predict, unpacked
from regretless.bandits._steps import WEIGHT, Stream, favour_top, normal

# Columns of `arms`. _OWED counts the rewards that an arm added mid-run is still due.
_CENTRE, _SCALE, _OWED, _MODEL = range(1, 5)
# Entries of `common`. Two vectors of working space follow, and then the model if it is shared.
_WIDTH, _SHARED, _WORK = range(3)
_MOST_NUMBERS = 500_000_000


@subroutine
def _believe(arms: Floats, common: Floats, context: Floats, arm: int) -> None:
    x = context[min(arm, len(context) - 1)]
    model = common[_WORK + 2 * (x.size + 1) :] if common[_SHARED] else arms[arm, _MODEL:]
    mean, spread = predict(model, x, common[_WORK:])
    arms[arm, _CENTRE] = np.inf if arms[arm, _OWED] > 0 else mean
    arms[arm, _SCALE] = common[_WIDTH] * spread


@subroutine
def _weigh_ucb(
    arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags
) -> int:
    for arm in range(len(arms)):
        if available[arm]:
            _believe(arms, common, context, arm)
            arms[arm, WEIGHT] = arms[arm, _CENTRE] + arms[arm, _SCALE]
    return favour_top(arms, available)


@subroutine
def _weigh_sample(
    arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags
) -> int:
    """With a model per arm, one normal number each has the same law as drawing all the weights."""
    features = context.shape[1]
    z, noise = common[_WORK:], common[_WORK + features + 1 :]
    for feature in range(features if common[_SHARED] else 0):
        noise[feature] = common[_WIDTH] * normal(stream)
    for arm in range(len(arms)):
        if available[arm]:
            _believe(arms, common, context, arm)
            luck = 0.0 if common[_SHARED] else arms[arm, _SCALE] * normal(stream)
            for feature in range(features if common[_SHARED] else 0):
                luck += z[feature] * noise[feature]
            arms[arm, WEIGHT] = arms[arm, _CENTRE] + luck
    return favour_top(arms, available)


@subroutine
def _learn(
    arms: Floats, common: Floats, stream: Stream, arm: int, reward: float, memo: Floats
) -> None:
    model = common[_WORK + 2 * (memo.size + 1) :] if common[_SHARED] else arms[arm, _MODEL:]
    add_row(model, memo, reward, common[_WORK:])
    arms[arm, _OWED] = max(arms[arm, _OWED] - 1, 0.0)


class _Linear(CompiledPolicy):
    """The models take shape once the features are known, from the argument or a first context."""

    _reads_context = True

    def _set_up(
        self, width: float, features: FeatureNames | None, ridge: float, shared: bool
    ) -> None:
        self._width, self._shared = width, switch("shared", shared)
        self._ridge = number("ridge", ridge, 1 / LARGEST, LARGEST)
        self._settings |= {"features": None, "ridge": self._ridge, "shared": self._shared}
        self._expected: Features | None = None
        self._start(np.zeros(_MODEL), [])
        if features is not None:
            self._expect(Features(features))

    def _expect(self, features: Features) -> None:
        count, models = features.count, 1 if self._shared else len(self._arms)
        if models * count**2 // 2 > _MOST_NUMBERS:
            raise InputError(
                f"{models:,} models of {count:,} features would take over 4 GB. "
                "Use fewer features, or one model for all arms with shared=True."
            )
        model, none = first_model(count, self._ridge), np.zeros(0)
        own, one = (none, model) if self._shared else (model, none)
        head = [self._width, self._shared, *np.zeros(2 * (count + 1))]
        self._start(np.append(np.zeros(_MODEL), own), np.append(head, one))
        self._expected, self._memos, self._settings["features"] = features, count, features.declared

    def _features(self, context: Context, needed: Needed = EVERY_ARM) -> Floats:
        expected = self._expected or Features.like(context, self._shared)
        if self._shared:
            rows = expected.per_arm(context, self._arms, needed)
        else:
            rows = expected.one(context)
        if self._expected is None:
            self._expect(expected)
        return rows

    def _chances(self, context: Context, available: Flags) -> Floats | Chances:
        # Merely asking must not fix the features.
        asked = self if self._expected else deepcopy(self)
        return CompiledPolicy._chances(asked, context, available)

    def _learn(self, place: int, reward: float, memo: Floats) -> None:
        super()._learn(0 if self._shared else place, reward, memo)

    def _added(self) -> None:
        super()._added()
        self._table[-1, _OWED] = 0 if self._shared else self._memos

    def _is_sound(self) -> bool:
        models = self._common[self._saved_entries()] if self._shared else self._table[:, _MODEL:]
        return bool((models[..., first_model(self._memos, 1.0) > 0] > 0).all())

    def _saved_columns(self) -> slice:
        return slice(_OWED, None)

    def _saved_entries(self) -> slice:
        return slice(_WORK + 2 * (self._memos + 1), None)


class LinUCB(_Linear):
    """Play the largest `theta . x + width * sqrt(x' A^-1 x)`, after Li et al. (2010).

    By default each arm has its own weights and the context is one vector, or a mapping from
    feature names to numbers. There is no intercept unless a feature is constant. An arm added
    mid-run is played until it has as many rewards as there are features.

    Parameters
    ----------
    features
        Their number or names. By default they are taken from the first context.
    width
        In units of reward; two or three times the noise is usual.
    ridge
        The penalty on the squared weights.
    shared
        Use one model for all arms. The context then has a row of features per arm, in the order
        of `arms` or keyed by them. Keys may leave out the arms that are not available.

    Examples
    --------
    >>> policy = LinUCB(["coat", "hat"], width=0.1)
    >>> policy.observe("coat", 1.0, {"rain": 1, "sun": 0})
    >>> policy.observe("hat", 1.0, {"rain": 0, "sun": 1})
    >>> policy.choose({"sun": 1, "rain": 0}).arm
    'hat'
    """

    _name = "linucb"
    _code = Steps(_weigh_ucb, _learn)

    def __init__(
        self,
        arms: ArmNames,
        *,
        features: FeatureNames | None = None,
        width: float = 1.0,
        ridge: float = 1.0,
        shared: bool = False,
        reward_range: RewardRange | None = None,
        rng: Seed = None,
    ) -> None:
        width = number("width", width, 0, LARGEST)
        super().__init__(arms, Rewards(reward_range), rng, width=width)
        self._set_up(width, features, ridge, shared)


class LinearThompson(_Linear):
    """Draw weights from `N(theta, noise^2 A^-1)` and play the best, after Agrawal and Goyal (2013).

    Contexts and the other parameters are as for `LinUCB`. Probabilities are worked out on request:
    to within 1e-6, or with a shared model by sampling, to within 0.005 at 99.9% confidence.

    Parameters
    ----------
    noise
        The standard deviation of a reward about its mean.
    """

    _name = "linear_thompson"
    _code = Steps(_weigh_sample, _learn)
    _samples = True

    def __init__(
        self,
        arms: ArmNames,
        *,
        features: FeatureNames | None = None,
        noise: float = 1.0,
        ridge: float = 1.0,
        shared: bool = False,
        reward_range: RewardRange | None = None,
        rng: Seed = None,
    ) -> None:
        noise = number("noise", noise, 0, LARGEST, above=True)
        super().__init__(arms, Rewards(reward_range), rng, noise=noise)
        self._set_up(noise, features, ridge, shared)

    def _posterior(self, context: Floats, available: Flags) -> Chances:
        if not self._shared:
            return NormalBeliefs(self._table[:, _CENTRE:_OWED].copy(), available)
        model = self._common[self._saved_entries()].copy()
        return CorrelatedBeliefs(_whitener(model, context), self._width, available, self._count)


def _whitener(model: Floats, context: Floats) -> Callable[[], tuple[Floats, Floats]]:
    def whiten() -> tuple[Floats, Floats]:
        from scipy.linalg import solve_triangular

        factor, centre = unpacked(model, context.shape[1])
        kinds, kind = np.unique(context, axis=0, return_inverse=True)  # Equal rows must stay so.
        return solve_triangular(factor, kinds.T, trans="T").T[kind.ravel()], centre

    return whiten
