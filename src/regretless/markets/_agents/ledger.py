"""Who earned what. Money is decimal and is never rounded, so the books balance exactly."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from decimal import MAX_PREC, Context, Decimal
from functools import reduce
from typing import Any

from regretless._core.errors import InputError, whole
from regretless._core.result import Row
from regretless._io.display import visible
from regretless._io.labels import position_of
from regretless.markets._goods.model import named

_EXACT = Context(prec=MAX_PREC)
plus, minus = _EXACT.add, _EXACT.subtract
ZERO = Decimal(0)
HOUSE, RETIRED = "(house)", "(retired)"
AMOUNTS = ("endowed", "rewards", "received", "paid", "rent", "wealth")
_SHOWN = 12


def money(amount: float) -> Decimal:
    """Read a float as the decimal that it prints as."""
    return Decimal(repr(amount))


@dataclass(frozen=True)
class AgentAccount:
    """One line of an `AgentLedger`.

    Attributes
    ----------
    endowed, rewards, received, paid, rent, wealth
        Money given on entry, earned from the task, received from and paid to others, paid as
        rent, and left. `wealth` is the first three less the next two.
    wins
        The steps at which the agent acted.
    faults, fault
        How often its code failed, and what happened the first time.
    """

    name: str
    endowed: Decimal
    rewards: Decimal
    received: Decimal
    paid: Decimal
    rent: Decimal
    wealth: Decimal
    wins: int
    faults: int
    fault: str | None

    @property
    def profit(self) -> Decimal:
        """The agent's credit: rewards and receipts, less what it paid to act."""
        return minus(plus(self.rewards, self.received), self.paid)


@dataclass(frozen=True, repr=False)
class AgentLedger:
    """Every account of a market. `ledger[name]` finds one.

    Attributes
    ----------
    accounts
        "(house)" sells the first step and takes the rent. "(retired)" sums the entrants that
        lost their seats. The agents follow, oldest first.
    endowed, rewards
        All the money that came in, counted apart from the accounts.
    """

    accounts: tuple[AgentAccount, ...]
    endowed: Decimal
    rewards: Decimal

    def __getitem__(self, name: str) -> AgentAccount:
        return self.accounts[position_of(name, [one.name for one in self.accounts], "account")]

    def __iter__(self) -> Iterator[AgentAccount]:
        return iter(self.accounts)

    @property
    def total(self) -> Decimal:
        """The wealth in all accounts."""
        return reduce(plus, (account.wealth for account in self.accounts), ZERO)

    @property
    def faults(self) -> dict[str, str]:
        """The first failure of each agent that had one."""
        return {account.name: account.fault for account in self.accounts if account.fault}

    def to_dict(self) -> dict[str, Any]:
        """Return the ledger as JSON-ready data."""
        accounts = [
            {**vars(a), **{key: float(getattr(a, key)) for key in (*AMOUNTS, "profit")}}
            for a in self.accounts
        ]
        return {
            "endowed": float(self.endowed),
            "rewards": float(self.rewards),
            "accounts": accounts,
        }

    def _rows(self) -> Iterator[Row]:
        yield "agent", "wins", "profit", "wealth", "faults"
        last = (RETIRED, HOUSE)
        for a in sorted(self.accounts, key=lambda a: (a.name in last, not a.faults, -a.profit)):
            yield a.name, a.wins, float(a.profit), float(a.wealth), a.faults

    def __repr__(self) -> str:
        rows = list(self._rows())
        shown = [(visible(str(name)), rest) for name, *rest in rows[: _SHOWN + 1]]
        width = max(len(name) for name, _ in shown)
        lines = [
            name.ljust(width) + "".join(f"{c:>11{'.6g' * isinstance(c, float)}}" for c in rest)
            for name, rest in shown
        ]
        hidden = len(rows) - len(shown)
        return "\n".join(lines + [f"... and {hidden:,} more accounts"] * bool(hidden))


@dataclass(eq=False, slots=True)
class Purse:
    """An account that is still changing."""

    name: str
    endowed: Decimal = ZERO
    rewards: Decimal = ZERO
    received: Decimal = ZERO
    paid: Decimal = ZERO
    rent: Decimal = ZERO
    wealth: Decimal = ZERO
    wins: int = 0
    faults: int = 0
    fault: str | None = None

    def values(self) -> list[Any]:
        """List the fields in order."""
        return [getattr(self, field.name) for field in fields(self)]

    def blame(self, what: str) -> None:
        """Record a failure of the agent's code, and warn of the first."""
        self.faults += 1
        if self.fault is None:
            self.fault = what
            message = f'Agent "{self.name}" {what}. The market goes on; see ledger.faults.'
            warnings.warn(visible(message), RuntimeWarning, stacklevel=2)


