"""The primal-dual scheme of Bernasconi, Castiglioni, Celli and Fusco (2024)."""

import math
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._core.run import Seed
from regretless._io.saved import State, saved_array
from regretless._numerics.arrays import Flags, Floats
from regretless.bandits._arms import Arm, ArmNames, RewardRange, Rewards, shown
from regretless.bandits._knapsacks.model import Amounts, Ledger
from regretless.bandits._policy import Context, Decision, Policy, row

# A memo is the arm's probability, or _FORCED where a lack of stock chose it and it teaches nothing;
# and then 1 if the decision holds back stock.
_FORCED = 0.0


class PrimalDual(Policy):
    """Earn rewards from pulls that also cost resources, and never spend more than there is.

    After Bernasconi et al. (2024). Each resource has a price, which rises while it is used faster
    than `stock / horizon`. Exponential weights pick the arms by their reward less priced costs.
    Each open decision holds back `max_cost` until its costs are known, so late feedback cannot
    overspend. `cancel` frees that hold: use it only if nothing was spent.

    Parameters
    ----------
    stock
        What there is to spend: a number, a list with one per resource, or a mapping from names.
        Costs are given in the same form. Negative ones refill.
    horizon
        The number of rounds that the stock should last.
    void
        An arm that never costs anything, and may refill. It is played whenever the stock might not
        cover another. Without one, `choose` then raises an error.
    max_cost
        The most that one pull can cost or refill: one number, or one per resource.

    Examples
    --------
    >>> policy = PrimalDual(["advert", "wait"], stock=5, horizon=100, void="wait", max_cost=3)
    >>> policy.update(policy.choose(available=["advert"]), 1.0, 2.5)
    >>> policy.stock, policy.choose()
    (2.5, Decision(id=1, arm='wait', probability=1))
    """

    _name = "primal_dual"

    def __init__(
        self,
        arms: ArmNames,
        *,
        stock: Amounts,
        horizon: int,
        void: Arm | None = None,
        max_cost: Amounts = 1.0,
        reward_range: RewardRange = (0, 1),
        rng: Seed = None,
    ) -> None:
        super().__init__(arms, Rewards.required(reward_range, "PrimalDual"), rng)
        ledger = self._ledger = Ledger(stock, max_cost)
        self._rounds = whole("horizon", horizon, 1, 10**15)
        self._void = None if void is None else self.arms[self._arms.place(void)]
        self._settings |= {"stock": ledger.shaped(ledger.first), "horizon": self._rounds}
        self._settings |= {"void": self._void, "max_cost": ledger.shaped(ledger.most)}
        self._prices = [0.0] * ledger.count
        self._weights: Floats = np.full(len(self._arms), 1 / len(self._arms))
        self._holds = 0

    @property
    def stock(self) -> Any:
        """What is left, in the form in which it was given. Open decisions are not yet deducted."""
        with self._lock:
            return self._ledger.shaped(list(map(float, self._ledger.left)))

    def update(self, decision: Decision | int, reward: float, costs: Amounts | None = None) -> None:
        """Learn the reward and the costs of a decision. Both are needed."""
        reward = self._rewards.checked(reward)
        with self._lock:
            made = self._waiting(decision)
            spent = self._ledger.costs(costs, made._arm == self._void)
            place = self._arms.places.get(made._arm, -1)
            self._settle(place, reward, spent, float(made._memo[0]))
            self._cancelled(place, made._memo)
            del self._pending[made._id]

    def observe(
        self,
        arm: Arm,
        reward: float,
        context: Context = None,
        *,
        probability: float | None = None,
        costs: Amounts | None = None,
    ) -> None:
        """Learn from a draw of your own, and pay for it. Its probability and costs are needed."""
        reward = self._rewards.checked(reward)
        probability = number("probability", probability, 0, 1, above=True)
        with self._lock:
            place = self._arms.place(arm)
            spent = self._ledger.costs(costs, self.arms[place] == self._void)
            if not self._ledger.covers(self._holds, after=spent):
                raise InputError("These costs exceed the stock that open decisions leave free.")
            forced = self.arms[place] == self._void and not self._ledger.covers(self._holds + 1)
            self._settle(place, reward, spent, _FORCED if forced else probability)

    def _settle(self, place: int, reward: float, costs: list[float], probability: float) -> None:
        ledger, prices = self._ledger, self._prices
        ledger.spend(costs)
        if probability == _FORCED:
            return
        loss, widest = (self._rewards.high - reward) / self._rewards.span, 1.0
        for resource, (cost, most) in enumerate(zip(costs, ledger.most, strict=True)):
            loss += prices[resource] * (1 + cost / most)
            widest += 2 * prices[resource]
            excess = (cost - ledger.first[resource] / self._rounds) / most
            prices[resource] = max(0.0, prices[resource] + excess / math.sqrt(self._rounds))
        if place >= 0:
            self._punish(place, loss / widest, probability)

    def _punish(self, place: int, loss: float, probability: float) -> None:
        """EXP3 with implicit exploration and a fixed share, for low regret on every interval."""
        weights, rounds = self._weights, self._rounds + 1
        rate = math.sqrt(math.log(weights.size * rounds) / (weights.size * rounds))
        weights[place] *= math.exp(-rate * loss / (probability + rate / 2))
        weights *= (1 - 1 / rounds) / weights.sum()
        weights += 1 / (rounds * weights.size)

    def _chances(self, context: Context, available: Flags) -> Floats:
        if self._ledger.covers(self._holds + 1):
            weights = self._weights * available
            return np.asarray(weights / weights.sum())
        if self._void is None or not available[place := self._arms.places[self._void]]:
            raise InputError(
                f"The stock might not cover another pull: {self.stock} is left, and "
                f"{self._holds:,} open decisions hold some back. Report their costs, or offer a "
                "`void` arm that costs nothing."
            )
        return np.where(np.arange(available.size) == place, 1.0, 0.0)

    def _drawn(self, place: int, context: Context, probability: float) -> Floats:
        forced, holds = not self._ledger.covers(self._holds + 1), self.arms[place] != self._void
        self._holds += holds
        return np.array([_FORCED if forced else probability, holds])

    def _cancelled(self, place: int, memo: Floats) -> None:
        self._holds -= int(memo[1])

    def _learn(self, place: int, reward: float, memo: Floats) -> None:
        raise InputError("A reward needs its costs. Use update(decision, reward, costs).")

    def _memo_size(self) -> int:
        return 2

    def _added(self) -> None:
        """A new arm starts level with the leader."""
        weights = np.append(self._weights, self._weights.max())
        self._weights = weights / weights.sum()

    def _retired(self, place: int) -> None:
        if self.arms[place] == self._void:
            raise InputError(f"{shown(self._void)} is the void arm, which cannot be retired.")
        weights = np.delete(self._weights, place)
        self._weights = weights / weights.sum()

    def _learned(self) -> State:
        return {
            "left": list(map(str, self._ledger.left)),
            "holds": self._holds,
            "prices": list(self._prices),
            "weights": self._weights.tolist(),
        }

    def _relearn(self, learned: State) -> None:
        self._ledger.restore(learned["left"])
        self._holds = whole("holds", learned["holds"])
        self._prices = saved_array(learned["prices"], (self._ledger.count,)).tolist()
        self._weights = saved_array(learned["weights"], self._weights.shape)
        if min(self._prices) < 0 or self._weights.min() <= 0:
            raise ValueError("expected prices of 0 or more and weights above 0")


METHODS = (row(PrimalDual, "bounded rewards and costs", "Bernasconi et al. 2024"),)
