"""Environments that users write."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats
from regretless.bandits._arms import Arm, Arms
from regretless.bandits._rewards import LARGEST
from regretless.bandits._simulation.environments import block_sizes
from regretless.bandits._simulation.rounds import Dealer, Rounds

_NUMBERS_PER_CONTEXT = 100


@dataclass(frozen=True)
class Round:
    """One round of your own environment: any object with `arms` and `draw(step, rng) -> Round`.

    Attributes
    ----------
    rewards
        What each arm would pay, in the order of `arms` or keyed by them. The policy learns one.
    means
        Each arm's expected reward. With them regret is measured, and without them the mean reward.
    context
        What the policy sees before it chooses.
    """

    rewards: Sequence[float] | Mapping[Arm, float] | Floats
    means: Sequence[float] | Mapping[Arm, float] | Floats | None = None
    context: Any = None


class Custom(Dealer):
    """Gathers a user's rounds into blocks. Each run gets a fresh copy of the user's object."""

    _name = "custom"

    def __init__(self, source: Any) -> None:
        if not (hasattr(source, "arms") and hasattr(source, "draw")):
            raise InputError(
                f"{source!r:.60} is not an environment. Use one such as bandits.Bernoulli, or an "
                "object with `arms` and a method `draw(step, rng)` that returns a bandits.Round."
            )
        self._source, self._arms = source, Arms(source.arms)

    def _deal(self, horizon: int, rng: np.random.Generator) -> Iterator[Rounds]:
        source, done, known = deepcopy(self._source), 0, None
        for size in block_sizes(horizon, len(self._arms) + _NUMBERS_PER_CONTEXT):
            levels, means = np.zeros((2, size, len(self._arms)))
            contexts = []
            for row, step in enumerate(range(done, done + size)):
                checkpoint()
                drawn = source.draw(step, rng)
                if not isinstance(drawn, Round):
                    raise InputError(f"`draw` must return a bandits.Round, not {drawn!r:.60}.")
                known = drawn.means is not None if known is None else known
                levels[row] = self._row(step, "rewards", drawn.rewards)
                means[row] = self._row(step, "means", drawn.means) if known else 0
                contexts.append(deepcopy(drawn.context))  # The user may fill one buffer again.
            noise, done = np.zeros(size), done + size
            yield Rounds(
                noise=noise, levels=levels, means=means if known else None, contexts=contexts
            )

    def _row(self, step: int, name: str, given: Any) -> Floats:
        try:
            keyed = isinstance(given, Mapping)
            row = np.array([given[arm] for arm in self.arms] if keyed else given, dtype=float)
            if row.shape == (len(self._arms),) and abs(row).max() <= LARGEST:
                return row
        except (TypeError, ValueError, KeyError):
            pass
        raise InputError(
            f"Round {step}: {name} must hold a finite number for each of the "
            f"{len(self._arms)} arms, not {given!r:.60}."
        )
