"""A world of arms with costs, and the linear program that no policy can beat in it."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, number
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.highs import minimise
from regretless.bandits._arms import Arm, shown
from regretless.bandits._knapsacks.ledger import Ledger
from regretless.bandits._policy import Policy
from regretless.bandits._simulation.environments import PerArm, block_sizes, per_arm
from regretless.bandits._simulation.rounds import Environment, Measures
from regretless.bandits._switches import switch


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
