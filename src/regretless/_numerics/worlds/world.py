"""One view of a user's simulator or an MDP: checked steps, with more always better."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, whole
from regretless._numerics.worlds.simulator import Simulator, in_order

if TYPE_CHECKING:
    from numpy.random import Generator

Rule = Callable[[Any, tuple[Any, ...], int], Any]
"""Given a state, its actions and the step, returns one of those actions."""
Outcomes = Mapping[tuple[Any, float], int]

END = object()
"""The state after a step that ended the run."""

_NEGLIGIBLE = 1e-4
_UNDISCOUNTED_DEPTH = 1000
_BATCH = 4096


class World:
    """A simulator as the methods see it. Rewards come out multiplied by `sign`."""

    assumes: str | None = "rewards stay within reward_range, and runs are independent"

    def __init__(self, simulator: Simulator) -> None:
        self._step, self._offered = simulator.step, simulator.actions
        self.discount = 1.0 if simulator.discount is None else simulator.discount
        self.horizon, self.deterministic = simulator.horizon, simulator.deterministic
        self.last = math.inf if self.horizon is None else self.horizon
        self.sign = -1.0 if simulator.cost else 1.0
        self.calls = 0
        self._low, self._high = simulator.reward_range or (-math.inf, math.inf)
        self.limits = self.span = None
        if simulator.reward_range is not None:
            low, high = sorted((self.sign * self._low, self.sign * self._high))
            self.limits = low, high
            # A run may end, however rarely, and it earns nothing after that.
            self.span = min(low, 0.0), max(high, 0.0)

    def start(self, state: Any) -> Any:
        """Return the state that the user means."""
        return state

    def actions(self, state: Any) -> tuple[Any, ...]:
        """Return the actions of a state; none where the run ends."""
        found = self._offered(state) if callable(self._offered) else self._offered
        if type(found) is tuple:
            return found
        if isinstance(found, str) or not hasattr(found, "__iter__"):
            raise InputError(
                f"actions({state!r:.60}) returned {found!r:.60}. Return a list of actions, "
                "or an empty list where the run ends."
            )
        return in_order(found)

    def choices(self, state: Any) -> tuple[Any, ...]:
        """Return the actions of a state in which one must be chosen."""
        if not (actions := self.actions(state)):
            raise InputError(f"State {state!r:.60} has no actions, so there is nothing to choose.")
        return actions

    def move(self, state: Any, action: Any, rng: "Generator") -> tuple[Any, float]:
        """Take one step."""
        checkpoint()
        self.calls += 1
        found = self._step(state, action, rng)
        if not isinstance(found, tuple | list) or not 2 <= len(found) <= 3:
            advice = "Return (next_state, reward) or (next_state, reward, done)."
            _refuse(state, action, f"{found!r:.60}. {advice}")
        try:
            reward = float(found[1])
        except (TypeError, ValueError, OverflowError):
            reward = math.nan
        if not math.isfinite(reward):
            _refuse(state, action, f"the reward {found[1]!r:.60}. Return a finite number second.")
        if not self._low <= reward <= self._high:
            where = f"outside reward_range ({self._low:g}, {self._high:g})"
            _refuse(state, action, f"the reward {reward!r}, {where}. Widen the range.")
        return END if len(found) == 3 and found[2] else found[0], self.sign * reward

    def draws(self, state: Any, action: Any, count: int, rng: "Generator") -> Iterator[Outcomes]:
        """Take one step `count` times, and tally the outcomes in batches."""
        for done in range(0, count, _BATCH):
            moves = [self.move(state, action, rng) for _ in range(min(_BATCH, count - done))]
            try:
                yield Counter(moves)
            except TypeError:
                _refuse(state, action, "a state that is not hashable. Use a tuple.")

    def run(
        self, state: Any, rule: Rule, steps: range, rng: "Generator"
    ) -> tuple[list[float], bool]:
        """Follow a rule. Return the rewards, and whether the process ended by itself."""
        rewards: list[float] = []
        for step in steps:
            if state is END or not (actions := self.actions(state)):
                return rewards, True
            state, reward = self.move(state, rule(state, actions, step), rng)
            rewards.append(reward)
        return rewards, state is END or self.horizon is not None or not self.actions(state)

    def total(self, state: Any, rule: Rule, steps: range, rng: "Generator") -> tuple[float, bool]:
        """Like `run`, with the rewards discounted and summed."""
        rewards, ended = self.run(state, rule, steps, rng)
        value = 0.0
        for reward in reversed(rewards):
            value = reward + self.discount * value
        return value, ended

    def mean(self, total: float, count: int) -> float | None:
        """Return a mean in the user's own sign."""
        return self.sign * total / count + 0.0 if count else None

    def steps(self, step: int, depth: int | None) -> range:
        """Return the steps that a run from `step` takes at most."""
        if self.horizon is not None:
            if depth is not None:
                raise InputError("depth is for models with no horizon. Shorten the horizon.")
            return range(whole("step", step, 0, self.horizon - 1), self.horizon)
        whole("step", step)
        if depth is not None:
            return range(whole("depth", depth, 1))
        if self.discount == 1:
            return range(_UNDISCOUNTED_DEPTH)
        return range(math.ceil(math.log(_NEGLIGIBLE, max(self.discount, _NEGLIGIBLE))))

    def at_random(self, rng: "Generator") -> Rule:
        """Return the rule that gives each action the same chance."""
        return lambda state, actions, step: actions[int(rng.random() * len(actions))]

    def rule(self, policy: Any) -> Rule:
        """Turn a user's policy into a rule that refuses actions which are not on offer."""
        if isinstance(policy, Mapping):
            ask = self._looking_up(policy)
        elif callable(policy):
            ask = policy
        else:
            raise InputError(
                "A policy is a function of the state or a mapping from states to actions, "
                f"not {policy!r:.60}."
            )

        def checked(state: Any, actions: tuple[Any, ...], step: int) -> Any:
            action = self._action(ask(state))
            if action not in actions:
                raise InputError(
                    f"The policy chose {action!r:.60} in state {state!r:.60}, "
                    f"where the actions are {actions!r:.200}."
                )
            return action

        return checked

    def _action(self, action: Any) -> Any:
        return action

    def _looking_up(self, policy: Mapping[Any, Any]) -> Callable[[Any], Any]:
        table = {self.start(state): action for state, action in policy.items()}

        def ask(state: Any) -> Any:
            try:
                return table[state]
            except (KeyError, TypeError):
                raise InputError(f"The policy has no action for state {state!r:.60}.") from None

        return ask


def _refuse(state: Any, action: Any, what: str) -> NoReturn:
    raise InputError(f"step({state!r:.60}, {action!r:.60}) returned {what}") from None
