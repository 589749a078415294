"""Learning which arm suits which context, from sums whose size does not grow with the units.

With x a unit's encoded context, p its logged probabilities and e the indicator of its arm, the
reward is regressed on x and on (e - p) times x, within epochs. Since e - p averages 0 whatever the
time and the context, nothing that moves all arms alike is credited to an arm (after Robinson 1988,
and Krishnamurthy, Wu and Syrgkanis 2018).
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Flags, Floats, Indices
from regretless.experiments._policy import (
    CONSTANT,
    Context,
    Term,
    encoded,
    interactions,
    more_terms,
)

_MOST_WEIGHTS = 600
"""Terms times one more than the arms. The sums take 8 bytes times its square."""
_MOST_PAIRED = 100
"""Of those, for interactions. Features that come later need room too."""
_ROUNDS = 10
_DOUBT = 3.0
"""Each feature's prior has one made-up weight, with this many times the variance of a mean."""
_PROBIT = 1.7
"""The normal distribution function at z is close to the logistic one at 1.7 z."""


class Beliefs(NamedTuple):
    """A normal posterior of the weights by arm and term, in residual standard deviations."""

    terms: list[Term]
    weights: Floats
    covariance: Floats

    def probabilities(self, contexts: list[Context], offered: Flags, floor: float) -> Floats:
        """Give each offered arm the floor, and share the rest by its odds of beating the leader.

        That is close to Thompson sampling, but is a formula, so the logged numbers are exact.
        """
        (arms, width), x = self.weights.shape, encoded(self.terms, contexts)
        merits = np.where(offered, x @ self.weights.T, -np.inf)
        leaders, odds = merits.argmax(axis=1), np.empty(merits.shape)
        blocks = self.covariance.reshape(arms, width, arms, width).swapaxes(1, 2)
        own = blocks[np.arange(arms), np.arange(arms)]
        for leader in set(leaders.tolist()):
            led = leaders == leader
            apart = own + own[leader] - 2 * blocks[leader]
            variance = np.maximum(((x[led] @ apart) * x[led]).sum(axis=2).T, 1e-100)
            odds[led] = np.exp(_PROBIT * (merits[led] - merits[led, leader, None]) / variance**0.5)
        rest = (1 - floor * offered.sum()) * odds / odds.sum(axis=1, keepdims=True)
        return np.asarray(np.minimum(floor * offered + rest, 1))


@dataclass
class Learner:
    """Sufficient statistics, on rewards scaled to [0, 1].

    Attributes
    ----------
    products
        Sums of products of the regression's columns. Each is indexed by a block, 0 for x and then
        one for each arm, and a term. The constant of x, which epochs absorb, holds the reward.
    gains
        By arm, the sums of `checker.gain_sums`.
    """

    n_units: int = 0
    terms: list[Term] = field(default_factory=lambda: [CONSTANT])
    products: Floats = field(default_factory=lambda: np.zeros((1, 1, 1, 1)))
    gains: Floats = field(default_factory=lambda: np.zeros((6, 0)))

    def fit_to(self, arms: int) -> None:
        """Make room for so many arms and for new terms. The last terms go if there is none."""
        del self.terms[_MOST_WEIGHTS // (arms + 1) :]
        width, old = len(self.terms), self.products
        kept = old[:, :width, :, :width]
        self.products = np.pad(kept, [(0, arms + 1 - len(old)), (0, width - kept.shape[1])] * 2)
        self.gains = np.pad(self.gains, [(0, 0), (0, arms - self.gains.shape[1])])

    def add(self, contexts: list[Context], arm: Indices, chances: Floats, rewards: Floats) -> None:
        """Take the units of one epoch."""
        self.terms += more_terms(self.terms, contexts)
        arms = chances.shape[1]
        self.terms += interactions(self.terms, _MOST_PAIRED // (arms + 1))
        self.fit_to(arms)
        luck = np.column_stack([np.ones(arm.size), (arm[:, None] == np.arange(arms)) - chances])
        columns = (luck[:, :, None] * encoded(self.terms, contexts)[:, None]).reshape(arm.size, -1)
        columns[:, 0] = rewards - rewards[0]  # Equal rewards are to leave exactly nothing.
        columns -= columns.mean(axis=0)
        self.products += (columns.T @ columns).reshape(self.products.shape)
        self.n_units += arm.size

    def agrees(self, other: "Learner") -> bool:
        """Whether the sums are the same, but for how machines round a product of matrices."""
        pairs = (self.products, other.products), (self.gains, other.gains)
        return (self.n_units, self.terms) == (other.n_units, other.terms) and all(
            a.shape == b.shape and np.allclose(a, b, 1e-9, 1e-9) for a, b in pairs
        )

    def floor(self, live: int) -> float:
        """Return each live arm's least probability. Together they fall from 30% to 1%."""
        return float(np.clip(8 / self.n_units**0.5, 0.01, 0.3)) / live

    def beliefs(self, arms: int) -> Beliefs:
        """Fit a ridge regression whose penalties suit the data (after MacKay 1992).

        Each feature and each pair has a prior variance of its own, so an idle one fades away.
        """
        self.fit_to(arms)
        n, width = self.n_units, len(self.terms)
        products = self.products.reshape((arms + 1) * width, -1)
        total, cross, gram = products[0, 0], products[0, 1:], products[1:, 1:]
        names = [f"{term.feature}\n{term.times and term.times.feature}" for term in self.terms]
        _, feature = np.unique(names, return_inverse=True)
        group = np.append(feature + width, np.tile(feature, arms))[1:]
        prior, noise = np.full(group.size, 0.1), max(total / n, 1e-200)
        for _ in range(_ROUNDS):
            covariance = np.linalg.inv(gram + np.diag(1 / prior))
            weights = covariance @ cross
            known = 1 - covariance.diagonal() / prior
            noise = max((total - weights @ cross) / n, 1e-4 * noise, 1e-200)
            squares = np.bincount(group, weights**2 / noise) + _DOUBT * arms / n
            prior = np.minimum(squares / (np.bincount(group, known) + 1), 100)[group]
        effects = slice(width - 1, None)
        scaled = weights[effects].reshape(arms, width) / noise**0.5
        return Beliefs(self.terms, scaled, covariance[effects, effects])
