"""The stock of each resource, counted without rounding, and a world of arms with costs."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from decimal import Context, Decimal
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, number
from regretless._io.labels import counted
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.highs import minimise
from regretless.bandits._arms import LARGEST, Arm, shown, switch
from regretless.bandits._policy import Policy
from regretless.bandits._simulation.environments import PerArm, block_sizes, per_arm
from regretless.bandits._simulation.rounds import Environment, Measures

Amounts = float | Sequence[float] | Mapping[str, float]
"""A number for the only resource, or one per resource: in order, or keyed by name."""

_EXACT = Context(prec=500)
"""Enough digits for any sum of floats up to 1e100, so the books never round."""


def _decimal(amount: float) -> Decimal:
    """Read a float as the decimal that it prints as, so that ten costs of 0.1 make 1."""
    return Decimal(repr(amount))


def _is_one(amounts: object) -> bool:
    return not hasattr(amounts, "__len__") or getattr(amounts, "ndim", 1) == 0


class Ledger:
    """The resources, their stock, and the most that one pull can cost of each."""

    def __init__(self, stock: Any, max_cost: Any) -> None:
        self.names = tuple(stock.keys()) if hasattr(stock, "keys") else None
        self._single = _is_one(stock)
        self.count = 1 if self._single else len(stock)
        if not self.count or not all(isinstance(name, str) for name in self.names or ()):
            raise InputError("stock must be a number, a list of them, or numbers keyed by names.")
        self.first = self._read("stock", stock, 0)
        every = [max_cost] * self.count if _is_one(max_cost) else max_cost
        self.most = self._read("max_cost", every, 1 / LARGEST)
        self._most = list(map(_decimal, self.most))
        self.left = list(map(_decimal, self.first))

    def shaped(self, amounts: Sequence[float]) -> Any:
        """Give amounts the form in which the stock was given."""
        if self.names is not None:
            return dict(zip(self.names, amounts, strict=True))
        return amounts[0] if self._single else list(amounts)

    def costs(self, given: object, void: bool) -> list[float]:
        """Check the costs of one pull."""
        if given is None:
            raise InputError("The costs are missing. Give what the pull used of each resource.")
        costs = self._read("costs", given, -LARGEST)
        for place, (cost, most) in enumerate(zip(costs, self.most, strict=True)):
            if abs(cost) > most:
                raise InputError(
                    f"The cost {cost!r}{self._of(place)} lies outside the declared range, "
                    f"{-most:g} to {most:g}. Correct it, or declare a larger max_cost."
                )
            if void and cost > 0:
                raise InputError(
                    f"The void arm must cost 0 or less, not {cost!r}{self._of(place)}."
                )
        return costs

    def covers(self, pulls: int, after: Sequence[float] | None = None) -> bool:
        """Say whether so many pulls could be paid for at worst, perhaps after some other costs."""
        for left, most in zip(self._less(after) if after else self.left, self._most, strict=True):
            if left < _EXACT.multiply(most, pulls):
                return False
        return True

    def spend(self, costs: Sequence[float]) -> None:
        """Book the costs. Negative ones refill."""
        self.left = self._less(costs)

    def restore(self, left: Sequence[str]) -> None:
        """Take up a saved stock."""
        try:
            self.left = list(map(_EXACT.create_decimal, left))
        except ArithmeticError:
            self.left = []
        if len(self.left) != self.count or not all(x.is_finite() and x >= 0 for x in self.left):
            raise ValueError("expected a stock of 0 or more for each resource")

    def _less(self, costs: Sequence[float]) -> list[Decimal]:
        return list(map(_EXACT.subtract, self.left, map(_decimal, costs)))

    def _of(self, place: int) -> str:
        if self.names is not None:
            return f" for {shown(self.names[place])}"
        return "" if self._single else f" for resource {place}"

    def _read(self, what: str, given: Any, least: float) -> list[float]:
        if hasattr(given, "keys"):
            if self.names is None or set(given.keys()) != set(self.names):
                wanted = ", ".join(map(shown, self.names)) if self.names else "none"
                found = ", ".join(map(shown, given.keys()))
                raise InputError(f"{what} names {found:.200}, but the stock names {wanted:.200}.")
            given = [given[name] for name in self.names]
        amounts = [given] if _is_one(given) or isinstance(given, str | bytes | set) else list(given)
        if len(amounts) != self.count:
            raise InputError(f"{what} must be {counted(self.count, 'number')}, not {given!r:.60}.")
        return [
            x
            if type(x) is float and least <= x <= LARGEST
            else number(what + self._of(place), _plain(x), least, LARGEST)
            for place, x in enumerate(amounts)
        ]


def _plain(amount: object) -> object:
    """Money often comes as a Decimal, and whether a unit was used as True or False."""
    if isinstance(amount, np.ndarray) and amount.ndim == 0:
        return amount.item()
    return float(amount) if isinstance(amount, bool | np.bool_ | Decimal) else amount


class Knapsacks(Environment):
    """Rewards of 1 or 0 from pulls that use up resources, or refill them.

    "regret" is against `optimum` in every round; before the last it is negative for a policy that
    spends early. "reward" is the mean so far, and "least_stock" the lowest that any stock has been.
    A policy whose `update` takes no `costs` is blind to them, and the void arm is played for it
    whenever some stock is below 1.

    Parameters
    ----------
    means
        Each arm's chance of a 1: a list, or a mapping from names.
    costs
        Likewise each arm's mean cost, from -1 to 1, or a list with one per resource.
    allowance
        The stock at the start, divided by the horizon: one number, or one per resource.
    void
        An arm whose costs are all 0 or less.
    random_costs
        Make each cost 0 or a whole unit, with the same mean.
    """

    _name = "knapsacks"

    def __init__(
        self,
        means: PerArm,
        *,
        costs: PerArm,
        allowance: float | Sequence[float],
        void: Arm,
        random_costs: bool = False,
    ) -> None:
        self._arms, table = per_arm("means", means)
        priced, prices = per_arm("costs", costs)
        if table.shape[1] > 1 or set(priced.names) != set(self.arms):
            raise InputError("Give every arm one mean and its costs, under the same names.")
        self._means, self._costs = table[:, 0], prices[[priced.place(arm) for arm in self.arms]]
        self._void, self._random = self._arms.place(void), switch("random_costs", random_costs)
        for arm, mean, row in zip(self.arms, self._means.tolist(), self._costs, strict=True):
            number(f"The mean of arm {shown(arm)}", mean, 0, 1)
            for cost in row.tolist():
                number(f"A cost of arm {shown(arm)}", cost, -1, 0 if arm == void else 1)
        resources = prices.shape[1]
        given = np.array(allowance, dtype=object)
        if given.shape not in ((), (resources,)):
            raise InputError(f"allowance must be one number, or a list of {resources:,}.")
        each = np.broadcast_to(given, resources)
        self._allowance = np.array([number("allowance", share, 0, 1e50) for share in each])
        self._optimum = _optimum(self._means, self._costs, self._allowance)

    @property
    def optimum(self) -> float:
        """The most reward per round of any mixture of arms whose mean costs fit the allowance."""
        return self._optimum

    def _columns(self) -> dict[str, Floats]:
        costs = {f"Cost {at}": own for at, own in enumerate(self._costs.T, start=1)}
        return {"Mean": self._means, **costs}

    def _hints(self, horizon: int) -> dict[str, Any]:
        stock, void = (self._allowance * horizon).tolist(), self.arms[self._void]
        own = {"horizon": horizon, "stock": stock, "void": void, "reward_range": (0, 1)}
        return super()._hints(horizon) | own

    def _run(self, policy: Any, marks: Indices, rng: np.random.Generator) -> Measures:
        ledger = Ledger((self._allowance * marks[-1]).tolist(), 1.0)
        aware = "costs" in inspect.signature(policy.update).parameters
        offered = None if isinstance(policy, Policy) else self.arms
        means, least, earned = self._means.tolist(), min(ledger.left), 0.0
        totals, lows = np.zeros((2, marks.size))
        for point, rounds in enumerate(np.diff(marks, prepend=0).tolist()):
            for luck, costs in self._deal(rounds, rng):
                place = self._void
                if aware or ledger.covers(1):
                    decision = policy.choose(None, offered)
                    place = self._arms.place(getattr(decision, "arm", decision))
                    told = {"costs": list(costs[place])} if aware else {}
                    policy.update(decision, float(luck < means[place]), **told)
                ledger.spend(costs[place])
                least, earned = min(least, *ledger.left), earned + means[place]
                if least < 0:
                    raise InputError(f"It spent more than the stock of {ledger.first}.")
            totals[point], lows[point] = earned, least
        regret = self._optimum * marks - totals
        return {"regret": regret, "reward": totals / marks, "least_stock": lows}

    def _deal(
        self, rounds: int, rng: np.random.Generator
    ) -> Iterator[tuple[float, list[list[float]]]]:
        fixed = self._costs.tolist()
        for size in block_sizes(rounds, 16 * self._costs.size):
            checkpoint()
            luck = rng.random((size, 1 + self._allowance.size))
            costs = [fixed] * size
            if self._random:
                costs = (np.sign(self._costs) * (luck[:, None, 1:] < abs(self._costs))).tolist()
            yield from zip(luck[:, 0].tolist(), costs, strict=True)


def _optimum(means: Floats, costs: Floats, allowance: Floats) -> float:
    """The solver only proposes prices. Any prices of 0 or more give a bound that holds."""
    matrix = np.vstack([costs.T, np.ones(means.size)])
    rows = np.append(np.full(allowance.size, -np.inf), 1), np.append(np.minimum(allowance, 2), 1)
    found = minimise(-means, matrix, rows, (np.zeros(means.size), np.full(means.size, np.inf)))
    if found is None:
        raise InputError("The best mixture could not be found. Round the tiniest costs to 0.")
    prices = np.maximum(-found.dual[:-1], 0)
    return float((means + (allowance - costs) @ prices).max())
