"""A table of transitions run as a simulator, in the names of its states and actions."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._numerics.worlds.simulator import Simulator
from regretless._numerics.worlds.world import Outcomes, World

if TYPE_CHECKING:
    from numpy.random import Generator

_Pair = tuple[list[float], list[str], float]


class _Names:
    """Finds a name from itself, or from its position unless some name could be taken for one."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self.positions = {name: index for index, name in enumerate(names)}

    @cached_property
    def _numbered(self) -> bool:
        return any(name.isdigit() for name in self._names)

    def find(self, label: Any) -> Any:
        if str(label) in self.positions:
            return str(label)
        if (
            isinstance(label, Integral)
            and not self._numbered
            and 0 <= int(label) < len(self._names)
        ):
            return self._names[int(label)]
        return label


class Tabulated(World):
    """A step pays its pair's expected reward, which leaves every expected return as it is.

    `mdp` has the public attributes of `planning.MDP`.
    """

    assumes = None

    def __init__(self, mdp: Any) -> None:
        self.mdp = mdp
        self._states, self._names = _Names(mdp.states), _Names(mdp.actions)
        self._offers: dict[str, tuple[str, ...]] = {}
        self._pairs: dict[tuple[str, str], _Pair] = {}
        super().__init__(
            Simulator(
                self._draw,
                self._offer,
                discount=mdp.discount,
                horizon=mdp.horizon,
                cost=mdp.cost,
                reward_range=(float(mdp.rewards.min()), float(mdp.rewards.max())),
            )
        )
        self.span = self.limits

    def index(self, state: str) -> int:
        """Return the position of a state."""
        return self._states.positions[state]

    def start(self, state: Any) -> Any:
        """Return the name of the state that the user means."""
        name = self._states.find(state)
        if not isinstance(name, str) or name not in self._states.positions:
            some = ", ".join(map(repr, self.mdp.states[:5]))
            raise InputError(f"The model has no state {state!r:.60}. Its first are {some}.")
        return name

    def draws(self, state: Any, action: Any, count: int, rng: "Generator") -> Iterator[Outcomes]:
        """Tally all the draws at once."""
        checkpoint()
        ladder, nexts, reward = self._pair(state, action)
        counts = rng.multinomial(count, np.diff(ladder, prepend=0.0)).tolist()
        yield {(to, self.sign * reward): n for to, n in zip(nexts, counts, strict=True) if n}

    def _action(self, action: Any) -> Any:
        return self._names.find(action)

    def _offer(self, state: str) -> tuple[str, ...]:
        if state not in self._offers:
            mdp, index = self.mdp, self.index(state)
            found = mdp.pair_actions[mdp.starts[index] : mdp.starts[index + 1]].tolist()
            self._offers[state] = tuple(mdp.actions[action] for action in found if action >= 0)
        return self._offers[state]

    def _pair(self, state: str, action: str) -> _Pair:
        if (state, action) not in self._pairs:
            mdp, matrix = self.mdp, self.mdp.transitions
            row = mdp.starts[self.index(state)] + self._offer(state).index(action)
            cells = slice(matrix.indptr[row], matrix.indptr[row + 1])
            ladder = np.cumsum(matrix.data[cells])
            nexts = [mdp.states[to] for to in matrix.indices[cells]]
            reward = float(mdp.rewards[row])
            self._pairs[state, action] = (ladder / ladder[-1]).tolist(), nexts, reward
        return self._pairs[state, action]

    def _draw(self, state: str, action: str, rng: "Generator") -> tuple[str, float]:
        ladder, nexts, reward = self._pair(state, action)
        return nexts[bisect_right(ladder, rng.random())], reward
