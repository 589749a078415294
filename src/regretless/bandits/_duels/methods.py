"""Decisions that name two arms, and the policies that draw them: blindly, or by CoLSTIM."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._core.run import Seed
from regretless._io.saved import State, saved_array
from regretless._numerics.arrays import Flags, Floats, Indices, frozen, row_blocks
from regretless.bandits._arms import LARGEST, Arm, ArmNames, RewardRange, Rewards
from regretless.bandits._duels.model import LINKS, Link, LinkName, checked_link
from regretless.bandits._features import FeatureNames, Features
from regretless.bandits._policy import Chances, Context, Decision, Draw, Policy, row
from regretless.bandits._regression import solved, with_rows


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


_SAMPLES = 160_000


@dataclass(frozen=True, slots=True)
class _Leaders:
    """The law of the first arm: the largest utility after noise in proportion to its doubt."""

    error: ClassVar[float] = 0.005
    """With probability 99.9% for each arm, by Hoeffding's inequality."""
    utilities: Floats
    whitened: Floats
    independence: float
    """The chance that each arm gets noise of its own."""
    width: float
    link: Link
    available: Flags
    seed: int

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        """Draw first arms."""
        noise = self.link.noise(rng, (count, self.utilities.size))
        noise = np.where(rng.random((count, 1)) < self.independence, noise, noise[:, :1])
        doubts = np.sqrt(np.square(self.whitened).sum(axis=1))
        scores = self.utilities + np.minimum(np.maximum(noise, -self.width), self.width) * doubts
        tied = scores == scores.max(axis=1, keepdims=True)
        return np.asarray((tied * (1 + rng.random(scores.shape))).argmax(axis=1))

    def rival(self, place: int) -> int:
        """Return the arm that could beat this one by the most; itself if none could."""
        doubts = np.sqrt(np.square(self.whitened - self.whitened[place]).sum(axis=1))
        hopes = self.utilities - self.utilities[place] + self.width * doubts
        return int(hopes.argmax()) if hopes.max() > 0 else place

    def vector(self) -> Floats:
        """Count wins in samples."""
        rng, wins = np.random.default_rng(self.seed), np.zeros(self.available.size)
        for block in row_blocks(_SAMPLES, wins.size):
            wins += np.bincount(self.draw(block.stop - block.start, rng), minlength=wins.size)
        return wins / _SAMPLES


