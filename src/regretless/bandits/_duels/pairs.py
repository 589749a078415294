"""Decisions that name two arms, and the policy that draws them blindly."""

from collections.abc import Iterable

import numpy as np

from regretless._core.run import Seed
from regretless._io.saved import State
from regretless._numerics.arrays import Flags, Floats
from regretless.bandits._arms import Arm, ArmNames
from regretless.bandits._decision import Decision
from regretless.bandits._policy import Context, Draw, Policy
from regretless.bandits._rewards import RewardRange, Rewards


class Duel(Decision):
    """Two arms to compare. The reward is 1 if `arm` won, 0 if `rival` did, and 0.5 for a tie.

    `probability` is that of `arm` alone, not of the pair.
    """

    __slots__ = ("_rival",)

    def __init__(self, plain: Decision, rival: Arm, /) -> None:
        super().__init__(plain._id, plain._arm, plain._place, plain._chance, plain._memo)
        self._rival = rival

    @property
    def rival(self) -> Arm:
        """The other arm. It is `arm` itself when no comparison is worth making."""
        return self._rival

    def __repr__(self) -> str:
        return f"Duel(id={self._id}, arm={self._arm!r}, rival={self._rival!r})"


class Duellist(Policy):
    """A policy whose memos begin with the rival's position."""

    def choose(self, context: Context = None, available: Iterable[Arm] | None = None) -> Duel:
        """Draw two arms, both from among `available` if that is given."""
        with self._lock:
            plain = super().choose(context, available)
            self._pending[plain._id] = made = Duel(plain, self.arms[int(plain._memo[0])])
            return made

    def _random_pair(self, firsts: Flags, available: Flags) -> tuple[int, int, float]:
        """Return one of `firsts`, another arm if there is one, and the first's chance."""
        places = np.flatnonzero(firsts)
        place = int(places[self._rng.integers(places.size)])
        others = np.flatnonzero(available & (np.arange(available.size) != place))
        rival = int(others[self._rng.integers(others.size)]) if others.size else place
        return place, rival, 1 / places.size


class RandomDuels(Duellist):
    """Compare two different arms drawn evenly, and learn nothing: the baseline for duels."""

    _name = "random_duels"

    def __init__(
        self, arms: ArmNames, *, reward_range: RewardRange = (0, 1), rng: Seed = None
    ) -> None:
        super().__init__(arms, Rewards.required(reward_range, "RandomDuels"), rng)

    def _chances(self, context: Context, available: Flags) -> Floats:
        return np.asarray(available / available.sum())

    def _draw(self, context: Context, available: Flags) -> Draw:
        place, rival, chance = self._random_pair(available, available)
        return place, chance, np.array([float(rival)])

    def _memo_size(self) -> int:
        return 1

    def _learn(self, place: int, reward: float, memo: Floats) -> None:
        pass

    def _added(self) -> None:
        pass

    def _retired(self, place: int) -> None:
        pass

    def _learned(self) -> State:
        return {}

    def _relearn(self, learned: State) -> None:
        pass
