"""The likeliest weights of fixed types, by Newton's method with a logarithmic barrier.

Without the constraint that the weights add up to 1, the mean log-likelihood less their sum has
the same maximum. Where several weights fit equally well, the barrier leads to the middle of them.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats
from regretless._numerics.linear import solve

Task = Sequence[tuple[Floats, Floats]]
"""For each fit: every type's log-probability of every unit, and how often each unit occurs."""

_BARRIERS = 10.0 ** -np.arange(1, 13)
_STEPS = 50
_CENTRED = 1e-4
_TRACE = 1e-9


def barrier(task: Task, rng: np.random.Generator) -> Iterator[list[Floats]]:
    """Yield the weights without those that only the barrier keeps above 0, and then with them."""
    found = [_likeliest(*own) for own in task]
    yield [np.where(weights < _TRACE, 0.0, weights) for weights in found]
    yield found


def _likeliest(logs: Floats, sizes: Floats) -> Floats:
    chances, shares = np.exp(logs - logs.max(axis=0)), sizes / sizes.sum()
    weights = np.full(len(logs), 1 / len(logs))
    for height in _BARRIERS:
        for _ in range(_STEPS):
            # Steps are relative to each weight, which keeps the system well scaled near 0.
            posterior = weights[:, None] * chances / (weights @ chances)
            curvature = (posterior * shares) @ posterior.T + height * np.eye(len(logs))
            if (step := solve(curvature, posterior @ shares - weights + height)) is None:
                return weights
            weights = weights * (1 + step / max(1.0, -step.min() / 0.9))
            if np.abs(step).max() < _CENTRED:
                break
    return weights


METHODS: tuple[Proposer[Task, list[Floats]], ...] = (
    Method(
        name="barrier",
        question="levels",
        run=barrier,
        source="Nagel 1995; Stahl and Wilson 1995",
        accepts="tables with any number of players, and observed play",
        certifies="log-likelihood below the best mixture",
    ),
)
