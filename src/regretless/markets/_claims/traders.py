"""Who trades: an endowment, a demand curve and a way to play."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real

from regretless._core.errors import InputError
from regretless.markets._claims.claim import Claim, Strategy, require_strategy

Amount = float | Fraction | Decimal
Demand = Callable[[Claim, Fraction, Fraction], Amount]


def exact(name: str, value: object) -> Fraction:
    """Validate an amount. A float is the decimal that it prints as, so 0.1 is one tenth."""
    found = None
    if isinstance(value, Fraction):
        found = value
    elif isinstance(value, Rational) and not isinstance(value, bool):
        found = Fraction(int(value.numerator), int(value.denominator))
    elif isinstance(value, Real | Decimal) and not isinstance(value, bool):
        decimal = Decimal(str(value))
        found = Fraction(decimal) if decimal.is_finite() else None
    if found is None or found.numerator < 0:
        raise InputError(f"{name} must be a finite number that is 0 or more, not {value!r:.60}.")
    return found


@dataclass(frozen=True, init=False)
class ClaimTrader:
    """A participant in a `ClaimMarket`.

    Parameters
    ----------
    cash
        The endowment.
    demand
        `demand(claim, price, cash)` is the number of units to buy this round, and must not rise
        with the price. It is asked about each claim and about each negation, at many prices.
    strategy
        Plays the trader's lots, on either side. With a list, each holding is split equally
        among its strategies.
    """

    name: str
    cash: Fraction
    demand: Demand
    strategies: tuple[Strategy, ...]

    def __init__(
        self, name: str, *, cash: Amount, demand: Demand, strategy: Strategy | Sequence[Strategy]
    ) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"A trader's name must be some text, not {name!r:.60}.")
        if not callable(demand):
            raise InputError(
                f"The demand of {name!r} must be a function of claim, price and cash, such as "
                f"belief_demand gives, not {demand!r:.60}."
            )
        listed = strategy if isinstance(strategy, Sequence) else [strategy]
        if not listed:
            raise InputError(f"{name!r} needs at least one strategy.")
        vars(self).update(
            name=name,
            cash=exact(f"The cash of {name!r}", cash),
            demand=demand,
            strategies=tuple(require_strategy(f"The strategy of {name!r}", s) for s in listed),
        )


class BeliefDemand:
    """Kelly's bet: spend on each side the share of cash that is believed to be its chance."""

    def __init__(self, beliefs: Mapping[str, Fraction]) -> None:
        self.names = tuple(beliefs)
        self._shares = {f"not {name}": (1 - b) / len(beliefs) for name, b in beliefs.items()}
        self._shares |= {name: b / len(beliefs) for name, b in beliefs.items()}

    def __call__(self, claim: Claim, price: Fraction, cash: Fraction) -> Fraction:
        return self.stake(claim, cash) / price

    def stake(self, claim: Claim, cash: Fraction) -> Fraction:
        """The money spent on one side, whatever its price."""
        return cash * self._shares.get(claim.name, 0)


def belief_demand(beliefs: Mapping[str, Amount]) -> Demand:
    """Make the demand of a Kelly bettor, from its chance that the verifier wins each named claim.

    Cash is split equally among the claims. Among such traders alone, with one claim, the price
    is the mean of the beliefs weighted by cash.
    """
    if not isinstance(beliefs, Mapping):
        raise InputError(f'beliefs must look like {{"name of claim": 0.9}}, not {beliefs!r:.60}.')
    found = {name: exact(f"The belief in {name!r}", belief) for name, belief in beliefs.items()}
    for name, belief in found.items():
        if belief > 1:
            raise InputError(f"The belief in {name!r} must be from 0 to 1, not {beliefs[name]}.")
    return BeliefDemand(found)
