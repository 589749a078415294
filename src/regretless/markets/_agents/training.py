"""Play a deep market on a task, and have the planner's checker judge the policy it ends with."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, number, whole
from regretless._core.result import Result, Row, Status
from regretless._core.sampling import Budget
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless.markets._agents.checker import require_balanced
from regretless.markets._agents.ledger import AgentLedger

if TYPE_CHECKING:
    from regretless.markets._agents.deep import DeepMarket
    from regretless.markets._agents.stages import Stage
    from regretless.planning import MDP

_OPEN_SHARE = 0.8
_MAX_DECISIONS = 5_000_000
_MEASURE = "gap to the best policy from the start"


@dataclass(frozen=True, eq=False, repr=False)
class MarketPolicy:
    """A deep market with its wealths frozen. `policy(observation, step=0)` gives the action.

    Attributes
    ----------
    ledger
        Who earned what. Its rewards include the shift.
    returns
        The reward of each finished episode, discounted and not shifted. Costs are negative.
    shift
        What was added to every reward.
    actions
        In an MDP, the position of each state's action, by step first if there is a horizon, as
        `planning.check` takes them. Otherwise None.
    """

    ledger: AgentLedger
    returns: Floats
    shift: float
    actions: Indices | None
    _market: "DeepMarket"
    _stage: "Stage"

    def __call__(self, observation: Any, step: int = 0) -> Any:
        """Return the action that wins."""
        return self.winner(observation, step)[1]

    def winner(self, observation: Any, step: int = 0) -> tuple[str, Any, float]:
        """Return who wins here, its action and its capped bid."""
        state = self._stage.observed(observation)
        purse, action, bid = self._market._leader(state, step, self._stage.actions(state) or None)
        return purse.name, action, float(bid)

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as JSON-ready data."""
        return {
            "actions": None if self.actions is None else self.actions.tolist(),
            "shift": self.shift,
            "returns": self.returns.tolist(),
            "ledger": self.ledger.to_dict(),
        }

    def _rows(self) -> Iterator[Row]:
        return self.ledger._rows()

    def __repr__(self) -> str:
        return f"a policy after {len(self.returns):,} episodes\n{self.ledger!r}"


def train(
    market: "DeepMarket",
    model: Any,
    start: Any,
    episodes: int,
    shift: float | None,
    tol: float,
    budget: Budget,
) -> Result[MarketPolicy]:
    """See `DeepMarket.run`."""
    from regretless.markets._agents.stages import Environment, stage_of
    from regretless.planning import MDP

    started, episodes = time.perf_counter(), whole("episodes", episodes)
    tol = number("tol", tol, 0)
    stage = stage_of(model, start)
    if isinstance(model, MDP) and (model.horizon or 1) * model.n_states > _MAX_DECISIONS:
        raise InputError(
            f"The policy would hold over {_MAX_DECISIONS:,} decisions. "
            "Use planning.optimal_policy, or pass a Simulator."
        )
    shift = _shift(stage, shift)
    # A shift makes the worth of a state depend on the steps left.
    market._by_step = bool(stage.horizon and (shift or not isinstance(stage, Environment)))
    market._discount = stage.discount
    market._scale = (max(stage.limits[1] + shift, shift) if stage.limits else shift) or 1.0
    returns = _play(market, stage, episodes, shift, budget)
    actions, certificate = None, Certificate(_MEASURE, None, "none")
    status: Status = "undecided" if len(returns) == episodes else "limit"
    if isinstance(model, MDP) and not isinstance(stage, Environment):
        actions = frozen(model.pair_actions[_pairs(market, model, stage)].astype(np.int64))
        certificate = _gap(model, actions, stage.starts)
        status = "solved" if certificate.bound is not None and certificate.bound <= tol else "limit"
    require_balanced(ledger := market.ledger)
    policy = MarketPolicy(
        ledger, frozen(np.array(returns)), shift, actions, market._frozen(), stage
    )
    seconds = time.perf_counter() - started
    return Result("DeepMarket", policy, certificate, status, "deep_market", seconds)


def _shift(stage: "Stage", shift: float | None) -> float:
    if shift is None:
        shift = max(0.0, -stage.limits[0]) if stage.limits else 0.0
    if number("shift", shift, 0) and stage.discount == 1 and not stage.horizon:
        raise InputError(
            "Bids cannot be negative, so costs must be shifted, which would reward never "
            "finishing. Give the task a horizon, a step limit or a discount."
        )
    return float(shift)


def _play(
    market: "DeepMarket", stage: "Stage", episodes: int, shift: float, budget: Budget
) -> list[float]:
    returns: list[float] = []
    entry = market.entry
    try:
        for episode in range(episodes):
            if episode >= _OPEN_SHARE * episodes:
                market.entry = 0.0
            market._restart()
            if (earned := _episode(market, stage, shift, budget)) is None:
                break
            returns.append(earned)
    finally:
        market.entry = entry
        market._restart()
    return returns


def _episode(market: "DeepMarket", stage: "Stage", shift: float, budget: Budget) -> float | None:
    rng, discount, earned = market._rng, stage.discount, 0.0
    state = stage.reset(rng)
    for step in range(stage.depth):
        budget.tick()
        if budget.left() == 0:
            return None
        state, reward, ended = stage.step(state, market.choose(state, stage.actions(state)), rng)
        if reward + shift < 0:
            raise InputError(
                f"A step paid {reward:g}, and bids cannot be negative. Pass shift={-reward:g}, "
                "or more if a step can pay less."
            )
        earned += discount**step * reward
        later = 0.0
        if ended and shift:
            left = (stage.horizon or math.inf) - step - 1
            later = left if discount == 1 else discount * (1 - discount**left) / (1 - discount)
        market.update(reward + shift + shift * later)
        if ended:
            return earned
    if stage.horizon is None and discount < 1:
        # The task goes on, so the house buys the last winner out at the standing bid.
        bid = market._leader(state, stage.depth, stage.actions(state))[2]
        market._sell(market._books.house, bid)
    return earned


def _pairs(market: "DeepMarket", mdp: "MDP", stage: "Stage") -> Indices:
    """Return the state-action pair that wins in each state, by step if there is a horizon."""
    pairs = np.tile(mdp.starts[:-1].astype(np.int64), (mdp.horizon or 1, 1))
    for index, state in enumerate(mdp.states):
        if actions := stage.actions(state):
            for step, row in enumerate(pairs):
                row[index] += actions.index(market._leader(state, step, actions)[1])
    return pairs if mdp.horizon else pairs[0]


def _gap(mdp: "MDP", actions: Indices, starts: list[Any]) -> Certificate:
    """Bound the loss from the starting states only: the market has no reason to learn others."""
    from regretless.planning import check

    return replace(check(mdp, actions, start=starts).certificate, measure=_MEASURE)