class CoLSTIM(Duellist):
    """Pit a likely best arm against its toughest rival, after Bengs, Saha and Hüllermeier (2022).

    An arm beats another with chance `F(weights . (its features - the other's))`. The context has
    a row of features per arm, in the order of `arms` or keyed by them. Each outcome moves the
    weights by one Newton step, so no duels are stored. A new arm leads one duel per feature.
    Probabilities are sampled on request, to within 0.005 at 99.9% confidence.

    Parameters
    ----------
    features
        Their number d, or their names.
    horizon
        The number of rounds that you expect to play.
    link
        F: "logistic" (Bradley and Terry) or "normal" (Thurstone).
    width
        How much doubt counts, for the first arm and the rival: by default `sqrt(d ln horizon)`.
    exploration
        How many outcomes of random duels to gather first: by default d per arm.
    ridge
        The penalty on the squared weights. The default suits contrasts about 1 long.
    reward_range
        The rewards that stand for a loss and a win.

    Examples
    --------
    >>> policy = CoLSTIM(["tea", "coffee"], features=2, horizon=100, rng=0)
    >>> for _ in range(100):
    ...     duel = policy.choose({"tea": [1, 0], "coffee": [0, 1]})
    ...     policy.update(duel, duel.arm == "tea")
    >>> duel
    Duel(id=99, arm='tea', rival='tea')
    """

    _name = "colstim"

    def __init__(
        self,
        arms: ArmNames,
        *,
        features: FeatureNames,
        horizon: int,
        link: LinkName = "logistic",
        width: float | None = None,
        exploration: int | None = None,
        ridge: float = 1.0,
        reward_range: RewardRange = (0, 1),
        rng: Seed = None,
    ) -> None:
        super().__init__(arms, Rewards.required(reward_range, "CoLSTIM"), rng)
        self._expected, self._link = Features(features), LINKS[checked_link(link)]
        size, self._rounds = self._expected.count, whole("horizon", horizon, 1, 10**15)
        width = math.sqrt(size * math.log(self._rounds)) if width is None else width
        self._width = number("width", width, 0, LARGEST)
        exploration = size * len(self._arms) if exploration is None else exploration
        self._exploration = whole("exploration", exploration)
        ridge = number("ridge", ridge, 1 / LARGEST, LARGEST)
        self._settings |= {"features": self._expected.declared, "horizon": self._rounds}
        self._settings |= {"link": link, "width": self._width, "ridge": ridge}
        self._settings["exploration"] = self._exploration
        self._weights: Floats = np.zeros(size)
        # Triangles R whose R'R are the paper's M and the likelihood's curvature.
        self._contrasts: Floats = math.sqrt(ridge) * np.eye(size)
        self._curvature = self._contrasts.copy()
        self._owed: Floats = np.zeros(len(self._arms))
        self._outcomes = 0

    @property
    def weights(self) -> Floats:
        """The estimated utility of a unit of each feature."""
        with self._lock:
            return frozen(self._weights.copy())

    def observe(
        self,
        arm: Arm,
        reward: float,
        context: Context = None,
        *,
        probability: float | None = None,
        rival: Arm | None = None,
    ) -> None:
        """Learn from a duel between `arm` and `rival` that `choose` did not set up."""
        reward = self._rewards.checked(reward)
        if probability is not None:
            number("probability", probability, 0, 1, above=True)
        if rival is None:
            raise InputError("A duel has two arms. Name the other with `rival`.")
        with self._lock:
            place, other = self._arms.place(arm), self._arms.place(rival)
            rows = self._expected.per_arm(context, self._arms, [place, other])
            self._learn(place, reward, np.append(other, rows[place] - rows[other]))

    def _explorers(self, available: Flags) -> Flags | None:
        """Return the arms among which the first is drawn evenly, if it is time to explore."""
        if (owed := available & (self._owed > 0)).any():
            return owed
        return available if self._outcomes < self._exploration else None

    def _leaders(self, rows: Floats, available: Flags) -> _Leaders:
        size = self._expected.count
        return _Leaders(
            np.where(available, (rows * self._weights).sum(axis=1), -np.inf),
            solved(self._contrasts, rows.T, transposed=True).T,
            size * math.log(size * self._rounds) / math.sqrt(self._outcomes + 1),
            self._width,
            self._link,
            available,
            self._count,
        )

    def _chances(self, context: Context, available: Flags) -> Floats | Chances:
        rows = self._expected.per_arm(context, self._arms, available)
        if (firsts := self._explorers(available)) is None:
            return self._leaders(rows, available)
        return np.asarray(firsts / firsts.sum())

    def _draw(self, context: Context, available: Flags) -> Draw:
        rows = self._expected.per_arm(context, self._arms, available)
        chance: float | Chances
        if (firsts := self._explorers(available)) is None:
            chance = leaders = self._leaders(rows, available)
            place = int(leaders.draw(1, self._rng)[0])
            rival = leaders.rival(place)
        else:
            place, rival, chance = self._random_pair(firsts, available)
        return place, chance, np.append(rival, rows[place] - rows[rival])

    def _learn(self, place: int, reward: float, memo: Floats) -> None:
        self._outcomes += 1
        if place >= 0 and self._owed[place] > 0:
            self._owed[place] -= 1
        if not (contrast := memo[1:]).any():
            return
        won = (reward - self._rewards.low) / self._rewards.span
        whitened = solved(self._curvature, contrast, transposed=True)
        doubt, lead = float(whitened @ whitened), float(contrast @ self._weights)
        score, information = self._link.step(lead, doubt, won)
        self._weights = self._weights + score * solved(self._curvature, whitened)
        self._contrasts = with_rows(self._contrasts, contrast[None])
        self._curvature = with_rows(self._curvature, math.sqrt(information) * contrast[None])

    def _memo_size(self) -> int:
        return 1 + self._expected.count

    def _added(self) -> None:
        self._owed = np.append(self._owed, self._expected.count)

    def _retired(self, place: int) -> None:
        self._owed = np.delete(self._owed, place)

    def _learned(self) -> State:
        return {
            "weights": self._weights.tolist(),
            "contrasts": self._contrasts.tolist(),
            "curvature": self._curvature.tolist(),
            "owed": self._owed.tolist(),
            "outcomes": self._outcomes,
        }

    def _relearn(self, learned: State) -> None:
        self._weights = saved_array(learned["weights"], self._weights.shape)
        self._contrasts = saved_array(learned["contrasts"], self._contrasts.shape)
        self._curvature = saved_array(learned["curvature"], self._curvature.shape)
        self._owed = saved_array(learned["owed"], self._owed.shape)
        self._outcomes = whole("outcomes", learned["outcomes"])
        if not (self._contrasts.diagonal().all() and self._curvature.diagonal().all()):
            raise ValueError("expected triangles with no 0 on the diagonal")


METHODS = (
    row(CoLSTIM, "duels between arms with features", "Bengs, Saha and Hüllermeier 2022"),
    row(RandomDuels, "any duels", "Bengs, Saha and Hüllermeier 2022"),
)
