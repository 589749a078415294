"""Bound the probability of a random claim with one strategy for each side."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from numpy.random import Generator

from regretless._core.driver import Seed, seeded
from regretless._core.errors import InputError, number, whole
from regretless._core.result import Result, Row
from regretless.markets._claims.checker import bracket_bounds, check_claim
from regretless.markets._claims.claim import (
    Claim,
    ClaimRules,
    ClaimTurn,
    Numbers,
    Strategy,
    require_claim,
    require_strategy,
)
from regretless.markets._claims.game import play_claim


@dataclass(frozen=True)
class ClaimBracket:
    """Bounds on a claim's probability, sampling error included.

    Attributes
    ----------
    lower, upper
        The bracket. If `pool_only`, it holds only as far as the rivals include the best replies.
    win_rate
        How often the verifier beat the falsifier. This is not itself a bound.
    """

    lower: float
    upper: float
    win_rate: float
    games: int
    pool_only: bool

    def to_dict(self) -> dict[str, Any]:
        """Return the bracket as JSON-ready data."""
        return asdict(self)

    def _rows(self) -> Iterator[Row]:
        yield tuple(vars(self))
        yield tuple(vars(self).values())


def claim_bracket(
    draw: Callable[[Generator], Claim],
    verifier: Strategy,
    falsifier: Strategy,
    *,
    rival_verifiers: Sequence[Strategy] = (),
    rival_falsifiers: Sequence[Strategy] = (),
    games: int = 1000,
    confidence: float = 0.95,
    rules: ClaimRules | None = None,
    rng: Seed = 0,
) -> Result[ClaimBracket]:
    """Bracket the probability that a claim is true, by valuing each strategy against its replies.

    Parameters
    ----------
    draw
        Takes a NumPy generator and returns the claim in one random world.
    rival_verifiers, rival_falsifiers
        Replies to the falsifier and to the verifier. A side whose variables all have finite
        domains needs none: it names them whole, and that end of the bracket is unconditional.
    games
        The number of worlds. Every pairing is played in each, and replayed by the checker.
    """
    started, generator = time.perf_counter(), seeded(rng)
    games = whole("games", games, 1)
    confidence = number("confidence", confidence, 0, 1, above=True, below=True)
    if not callable(draw):
        raise InputError(f"draw must be a function from a generator to a Claim, not {draw!r:.60}.")
    against_verifier = _pool("rival_falsifiers", rival_falsifiers)
    against_falsifier = _pool("rival_verifiers", rival_verifiers)
    pairs = [(verifier, rival) for rival in against_verifier] + [(verifier, falsifier)]
    pairs += [(rival, falsifier) for rival in against_falsifier]
    wins = [0] * len(pairs)
    for _ in range(games):
        claim = require_claim(draw(generator))
        for index, pair in enumerate(pairs):
            wins[index] += _verifier_wins(claim, pair, rules)
    own = len(against_verifier)
    pooled = against_verifier + against_falsifier != [_whole_domain] * 2
    fewest, most = min(wins[: own + 1]), max(wins[own:])
    lower, upper, certificate = bracket_bounds(fewest, most, games, confidence, pooled=pooled)
    bracket = ClaimBracket(lower, upper, wins[own] / games, games, pooled)
    seconds = time.perf_counter() - started
    return Result("claim_bracket", bracket, certificate, "solved", "strategy_bracket", seconds)


def _pool(name: str, rivals: Sequence[Strategy]) -> list[Strategy]:
    if not isinstance(rivals, Sequence):
        raise InputError(f"{name} must be a list of strategies, not {rivals!r:.60}.")
    return [require_strategy(f"Each of {name}", rival) for rival in rivals] or [_whole_domain]


def _whole_domain(turn: ClaimTurn) -> Numbers:
    domain = turn.claim.domains.get(turn.variable)
    if domain is None or len(domain) > turn.max_set:
        raise InputError(
            f"Give rival_{turn.role}s, or a domain for {turn.variable} that is within the cap "
            f"of {turn.max_set:,} numbers."
        )
    return domain


def _verifier_wins(claim: Claim, pair: tuple[Strategy, Strategy], rules: ClaimRules | None) -> bool:
    game = play_claim(claim, *pair, rules=rules)
    # A reply that forfeits would flatter the other side, and so narrow the bracket unduly.
    if game.fault:
        raise InputError(f"No bracket can rest on a forfeited game: {game.fault}.")
    audit = check_claim(claim, game)
    if not audit:
        raise InputError(f"{audit.findings[0]} Draw the world once, outside the predicate.")
    return game.winner == "verifier"
