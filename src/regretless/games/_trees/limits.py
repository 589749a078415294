"""How large a tree may grow, and how near to 1 its probabilities must add up."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Integral

from regretless._core.errors import InputError
from regretless._io.options import flag

MAX_NODES = 50_000_000
"""The default limit for files and built-in games."""
MAX_WALKED_NODES = 5_000_000
"""The default limit where the size shows only by playing the game through."""
RAISE_THE_LIMIT = f"If that size is intended, raise {flag('max-nodes')}."

_SLACK = Fraction(1, 10_000)


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Validate a size."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number that is {least} or more, not {value!r}.")
    return int(value)


def node_limit(max_nodes: object) -> int:
    """Validate the option `max_nodes`."""
    return whole_number(flag("max-nodes"), max_nodes)


def require_nodes(game: str, nodes: int, max_nodes: int) -> None:
    """Refuse a game that has at least this many nodes, if they are too many."""
    if nodes > node_limit(max_nodes):
        count = f"{nodes:,}" if nodes < 10**15 else "over 10^15"
        raise InputError(
            f"{game} has {count} nodes, more than the limit of {max_nodes:,}. {RAISE_THE_LIMIT}"
        )


def chance_fault(weights: Sequence[Fraction]) -> str | None:
    """Say why these are not the probabilities of a chance move, even allowing for rounding."""
    if min(weights, default=0) < 0:
        return f"the probability {_shown(min(weights))} is negative. Make it 0 or more."
    total = sum(weights, Fraction(0))
    if abs(total - 1) > _SLACK:
        return (
            f"the probabilities add up to {_shown(total)}, not 1. "
            "Correct them; fractions such as 1/3 are exact."
        )
    return None


def _shown(value: Fraction) -> str:
    return f"{Decimal(value.numerator) / value.denominator:.6g}"
