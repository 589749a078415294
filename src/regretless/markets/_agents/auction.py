"""One auction for control: who bids, and who wins at what price."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless.markets._agents.ledger import ZERO, Purse, money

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


def standing(entrants: Sequence[Entrant], actions: Sequence[Any]) -> list[Offer]:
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
