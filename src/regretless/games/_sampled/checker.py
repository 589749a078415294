"""Total regret in a game that is known only by playing it, bounded from fresh samples.

Each action's gain over its player's mixture gets an empirical Bernstein limit (Maurer and Pontil
2009, theorem 4). The chance of error is shared among actions, looks and the profiles checked, so
all bounds hold together, and choosing the best of them keeps the stated confidence.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats, Indices, row_blocks
from regretless.games._checkers.regret import MEASURE

ASSUMES = "the rows that play returns are independent draws, always within payoff_range"

_FIRST_LOOK = 1000
_BATCH_CELLS = 1 << 20
_ROUNDING = 1e-9
"""In shares of the payoff range. It covers sums of up to a million batches many times over."""


class SampledGame:
    """A user's simulator. The actions of all players are numbered end to end, as slots."""

    def __init__(
        self,
        play: Callable[[Indices, np.random.Generator], Any],
        shape: Sequence[int],
        low: float,
        high: float,
    ) -> None:
        self._play, self.shape, self.low, self.high = play, tuple(shape), low, high
        self.first = np.cumsum([0, *shape[:-1]])
        self.owner = np.repeat(np.arange(len(shape)), shape)
        self.action = np.arange(self.owner.size) - self.first[self.owner]

    def sums(self, values: Floats) -> Floats:
        """Add up each player's slots, along the last axis."""
        totals: Floats = np.add.reduceat(values, self.first, axis=-1)
        return totals

    def draw(self, profile: Floats, count: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
        """Draw plays, and for each what every slot earns against the rest of it, from 0 to 1."""
        mixes = np.split(profile, self.first[1:])
        edges = [np.cumsum(mix)[:-1] / mix.sum() for mix in mixes]
        plays = np.stack([own.searchsorted(rng.random(count), "right") for own in edges], axis=1)
        slots, earned = np.arange(self.owner.size), np.empty((count, self.owner.size))
        for block in row_blocks(count, slots.size * len(mixes), _BATCH_CELLS):
            checkpoint()
            tried = np.repeat(plays[block, None], slots.size, axis=1)
            tried[:, slots, self.owner] = self.action
            paid = self.paid(tried.reshape(-1, len(mixes)), rng)
            earned[block] = paid.reshape(tried.shape)[:, slots, self.owner]
        return plays, (earned - self.low) / (self.high - self.low)

    def paid(self, plays: Indices, rng: np.random.Generator) -> Floats:
        """Call the simulator, and check what it returns."""
        returned = self._play(plays, rng)
        try:
            paid = np.asarray(returned, dtype=np.float64)
        except (TypeError, ValueError):
            raise InputError(
                f"play returned {returned!r:.60}. Return an array of numbers."
            ) from None
        if paid.shape != plays.shape:
            raise InputError(
                f"play was given actions of shape {plays.shape} and returned shape {paid.shape}. "
                "Return a row per row of actions, with a payoff per player."
            )
        if not self.low <= paid.min() <= paid.max() <= self.high:
            row, player = np.argwhere(~((paid >= self.low) & (paid <= self.high)))[0]
            raise InputError(
                f"play paid {paid[row, player]} in column {player} for the actions "
                f"{plays[row].tolist()!s:.80}, outside payoff_range ({self.low}, {self.high}). "
                "Widen the range; the certificate depends on it."
            )
        return paid


@dataclass
class SampledChecker:
    """Bounds the regret of one profile after another. Its generator is its own."""

    game: SampledGame
    confidence: float
    rng: np.random.Generator
    checked: int = 0

    def check(self, profile: Floats, tol: float, samples: int) -> tuple[Certificate, Floats]:
        """Sample until the bound meets `tol` or plainly will not. Also estimate the payoffs."""
        game, spread = self.game, self.game.high - self.game.low
        self.checked += 1
        looks = [min(_FIRST_LOOK, samples)]
        while looks[-1] < samples:
            looks.append(min(2 * looks[-1], samples))
        shares = self.checked * (self.checked + 1) * len(looks) * profile.size
        log = math.log(2 * shares / (1 - self.confidence))
        gains, squares = np.zeros((2, profile.size))
        payoffs, done = np.zeros(len(game.shape)), 0
        for look in looks:
            for block in row_blocks(look - done, profile.size, _BATCH_CELLS):
                _, earned = game.draw(profile, block.stop - block.start, self.rng)
                own = game.sums(earned * profile)
                gain = earned - own[:, game.owner]
                gains += gain.sum(axis=0)
                squares += np.square(gain).sum(axis=0)
                payoffs += own.sum(axis=0)
            done, mean = look, gains / look
            variance = np.maximum(squares - look * mean**2, 0) / (look - 1)
            noise = np.sqrt(2 * variance * log / look)
            # An action's gain lies within plus or minus the weight of the other actions.
            width = 2 * (1 - profile) + _ROUNDING
            most = np.minimum(mean + noise + 7 * width * log / (3 * (look - 1)), width / 2)
            bound = spread * self._total(most + _ROUNDING)
            if bound <= tol or (look > looks[0] and spread * self._total(mean - noise / 4) > tol):
                break
        certificate = Certificate(MEASURE, bound, "statistical", self.confidence, ASSUMES)
        return certificate, game.low + spread * payoffs / done

    def _total(self, gains: Floats) -> float:
        return float(np.maximum.reduceat(gains, self.game.first).clip(0).sum())
