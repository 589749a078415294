"""What searches for the best arm share, and those that race the leader against a challenger."""

import math
from abc import abstractmethod

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, number, whole
from regretless._core.result import Result, Status
from regretless._core.run import Run, Seed
from regretless._io.saved import State, saved_array
from regretless._numerics.arrays import Flags, Floats, Indices, frozen
from regretless.bandits._arms import Arm, ArmNames, RewardRange, Rewards
from regretless.bandits._best_arm.model import Recommendation
from regretless.bandits._checkers.shortfall import UNIT, Model, Tallies, certify, declared
from regretless.bandits._policy import NO_MEMO, Context, Draw, Policy

Offer = list[tuple[int, float]]
"""The arms that may be pulled next, and their chances."""

_CHECKS_PER_DOUBLING = 64


class Search(Policy):
    """A policy that looks for the best arm. A subclass says what to pull next."""

    def __init__(
        self, arms: ArmNames, model: Model, tol: float | None, rng: Seed, **settings: object
    ) -> None:
        if tol is not None:
            tol = number("tol", tol, 0)
            if model.reward_range is None and model.noise is None:
                raise InputError("No bound can reach `tol` unless reward_range or noise is given.")
        settings |= {"tol": tol, "confidence": model.confidence, "noise": model.noise}
        super().__init__(arms, Rewards(model.reward_range), rng, **settings)
        self._model, self._tol = model, tol
        self._hold(np.zeros((4, len(self._arms))))
        self._pulls = self._gone = self._due = 0
        self._reached = False

    def _hold(self, table: Floats) -> None:
        """`_loads` counts the open decisions too, so that a batch spreads over the arms."""
        self._table = table
        self._counts, self._means, self._spreads, self._loads = table

    @property
    def best(self) -> Arm | None:
        """The arm that would be named now, or None before any reward."""
        with self._lock:
            place = self._leader()
            return None if place is None else self.arms[place]

    @property
    def done(self) -> bool:
        """Whether the bound is within `tol`, or any `budget` is spent. `choose` still works."""
        return self._reached or self._spent()

    def result(self) -> Result[Recommendation]:
        """Return `best` with a bound on its shortfall. Looking, however often, costs nothing."""
        run = Run("best_arm", self._name)
        with self._lock:
            tallies, tried, certificate = self._judged()
            choice = Recommendation(
                self.best,
                tuple(self.arms[place] for place in tried.tolist()),
                frozen(tallies.counts.astype(np.int64)),
                frozen(tallies.means),
                frozen(np.sqrt(tallies.spreads / np.maximum(tallies.counts - 1, 1))),
                tallies.untried,
                certificate.bound is not None and self._model.covers_untried(tallies),
            )
            status: Status = "limit" if self._spent() else "undecided"
            if self._meets(tallies, certificate) or (self._tol is None and self._spent()):
                status = "solved"
        return run.result(choice, certificate, status)

    @abstractmethod
    def _offer(self, available: Flags) -> Offer:
        """Say what to pull next, without changing any state."""

    def _spent(self) -> bool:
        return False

    def _leader(self) -> int | None:
        return self._top(np.flatnonzero(self._counts))

    def _top(self, places: Indices) -> int | None:
        """Return the tried arm with the highest mean, and among equals the one pulled most."""
        places = places[self._counts[places] > 0]
        if not places.size:
            return None
        means = self._means[places]
        places = places[means == means.max()]
        return int(places[self._counts[places].argmax()])

    def _least_pulled(self, available: Flags) -> Offer:
        return [(int(np.where(available, self._loads, np.inf).argmin()), 1.0)]

    def _judged(self) -> tuple[Tallies, Indices, Certificate]:
        tried, leader = np.flatnonzero(self._counts), self._leader()
        counts, means, spreads = self._table[:3, tried]
        tallies = Tallies(counts, means, spreads, len(self._arms) - tried.size, self._gone)
        chosen = None if leader is None else int(tried.searchsorted(leader))
        return tallies, tried, certify(tallies, chosen, self._model)

    def _meets(self, tallies: Tallies, certificate: Certificate) -> bool:
        if self._tol is None or certificate.bound is None or not tallies.counts.size:
            return False
        return certificate.bound <= self._tol and self._model.covers_untried(tallies)

    def _chances(self, context: Context, available: Flags) -> Floats:
        chances = np.zeros(available.size)
        for place, chance in self._offer(available):
            chances[place] = chance
        return chances

    def _draw(self, context: Context, available: Flags) -> Draw:
        offer = self._offer(available)
        place, chance = offer[len(offer) > 1 and self._rng.random() >= offer[0][1]]
        self._loads[place] += 1
        return place, chance, NO_MEMO

    def _learn(self, place: int, reward: float, memo: Floats) -> None:
        self._pulls += 1
        if place < 0:
            return
        count, mean, spread, load = self._table[:, place].tolist()
        step = (reward - mean) / (count + 1)
        spread += count * (count + 1) * step * step
        self._table[:, place] = count + 1, mean + step, spread, max(load, count + 1)
        self._advance()
        # A check costs as much as dozens of pulls, so they are spaced out as the pulls mount.
        if self._tol is not None and (self._reached or self._pulls >= self._due):
            tallies, _, certificate = self._judged()
            self._reached = self._meets(tallies, certificate)
            self._due = self._pulls + 1 + self._pulls // _CHECKS_PER_DOUBLING

    def _advance(self) -> None:
        """React to a reward that has just been tallied."""

    def _observe(
        self, place: int, reward: float, context: Context, probability: float | None
    ) -> None:
        self._loads[place] += 1
        self._learn(place, reward, NO_MEMO)

    def _cancelled(self, place: int, memo: Floats) -> None:
        if place >= 0:
            self._loads[place] = max(self._loads[place] - 1, self._counts[place])

    def _added(self) -> None:
        self._hold(np.hstack([self._table, np.zeros((4, 1))]))
        self._reached = False

    def _retired(self, place: int) -> None:
        self._hold(np.delete(self._table, place, axis=1))
        self._gone += 1
        self._reached = False

    def _learned(self) -> State:
        places = np.flatnonzero(self._loads)
        return {
            "places": places.tolist(),
            "tallies": self._table[:, places].tolist(),
            "pulls": self._pulls,
            "retired": self._gone,
            "due": self._due,
            "reached": self._reached,
        }

    def _relearn(self, learned: State) -> None:
        places = self._saved_places(learned["places"])
        self._table[:, places] = saved_array(learned["tallies"], (4, places.size))
        if (self._table[[0, 2, 3]] < 0).any():  # Only the means may be negative.
            raise ValueError("a count or a spread is negative")
        self._pulls, self._gone, self._due = (
            whole(key, learned[key]) for key in ("pulls", "retired", "due")
        )
        self._reached = bool(learned["reached"])

    def _saved_places(self, places: list[int]) -> Indices:
        last = len(self._arms) - 1
        return np.array([whole("An arm's place", k, 0, last) for k in places], dtype=np.int64)