class Books:
    """The only code that moves money. Each move is one assignment, so Ctrl-C cannot split it."""

    def __init__(self) -> None:
        self.house = Purse(HOUSE)
        self.purses = {HOUSE: self.house}
        self.endowed = self.rewards = ZERO

    def open(self, name: str, wealth: Decimal) -> Purse:
        """Open an account with new money."""
        if not isinstance(name, str) or name in self.purses or name == RETIRED:
            raise InputError(f"An agent needs a name of its own, as text. {name!r:.60} is not one.")
        purse = Purse(name, endowed=wealth, wealth=wealth)
        self.purses[name], self.endowed = purse, plus(self.endowed, wealth)
        return purse

    def retire(self, purse: Purse) -> None:
        """Close an account, keeping its sums."""
        earlier = self.purses.get(RETIRED) or Purse(RETIRED)
        sums = Purse(RETIRED, wins=earlier.wins + purse.wins)
        for key in AMOUNTS:
            setattr(sums, key, plus(getattr(earlier, key), getattr(purse, key)))
        self.purses[RETIRED] = sums
        del self.purses[purse.name]

    def pay(self, payer: Purse, payee: Purse, amount: Decimal) -> None:
        """Move money between accounts."""
        paid, left = plus(payer.paid, amount), minus(payer.wealth, amount)
        got, held = (
            plus(payee.received, amount),
            plus(left if payee is payer else payee.wealth, amount),
        )
        payer.paid, payer.wealth, payee.received, payee.wealth = paid, left, got, held

    def reward(self, purse: Purse, amount: Decimal) -> None:
        """Bring in money earned from the task."""
        sums = plus(purse.rewards, amount), plus(purse.wealth, amount), plus(self.rewards, amount)
        purse.rewards, purse.wealth, self.rewards = sums
        purse.wins += 1

    def charge_rent(self, purse: Purse, share: float) -> None:
        """Move a share of an agent's wealth to the house."""
        if share and purse.wealth > 0 and purse is not self.house:
            due, house = min(money(share * float(purse.wealth)), purse.wealth), self.house
            paid, left = plus(purse.rent, due), minus(purse.wealth, due)
            got, held = plus(house.received, due), plus(house.wealth, due)
            purse.rent, purse.wealth, house.received, house.wealth = paid, left, got, held

    def ledger(self) -> AgentLedger:
        """Return a frozen copy."""
        purses = sorted(self.purses.values(), key=lambda p: (p.name != HOUSE, p.name != RETIRED))
        accounts = tuple(AgentAccount(*purse.values()) for purse in purses)
        return AgentLedger(accounts, self.endowed, self.rewards)

    def state(self) -> dict[str, Any]:
        """Return JSON-ready data that loses no digit."""
        purses = [
            [str(value) if isinstance(value, Decimal) else value for value in purse.values()]
            for purse in self.purses.values()
        ]
        return {"endowed": str(self.endowed), "rewards": str(self.rewards), "accounts": purses}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Books":
        """Undo `state`."""
        books = cls()
        books.endowed, books.rewards = saved_money(state["endowed"]), saved_money(state["rewards"])
        books.purses = {}
        for name, *amounts, wins, faults, fault in state["accounts"]:
            purse = Purse(str(name), wins=whole("wins", wins), faults=whole("faults", faults))
            purse.fault = None if fault is None else str(fault)
            for key, text in zip(AMOUNTS, amounts, strict=True):
                setattr(purse, key, saved_money(text))
            books.purses[purse.name] = purse
        books.house = books.purses[HOUSE]
        return books


def saved_money(text: object) -> Decimal:
    """Read an amount from a saved state."""
    try:
        amount = Decimal(str(text))
    except ArithmeticError:
        amount = Decimal("nan")
    if not amount.is_finite() or abs(amount.adjusted()) > 1000:
        raise ValueError(f"{text!r:.40} is not an amount of money")
    return amount


def matching(agents: Any, saved: list[str]) -> list[tuple[str, Any]]:
    """Order the code that a user hands to `load` as the saved state lists it."""
    given = dict(named(agents))
    if odd := set(given) ^ set(saved):
        raise InputError(
            "A saved market holds no code. Pass the agents that it had, under the same names. "
            f"Check {min(odd, key=str)!r:.60}."
        )
    return [(name, given[name]) for name in saved]


def require_balanced(ledger: AgentLedger) -> None:
    """Raise ValueError if any money was made or lost, however little."""
    for a in ledger:
        if plus(plus(a.endowed, a.rewards), a.received) != plus(plus(a.paid, a.rent), a.wealth):
            raise ValueError(f"the account of {a.name!r} does not add up")
    for key in ("endowed", "rewards"):
        if reduce(plus, (getattr(a, key) for a in ledger), ZERO) != getattr(ledger, key):
            raise ValueError(f'the accounts disagree with the total under "{key}"')
    if ledger.total != plus(ledger.endowed, ledger.rewards):
        raise ValueError("payments and receipts differ")
