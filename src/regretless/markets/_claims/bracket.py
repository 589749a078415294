"""Bound the probability of a random claim with one strategy for each side."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from numpy.random import Generator

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, risk_of, whole
from regretless._core.question import Method, Question
from regretless._core.result import Result, Row
from regretless._core.run import Progress, Run, Seed, seeded
from regretless._core.view import View, table_of
from regretless.markets._claims.checker import bracket_bounds
from regretless.markets._claims.methods import strategy_bracket
from regretless.markets._claims.model import (
    Claim,
    ClaimRules,
    ClaimTurn,
    Numbers,
    Strategy,
    require_strategy,
)


@dataclass(frozen=True)
class ClaimBracket:
    """Bounds on a claim's probability, sampling error included.

    Attributes
    ----------
    interval
        The bracket. If `pool_only`, it holds only as far as the rivals include the best replies.
    win_rate
        How often the verifier beat the falsifier. This is not itself a bound. None if a limit
        came before any world was played.
    runs
        The number of worlds played.
    """

    interval: tuple[float, float]
    win_rate: float | None
    runs: int
    pool_only: bool

    def to_dict(self) -> dict[str, Any]:
        """Return the bracket as JSON-ready data."""
        return {**vars(self), "interval": list(self.interval)}

    def _rows(self) -> Iterator[Row]:
        yield "low", "high", "win_rate", "runs", "pool_only"
        yield (
            *self.interval,
            "" if self.win_rate is None else self.win_rate,
            self.runs,
            self.pool_only,
        )


def claim_bracket(
    draw: Callable[[Generator], Claim],
    verifier: Strategy,
    falsifier: Strategy,
    *,
    rival_verifiers: Sequence[Strategy] = (),
    rival_falsifiers: Sequence[Strategy] = (),
    rules: ClaimRules | None = None,
    runs: int = 1000,
    confidence: float = 0.95,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[ClaimBracket]:
    """Bracket the probability that a claim is true, by valuing each strategy against its replies.

    Parameters
    ----------
    draw
        Takes a NumPy generator and returns the claim in one random world.
    rival_verifiers, rival_falsifiers
        Replies to the falsifier and to the verifier. A side whose variables all have finite
        domains needs none: it names them whole, and that end of the bracket is unconditional.
    runs
        The number of worlds. Every pairing is played in each, and replayed by the checker.
    time_limit
        Seconds, looked at between worlds. The bracket allows for the early stop.
    """
    run = Run("claim_bracket", _ROW.name, time_limit=time_limit, progress=progress)
    runs, risk, generator = whole("runs", runs, 1), risk_of(confidence), seeded(rng)
    if not callable(draw):
        raise InputError(f"draw must be a function from a generator to a Claim, not {draw!r:.60}.")
    against_verifier = _pool("rival_falsifiers", rival_falsifiers)
    against_falsifier = _pool("rival_verifiers", rival_verifiers)
    pairs = [(verifier, rival) for rival in against_verifier] + [(verifier, falsifier)]
    pairs += [(rival, falsifier) for rival in against_falsifier]
    wins, played = _ROW.run(run, partial(draw, generator), pairs, rules, runs)
    own = len(against_verifier)
    pooled = against_verifier + against_falsifier != [_whole_domain] * 2
    share = run.risk(risk, runs, early=played < runs)
    low, high = bracket_bounds(min(wins[: own + 1]), max(wins[own:]), played, share)
    assumes = "independent games"
    if pooled:
        assumes += ", and that no reply does better than the rivals given: it holds for them only"
    width = Certificate("width of the bracket", high - low, "statistical", confidence, assumes)
    rate = wins[own] / played if played else None
    return run.result(ClaimBracket((low, high), rate, played, pooled), width)


def view(result: Result[ClaimBracket]) -> View:
    """Show the bracket."""
    found, confidence = result.solution, 100 * (result.certificate.confidence or 0)
    low, high = math.floor(1e4 * found.interval[0]) / 1e4, math.ceil(1e4 * found.interval[1]) / 1e4
    return View(
        headline=f"The claim's probability is from {low:g} to {high:g}",
        body=[table_of(found._rows(), "The bracket")],
        promise=f"The bracket holds with {confidence:.10g}% confidence"
        + (", against these rivals only." if found.pool_only else "."),
    )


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


_ROW = Method(
    name="strategy_bracket",
    question="claim_bracket",
    source="Sudhir and Tran-Thanh 2024",
    accepts="random claims",
    certifies="width of the bracket",
    run=strategy_bracket,
)
QUESTION = Question(
    methods=[_ROW], view=view, meaning="The distance between the two bounds on the probability."
)