_TINY = 1e-300


class _Anytime(Search):
    """A search that needs no budget."""

    def __init__(
        self,
        arms: ArmNames,
        *,
        noise: float | None = None,
        reward_range: RewardRange | None = UNIT,
        tol: float | None = None,
        confidence: float = 0.95,
        rng: Seed = None,
    ) -> None:
        super().__init__(arms, declared(confidence, reward_range, noise), tol, rng)


class _Race(_Anytime):
    def _offer(self, available: Flags) -> Offer:
        ranks = self._means if available is self._arms.every else None
        if ranks is None or not self._counts.all():
            if available.sum() == 1 or not self._loads[available].all():
                return self._least_pulled(available)
            if not self._counts[available].all():  # Rewards are late, and may never come.
                heard = available & (self._counts > 0)
                if heard.sum() < 2 or self._loads[available].min() ** 2 < self._count:
                    return self._least_pulled(available)
                available = heard
            ranks = np.where(available, self._means, -np.inf)
        return self._duel(int(ranks.argmax()), ranks, np.maximum(self._loads, 1))

    @abstractmethod
    def _duel(self, leader: int, means: Floats, loads: Floats) -> Offer:
        """Choose the leader or a challenger. An arm that is out of play has the mean -inf."""

    def _variances(self) -> tuple[Floats | float, float]:
        """Return each arm's variance, and the range in which a reward not yet seen could lie."""
        if self._model.noise is not None:
            return self._model.noise**2 + _TINY, 0.0
        variances = self._spreads / np.maximum(self._counts, 1) + _TINY
        if self._rewards.bounded:
            return variances, self._rewards.span
        return variances, float(np.ptp(self._means[self._counts > 0]) + variances.max() ** 0.5)


class LUCB(_Race):
    """Pull in turn the leader and the other arm with the highest upper confidence limit.

    After Kalyanakrishnan, Tewari, Auer and Stone (2012).

    Parameters
    ----------
    noise
        A sub-Gaussian scale for unbounded rewards, such as the standard deviation of normal noise.
        It replaces the default `reward_range` of 0 to 1.
    tol
        The search is `done` once the bound on the shortfall of `best` is at most this. Without
        it, you decide when to stop.
    confidence
        The chance that the bound holds at all times.
    """

    _name = "lucb"

    def _duel(self, leader: int, means: Floats, loads: Floats) -> Offer:
        if self._count % 2 == 0:
            return [(leader, 1.0)]
        level = math.log(self._pulls + 1)
        if self._tol is not None:  # Limits narrower than the checker's would starve an arm.
            level -= math.log(1 - self._model.confidence)
        variances, span = self._variances()
        shares = level / loads
        limits = means + np.sqrt(2 * variances * shares) + span * shares
        limits[leader] = -np.inf
        return [(int(limits.argmax()), 1.0)]


class TopTwo(_Race):
    """Toss a coin between the leader and the arm that is hardest to tell from it.

    After Jourdan, Degenne, Baudry, de Heide and Kaufmann (2022): the empirical leader and the
    penalised transportation cost. The coin favours whichever arm is less well known. The
    parameters are those of `LUCB`.
    """

    _name = "top_two"

    def _duel(self, leader: int, means: Floats, loads: Floats) -> Offer:
        variances, span = self._variances()
        gaps = self._means[leader] - self._means + (self._tol or 0.0)
        # Bernstein's term: an arm whose rewards have all been equal may yet surprise.
        variances = variances + span / 4 * (gaps + span / loads)
        own, theirs = (variances[leader] + span / 4 * gaps) / loads[leader], variances / loads
        with np.errstate(over="ignore"):
            costs = np.minimum(gaps * gaps / (2 * (own + theirs)), 1 / _TINY) + np.log(loads)
        costs[means == -np.inf] = costs[leader] = np.inf
        rival = int(costs.argmin())
        if rival == leader:
            return [(leader, 1.0)]
        share = float(own[rival] / (own[rival] + theirs[rival]))
        return [(leader, share), (rival, 1 - share)]


class RoundRobin(_Anytime):
    """Pull the arms in turn and name the highest raw mean. The parameters are those of `LUCB`."""

    _name = "round_robin"

    def _offer(self, available: Flags) -> Offer:
        return self._least_pulled(available)
