"""The wide market: agents buy the goods they need, transform them, and sell what they make."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, number, whole
from regretless._core.labels import ByLabel
from regretless._core.result import Result, Row, Status
from regretless._core.run import Progress, Run
from regretless._io.saved import State, load_state, restored, save_state
from regretless._io.source import PathName
from regretless._numerics.arrays import Floats, frozen
from regretless.markets._agents.ledger import (
    AgentAccount,
    AgentLedger,
    Books,
    matching,
    money,
    require_balanced,
)
from regretless.markets._goods import clear
from regretless.markets._goods.model import (
    ConcaveValue,
    GoodsClearing,
    Market,
    endowments,
    finite,
    named,
    valuation_fault,
)

_FORMAT = "regretless.WideMarket"


@dataclass(frozen=True)
class GoodsProducer:
    """An agent of a `WideMarket`.

    Attributes
    ----------
    value
        A `ConcaveValue`, or `value(supply, step)`, which returns one, or None to stay out.
    act
        `act(bundle)` returns `(goods, reward)`: all that the agent holds afterwards, unused
        inputs included, and what it earns from outside the market.
    """

    value: ConcaveValue | Callable[[Floats, int], ConcaveValue | None]
    act: Callable[[Floats], tuple[Any, float]]

    def __post_init__(self) -> None:
        if not callable(self.value) or not callable(self.act):
            raise InputError("A producer needs a ConcaveValue and a function act(bundle).")


@dataclass(frozen=True, eq=False, repr=False)
class ProductionRun(ByLabel):
    """What a `WideMarket` did. `run["baker"]` is that agent's account.

    Attributes
    ----------
    returns
        The total reward of each episode.
    gaps
        The duality gap of each clearing, by episode and step.
    trades
        The clearings of the last episode.
    """

    ledger: AgentLedger
    returns: Floats
    gaps: Floats
    trades: tuple[GoodsClearing, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the run as JSON-ready data."""
        return {
            "ledger": self.ledger.to_dict(),
            "returns": self.returns.tolist(),
            "gaps": self.gaps.tolist(),
            "trades": [trade.to_dict() for trade in self.trades],
        }

    def __getitem__(self, agent: str) -> AgentAccount:
        return self.ledger[agent]

    def _rows(self) -> Iterator[Row]:
        return self.ledger._rows()

    def __repr__(self) -> str:
        last = [f"the last episode earned {earned:.6g}" for earned in self.returns[-1:]]
        return "\n".join([*last, repr(self.ledger)])


