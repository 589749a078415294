"""What games and markets write down, and all that the checker reads."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

from regretless._core.errors import whole
from regretless._io.saved import State, load_state, restored, save_state
from regretless._io.source import PathName
from regretless.markets._claims.claim import ClaimRules, Numbers, Role

_FORMAT = "regretless.claim_transcript"


@dataclass(frozen=True)
class Move:
    """The set named for a variable, after so many passes. A fault says why it was forfeited."""

    variable: str
    numbers: Numbers
    passes: int = 0
    fault: str | None = None


@dataclass(frozen=True, repr=False)
class ClaimTranscript:
    """A finished game, which `check` replays.

    Attributes
    ----------
    claim, quantifiers, rules
        The claim's name and form, and the limits played under.
    moves
        Each with `variable`, `numbers`, `passes` and `fault`. An empty set ends the game.
    facts
        The base facts observed, as pairs of numbers and answer.
    winner
        "verifier" or "falsifier".
    """

    claim: str
    quantifiers: tuple[tuple[str, str], ...]
    rules: ClaimRules
    moves: tuple[Move, ...]
    facts: tuple[tuple[Numbers, bool], ...]
    winner: Role

    @property
    def fault(self) -> str | None:
        """Why the loser forfeited, if it did."""
        return self.moves[-1].fault if self.moves else None

    def __repr__(self) -> str:
        how = f"by forfeit: {self.fault}" if self.fault else f"facts observed: {len(self.facts)}"
        return f"<The {self.winner} wins {self.claim!r}; {how}>"

    def to_dict(self) -> dict[str, Any]:
        """Return the game as JSON-ready data."""
        parts = {"rules": asdict(self.rules), "moves": [asdict(move) for move in self.moves]}
        return {"format": _FORMAT, "version": 1, **vars(self), **parts}

    def save(self, path: PathName) -> None:
        """Write the game as JSON, whole or not at all."""
        save_state(path, self.to_dict())

    @staticmethod
    def load(path: PathName) -> "ClaimTranscript":
        """Read a saved game. Whether it is honest is for `check` to say."""
        return load_state(path, lambda state: restored(state, _FORMAT, 1, _restore))


def _restore(state: State) -> ClaimTranscript:
    def numbers(values: list[object]) -> Numbers:
        return tuple(whole("a number played", value) for value in values)

    moves = (
        Move(
            move["variable"],
            numbers(move["numbers"]),
            whole("passes", move["passes"]),
            move["fault"],
        )
        for move in state["moves"]
    )
    return ClaimTranscript(
        state["claim"],
        tuple((word, variable) for word, variable in state["quantifiers"]),
        ClaimRules(**state["rules"]),
        tuple(moves),
        tuple((numbers(at), answer) for at, answer in state["facts"]),
        state["winner"],
    )


@dataclass(frozen=True)
class Lot:
    """Units of a claim held by `verifier`, matched with as many of its negation.

    The side to move holds an option, and the other side the matching obligation.
    """

    id: int
    claim: str
    verifier: str
    falsifier: str
    units: Fraction


@dataclass(frozen=True)
class Fill:
    """What a trader bought in one round: units of a claim, and units of its negation."""

    trader: str
    claim: str
    units: Fraction
    units_against: Fraction


@dataclass(frozen=True)
class ClaimRound:
    """One round of a market. Every amount is an exact fraction.

    Attributes
    ----------
    entered
        The cash of the traders who joined for this round.
    prices
        By claim, for those that traded. The negation cost 1 minus this.
    fills
        Each with `trader`, `claim`, `units` and `units_against`.
    opened
        New lots, each with `id`, `claim`, `verifier`, `falsifier` and `units`.
    settled
        The transcript of each game that ended, by the id of its lot.
    faults
        Dropped orders, forfeits and failed predicates, each naming who or what it was.
    cash
        Balances at the end of the round.
    """

    entered: Mapping[str, Fraction]
    prices: Mapping[str, Fraction]
    fills: tuple[Fill, ...]
    opened: tuple[Lot, ...]
    settled: Mapping[int, ClaimTranscript]
    faults: tuple[str, ...]
    cash: Mapping[str, Fraction]
