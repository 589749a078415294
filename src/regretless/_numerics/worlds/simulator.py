"""A decision process that is known only by running it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from regretless._core.errors import InputError, number, whole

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
class Simulator:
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


def in_order(items: Iterable[Any]) -> tuple[Any, ...]:
    """List items repeatably: the order of a set of strings changes from process to process."""
    return tuple(sorted(items, key=repr) if isinstance(items, set | frozenset) else items)
