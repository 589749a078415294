"""One auction for control: who bids, who wins at what price, and the policy that results."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._numerics.arrays import Floats, Indices
from regretless.markets._agents.ledger import ZERO, AgentAccount, AgentLedger, Purse, money

Offer = tuple[Purse, Any, Decimal]
"""A bidder, its action and its bid, capped by its wealth."""
Place = tuple[int, str, str]
"""The step (-1 for any), the observation and the actions on offer."""


@dataclass(frozen=True, slots=True)
class Member:
    """An agent that the user wrote."""

    purse: Purse
    ask: Callable[..., Any]
    timed: bool

    @classmethod
    def of(cls, purse: Purse, ask: Callable[..., Any]) -> "Member":
        """Find out whether the agent wants the step too."""
        try:
            inspect.signature(ask).bind(None)
        except TypeError:
            return cls(purse, ask, True)
        except ValueError:
            pass
        return cls(purse, ask, False)

    def offer(
        self, observation: Any, step: int, actions: Sequence[Any] | None
    ) -> Offer | str | None:
        """Return the agent's offer, None if it passes, or what went wrong."""
        try:
            found = self.ask(observation, step) if self.timed else self.ask(observation)
            if found is None:
                return None
            if not isinstance(found, tuple | list) or len(found) != 2:
                return f"returned {found!r:.60}, not (action, bid) or None"
            action, bid = found[0], float(found[1])
            if not math.isfinite(bid):
                return f"bid {bid}"
            if actions is not None and action not in actions:
                if str(action) not in actions:
                    return f"chose {action!r:.60}, which is not among {actions!r:.100}"
                action = str(action)
        except Exception as error:
            return f"raised {error!r:.200}"
        if bid < 0 or self.purse.wealth < 0:
            return None
        return self.purse, action, min(money(bid), self.purse.wealth)


Entrant = tuple[Purse, int, Decimal]
"""An agent that the market made for one place: the position of its action, and a fixed bid."""


def capped(entrant: Entrant) -> Decimal:
    """Return what an entrant can afford to bid."""
    return max(ZERO, min(entrant[2], entrant[0].wealth))


def offers_of(entrants: Sequence[Entrant], actions: Sequence[Any]) -> list[Offer]:
    """Return the entrants' offers. One in debt bids 0, since no price may be negative."""
    try:
        return [
            (purse, actions[action], bid if bid <= purse.wealth else max(purse.wealth, ZERO))
            for purse, action, bid in entrants
        ]
    except IndexError:  # A file holds the actions only as text, so loading cannot count them.
        raise InputError(
            "The saved state is damaged: an entrant's action is not on offer. Use an earlier copy."
        ) from None


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return tuple(map(_plain, value))
    if isinstance(value, Mapping):
        return sorted((text_of(key), text_of(item)) for key, item in value.items())
    return sorted(map(text_of, value)) if isinstance(value, set | frozenset) else value


def text_of(value: Any) -> str:
    """Describe an observation or a list of actions the same way in every process."""
    kind = type(value)
    if kind in (str, int, range) or (kind is tuple and set(map(type, value)) <= {str, int}):
        return repr(value)
    text = repr(_plain(value))
    if " at 0x" in text:
        raise InputError(
            f"Entrants cannot tell {text:.60} from others of its type. Use numbers, text, tuples "
            "or a dataclass, or set entry=0."
        )
    return text


@dataclass(frozen=True, eq=False, repr=False)
class MarketPolicy(ByLabel):
    """A deep market with its wealths frozen. `policy(observation, step=0)` gives the action.

    Attributes
    ----------
    ledger
        Who earned what. Its rewards include the shift. `policy["writer"]` is one account.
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
    _leader: Callable[[Any, int], Offer]

    def __call__(self, observation: Any, step: int = 0) -> Any:
        """Return the action that wins."""
        return self.winner(observation, step)[1]

    def winner(self, observation: Any, step: int = 0) -> tuple[str, Any, float]:
        """Return who wins here, its action and its capped bid."""
        purse, action, bid = self._leader(observation, step)
        return purse.name, action, float(bid)

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as JSON-ready data."""
        return {
            "actions": None if self.actions is None else self.actions.tolist(),
            "shift": self.shift,
            "returns": self.returns.tolist(),
            "ledger": self.ledger.to_dict(),
        }

    def __getitem__(self, agent: str) -> AgentAccount:
        return self.ledger[agent]

    def _rows(self) -> Iterator[Row]:
        return self.ledger._rows()

    def __repr__(self) -> str:
        return f"a policy after {len(self.returns):,} episodes\n{self.ledger!r}"