class WideMarket:
    """Let many agents act at once, each on the goods that it buys. Only wealth is learnt.

    Parameters
    ----------
    agents
        `GoodsProducer`s by name. One whose code fails is named in a warning and in
        `ledger.faults`; it stays out of that trade, or keeps its bundle as it was.
    wealth
        What the agents start with: one amount, or one by name. It caps their valuations.
    rent
        The share of its wealth that an agent pays to the house whenever it acts.
    """

    def __init__(
        self,
        agents: Mapping[str, GoodsProducer],
        *,
        wealth: float | Mapping[str, float] = 1.0,
        rent: float = 0.0,
    ) -> None:
        self._rent, self._books = number("rent", rent, 0, 1), Books()
        self._agents: dict[str, GoodsProducer] = {}
        listed = named(agents)
        amounts = endowments([name for name, _ in listed], wealth)
        for (name, agent), amount in zip(listed, amounts, strict=True):
            self.admit(name, agent, wealth=amount)

    @property
    def ledger(self) -> AgentLedger:
        """Who has earned what so far. All payments pass through the house."""
        return self._books.ledger()

    def admit(self, name: str, agent: GoodsProducer, *, wealth: float = 1.0) -> None:
        """Let one more agent in."""
        if not isinstance(agent, GoodsProducer):
            raise InputError(f"Agent {name!r:.60} must be a GoodsProducer, not {agent!r:.60}.")
        self._books.open(name, money(number(f"The wealth of {name!r:.60}", wealth, 0)))
        self._agents[name] = agent

    def run(
        self,
        supply: Any,
        *,
        steps: int,
        episodes: int = 100,
        tol: float = 1e-6,
        time_limit: float | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> Result[ProductionRun]:
        """Play episodes that each start with the house holding `supply`.

        Goods left after the last step are lost. The certificate is the largest duality gap of
        any clearing, and says nothing of the rewards. "solved" means that all episodes were
        played and every gap was at most `tol` of that trade's value. `time_limit` is looked at
        between episodes.
        """
        run = Run("WideMarket", "wide_market", time_limit=time_limit, progress=progress)
        goods, tol = finite("supply", supply), number("tol", tol, 0)
        steps, episodes = whole("steps", steps, 1), whole("episodes", episodes, 1)
        played: list[tuple[float, list[float]]] = []
        last, passed = list[GoodsClearing](), True
        with run.spending():
            while len(played) < episodes and not (played and run.left() == 0):
                holdings, trades, earned = {self._books.house.name: goods}, [], 0.0
                for step in range(steps):
                    run.tick()
                    trade = self._trade(holdings, step, tol)
                    holdings, reward = self._produce(trade.solution)
                    trades.append(trade.solution)
                    earned += reward
                    passed &= trade.status == "solved"
                played.append((earned, [found.gap for found in trades]))
                last = trades
        require_balanced(ledger := self.ledger)
        returns = frozen(np.array([earned for earned, _ in played]))
        gaps = frozen(np.array([own for _, own in played]).reshape(-1, steps))
        worst = Certificate("duality gap of any clearing", float(gaps.max(initial=0)), "numerical")
        status: Status = "solved" if passed and len(played) == episodes else "limit"
        return run.result(ProductionRun(ledger, returns, gaps, tuple(last)), worst, status)

    def _valuation(self, name: str, supply: Floats, step: int) -> ConcaveValue | None:
        ask = self._agents[name].value
        try:
            value = ask if isinstance(ask, ConcaveValue) else ask(supply, step)
            fault = None if value is None else valuation_fault(value, len(supply))
        except Exception as error:
            fault = f"raised {error!r:.200}"
        if fault:
            self._books.purses[name].blame(f"{fault}, at step {step}")
            return None
        return value

    def _trade(self, holdings: dict[str, Floats], step: int, tol: float) -> Result[GoodsClearing]:
        books, supply = self._books, frozen(np.sum(list(holdings.values()), axis=0))
        solvent = (name for name in self._agents if books.purses[name].wealth > 0)
        asked = ((name, self._valuation(name, supply, step)) for name in solvent)
        buyers = {name: value for name, value in asked if value is not None and value(supply) > 0}
        wealth = [float(books.purses[name].wealth) for name in buyers]
        result = clear(Run("clear_goods"), Market.of(buyers, wealth, supply), tol)
        trade = result.solution
        for name, payment in zip(trade.agents, trade.payments.tolist(), strict=True):
            purse = books.purses[name]
            books.pay(purse, books.house, min(money(payment), purse.wealth))
        for name, held in holdings.items():
            books.pay(books.house, books.purses[name], money(float(trade.prices @ held)))
        return result

    def _produce(self, trade: GoodsClearing) -> tuple[dict[str, Floats], float]:
        holdings, earned = {self._books.house.name: trade.unsold}, 0.0
        for name, bundle in zip(trade.agents, trade.bundles, strict=True):
            if bundle.any():
                holdings[name], reward = self._act(name, bundle)
                self._books.reward(self._books.purses[name], money(reward))
                self._books.charge_rent(self._books.purses[name], self._rent)
                earned += reward
        return holdings, earned

    def _act(self, name: str, bundle: Floats) -> tuple[Floats, float]:
        try:
            made, reward = self._agents[name].act(bundle.copy())
            goods = finite("Its goods", made, signed=True)
            # Subtracting what was used may leave a rounding error below zero.
            if goods.shape != bundle.shape or goods.min() < -1e-9 * bundle.max():
                raise InputError(f"Its goods must be {len(bundle)} amounts of 0 or more: {goods}")
            return np.maximum(goods, 0.0), number("Its reward", reward)
        except Exception as error:
            self._books.purses[name].blame(f"failed to act on {bundle}: {error!r:.200}")
            return bundle, 0.0

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the agents' code as JSON-ready data."""
        state = {"format": _FORMAT, "version": 1, "rent": self._rent, "agents": list(self._agents)}
        return {**state, "books": self._books.state()}

    @classmethod
    def from_dict(
        cls, state: Mapping[str, Any], agents: Mapping[str, GoodsProducer]
    ) -> "WideMarket":
        """Rebuild a market from `to_dict`. Pass the same agents again, under the same names."""

        def restore(state: State) -> tuple[Books, list[str], float]:
            books = Books.from_state(state["books"])
            require_balanced(books.ledger())
            names = [books.purses[name].name for name in state["agents"]]
            return books, names, number("rent", state["rent"], 0, 1)

        books, names, rent = restored(state, _FORMAT, 1, restore)
        market = cls(dict(matching(agents, names)), rent=rent)
        market._books = books
        return market

    def save(self, path: PathName) -> None:
        """Write `to_dict` to a JSON file, whole or not at all."""
        save_state(path, self.to_dict())

    @classmethod
    def load(cls, path: PathName, agents: Mapping[str, GoodsProducer]) -> "WideMarket":
        """Read a file written by `save`. Pass the same agents again, under the same names."""
        return load_state(path, lambda state: cls.from_dict(state, agents))
