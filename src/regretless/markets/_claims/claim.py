"""A claim, the rules of its game, and what a player is shown."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from types import MappingProxyType
from typing import Literal

import numpy as np

from regretless._core.errors import InputError, number, whole

Role = Literal["verifier", "falsifier"]
Numbers = tuple[int, ...]

MOST_QUANTIFIERS = 100
LARGEST_DOMAIN = 1_000_000
_WORDS = {"exists": "exists", "∃": "exists", "forall": "forall", "∀": "forall"}
_OPPOSITE = {"exists": "forall", "forall": "exists"}


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Claim:
    """Quantifiers over 0, 1, 2, ... in front of a predicate. `~claim` is the negation.

    Parameters
    ----------
    quantifiers
        Such as "exists x forall y". Empty for a plain fact.
    predicate
        Takes one number for each variable, in order, and returns True or False. It must give
        the same answer each time.
    name
        What reports call the claim. By default, its quantifiers.
    domains
        The finite range of each variable that has one.

    Examples
    --------
    >>> ~Claim("exists x forall y", lambda x, y: x >= y, name="a largest number")
    <Claim 'not a largest number': forall x exists y>
    """

    quantifiers: tuple[tuple[str, str], ...]
    domains: Mapping[str, Numbers]
    _predicate: Callable[..., object]
    _name: str
    _negated: bool

    def __init__(
        self,
        quantifiers: str,
        predicate: Callable[..., object],
        *,
        name: str | None = None,
        domains: Mapping[str, Iterable[int]] | None = None,
    ) -> None:
        parsed = _parse(quantifiers)
        if not callable(predicate):
            raise InputError(f"The predicate must be a function, not {predicate!r:.60}.")
        if name is not None and not (isinstance(name, str) and name):
            raise InputError(f"A claim's name must be some text, not {name!r:.60}.")
        vars(self).update(
            quantifiers=parsed,
            domains=_domains({} if domains is None else domains, [v for _, v in parsed]),
            _predicate=predicate,
            _name=name or " ".join(quantifiers.split()) or "fact",
            _negated=False,
        )

    @property
    def name(self) -> str:
        """The name given, with "not " in front for a negation."""
        return f"not {self._name}" if self._negated else self._name

    def holds(self, *numbers: int) -> bool:
        """Observe one base fact."""
        try:
            answer = self._predicate(*numbers)
        except Exception as error:
            raise InputError(
                f"The predicate of {self._name!r} failed at {numbers}: {error!r:.200}. "
                "It must take one number for each variable."
            ) from error
        if not isinstance(answer, bool | np.bool_):
            raise InputError(
                f"The predicate of {self._name!r} gave {answer!r:.60} at {numbers}. "
                "It must return True or False."
            )
        return bool(answer) != self._negated

    def __invert__(self) -> "Claim":
        negation = copy.copy(self)
        swapped = tuple((_OPPOSITE[word], variable) for word, variable in self.quantifiers)
        vars(negation).update(quantifiers=swapped, _negated=not self._negated)
        return negation

    def __bool__(self) -> bool:
        raise TypeError("A claim has no truth value to read. Negate it with ~, or play it.")

    def __repr__(self) -> str:
        return f"<Claim {self.name!r}: {' '.join(map(' '.join, self.quantifiers))}>"


def _parse(text: str) -> tuple[tuple[str, str], ...]:
    advice = 'Write quantifiers like "exists x forall y".'
    if not isinstance(text, str):
        raise InputError(f"Found {text!r:.60} in place of quantifiers. {advice}")
    words = text.translate(str.maketrans({"∃": " ∃ ", "∀": " ∀ ", ",": " ", ":": " "})).split()
    kinds, variables = [_WORDS.get(word.lower(), "") for word in words[::2]], words[1::2]
    named = all(v.isidentifier() and v.lower() not in _WORDS for v in variables)
    if len(words) % 2 or not all(kinds) or not named:
        raise InputError(f"Cannot read {text!r:.80}. {advice}")
    if len(set(variables)) < len(variables):
        raise InputError(f"{text!r:.80} uses a variable twice. Give each its own name.")
    whole("The number of quantifiers", len(variables), 0, MOST_QUANTIFIERS)
    return tuple(zip(kinds, variables, strict=True))


def _domains(given: Mapping[str, Iterable[int]], variables: list[str]) -> Mapping[str, Numbers]:
    if not isinstance(given, Mapping) or not all(isinstance(v, Iterable) for v in given.values()):
        raise InputError(f'domains must look like {{"x": range(10)}}, not {given!r:.60}.')
    found = {}
    for variable, values in given.items():
        if variable not in variables:
            raise InputError(f"domains names {variable!r:.60}, but the variables are {variables}.")
        listed = list(islice(values, LARGEST_DOMAIN + 1))
        if len(listed) > LARGEST_DOMAIN:
            raise InputError(
                f"The domain of {variable} has over {LARGEST_DOMAIN:,} numbers. Leave it out."
            )
        found[variable] = tuple(sorted({whole(f"A value of {variable}", v) for v in listed}))
    return MappingProxyType(found)


def mover(quantifier: str) -> Role:
    """Say who names the set at a quantifier."""
    return "verifier" if quantifier == "exists" else "falsifier"


def require_claim(claim: object) -> Claim:
    """Validate an argument that should be a claim."""
    if not isinstance(claim, Claim):
        raise InputError(f"Expected a Claim, not {claim!r:.60}.")
    return claim


@dataclass(frozen=True, kw_only=True)
class ClaimRules:
    """The caps and deadlines of a game. A move that breaks one counts as the empty set, and loses.

    Attributes
    ----------
    max_set
        The most numbers in one move. By default, as many as `max_calls` allows.
    max_calls
        The most base facts that settling may need. It is enforced through the size of the sets,
        equally for both sides, so that nobody can void a lost game by making it too large.
    deadline
        How often a player may pass before each move. In a market a pass lasts one round.
    max_seconds
        The time for one answer. A strategy that overruns it is left running in its thread.
    """

    max_set: int | None = None
    max_calls: int = 1_000_000
    deadline: int = 10
    max_seconds: float | None = None

    def __post_init__(self) -> None:
        checked: dict[str, float] = {
            "max_calls": whole("max_calls", self.max_calls, 1, 10**15),
            "deadline": whole("deadline", self.deadline),
        }
        if self.max_set is not None:
            checked["max_set"] = whole("max_set", self.max_set, 1)
        if self.max_seconds is not None:
            checked["max_seconds"] = number("max_seconds", self.max_seconds, 0, 1e6, above=True)
        vars(self).update(checked)

    def cap(self, claim: Claim) -> int:
        """Return the largest set allowed in a game on this claim."""
        depth = max(len(claim.quantifiers), 1)
        most = round(float(self.max_calls ** (1 / depth)))
        most -= most**depth > self.max_calls
        if self.max_set is not None and self.max_set > most:
            raise InputError(
                f"Sets of {self.max_set:,} at {depth} quantifiers may need more than max_calls = "
                f"{self.max_calls:,} facts. Raise max_calls, or lower max_set to {most:,}."
            )
        return self.max_set or most


def require_rules(rules: object) -> ClaimRules:
    """Validate an optional `rules` argument."""
    if rules is not None and not isinstance(rules, ClaimRules):
        raise InputError(f"rules must be a ClaimRules, not {rules!r:.60}.")
    return rules or ClaimRules()


@dataclass(frozen=True)
class ClaimTurn:
    """What a strategy is shown. It returns some natural numbers, or None to pass.

    Attributes
    ----------
    claim, role, variable
        What is at stake, the player's side, and the variable to name a set for.
    moves
        The set named for each earlier variable, in ascending order.
    max_set, passes_left
        The limits on this move.
    """

    claim: Claim
    role: Role
    variable: str
    moves: Mapping[str, Numbers]
    max_set: int
    passes_left: int


Strategy = Callable[[ClaimTurn], Iterable[int] | None]


def require_strategy(name: str, strategy: Strategy) -> Strategy:
    """Validate an argument that should be a strategy."""
    if not callable(strategy):
        raise InputError(f"{name} must be a function of the turn, not {strategy!r:.60}.")
    return strategy
