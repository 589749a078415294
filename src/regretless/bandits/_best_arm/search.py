"""What searches for the best arm share: tallies, the stopping rule and the certified result."""

import time
from abc import abstractmethod

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, number, whole
from regretless._core.result import Result, Status
from regretless._core.run import Seed
from regretless._io.saved import State, saved_array
from regretless._numerics.arrays import Flags, Floats, Indices, frozen
from regretless.bandits._arms import Arm, ArmNames
from regretless.bandits._best_arm.recommendation import Recommendation
from regretless.bandits._checkers.shortfall import Evidence, Model, certify
from regretless.bandits._policy import NO_MEMO, Context, Draw, Policy
from regretless.bandits._rewards import LARGEST, RewardRange, Rewards

UNIT: RewardRange = tuple(map(float, range(2)))
"""The default range. It is known by identity, so that it can give way to a declared `noise`."""

Offer = list[tuple[int, float]]
"""The arms that may be pulled next, and their chances."""

_CHECKS_PER_DOUBLING = 64


def declared(confidence: float, reward_range: RewardRange | None, noise: float | None) -> Model:
    """Check what the user says about rewards."""
    if noise is not None:
        noise = number("noise", noise, 0, LARGEST)
        reward_range = None if reward_range is UNIT else reward_range
    level = number("confidence", confidence, 0, 1, above=True, below=True)
    return Model(level, Rewards(reward_range).declared, noise)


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
        started = time.perf_counter()
        with self._lock:
            evidence, tried, certificate = self._judged()
            choice = Recommendation(
                self.best,
                tuple(self.arms[place] for place in tried.tolist()),
                frozen(evidence.counts.astype(np.int64)),
                frozen(evidence.means),
                frozen(np.sqrt(evidence.spreads / np.maximum(evidence.counts - 1, 1))),
                evidence.untried,
                certificate.bound is not None and self._model.covers_untried(evidence),
            )
            status: Status = "limit" if self._spent() else "undecided"
            if self._meets(evidence, certificate) or (self._tol is None and self._spent()):
                status = "solved"
        seconds = time.perf_counter() - started
        return Result("best_arm", choice, certificate, status, self._name, seconds)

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

    def _judged(self) -> tuple[Evidence, Indices, Certificate]:
        tried, leader = np.flatnonzero(self._counts), self._leader()
        counts, means, spreads = self._table[:3, tried]
        evidence = Evidence(counts, means, spreads, len(self._arms) - tried.size, self._gone)
        chosen = None if leader is None else int(tried.searchsorted(leader))
        return evidence, tried, certify(evidence, chosen, self._model)

    def _meets(self, evidence: Evidence, certificate: Certificate) -> bool:
        if self._tol is None or certificate.bound is None or not evidence.counts.size:
            return False
        return certificate.bound <= self._tol and self._model.covers_untried(evidence)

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
            evidence, _, certificate = self._judged()
            self._reached = self._meets(evidence, certificate)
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
