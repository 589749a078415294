"""The ranged verification-falsification game, played once or in many random worlds."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from itertools import islice
from math import prod
from operator import add

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, whole
from regretless._core.run import Run
from regretless.markets._claims.checker import check_claim
from regretless.markets._claims.model import (
    Claim,
    ClaimRules,
    ClaimTranscript,
    ClaimTurn,
    Move,
    Numbers,
    Strategy,
    mover,
    require_claim,
    require_rules,
    require_strategy,
)

_LARGEST_SEARCH = 10_000_000


@dataclass(frozen=True)
class Position:
    """The moves so far, and how often the next player has passed."""

    moves: tuple[Move, ...] = ()
    passes: int = 0


class _Forfeit(Exception):
    """A move broke the rules. The message continues "the verifier ..."."""


def play_claim(
    claim: Claim, verifier: Strategy, falsifier: Strategy, *, rules: ClaimRules | None = None
) -> ClaimTranscript:
    """Settle a claim by a game: the verifier names a set at `exists`, the falsifier at `forall`.

    The verifier wins if the claim holds with each variable confined to its set. That shows who
    played better, not what is true. A strategy that raises an error or breaks a rule forfeits,
    and the transcript's `fault` says why.

    Examples
    --------
    >>> largest = Claim("exists x forall y", lambda x, y: x >= y)
    >>> play_claim(largest, lambda turn: range(5), lambda turn: [max(turn.moves["x"]) + 1])
    <The falsifier wins 'exists x forall y'; facts observed: 5>
    """
    require_claim(claim)
    players = require_strategy("verifier", verifier), require_strategy("falsifier", falsifier)
    rules = require_rules(rules)
    position = Position()
    while not is_over(claim, position):
        position = advance(claim, position, players, rules)
    return settle(claim, position, rules)


def is_over(claim: Claim, position: Position) -> bool:
    """An empty OR is false and an empty AND true, so the first empty set decides the game."""
    moves = position.moves
    return len(moves) == len(claim.quantifiers) or bool(moves and not moves[-1].numbers)


def advance(
    claim: Claim, position: Position, players: tuple[Strategy, Strategy], rules: ClaimRules
) -> Position:
    """Let the verifier and the falsifier move until one passes or the game is over."""
    cap = rules.cap(claim)
    while not is_over(claim, position):
        word, variable = claim.quantifiers[len(position.moves)]
        earlier = {move.variable: move.numbers for move in position.moves}
        turn = ClaimTurn(
            claim, mover(word), variable, earlier, cap, rules.deadline - position.passes
        )
        try:
            numbers = _ask(players[word == "forall"], turn, rules.max_seconds)
        except _Forfeit as forfeit:
            move = Move(variable, (), position.passes, f"at {variable} the {turn.role} {forfeit}")
        else:
            if numbers is None:
                return Position(position.moves, position.passes + 1)
            move = Move(variable, numbers, position.passes)
        position = Position((*position.moves, move))
    return position


def _ask(strategy: Strategy, turn: ClaimTurn, seconds: float | None) -> Numbers | None:
    def answer() -> list[int] | None:
        try:
            named = strategy(turn)
            if isinstance(named, Iterable):
                return list(islice(named, turn.max_set + 1))
        except Exception as error:
            raise _Forfeit(f"raised {error!r:.200}") from error
        if named is not None:
            raise _Forfeit(f"returned {named!r:.60} in place of a list of numbers")
        return None

    listed = answer() if seconds is None else _within(seconds, answer)
    if listed is None:
        if not turn.passes_left:
            raise _Forfeit("missed the deadline")
        return None
    if len(listed) > turn.max_set:
        raise _Forfeit(f"named more than {turn.max_set:,} numbers")
    try:
        numbers = {n if type(n) is int and n >= 0 else whole("each", n) for n in listed}
    except InputError as error:
        raise _Forfeit(f"named a bad number: {str(error).rstrip('.')}") from None
    domain = turn.claim.domains.get(turn.variable)
    if domain is not None and (outside := numbers.difference(domain)):
        raise _Forfeit(f"named {min(outside)}, which is outside the domain")
    return tuple(sorted(numbers))


def _within(seconds: float, call: Callable[[], list[int] | None]) -> list[int] | None:
    future: Future[list[int] | None] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    # A daemon, so that a strategy that never returns cannot keep the program from ending.
    threading.Thread(target=work, daemon=True).start()
    try:
        return future.result(seconds)
    except TimeoutError:
        raise _Forfeit(f"took more than {seconds:g} s") from None


def settle(claim: Claim, position: Position, rules: ClaimRules) -> ClaimTranscript:
    """Observe as many base facts as it takes to name the winner of a finished game."""
    moves = position.moves
    facts: list[tuple[Numbers, bool]] = []

    def value(at: Numbers) -> bool:
        if len(at) == len(claim.quantifiers):
            facts.append((at, claim.holds(*at)))
            return facts[-1][1]
        wanted = claim.quantifiers[len(at)][0] == "exists"
        for n in moves[len(at)].numbers:
            if value((*at, n)) == wanted:
                return wanted
        return not wanted

    won = value(())
    return ClaimTranscript(
        claim.name,
        claim.quantifiers,
        rules,
        moves,
        tuple(facts),
        "verifier" if won else "falsifier",
    )


def best_claim_move(turn: ClaimTurn) -> list[int]:
    """A strategy for either side that searches finite domains, and names only what it needs.

    If the claim is on its side it beats every opponent, provided that the cap leaves room for
    an answer to each of the opponent's lines. Sets as large as the domains always do.
    """
    claim, depth = turn.claim, len(turn.moves)
    if open_ended := [v for _, v in claim.quantifiers[depth:] if v not in claim.domains]:
        raise InputError(f"best_claim_move needs a finite domain for {', '.join(open_ended)}.")
    ranges = [*turn.moves.values(), *(claim.domains[v] for _, v in claim.quantifiers[depth:])]
    if prod(map(len, ranges)) > _LARGEST_SEARCH:
        raise InputError(f"best_claim_move searches at most {_LARGEST_SEARCH:,} facts.")
    mine = [mover(word) == turn.role for word, _ in claim.quantifiers]

    @cache
    def wins(at: Numbers) -> bool:
        below = ((*at, n) for n in ranges[len(at)])
        outcomes = map(observed if len(at) + 1 == len(ranges) else wins, below)
        return any(outcomes) if mine[len(at)] else all(outcomes)

    def observed(at: Numbers) -> bool:
        return claim.holds(*at) == (turn.role == "verifier")

    lines: list[Numbers] = [()]
    for level in range(depth + 1):
        good = observed if level + 1 == len(ranges) else wins
        branches = [[(*line, n) for n in ranges[level]] for line in lines]
        if mine[level]:
            lines = [line for branch in branches for line in islice(filter(good, branch), 1)]
        else:
            lines = [line for branch in branches for line in branch]
    # From a lost position any number is better than none: the opponent may yet err.
    return sorted({line[-1] for line in lines})[: turn.max_set] or list(ranges[depth][:1])


def strategy_bracket(
    run: Run,
    draw: Callable[[], Claim],
    pairs: list[tuple[Strategy, Strategy]],
    rules: ClaimRules | None,
    runs: int,
) -> tuple[list[int], int]:
    """Play every pairing in each world. Return the verifier's wins, and the number of worlds."""
    wins, played = [0] * len(pairs), 0
    with run.spending():
        while played < runs:
            checkpoint()
            claim = require_claim(draw())
            won = [_verifier_wins(claim, pair, rules) for pair in pairs]
            wins, played = list(map(add, wins, won)), played + 1
    return wins, played


def _verifier_wins(claim: Claim, pair: tuple[Strategy, Strategy], rules: ClaimRules | None) -> bool:
    game = play_claim(claim, *pair, rules=rules)
    # A reply that forfeits would flatter the other side, and so narrow the bracket unduly.
    if game.fault:
        raise InputError(f"No bracket can rest on a forfeited game: {game.fault}.")
    audit = check_claim(claim, game)
    if not audit:
        raise InputError(f"{audit.findings[0]} Draw the world once, outside the predicate.")
    return game.winner == "verifier"
