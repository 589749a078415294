"""Regret matching on sampled payoffs, and descent on the Nash loss (after Gemp et al. 2024).

The loss is the sum over players of `|P (g - temperature ln x)|^2`, where `g` is the payoff of
each action and `P` takes out the mean. Its zeros are the logit equilibria. The variables here
are `ln x`, so that no floor is needed, and the temperature falls in stages.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats
from regretless.games._sampled.checker import SampledGame

_BATCH = 32
_STAGE_STEPS = 200
_TEMPERATURES = tuple(0.2 * 0.6**stage for stage in range(9))
_RATE = 0.05
_RARE = 3.0
"""An action whose logit is this far below the best hardly affects the other players."""
_FIRST_CHECK = 250


@dataclass(frozen=True)
class Task:
    """The game, and how many steps may be taken."""

    game: SampledGame
    steps: int


def nash_loss_descent(task: Task, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield the mean profile of the late steps at each temperature, and start again if need be."""
    game, left, batch = task.game, task.steps, _BATCH
    while True:
        logits = rng.normal(0, 0.1 if batch == _BATCH else 1.0, game.owner.size)
        for stage, temperature in enumerate(_TEMPERATURES):
            if (steps := min(left, _STAGE_STEPS)) == 0:
                return
            left -= steps
            if stage:  # A rare action's logit is its shortfall over the temperature.
                logits = np.where(
                    logits < -_RARE, logits * _TEMPERATURES[stage - 1] / temperature, logits
                )
            logits, profile = _descend(game, logits, temperature, steps, batch, rng)
            yield profile
        batch = min(2 * batch, 8 * _BATCH)


def _descend(
    game: SampledGame,
    logits: Floats,
    temperature: float,
    steps: int,
    batch: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Take Adam's steps (Kingma and Ba 2015), longer for rare actions."""
    mean, square, total = np.zeros((3, logits.size))
    for step in range(1, steps + 1):
        slope = gradient(game, logits, temperature, batch, rng)
        mean += 0.1 * (slope - mean)
        square += 0.01 * (slope**2 - square)
        direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-12)
        logits = logits - _RATE * np.maximum(1, -logits / _RARE) * direction
        logits -= np.maximum.reduceat(logits, game.first)[game.owner]
        if 2 * step > steps:
            total += softmax(game, logits)
    return logits, total / game.sums(total)[game.owner]


def softmax(game: SampledGame, logits: Floats) -> Floats:
    """Turn logits, whose greatest for each player is near 0, into mixed strategies."""
    weights: Floats = np.exp(logits)
    return weights / game.sums(weights)[game.owner]


def gradient(
    game: SampledGame, logits: Floats, temperature: float, batch: int, rng: np.random.Generator
) -> Floats:
    """Estimate the loss's gradient without bias: its two factors come from different draws."""
    profile = softmax(game, logits)
    plays, earned = game.draw(profile, batch, rng)
    values = earned - temperature * logits
    values -= (game.sums(values) / game.shape)[:, game.owner]
    half, slope = batch // 2, -2 * temperature * values.mean(axis=0)
    for one, other in (slice(half), slice(half, None)), (slice(half, None), slice(half)):
        terms = game.sums(values[one] * values[other].mean(axis=0))
        # A player's logits move the others' terms through the chance of the action drawn.
        others = terms.sum(axis=1, keepdims=True) - terms
        others = (others - others.mean(axis=0)) / (len(others) - 1)
        slope += np.bincount((plays[one] + game.first).ravel(), others.ravel(), logits.size)
    return np.asarray(slope)


def sampled_regret_matching(task: Task, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield the mean profile, later steps counting more, each time the steps have doubled.

    This is regret matching+ (Tammelin 2014). It need not reach an equilibrium.
    """
    game, due = task.game, _FIRST_CHECK
    regrets, total = np.zeros((2, game.owner.size))
    for step in range(1, task.steps + 1):
        weights = regrets + 1e-12
        profile = weights / game.sums(weights)[game.owner]
        values = game.draw(profile, _BATCH, rng)[1].mean(axis=0)
        regrets = np.maximum(regrets + values - game.sums(values * profile)[game.owner], 0)
        total += step * profile
        if step in (due, task.steps):
            due *= 2
            yield total / game.sums(total)[game.owner]


METHODS: tuple[Proposer[Task, Floats], ...] = tuple(
    Method(
        name=propose.__name__,
        question="sampled_nash",
        run=propose,
        source=source,
        accepts="games with any number of players, given by a simulator",
        certifies="total regret, with a stated confidence",
    )
    for propose, source in (
        (sampled_regret_matching, "Tammelin 2014"),
        (nash_loss_descent, "Gemp, Marris and Piliouras 2024"),
    )
)
