"""Policies whose steps are compiled."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from regretless._io.saved import State, saved_array
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless._numerics.jit import Native
from regretless.bandits import _steps
from regretless.bandits._features import EVERY_ARM, Needed
from regretless.bandits._policy import NO_CONTEXT, NO_MEMO, Chances, Context, Draw, Policy
from regretless.bandits._steps import WEIGHT, new_stream

Step = Callable[..., Any]


class Steps:
    """The templates of `_steps`, filled in with the subroutines that make a policy."""

    def __init__(self, weigh: Step, learn: Step, remember: Step = _steps.remember) -> None:
        self.remember = remember
        brief = partial(Native, inline=True, brief=True)
        self.weigh_only = brief(_steps.weigh_only, weigh=weigh)
        self.choose = brief(_steps.choose, weigh=weigh, remember=remember)
        self.update = brief(_steps.update, learn=learn)
        self.play = Native(_steps.play, inline=True, weigh=weigh, learn=learn, remember=remember)


class CompiledPolicy(Policy):
    """Runs its `Steps`. A subclass calls `_start` once its settings are checked."""

    _code: ClassVar[Steps]
    _memos = 0
    """The length of a memo."""
    _reads_context: ClassVar[bool] = False
    """Whether `_features` must be called."""
    _samples: ClassVar[bool] = False
    """Whether `weigh` leaves one random draw rather than probabilities. See `_posterior`."""

    def _start(self, row: Sequence[float] | Floats, common: Sequence[float] | Floats) -> None:
        """Give every arm the starting `row`, whose first entry is the column WEIGHT."""
        self._first_row = np.array(row, dtype=float)
        self._table = self._first_row[None].repeat(len(self._arms), axis=0)
        self._common = np.array(common, dtype=float)

    def _features(self, context: Context, needed: Needed = EVERY_ARM) -> Floats:
        """Check a context and return it with one row, or with one row per arm."""
        return NO_CONTEXT

    def _posterior(self, context: Floats, available: Flags) -> Chances:
        """Copy from the state, just after `weigh`, what the probabilities depend on."""
        raise NotImplementedError

    def _draw(self, context: Context, available: Flags) -> Draw:
        features = self._features(context, available) if self._reads_context else NO_CONTEXT
        memo = np.empty(self._memos) if self._memos else NO_MEMO
        state = self._table, self._common, self._stream
        place, weight = self._code.choose.call(*state, features, available, memo)
        return place, self._posterior(features, available) if self._samples else weight, memo

    def _chances(self, context: Context, available: Flags) -> Floats | Chances:
        features = self._features(context, available)
        self._code.weigh_only.call(
            self._table, self._common, self._stream.copy(), features, available
        )
        if self._samples:
            return self._posterior(features, available)
        return self._table[:, WEIGHT].copy()

    def _learn(self, place: int, reward: float, memo: Floats) -> None:
        if place >= 0:
            self._code.update.call(self._table, self._common, self._stream, place, reward, memo)

    def _observe(
        self, place: int, reward: float, context: Context, probability: float | None
    ) -> None:
        features = self._features(context, [place])
        memo = np.empty(self._memos)
        self._code.remember(features, place, probability or np.nan, memo)
        self._learn(place, reward, memo)

    def _play(self, rounds: tuple[Floats, Floats, Floats, Indices, int]) -> tuple[Indices, Floats]:
        """Play simulated rounds, given as contiguous arrays of the types that `play` names."""
        steps = rounds[2].size
        chosen, earned = np.empty(steps, np.int64), np.empty(steps)
        state, memo = (self._table, self._common, self._stream), np.empty(self._memos)
        bounds = self._rewards.low, self._rewards.high
        done = self._code.play.call(state, self._arms.every, memo, rounds, bounds, chosen, earned)
        if done < steps:
            self._rewards.checked(earned[done])
        self._count += steps
        return chosen, earned

    def _memo_size(self) -> int:
        return self._memos

    def _added(self) -> None:
        self._table = np.vstack([self._table, self._first_row])

    def _retired(self, place: int) -> None:
        self._table = np.delete(self._table, place, axis=0)

    def _saved_columns(self) -> slice:
        """The columns of the table that are more than working space."""
        return slice(WEIGHT + 1, None)

    def _saved_entries(self) -> slice | list[int]:
        """The entries of the common vector that are learned: usually the first, a count."""
        return slice(1)

    def _learned(self) -> State:
        rows, entries = self._table[:, self._saved_columns()], self._common[self._saved_entries()]
        return {"arms": rows.tolist(), "common": entries.tolist()}

    def _relearn(self, learned: State) -> None:
        rows, entries = self._table[:, self._saved_columns()], self._saved_entries()
        rows[:] = saved_array(learned["arms"], rows.shape)
        self._common[entries] = saved_array(learned["common"], self._common[entries].shape)
        if not self._is_sound():
            raise ValueError("it holds numbers that no rewards could have led to")

    def _is_sound(self) -> bool:
        """Whether a loaded state is safe to run. Compiled code could hang or divide by 0."""
        return True

    def _reseed(self, rng: np.random.Generator) -> None:
        self._stream = new_stream(rng)

    def _random_state(self) -> str:
        return f"{self._stream[0]:x}"

    def _set_random_state(self, text: str) -> None:
        self._stream[0] = int(text, 16)
