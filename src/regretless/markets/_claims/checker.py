"""Replay games and books, and bound win rates. Nothing here plays, clears or settles."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.errors import InputError
from regretless._numerics.exact import round_up
from regretless.markets._claims.model import (
    Claim,
    ClaimRound,
    ClaimRules,
    ClaimTranscript,
    Lot,
    Numbers,
)

_ON_TRUST = "the moves, passes and forfeits recorded are the players' own"
_ROUNDING = 1e-12


def check_claim(claim: Claim, transcript: ClaimTranscript) -> Audit:
    """Replay a game: were the moves legal, are the facts true, and do they prove the winner?

    This vouches for the payout. It says nothing on whether the claim is true.
    """
    problem = next(_game_problems(claim, transcript), None)
    measure = "error in the payout"
    if problem:
        return Audit(Certificate(measure, None, "none"), False, (Finding(problem),))
    notes = (Finding(f"Forfeit: {transcript.fault}."),) if transcript.fault else ()
    return Audit(Certificate(measure, 0.0, "exact", assumes=_ON_TRUST), True, notes)


def _game_problems(claim: Claim, game: ClaimTranscript) -> Iterator[str]:
    """Yield what is wrong. Each step relies on those before, so only the first is to be read."""
    if (game.claim, game.quantifiers) != (claim.name, claim.quantifiers):
        yield f"The transcript is of another claim than {claim!r}."
    yield from _move_problems(claim, game)
    sets = [set(move.numbers) for move in game.moves]
    for at, answer in game.facts:
        if not len(at) == len(sets) == len(claim.quantifiers) or not all(
            map(set.__contains__, sets, at)
        ):
            yield f"The fact at {at} is outside the sets played."
        if claim.holds(*at) is not answer:
            yield f"The fact at {at} is recorded as {answer!r:.20}, but the predicate disagrees."
    if game.winner not in ("verifier", "falsifier") or not _proves(game):
        yield f"The facts recorded do not show that the {game.winner!s:.20} won."


def _move_problems(claim: Claim, game: ClaimTranscript) -> Iterator[str]:
    variables = [variable for _, variable in claim.quantifiers]
    ends = next((i + 1 for i, move in enumerate(game.moves) if not move.numbers), len(variables))
    if [move.variable for move in game.moves] != variables[:ends]:
        yield f"The moves should be for {variables}, in order, up to the first empty set."
    try:
        cap = game.rules.cap(claim)
    except InputError as error:
        yield str(error)
    for move in game.moves:
        where, domain = f"The move for {move.variable}", claim.domains.get(move.variable)
        if len(move.numbers) > cap:
            yield f"{where} has more than {cap:,} numbers."
        if not all(type(n) is int and n >= 0 for n in move.numbers):
            yield f"{where} holds something other than natural numbers."
        if domain is not None and set(move.numbers).difference(domain):
            yield f"{where} leaves the domain."
        if move.passes > game.rules.deadline:
            yield f"{where} came after the deadline."
        if move.fault and move.numbers:
            yield f"{where} was forfeited, so it should be empty."


def _proves(game: ClaimTranscript) -> bool:
    """Work up from the facts: the winner needs one child at its moves, and all at the rest."""
    side = game.winner == "verifier"
    own = [(word == "exists") == side for word, _ in game.quantifiers]
    if game.moves and not game.moves[-1].numbers:
        return not own[len(game.moves) - 1]
    won: set[Numbers] = {at for at, answer in game.facts if answer == side}
    for level in reversed(range(len(own))):
        needed = 1 if own[level] else len(set(game.moves[level].numbers))
        won = {at for at, count in Counter(at[:-1] for at in won).items() if count >= needed}
    return bool(won)


def bracket_bounds(fewest: int, most: int, games: int, risk: float) -> tuple[float, float]:
    """Bound the verifier's worst win rate from below and the falsifier's worst from above.

    Each end is a Clopper-Pearson bound. The size of a pool costs nothing: an end can be wrong
    only if the bound for the one truly best reply is.
    """
    from scipy.special import betaincinv

    def at_least(wins: int) -> float:
        found = betaincinv(wins, games - wins + 1, risk / 2) if wins else 0.0
        return max(float(found) - _ROUNDING, 0.0)

    return at_least(fewest), 1 - at_least(games - most)


def check_books(
    claims: Mapping[str, Claim], rules: ClaimRules, rounds: Sequence[ClaimRound]
) -> Audit:
    """Rebuild every balance from the fills and the replayed games."""
    cash: dict[str, Fraction] = defaultdict(Fraction)
    lots: dict[int, Lot] = {}
    issued = error = Fraction()
    findings: list[Finding] = []
    for count, record in enumerate(rounds, 1):
        for name, amount in record.entered.items():
            cash[name] += amount
            issued += amount
        problems = [*_trade(record, cash), *_payouts(claims, rules, record, cash, lots)]
        missing = issued - sum(record.cash.values()) - sum(lot.units for lot in lots.values())
        if missing:
            problems.append(f"Cash and open lots miss the endowments by {float(missing):g}.")
        gaps = {name: abs(cash[name] - record.cash.get(name, 0)) for name in {*cash, *record.cash}}
        problems += [
            f"{name!r} should have {float(cash[name]):g}." for name in sorted(gaps) if gaps[name]
        ]
        error = max(error, abs(missing), *gaps.values())
        findings += [Finding(f"Round {count}: {problem}") for problem in problems]
    measure = "money unaccounted for"
    if findings and not error:
        return Audit(Certificate(measure, None, "none"), False, tuple(findings))
    certificate = Certificate(measure, round_up(error), "exact", assumes=_ON_TRUST)
    return Audit(certificate, not findings, tuple(findings))


def _trade(record: ClaimRound, cash: dict[str, Fraction]) -> Iterator[str]:
    unmatched: dict[tuple[str, str], Fraction] = defaultdict(Fraction)
    for fill in record.fills:
        price = record.prices.get(fill.claim, Fraction())
        if not 0 < price < 1 or min(fill.units, fill.units_against) < 0:
            yield f"{fill.trader!r} has an impossible fill in {fill.claim!r}."
        cash[fill.trader] -= price * fill.units + (1 - price) * fill.units_against
        unmatched[fill.trader, fill.claim] += fill.units - fill.units_against
    yield from (f"{name!r} spent more than it had." for name in cash if cash[name] < 0)
    for fill in record.fills:
        cash[fill.trader] += min(fill.units, fill.units_against)
    for lot in record.opened:
        if lot.units <= 0:
            yield f"Lot {lot.id} has no units."
        unmatched[lot.verifier, lot.claim] -= lot.units
        unmatched[lot.falsifier, lot.claim] += lot.units
    for (name, claim), units in unmatched.items():
        if units:
            yield f"The lots of {name!r} in {claim!r} are not what it bought."


def _payouts(
    claims: Mapping[str, Claim],
    rules: ClaimRules,
    record: ClaimRound,
    cash: dict[str, Fraction],
    lots: dict[int, Lot],
) -> Iterator[str]:
    lots.update((lot.id, lot) for lot in record.opened)
    for key, game in record.settled.items():
        lot = lots.pop(key, None)
        if lot is None or lot.claim not in claims or game.rules != rules:
            yield f"Lot {key} was not open, or was played under other rules."
            continue
        if problem := next(_game_problems(claims[lot.claim], game), None):
            yield f"Lot {key}: {problem}"
        cash[lot.verifier if game.winner == "verifier" else lot.falsifier] += lot.units
