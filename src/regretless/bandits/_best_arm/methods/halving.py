"""Searches that drop the worse half of the arms, stage by stage.

Unlike in the papers, a stage also counts an arm's earlier rewards, so none is paid for twice.
"""

from dataclasses import dataclass

import numpy as np

from regretless._core.errors import whole
from regretless._core.run import Seed
from regretless._io.saved import State
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless.bandits._arms import ArmNames, RewardRange
from regretless.bandits._best_arm.methods.search import Offer, Search
from regretless.bandits._checkers.shortfall import UNIT, declared
from regretless.bandits._policy import Context, Draw

MOST_PULLS = 10**15


def stages(arms: int) -> int:
    """Return the number of halvings that leave one arm."""
    return (arms - 1).bit_length()


def least_budget(arms: int) -> int:
    """Return the pulls that give each survivor of each stage one."""
    return sum(-(-arms >> stage) for stage in range(stages(arms)))


@dataclass
class _Bracket:
    """A run of halving. Its stage ends once every survivor has `target` rewards."""

    members: Indices
    survivors: Indices
    budget: int
    left: int = 0
    target: int = 0
    winner: int = -1

    def start(self, budget: int) -> None:
        self.survivors, self.budget, self.left, self.target = self.members, budget, budget, 0
        self._plan()

    def _plan(self) -> None:
        size = self.survivors.size
        each = max(1, self.left // (size * max(1, stages(size))))
        self.target += each
        self.left = max(0, self.left - each * size)

    def finished(self, counts: Floats, means: Floats) -> bool:
        """Halve as often as the rewards allow, and say whether one arm is left."""
        while self.survivors.size > 1 and counts[self.survivors].min() >= self.target:
            order = (-means[self.survivors]).argsort(kind="stable")
            self.survivors = self.survivors[order[: (order.size + 1) // 2]]
            if self.survivors.size > 1:
                self._plan()
        return self.survivors.size == 1 and bool(counts[self.survivors[0]] >= self.target)


class _Halving(Search):
    _brackets: list[_Bracket]

    def _reseed(self, rng: np.random.Generator) -> None:
        """A simulation's copy that has yet to start also draws its sample of the arms again."""
        super()._reseed(rng)
        if hasattr(self, "_brackets") and not (self._count or self._pulls):
            first = self._brackets[0]
            self._brackets = [self._open(first.members.size, len(self._arms), first.budget)]

    def _open(self, size: int, arms: int, budget: int | None = None) -> _Bracket:
        members = self._rng.choice(arms, min(size, arms), replace=False)
        bracket = _Bracket(members, members, 0)
        bracket.start(budget or members.size * max(1, stages(members.size)))
        return bracket

    def _offer(self, available: Flags) -> Offer:
        for turn in range(self._count, self._count + len(self._brackets)):
            places = self._brackets[turn % len(self._brackets)].survivors
            places = places[available[places]]
            if places.size:
                return [(int(places[self._loads[places].argmin()]), 1.0)]
        leader = self._top(np.flatnonzero(available))
        return self._least_pulled(available) if leader is None else [(leader, 1.0)]

    def _added(self) -> None:
        super()._added()
        last = self._brackets[-1]
        last.members = np.append(last.members, len(self._arms))
        last.survivors = np.append(last.survivors, len(self._arms))

    def _retired(self, place: int) -> None:
        super()._retired(place)

        def without(places: Indices) -> Indices:
            return np.delete(places - (places > place), places == place)

        for bracket in self._brackets:
            bracket.members = without(bracket.members)
            bracket.survivors = without(bracket.survivors)
            winner = bracket.winner
            bracket.winner = -1 if winner == place else winner - (winner > place)
            if not bracket.members.size:
                bracket.members = self._open(2, self._counts.size).members
            if not bracket.survivors.size:
                bracket.start(bracket.budget)
        self._advance()

    def _learned(self) -> State:
        brackets = [
            {key: np.asarray(value).tolist() for key, value in vars(bracket).items()}
            for bracket in self._brackets
        ]
        return super()._learned() | {"brackets": brackets}

    def _relearn(self, learned: State) -> None:
        super()._relearn(learned)
        self._brackets = [
            _Bracket(
                self._saved_places(saved["members"]),
                self._saved_places(saved["survivors"]),
                whole("budget", saved["budget"], 1),
                whole("left", saved["left"]),
                whole("target", saved["target"], 1),
                whole("winner", saved["winner"], -1, len(self._arms) - 1),
            )
            for saved in learned["brackets"]
        ]
        if not min((min(b.members.size, b.survivors.size) for b in self._brackets), default=0):
            raise ValueError("a bracket is empty")


class SequentialHalving(_Halving):
    """Split a budget evenly among stages, and keep the better half of the arms after each.

    After Karnin, Koren and Somekh (2013). With under about two pulls an arm, it searches a random
    sample of the arms.

    Parameters
    ----------
    budget
        The search is `done` after this many rewards. The other parameters are those of `LUCB`.
    """

    _name = "sequential_halving"

    def __init__(
        self,
        arms: ArmNames,
        *,
        budget: int,
        noise: float | None = None,
        reward_range: RewardRange | None = UNIT,
        tol: float | None = None,
        confidence: float = 0.95,
        rng: Seed = None,
    ) -> None:
        self._budget = budget = whole("budget", budget, 1, MOST_PULLS)
        super().__init__(arms, declared(confidence, reward_range, noise), tol, rng, budget=budget)
        size = len(self._arms)
        if budget < least_budget(size):
            size = max(min(budget // k, 1 << k) for k in range(1, stages(size) + 1))
        self._brackets = [self._open(size, len(self._arms), budget)]

    def _spent(self) -> bool:
        return self._pulls >= self._budget

    def _advance(self) -> None:
        self._brackets[0].finished(self._counts, self._means)

    def _leader(self) -> int | None:
        survivors = self._brackets[0].survivors
        # A newcomer's few rewards must not displace arms that have come through the stages.
        seasoned = 2 * self._counts[survivors] >= self._counts[survivors].max()
        leader = self._top(survivors[seasoned])
        return super()._leader() if leader is None else leader


class BracketingSH(_Halving):
    """Run halving on ever larger random samples of the arms, each with ever larger budgets.

    After Zhao, Stephens, Szepesvari and Jun (2023). It needs no budget, and has a good answer long
    before every arm could be pulled. The parameters are those of `LUCB`.
    """

    _name = "bracketing_sh"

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
        self._brackets = [self._open(2, len(self._arms))]

    def _draw(self, context: Context, available: Flags) -> Draw:
        draw = super()._draw(context, available)
        opened, coming = len(self._brackets), self._count + 2
        if coming >= opened << opened and self._brackets[-1].members.size < len(self._arms):
            self._brackets.append(self._open(2 << opened, len(self._arms)))
        return draw

    def _advance(self) -> None:
        for bracket in self._brackets:
            while bracket.finished(self._counts, self._means):
                bracket.winner = int(bracket.survivors[0])
                bracket.start(2 * bracket.budget)

    def _leader(self) -> int | None:
        winners = [bracket.winner for bracket in self._brackets if bracket.winner >= 0]
        return self._top(np.array(winners)) if winners else super()._leader()
