"""The exact law of best-of-n, and the point at which a proxy reward starts to hurt."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._numerics.arrays import Floats
from regretless.answers._budget.model import ProxyCurve, Samples

_LARGEST_KL = 40.0


@dataclass(frozen=True)
class BestOfN:
    """What keeping the best of n samples does to a model.

    Attributes
    ----------
    win_rate
        The chance of a higher reward than one plain sample's, with ties counted half.
    kl
        The Kullback-Leibler divergence from the model, in nats.
    probabilities
        The chance that each answer is kept, if rewards were given.
    """

    win_rate: float
    kl: float
    probabilities: tuple[float, ...] | None


def best_of_n(
    n: int, *, rewards: Iterable[float] | None = None, probabilities: Iterable[float] | None = None
) -> BestOfN:
    """Compute the win rate and the KL divergence of best-of-n exactly.

    Parameters
    ----------
    rewards
        Of each possible answer. Without them no answer is taken to repeat, which gives upper
        bounds for any model.
    probabilities
        Of those answers under the model. By default they are equal, as for recorded samples.

    Examples
    --------
    >>> law = best_of_n(4, rewards=[0, 1, 2], probabilities=[0.5, 0.3, 0.2])
    >>> round(law.win_rate, 4), round(law.kl, 4), best_of_n(4).win_rate
    (0.7726, 0.5598, 0.8)
    """
    n = whole("n", n, 1, 10**18)
    if rewards is None:
        if probabilities is not None:
            raise InputError("Give the rewards that go with these probabilities.")
        return BestOfN(n / (n + 1), _kl(n), None)
    values = np.array([number("A reward", reward) for reward in rewards])
    masses = np.ones(len(values))
    if probabilities is not None:
        masses = np.array([number("A probability", mass, 0, 1) for mass in probabilities])
        if abs(masses.sum() - 1) > 1e-6:
            raise InputError(f"The probabilities add up to {masses.sum():g}, not 1.")
    if not len(values) or len(masses) != len(values):
        raise InputError("Give at least one reward, and as many probabilities as rewards.")
    kept, wins, kl = _laws(values, masses / masses.sum(), np.array([float(n)]))
    return BestOfN(float(wins[0]), float(kl[0]), tuple(kept[0].tolist()))


def _kl(n: int) -> float:
    return math.log(n) - (n - 1) / n


def _laws(rewards: Floats, masses: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """Answers with equal rewards share their level's chance in proportion to their masses."""
    level = np.unique(rewards, return_inverse=True)[1]
    base = np.bincount(level, masses)
    below = base.cumsum() / base.cumsum()[-1]
    kept = np.diff(below ** sizes[:, None], axis=1, prepend=0.0)
    ratio = np.divide(kept, base, out=np.ones(kept.shape), where=kept > 0)
    kl = np.maximum((kept * np.log(ratio)).sum(axis=1), 0.0)
    return np.where(kept > 0, ratio, 0.0)[:, level] * masses, kept @ (below - base / 2), kl


def fitted_peak(alpha: float, beta: float) -> int | None:
    """Return the n that maximises d (alpha - beta d), where d is the root of the KL divergence."""
    if alpha <= 0:
        return 1 if alpha < 0 or beta > 0 else None
    if beta <= 0 or alpha > 2 * beta * math.sqrt(_LARGEST_KL):
        return None
    above = math.ceil(math.exp((alpha / (2 * beta)) ** 2 + 1))  # KL(n) is just over ln n - 1.
    near = range(max(above - 3, 1), above + 1)
    return max(near, key=lambda n: alpha * math.sqrt(_kl(n)) - beta * _kl(n))


def proxy_curve(model: str, problems: list[Samples], most: int) -> ProxyCurve:
    """Average the exact laws over problems. An empty answer is kept only if all are empty."""
    size = min(most, int(np.median([len(one.ballots) for one in problems])))
    sizes, totals = np.arange(1.0, size + 1), np.zeros((3, size))
    for one in problems:
        rewards = np.where([ballot is None for ballot in one.ballots], -np.inf, one.scores)
        kept, wins, kl = _laws(rewards, np.full(len(rewards), 1 / len(rewards)), sizes)
        totals += kept @ np.array([ballot == one.gold for ballot in one.ballots]), wins, kl
    accuracy, wins, kl = totals / len(problems)
    distance = np.sqrt([_kl(n) for n in range(1, size + 1)])
    design = np.column_stack([distance, -(distance**2)])
    alpha, beta = np.linalg.lstsq(design, accuracy - accuracy[0], rcond=None)[0].tolist()
    peak = int(accuracy.argmax()) + 1 if accuracy.max() > accuracy[-1] + 1e-9 else None
    curves = tuple(accuracy.tolist()), tuple(wins.tolist()), tuple(kl.tolist())
    return ProxyCurve(model, *curves, peak, alpha, beta, fitted_peak(alpha, beta))
