"""The deep market: agents bid for control of each step, and pay whoever had it before."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from regretless._core.clock import running
from regretless._core.errors import InputError, number, whole
from regretless._core.result import Result, Status
from regretless._core.run import Progress, Run, Seed, seeded
from regretless._core.seeds import fresh, saved_seed
from regretless._io.saved import State, load_state, restored, save_state
from regretless._io.source import PathName
from regretless._numerics.arrays import frozen
from regretless.markets._agents import auction as bids
from regretless.markets._agents import ledger as accounts
from regretless.markets._agents.auction import Entrant, MarketPolicy, Member, Offer, Place
from regretless.markets._agents.ledger import (
    ZERO,
    AgentLedger,
    Books,
    Purse,
    money,
    plus,
    require_balanced,
)
from regretless.markets._goods.model import endowments, named

if TYPE_CHECKING:
    from regretless.markets._agents.tasks import Task

Agents = Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]]

_FORMAT = "regretless.DeepMarket"
_SEATS = 20
_OPEN_SHARE = 0.8
_BID = itemgetter(2)


class DeepMarket:
    """Learn which agent should act when, and which deserves the credit. Only wealth is learnt.

    At each step the highest bid, capped by wealth, wins; ties go to the oldest agent, and yours
    count as older than entrants. The winner pays the previous winner, acts, and keeps the reward.

    Parameters
    ----------
    agents
        Callables, in a list or by name. `agent(observation)` or `agent(observation, step)`
        returns `(action, bid)`, or None to pass. One that fails sits that auction out, and is
        named in a warning and in `ledger.faults`.
    wealth
        What the agents start with: one amount, or one by name.
    auction
        "first": the winner pays its bid. "second": it pays the next highest.
    rent
        The share of its wealth that a winner pays to the house.
    entry
        The chance that an auction admits an entrant, which always bids the same for one random
        action at this observation. The default is 0.2 with no agents, and otherwise 0.
    increment, allowance
        An entrant outbids the top bid by `increment`, and is given its bid plus `allowance`.
        The defaults are 0.02 and 1, times the largest reward where `run` knows it.

    Examples
    --------
    >>> market = DeepMarket({"rash": lambda _: ("buy", 0.9), "wise": lambda _: ("wait", 0.5)})
    >>> market.choose("monday")
    'buy'
    >>> market.update(0.0, done=True)
    >>> market.choose("monday")
    'wait'
    """

    def __init__(
        self,
        agents: Agents = (),
        *,
        wealth: float | Mapping[str, float] = 1.0,
        auction: Literal["first", "second"] = "first",
        rent: float = 0.0,
        entry: float | None = None,
        increment: float | None = None,
        allowance: float | None = None,
        rng: Seed = None,
    ) -> None:
        if auction not in ("first", "second"):
            raise InputError(f'auction must be "first" or "second", not {auction!r:.60}.')
        listed = named(agents)
        self._auction, self._rent = auction, number("rent", rent, 0, 1)
        self.entry = (0.0 if listed else 0.2) if entry is None else entry
        self._increment = (
            None if increment is None else number("increment", increment, 0, above=True)
        )
        self._allowance = None if allowance is None else number("allowance", allowance, 0)
        source, self._seed = fresh(rng)
        self._rng = seeded(int(source.integers(2**63)))
        self._books = Books()
        self._members: list[Member] = []
        self._entrants: dict[Place, list[Entrant]] = {}
        self._holder: Purse = self._books.house
        self._step = self._admitted = 0
        self._waiting = self._by_step = False
        self._discount = self._scale = 1.0
        amounts = endowments([name for name, _ in listed], wealth)
        for (name, agent), amount in zip(listed, amounts, strict=True):
            self.admit(name, agent, wealth=amount)

    @property
    def seed(self) -> int | None:
        """The `rng` that repeats the draws; from the system unless given. None if not known."""
        return self._seed

    @property
    def entry(self) -> float:
        """The chance of an entrant at each auction. Set it to 0 to let the market settle."""
        return self._entry

    @entry.setter
    def entry(self, chance: float) -> None:
        self._entry = number("entry", chance, 0, 1)

    @property
    def ledger(self) -> AgentLedger:
        """Who has earned what so far."""
        return self._books.ledger()

    def admit(self, name: str, agent: Callable[..., Any], *, wealth: float = 1.0) -> None:
        """Let one more of your agents in, at any time."""
        if not callable(agent):
            raise InputError(f"Agent {name!r:.60} must be callable, not {agent!r:.60}.")
        purse = self._books.open(name, money(number(f"The wealth of {name!r:.60}", wealth, 0)))
        self._members.append(Member.of(purse, agent))

    def choose(self, observation: Any, actions: Sequence[Any] | None = None) -> Any:
        """Hold an auction and return the winner's action.

        `actions` lists what is allowed here; entrants need it. If nobody bids, the house takes
        the first of them, or with no list the action None.
        """
        if self._waiting:
            raise InputError("The last action has no reward yet. Call update(reward) first.")
        if actions is not None and not len(actions):
            raise InputError("actions is empty. End the episode with update(reward, done=True).")
        offers = self._offers(observation, self._step, actions)
        if self._entry:
            offers += self._enter(observation, actions, offers)
        nobody = self._books.house, None if actions is None else actions[0], ZERO
        winner, action, price = max(offers, key=_BID, default=nobody)
        if self._auction == "second":
            price = max((bid for purse, _, bid in offers if purse is not winner), default=ZERO)
        self._sell(winner, price)
        self._waiting = True
        return action

    def update(self, reward: float, *, done: bool = False) -> None:
        """Pay the winner its reward. `done` ends the episode: the house sells the next step."""
        if not self._waiting:
            raise InputError("No action is waiting for a reward. Call choose(observation) first.")
        self._books.reward(self._holder, money(number("The reward", reward)))
        self._books.charge_rent(self._holder, self._rent)
        self._waiting = False
        self._step += 1
        if done:
            self._restart()

    def run(
        self,
        model: Any,
        *,
        start: Any = None,
        episodes: int = 5000,
        shift: float | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> Result[MarketPolicy]:
        """Play episodes, closing entry for the last fifth, and return the policy and the ledger.

        Parameters
        ----------
        model
            A `planning.MDP`, a `planning.Simulator`, or a Gymnasium environment or its id.
        start
            The first state. In an MDP the default is any state, drawn anew each episode.
        shift
            Added to every reward, because bids cannot be negative. An episode that ends early
            is paid the shift of the steps left, so the best policy stays the same. The default
            is the least that will do if the range of rewards is known, and otherwise 0.
        tol
            For an MDP the certificate is the policy's gap to the best one, from `start`. The
            status is "solved" if that is at most `tol`, and otherwise "limit". Other models
            get no bound, and the status "undecided".
        time_limit
            Seconds after which no further step is played.
        """
        from regretless.markets._agents import tasks  # This loads all of planning.

        run = Run("DeepMarket", "deep_market", time_limit=time_limit, progress=progress)
        episodes, tol = whole("episodes", episodes), number("tol", tol, 0)
        task = tasks.task_of(model, start)
        shift, run.notes = tasks.shift_for(task, shift), task.notes
        # A shift makes the worth of a state depend on the steps left.
        self._by_step = bool(task.horizon and (shift or task.timed))
        self._discount = task.discount
        self._scale = (max(task.limits[1] + shift, shift) if task.limits else shift) or 1.0
        returns = frozen(np.array(self._play(task, episodes, shift, run)))
        actions, certificate = tasks.judged(task, partial(self._leader_in, task))
        status: Status = "undecided" if len(returns) == episodes else "limit"
        if actions is not None:
            status = (
                "solved" if certificate.bound is not None and certificate.bound <= tol else "limit"
            )
        require_balanced(ledger := self.ledger)
        leader = partial(self._frozen()._leader_in, task)
        return run.result(
            MarketPolicy(ledger, returns, shift, actions, leader), certificate, status
        )

    def _play(self, task: "Task", episodes: int, shift: float, run: Run) -> list[float]:
        returns: list[float] = []
        entry = self._entry
        try:
            # The limit is looked at between steps, so that a winner who has paid gets its reward.
            with run.spending(), running(None):
                for episode in range(episodes):
                    if episode >= _OPEN_SHARE * episodes:
                        self._entry = 0.0
                    self._restart()
                    if (earned := self._episode(task, shift, run)) is None:
                        break
                    returns.append(earned)
        finally:
            self._entry = entry
            self._restart()
        return returns

    def _episode(self, task: "Task", shift: float, run: Run) -> float | None:
        rng, discount, earned = self._rng, task.discount, 0.0
        state = task.reset(rng)
        for step in range(task.depth):
            run.tick()
            if run.left() == 0:
                return None
            state, reward, ended = task.step(state, self.choose(state, task.actions(state)), rng)
            if reward + shift < 0:
                raise InputError(
                    f"A step paid {reward:g}, and bids cannot be negative. Pass shift={-reward:g}, "
                    "or more if a step can pay less."
                )
            earned += discount**step * reward
            later = 0.0
            if ended and shift:
                left = (task.horizon or math.inf) - step - 1
                later = left if discount == 1 else discount * (1 - discount**left) / (1 - discount)
            self.update(reward + shift + shift * later)
            if ended:
                return earned
        if task.horizon is None and discount < 1:
            # The task goes on, so the house buys the last winner out at the standing bid.
            bid = self._leader(state, task.depth, task.actions(state))[2]
            self._sell(self._books.house, bid)
        return earned

    def _restart(self) -> None:
        self._holder, self._step, self._waiting = self._books.house, 0, False

    def _sell(self, buyer: Purse, price: Decimal) -> None:
        """Pass control on. What discounting takes from the seller goes to the house."""
        books = self._books
        share = price if self._discount == 1 else min(price, money(self._discount * float(price)))
        books.pay(buyer, self._holder, share)
        if share != price:
            books.pay(buyer, books.house, accounts.minus(price, share))
        self._holder = buyer

    def _place(self, observation: Any, step: int, actions: Sequence[Any]) -> Place:
        return step if self._by_step else -1, bids.text_of(observation), bids.text_of(actions)

    def _offers(self, observation: Any, step: int, actions: Sequence[Any] | None) -> list[Offer]:
        offers = []
        for member in self._members:
            found = member.offer(observation, step, actions)
            if isinstance(found, str):
                member.purse.blame(f"{found}, at observation {observation!r:.60}")
            elif found is not None:
                offers.append(found)
        if self._entrants and actions is not None:
            here = self._entrants.get(self._place(observation, step, actions), ())
            offers += bids.offers_of(here, actions)
        return offers

    def _enter(self, observation: Any, actions: Any, offers: list[Offer]) -> list[Offer]:
        """Perhaps admit an entrant, which is sure to win, in place of the weakest."""
        if actions is None:
            raise InputError("Entrants need choose(observation, actions). Or set entry=0.")
        if offers and self._rng.random() >= self._entry:
            return []
        here = self._entrants.setdefault(self._place(observation, self._step, actions), [])
        if len(here) > _SEATS:
            weakest = min((e for e in reversed(here) if e[0] is not self._holder), key=bids.capped)
            here.remove(weakest)
            self._books.retire(weakest[0])
        increment = money(self._increment or 0.02 * self._scale)
        allowance = money(self._scale if self._allowance is None else self._allowance)
        bid = plus(max(ZERO, *map(_BID, offers)), increment) if offers else ZERO
        action = int(self._rng.random() * len(actions))
        self._admitted += 1
        name = f"#{self._admitted} {actions[action]!s:.40} at {observation!s:.40}"
        here.append((self._books.open(name, plus(bid, allowance)), action, bid))
        return bids.offers_of(here[-1:], actions)

    def _leader(self, observation: Any, step: int, actions: Sequence[Any] | None) -> Offer:
        """Return the offer that would win, moving no money."""
        nobody = self._books.house, None if actions is None else actions[0], ZERO
        return max(self._offers(observation, step, actions), key=_BID, default=nobody)

    def _leader_in(self, task: "Task", observation: Any, step: int) -> Offer:
        state = task.observed(observation)
        return self._leader(state, step, task.actions(state) or None)

    def _frozen(self) -> "DeepMarket":
        """Return a copy that later learning leaves alone. The agents' code is shared."""
        twin = copy.copy(self)
        twin._books = Books.from_state(self._books.state())
        purses = twin._books.purses
        twin._members = [Member(purses[m.purse.name], m.ask, m.timed) for m in self._members]
        twin._entrants = {
            place: [(purses[purse.name], action, bid) for purse, action, bid in here]
            for place, here in self._entrants.items()
        }
        return twin

    def to_dict(self) -> dict[str, Any]:
        """Return everything but your agents' code as JSON-ready data, even within an episode."""
        entrants = [
            [*place, [[purse.name, action, str(bid)] for purse, action, bid in here]]
            for place, here in self._entrants.items()
        ]
        options = ("auction", "rent", "entry", "increment", "allowance")
        progress = ("step", "admitted", "waiting", "by_step", "discount", "scale")
        return {
            "format": _FORMAT,
            "version": 1,
            "options": {key: getattr(self, f"_{key}") for key in options},
            **{key: getattr(self, f"_{key}") for key in progress},
            "holder": self._holder.name,
            "rng": self._rng.bit_generator.state,
            "seed": self._seed,
            "agents": [member.purse.name for member in self._members],
            "entrants": entrants,
            "books": self._books.state(),
        }

    @classmethod
    def from_dict(cls, state: Mapping[str, Any], agents: Agents = ()) -> "DeepMarket":
        """Rebuild a market from `to_dict`. Pass the same agents again, under the same names."""
        market, names = restored(state, _FORMAT, 1, cls._restore)
        purses = market._books.purses
        market._members = [Member.of(purses[n], ask) for n, ask in accounts.matching(agents, names)]
        return market

    def save(self, path: PathName) -> None:
        """Write `to_dict` to a JSON file, whole or not at all."""
        save_state(path, self.to_dict())

    @classmethod
    def load(cls, path: PathName, agents: Agents = ()) -> "DeepMarket":
        """Read a file written by `save`. Pass the same agents again, under the same names."""
        return load_state(path, lambda state: cls.from_dict(state, agents))

    @classmethod
    def _restore(cls, state: State) -> tuple["DeepMarket", list[str]]:
        market = cls(**state["options"])
        market._books = Books.from_state(state["books"])
        require_balanced(market.ledger)
        purses = market._books.purses
        market._holder = purses[state["holder"]]
        market._step = whole("step", state["step"])
        market._admitted = whole("admitted", state["admitted"])
        market._waiting, market._by_step = bool(state["waiting"]), bool(state["by_step"])
        market._discount = number("discount", state["discount"], 0, 1)
        market._scale = number("scale", state["scale"], 0, above=True)
        market._rng.bit_generator.state = state["rng"]
        market._seed = saved_seed(state.get("seed"))
        for step, observation, actions, here in state["entrants"]:
            market._entrants[step, observation, actions] = [
                (purses[name], whole("action", action), accounts.saved_money(bid))
                for name, action, bid in here
            ]
        if any(bid < 0 for here in market._entrants.values() for *_, bid in here):
            raise ValueError("an entrant's bid is negative")
        return market, [purses[name].name for name in state["agents"]]
