"""Run a decision process step by step, whether it is a user's function or a table."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, number, whole
from regretless._core.view import Shown, Table, View

if TYPE_CHECKING:
    from numpy.random import Generator


def interval(name: str, value: Any) -> tuple[float, float]:
    """Validate a pair (lowest, highest)."""
    try:
        low, high = value
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a pair (lowest, highest), not {value!r:.60}.") from None
    low = number(f"The low end of {name}", low)
    high = number(f"The high end of {name}", high, low)
    if not math.isfinite((high - low) * (high - low)):
        raise InputError(f"{name} is too wide to compute with. Use larger units.")
    return low, high


@dataclass(frozen=True)
class Simulator(Shown):
    """A decision process given by a function. An `MDP` can stand wherever this can.

    Attributes
    ----------
    step
        `step(state, action, rng)` returns `(next_state, reward)`, or `(next_state, reward, done)`.
        It takes its randomness from the NumPy generator `rng` and leaves `state` unchanged.
    actions
        The actions, or a function that lists those of a state. A state with none ends the run.
    discount, horizon
        The weight of each step against the one before, and the number of steps. Give either or
        both. With neither, rewards are summed until the run ends.
    cost
        Whether the numbers that `step` returns are costs, to be made small.
    reward_range
        The lowest and highest reward (or cost) of one step. Statistical bounds need it.
    deterministic
        Whether `step` and the policies involve no chance. One run then settles an action's worth.

    Examples
    --------
    >>> def step(stock, order, rng):
    ...     sold = min(stock + order, int(rng.integers(4)))
    ...     return stock + order - sold, 3 * sold - order
    >>> shop = Simulator(step, lambda stock: range(6 - stock), horizon=10, reward_range=(-5, 9))
    """

    step: Callable[[Any, Any, "Generator"], tuple[Any, ...]]
    actions: Iterable[Any] | Callable[[Any], Iterable[Any]]
    _: KW_ONLY
    discount: float | None = None
    horizon: int | None = None
    cost: bool = False
    reward_range: tuple[float, float] | None = None
    deterministic: bool = False

    def __post_init__(self) -> None:
        if not callable(self.step):
            raise InputError(
                f"step must be a function step(state, action, rng), not {self.step!r:.60}."
            )
        if isinstance(self.actions, Iterable) and not isinstance(self.actions, str):
            object.__setattr__(self, "actions", in_order(self.actions))
        if not self.actions or not (callable(self.actions) or isinstance(self.actions, tuple)):
            raise InputError(
                "actions must be a list of actions, or a function that lists those of a state, "
                f"not {self.actions!r:.60}."
            )
        if self.discount is not None:
            object.__setattr__(self, "discount", number("discount", self.discount, 0, 1))
        if self.horizon is not None:
            object.__setattr__(self, "horizon", whole("horizon", self.horizon, 1))
        if self.reward_range is not None:
            object.__setattr__(self, "reward_range", interval("reward_range", self.reward_range))

    def _view(self) -> View:
        rows = [[name, f"{value!r:.200}"] for name, value in vars(self).items()]
        return View(headline="A simulator", body=[Table(["Setting", "Value"], rows, 2, "Settings")])


def in_order(items: Iterable[Any]) -> tuple[Any, ...]:
    """List items repeatably: the order of a set of strings changes from process to process."""
    return tuple(sorted(items, key=repr) if isinstance(items, set | frozenset) else items)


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


_Pair = tuple[list[float], list[str], float]


class _Names:
    """Finds a name from itself, or from its position unless some name could be taken for one."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self.positions = {name: index for index, name in enumerate(names)}

    @cached_property
    def _numbered(self) -> bool:
        return any(name.isdigit() for name in self._names)

    def find(self, label: Any) -> Any:
        if str(label) in self.positions:
            return str(label)
        if (
            isinstance(label, Integral)
            and not self._numbered
            and 0 <= int(label) < len(self._names)
        ):
            return self._names[int(label)]
        return label


class Tabulated(World):
    """A step pays its pair's expected reward, which leaves every expected return as it is.

    `mdp` has the public attributes of `planning.MDP`.
    """

    assumes = None

    def __init__(self, mdp: Any) -> None:
        self.mdp = mdp
        self._states, self._names = _Names(mdp.states), _Names(mdp.actions)
        self._offers: dict[str, tuple[str, ...]] = {}
        self._pairs: dict[tuple[str, str], _Pair] = {}
        super().__init__(
            Simulator(
                self._draw,
                self._offer,
                discount=mdp.discount,
                horizon=mdp.horizon,
                cost=mdp.cost,
                reward_range=(float(mdp.rewards.min()), float(mdp.rewards.max())),
            )
        )
        self.span = self.limits

    def index(self, state: str) -> int:
        """Return the position of a state."""
        return self._states.positions[state]

    def start(self, state: Any) -> Any:
        """Return the name of the state that the user means."""
        name = self._states.find(state)
        if not isinstance(name, str) or name not in self._states.positions:
            some = ", ".join(map(repr, self.mdp.states[:5]))
            raise InputError(f"The model has no state {state!r:.60}. Its first are {some}.")
        return name

    def draws(self, state: Any, action: Any, count: int, rng: "Generator") -> Iterator[Outcomes]:
        """Tally all the draws at once."""
        checkpoint()
        ladder, nexts, reward = self._pair(state, action)
        counts = rng.multinomial(count, np.diff(ladder, prepend=0.0)).tolist()
        yield {(to, self.sign * reward): n for to, n in zip(nexts, counts, strict=True) if n}

    def _action(self, action: Any) -> Any:
        return self._names.find(action)

    def _offer(self, state: str) -> tuple[str, ...]:
        if state not in self._offers:
            mdp, index = self.mdp, self.index(state)
            found = mdp.pair_actions[mdp.starts[index] : mdp.starts[index + 1]].tolist()
            self._offers[state] = tuple(mdp.actions[action] for action in found if action >= 0)
        return self._offers[state]

    def _pair(self, state: str, action: str) -> _Pair:
        if (state, action) not in self._pairs:
            mdp, matrix = self.mdp, self.mdp.transitions
            row = mdp.starts[self.index(state)] + self._offer(state).index(action)
            cells = slice(matrix.indptr[row], matrix.indptr[row + 1])
            ladder = np.cumsum(matrix.data[cells])
            nexts = [mdp.states[to] for to in matrix.indices[cells]]
            reward = float(mdp.rewards[row])
            self._pairs[state, action] = (ladder / ladder[-1]).tolist(), nexts, reward
        return self._pairs[state, action]

    def _draw(self, state: str, action: str, rng: "Generator") -> tuple[str, float]:
        ladder, nexts, reward = self._pair(state, action)
        return nexts[bisect_right(ladder, rng.random())], reward
