"""Environments made from a few numbers, whose arms share a round's draw, and those users write."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, number, whole
from regretless._numerics.arrays import Floats
from regretless.bandits._arms import LARGEST, Arm, ArmNames, Arms, shown
from regretless.bandits._simulation.rounds import Dealer, Rounds
from regretless.bandits._steps import FLIP_COIN

PerArm = Mapping[Any, ArrayLike] | ArrayLike
"""A number or a row of numbers for each arm: keyed by name, or in order for the arms 0, 1, ..."""

_BLOCK_ROUNDS = 1 << 14
_BLOCK_NUMBERS = 1 << 17


def per_arm(name: str, given: Any) -> tuple[Arms, Floats]:
    """Return the arms, and a row of finite numbers for each."""
    keyed = hasattr(given, "items")
    rows = [row for _, row in given.items()] if keyed else given
    try:
        table = np.array(rows, dtype=float)
    except (TypeError, ValueError, OverflowError):
        table = np.zeros(())
    if table.ndim not in (1, 2) or not table.size:
        raise InputError(
            f"{name} must give each arm a number, or rows of equal length, not {given!r:.60}."
        )
    arms = Arms([arm for arm, _ in given.items()] if keyed else len(table))
    table = table.reshape(len(arms), -1)
    _require(arms, table, abs(table) <= LARGEST, f"{name} must be finite numbers")
    return arms, table


def _require(arms: Arms, table: Floats, fine: Any, rule: str) -> None:
    if not fine.all():
        arm, column = np.argwhere(~fine)[0]
        raise InputError(f"{rule}, but arm {shown(arms.names[arm])} has {table[arm, column]:g}.")


def block_sizes(rounds: int, numbers_per_round: int) -> Iterator[int]:
    """Cut a run into blocks small enough to stay in the cache and to let a limit be heard."""
    most = max(1, min(_BLOCK_ROUNDS, _BLOCK_NUMBERS // numbers_per_round))
    return (min(most, rounds - first) for first in range(0, rounds, most))


def noise_hints(noise: float) -> dict[str, Any]:
    """Return the settings that suit normal noise, which no range contains."""
    return {"reward_range": None, "noise": max(noise, 1 / LARGEST), "width": 2 * noise}


class _Phased(Dealer):
    def __init__(self, means: PerArm, period: int | None) -> None:
        self._arms, table = per_arm("means", means)
        if table.shape[1] > 1 and period is None:
            raise InputError("Each arm has several means. Say how long each lasts with `period`.")
        self._phases = np.ascontiguousarray(table.T)
        self._period = None if period is None else whole("period", period, 1)

    def _columns(self) -> dict[str, Floats]:
        if len(self._phases) == 1:
            return {"Mean": self._phases[0]}
        return {f"Mean in phase {at}": own for at, own in enumerate(self._phases, start=1)}

    def _means(self, horizon: int) -> Iterator[tuple[int, Floats]]:
        done = 0
        for size in block_sizes(horizon, len(self._arms)):
            means = self._phases
            if self._period and len(means) > 1:
                means = means[(done + np.arange(size)) // self._period % len(means)]
            yield size, means
            done += size


class Bernoulli(_Phased):
    """Rewards of 1 or 0, such as clicks.

    Parameters
    ----------
    means
        Each arm's chance of a 1: a list, or a mapping from names. For arms that change, give each
        a list of chances. These take turns, each lasting `period` rounds.
    """

    _name = "bernoulli"

    def __init__(self, means: PerArm, *, period: int | None = None) -> None:
        super().__init__(means, period)
        table = self._phases.T
        _require(self._arms, table, (table >= 0) & (table <= 1), "Chances must lie from 0 to 1")

    def _hints(self, horizon: int) -> dict[str, Any]:
        return super()._hints(horizon) | {"reward_range": (0, 1)}

    def _deal(self, horizon: int, rng: np.random.Generator) -> Iterator[Rounds]:
        for size, means in self._means(horizon):
            yield Rounds(noise=rng.random(size), levels=means, means=means, kind=FLIP_COIN)


class Gaussian(_Phased):
    """Normal rewards with the standard deviation `noise`. The rest is as for `Bernoulli`."""

    _name = "gaussian"

    def __init__(self, means: PerArm, *, noise: float = 1.0, period: int | None = None) -> None:
        super().__init__(means, period)
        self._noise = number("noise", noise, 0, LARGEST)

    def _hints(self, horizon: int) -> dict[str, Any]:
        return super()._hints(horizon) | noise_hints(self._noise)

    def _deal(self, horizon: int, rng: np.random.Generator) -> Iterator[Rounds]:
        for size, means in self._means(horizon):
            yield Rounds(noise=rng.normal(0, self._noise, size), levels=means, means=means)


class Linear(Dealer):
    """Rewards `weights . context` plus normal noise. Contexts are N(0, I / d) in d features.

    Parameters
    ----------
    weights
        A row for each arm; all arms then see one context. With `arms`, a single row; each arm then
        has a context of its own, which suits policies with `shared=True`.
    """

    _name = "linear"

    def __init__(
        self, weights: PerArm, *, noise: float = 0.1, arms: ArmNames | None = None
    ) -> None:
        self._arms, self._weights = per_arm("weights", weights)
        self._noise, self._shared = number("noise", noise, 0, LARGEST), arms is not None
        if arms is not None:
            if self._weights.shape[1] > 1:
                raise InputError("With `arms`, weights must be the one row that all arms share.")
            self._arms, self._weights = Arms(arms), self._weights.T

    def _hints(self, horizon: int) -> dict[str, Any]:
        return super()._hints(horizon) | noise_hints(self._noise) | {"shared": self._shared}

    def _deal(self, horizon: int, rng: np.random.Generator) -> Iterator[Rounds]:
        arms, features = len(self._arms), self._weights.shape[1]
        shape = (arms, features) if self._shared else (features,)
        for size in block_sizes(horizon, arms * features):
            contexts = rng.normal(0, features**-0.5, (size, *shape))
            means = (contexts @ self._weights.T).reshape(size, arms)
            noise = rng.normal(0, self._noise, size)
            yield Rounds(noise=noise, levels=means, means=means, contexts=contexts)


class Shifting(Dealer):
    """Normal rewards on a background that moves for all arms at once.

    The context is the number of the current period, which the shift-aware policies read.

    Parameters
    ----------
    lengths
        A period's length, or the least and the greatest to draw it evenly from.
    shifts
        The range from which each period's shift is drawn evenly.
    """

    _name = "shifting"

    def __init__(
        self,
        means: PerArm,
        *,
        noise: float = 1.0,
        lengths: int | tuple[int, int] = 2,
        shifts: tuple[float, float] = (0, 20),
    ) -> None:
        self._arms, table = per_arm("means", means)
        if table.shape[1] > 1 or np.shape(lengths) not in ((), (2,)) or np.shape(shifts) != (2,):
            raise InputError("Give one mean per arm, one or two lengths, and a pair of shifts.")
        self._means, self._noise = table.T.copy(), number("noise", noise, 0, LARGEST)
        least, most = lengths if isinstance(lengths, tuple | list) else (lengths, lengths)
        self._least = whole("The least length", least, 1, 1 << 40)
        self._most = whole("The greatest length", most, self._least, 1 << 40)
        self._low = number("The least shift", shifts[0], -LARGEST, LARGEST)
        self._high = number("The greatest shift", shifts[1], self._low, LARGEST)

    def _columns(self) -> dict[str, Floats]:
        return {"Mean before the shift": self._means[0]}

    def _hints(self, horizon: int) -> dict[str, Any]:
        return super()._hints(horizon) | noise_hints(self._noise)

    def _deal(self, horizon: int, rng: np.random.Generator) -> Iterator[Rounds]:
        period, left, shift = -1, 0, 0.0
        for size in block_sizes(horizon, len(self._arms)):
            count = size // self._least + 1
            ends = np.append(left, rng.integers(self._least, self._most + 1, count)).cumsum()
            shifts = np.append(shift, rng.uniform(self._low, self._high, count))
            which = ends.searchsorted(np.arange(size), side="right")
            noise = rng.normal(shifts[which], self._noise)
            periods = (period + which).tolist()
            yield Rounds(noise=noise, levels=self._means, means=self._means, contexts=periods)
            period, left, shift = periods[-1], int(ends[which[-1]]) - size, shifts[which[-1]]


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
