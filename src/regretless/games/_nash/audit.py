"""Audit profiles from anywhere, allowing for rounding."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Finding, format_bound
from regretless._core.clock import seconds_left
from regretless._core.errors import InputError, non_negative
from regretless._core.run import Run
from regretless._io.answers import Answer, rounding_radius
from regretless._io.options import require_choice
from regretless._io.spelling import MARKS
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.games._checkers.regret import as_mix, certificate, judge, tolerance
from regretless.games._formats.answers import read_answer, read_list
from regretless.games._game import Game, any_game, as_game, as_table
from regretless.games._nash.checker import deviations, trees
from regretless.games._nash.locks import Lock, measured, read_lock, where_free
from regretless.games._nash.methods.tables import hardened
from regretless.games._nash.missing import held_complete, is_lack
from regretless.games._nash.rounding import near_in_table, near_in_tree, radii
from regretless.games._nash.search import search_tree
from regretless.games._nash.selection import CRITERIA, Select, audited, require_selectable
from regretless.games._nash.sequential import Stated, audit_sequential, stated_in
from regretless.games._partial import joined
from regretless.games._payoffs import LARGEST_PAYOFF
from regretless.games._ranges.game import RangeGame
from regretless.games._softening import softened
from regretless.games._strategic import StrategicGame
from regretless.games._trees.assessment import Trembles
from regretless.games._trees.conversions import MAX_CELLS, as_tree
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.tree import Tree

Profile = Sequence[Numbers]
"""A vector per player of a table; for a tree, one vector over all moves."""

_ROUNDED = Finding("The answer is an equilibrium rounded to the digits shown.")
_LAST_DIGITS = 1e-12
_WAS_LOCKED = Finding("The answer was found under a lock. To allow for that, give --lock (lock=).")


@dataclass(frozen=True)
class _Claim:
    """What an answer says of itself, beyond being an equilibrium."""

    pure: bool
    complete: bool
    tol: float | None
    decimals: int | None
    as_written: bool
    """The probabilities were read from a file, and still show their digits."""
    temperature: float


def check(
    game: Game | RangeGame,
    answer: Answer,
    *,
    tol: float | None,
    question: str,
    temperature: float | None = None,
    decimals: int | None = None,
    complete: bool | None = None,
    decimal: str | None = None,
    lock: Any = None,
    select: Select | None = None,
    max_cells: int = MAX_CELLS,
) -> Audit:
    """Audit each profile, and a list as a whole if it is to be `complete` or says that it is."""
    game = any_game(game)
    require_choice("decimal", decimal, MARKS)
    sequential, question = question == "sequential", question.replace("sequential", "nash")
    if sequential and (temperature or lock is not None):
        raise InputError("Sequential play is audited with no temperature or lock. Leave it out.")
    game = as_game(game) if sequential else game
    pure, heat = question == "pure_nash", temperature_of(temperature)
    if select in CRITERIA or (
        isinstance(game, ExtensiveGame) and any(_said(answer, key) is not None for key in CRITERIA)
    ):
        game = as_table(as_game(game), max_cells)
    single = game if isinstance(game, StrategicGame) and question == "nash" else None
    require_selectable(
        select,
        {
            "a list": not single,
            "a lock": lock is not None,
            "a temperature": heat,
            "sequential play": sequential,
        },
    )
    if heat and question != "nash":
        raise InputError("A temperature applies only to one mixed equilibrium. Leave it out.")
    if lock is not None and question != "nash":
        raise InputError("A lock applies only to one mixed equilibrium. Leave it out.")
    if isinstance(game, RangeGame) and question == "nash" and not heat:
        from regretless.games._nash.ranges import audit_ranges

        audit = audit_ranges(game, answer, tol, lock, decimal)
        return audit if lock is not None else _recalling_lock(audit, answer)
    game = as_game(game)
    locked = None if lock is None else read_lock(game, lock, heat)
    table = None if question == "nash" else as_table(game, max_cells)
    with answer.reading():
        said = answer.solution if isinstance(answer.solution, Mapping) else {}
        claimed = said.get("sequential") is True and not (heat or locked)
        tree = game._tree if (sequential or claimed) and isinstance(game, ExtensiveGame) else None
        stated = stated_in(answer, tree) if tree else (None, None)
        if table is None or pure:
            found = read_answer(answer, game := table or game, decimal=decimal)
        else:
            game, found = read_list(answer, game, table, decimal)
        if complete is None:
            complete = question != "nash" and _says_complete(answer, default=not pure)
        if not (found or pure or complete):
            raise InputError(
                "The answer lists no equilibria. To check that none is pure, use --concept pure "
                '(question="pure_nash").'
            )
    printed = max((one.decimals for one in found if one.decimals is not None), default=None)
    as_written = decimals is None
    claim = _Claim(pure, complete, tol, printed if as_written else decimals, as_written, heat)
    profiles = [one.strategies for one in found]
    if locked:
        return replace(_under_lock(locked, profiles, claim), _problem=game)
    audit = _recalling_lock(_judged(game, profiles, claim), answer)
    audit = replace(audit, _conclusion=_conclusion(audit, len(found), claim), _problem=game)
    if isinstance(game, ExtensiveGame) and not heat and audit.certificate.bound is not None:
        # Small gains at many sets can add up, so sequential play must be subgame perfect too.
        marks = [True] * len(profiles) if sequential else _marks(said)
        audit = _as_marked(game, profiles, claim, marks, audit) if audit else audit
        if sequential or (audit and claimed):
            refined = _sequential(game, profiles, claim, stated)
            return refined if not refined or (sequential and audit) else audit
    slack = (radii(profile, claim.decimals, as_written) for profile in profiles)
    return audited(audit, single, profiles, slack, answer, select) if single else audit


def temperature_of(given: float | None) -> float:
    """Validate a temperature. None is 0."""
    if (heat := non_negative("temperature", given) or 0.0) > LARGEST_PAYOFF:
        raise InputError("The temperature must be finite, and at most 1e290.")
    return heat


def _recalling_lock(audit: Audit, answer: Answer) -> Audit:
    if audit or not _said(answer, "locked"):
        return audit
    return replace(audit, findings=(*audit.findings, _WAS_LOCKED))


def _said(answer: Answer, key: str) -> Any:
    own = answer.solution
    return own.get(key) if isinstance(own, Mapping) else getattr(own, key, None)


def _says_complete(answer: Answer, default: bool) -> bool:
    return said if isinstance(said := _said(answer, "complete"), bool) else default


def _under_lock(lock: Lock, profiles: Sequence[Profile], claim: _Claim) -> Audit:
    audits = []
    for profile in profiles:
        weights = joined(profile)
        radius = np.concatenate(radii(profile, claim.decimals, claim.as_written))
        if faults := lock.departures(weights, radius):
            conclusion = "Failed: the answer departs from the lock."
            return Audit(
                measured(deviations.NO_BOUND, lock.play.game), False, faults, _conclusion=conclusion
            )
        audits.append(_allowing_rounding(*lock.for_checker(weights, radius), claim.tol))
    audit = _combined(audits)
    conclusion = _conclusion(audit, len(audits), claim, where_free(lock.play.game))
    return replace(
        audit, certificate=measured(audit.certificate, lock.play.game), _conclusion=conclusion
    )


def _marks(said: Mapping[str, Any]) -> list[bool]:
    """Return whether each equilibrium in JSON says that it is subgame perfect."""
    if not isinstance(listed := said.get("equilibria", [said]), list):
        return []
    return [isinstance(own, Mapping) and own.get("subgame_perfect") is True for own in listed]


def _as_marked(
    game: ExtensiveGame, profiles: Sequence[Profile], claim: _Claim, marks: list[bool], audit: Audit
) -> Audit:
    """Hold the marked equilibria to being subgame perfect."""
    tree = game._tree
    allowed = trees.tree_tolerance(tree, claim.tol)
    rounded = rounding_radius(claim.decimals, claim.tol) > _LAST_DIGITS
    if tree.subgames < 2 or rounded:
        return audit
    for number, (marked, (profile,)) in enumerate(zip(marks, profiles, strict=False), start=1):
        if marked and not trees.judge(tree, profile.floats, allowed).solution.subgame_perfect:
            which = f"equilibrium {number}" if len(profiles) > 1 else "this equilibrium"
            conclusion = f"Failed: {which} is claimed to be subgame perfect, and is not."
            return replace(audit, passed=False, _conclusion=conclusion)
    return audit


def _sequential(
    game: ExtensiveGame, profiles: Sequence[Profile], claim: _Claim, stated: Stated
) -> Audit:
    tree, decimals = game._tree, claim.decimals if claim.tol is None else None
    ours = cache(partial(_our_trembles, tree))

    def near(printed: Floats, radius: Floats) -> Iterator[Numbers]:
        yield Numbers(np.where(printed <= radius, 0.0, printed))
        yield from (
            own.limit for own in ours() if (abs(own.limit.floats - printed) <= radius).all()
        )
        yield from map(Numbers, _rounding_to(game, printed, radius))

    audits = []
    for (written,) in profiles:
        (radius,), own = (
            radii([written], decimals, claim.as_written),
            deviations.without_negatives(written),
        )
        moved = min(radius.sum(), tree.depth * tree.decisions.totals(radius).max(initial=0))
        each = chain([own], near(own.floats, radius) if moved else ())
        audits.append(audit_sequential(tree, each, float(moved), stated, ours, claim.tol))
    worst = max(audits, key=lambda one: (not one.passed, not one.undecided, one.certificate.bound))
    merged = replace(_combined(audits), undecided=worst.undecided, _problem=game)
    return replace(merged, _conclusion=worst._conclusion)


def _our_trembles(tree: Tree) -> list[Trembles]:
    """A table of play that `nash` wrote lacks its trembles, which solving again recovers."""
    run, allowed = Run("nash", time_limit=seconds_left()), trees.tree_tolerance(tree, None)
    with suppress(InputError):  # The tree may be too large.
        terms: dict[str, Any] = {"exact": False, "temperature": 0.0, "rng": 0, "watched": False}
        best = search_tree(run, tree, allowed, method="auto", sequential=True, **terms)
        return list(filter(None, [run.conclude(best).solution._trembles]))
    return []


def _conclusion(audit: Audit, count: int, claim: _Claim, where: str = "") -> str:
    verdict = "Passed" if audit else "Undecided" if audit.undecided else "Failed"
    if count == 0:
        return f"{verdict}: the answer lists none{', and there are none' if audit else ''}."
    if (bound := audit.certificate.bound) is None:
        return f"{verdict}: these are not probabilities, so there is no regret to bound."
    subject = "as written" if count == 1 else f"in each of the {count:,} listed profiles"
    gains = f"add up to at most {format_bound(bound)}" if bound else "are exactly 0"
    lead = f"{verdict}: {subject}"
    if claim.complete and any(map(is_lack, audit.findings)):
        lead = f"Failed: the list lacks an equilibrium. {subject.capitalize()}"
    if claim.temperature:
        lead = f"{verdict} at temperature {claim.temperature:g}. With no temperature"
    near = bound and claim.tol is None and not (audit or claim.pure or claim.complete)
    advice = " To accept an approximate answer, give --tol." if near else ""
    return f"{lead}, the players' gains from deviating alone {gains}{where}.{advice}"


def _judged(game: Game, profiles: Sequence[Profile], claim: _Claim) -> Audit:
    if claim.temperature:
        return _combined(_at_a_temperature(game, profiles, claim))
    tol = 0.0 if claim.pure and claim.tol is None else claim.tol
    slack = [radii(profile, claim.decimals, claim.as_written) for profile in profiles]
    audits = [_allowing_rounding(game, *pair, tol) for pair in zip(profiles, slack, strict=True)]
    if claim.pure and isinstance(game, StrategicGame):
        audits = [
            _failed_by(a, deviations.mixing(game, p)) for a, p in zip(audits, profiles, strict=True)
        ]
    found = _combined(audits)
    if profiles and not claim.complete:
        return found
    return held_complete(found, game, profiles, slack, claim.pure)


def _at_a_temperature(game: Game, profiles: Sequence[Profile], claim: _Claim) -> list[Audit]:
    if isinstance(game, StrategicGame):
        tree, allowed = as_tree(game), tolerance(game, claim.tol)
    else:
        game._require_recall()
        tree, allowed = game._tree, trees.tree_tolerance(game._tree, claim.tol)
    audits = []
    for profile in profiles:
        radius = np.concatenate(radii(profile, claim.decimals, claim.as_written)).max(initial=0)
        weights = Numbers(np.concatenate([strategy.floats for strategy in profile]))
        audits.append(
            deviations.audit_regularized(tree, weights, allowed, claim.temperature, float(radius))
        )
    return audits


def _failed_by(found: Audit, faults: tuple[Finding, ...]) -> Audit:
    return Audit(found.certificate, False, faults + found.findings) if faults else found


def _combined(audits: Sequence[Audit]) -> Audit:
    """Merge the audits of several profiles. The bound holds for each of them."""
    if len(audits) == 1:
        return audits[0]
    proofs = (one.certificate for one in audits)
    worst = max(proofs, key=lambda c: (c.bound is None, c.bound or 0), default=certificate([]))
    findings = (
        replace(finding, message=f"Equilibrium {number}: {finding}")
        for number, one in enumerate(audits, start=1)
        for finding in one.findings
    )
    return Audit(worst, all(audits), tuple(findings))


def _allowing_rounding(
    game: Game, profile: Profile, slack: list[Floats], tol: float | None
) -> Audit:
    radius = np.concatenate(slack)
    widest = float(radius.max(initial=0))
    if isinstance(game, StrategicGame):
        found, tables = deviations.audit_table(game, profile, tol, widest), game._tables
    else:
        game._require_recall()
        found, tables = (
            deviations.audit_tree(game._tree, profile[0], tol, widest),
            game._tree.payoffs,
        )
    bound = found.certificate.bound
    # Moving each weight by its radius cannot remove more regret than this.
    removable = 4 * radius.sum() * sum(table.spread for table in tables)
    if found.passed or tol is not None or bound is None or bound > removable:
        return found
    printed = np.maximum(np.concatenate([strategy.floats for strategy in profile]), 0)
    if next(_rounding_to(game, printed, radius), None) is not None:
        return Audit(found.certificate, True, (_ROUNDED, *found.findings))
    return found


def _rounding_to(game: Game, printed: Floats, radius: Floats) -> Iterator[Floats]:
    near = _equilibria_near(game, printed, radius)
    return (own for own in near if (np.abs(own - printed) <= radius * 1.000001).all())


def _equilibria_near(game: Game, printed: Floats, radius: Floats) -> Iterator[Floats]:
    """Yield those of the search's candidates that the checker passes.

    The search is in floats, so it meets a huge penalty in softer games first.
    """
    if isinstance(game, StrategicGame):
        for posed in (*map(game._paying, softened(game._tables)), game):
            for found in near_in_table(posed, printed, radius):
                near = tuple(map(as_mix, found))
                for profile in chain([near], () if posed is game else hardened(game, near)):
                    if (judged := judge(game, profile, None)).passed:
                        yield np.concatenate(judged.solution.strategies)
        return
    tree = game._tree
    allowed = trees.tree_tolerance(tree, None)
    for soft in (*(replace(tree, payoffs=own) for own in softened(tree.payoffs)), tree):
        for weights in near_in_tree(soft, printed, radius):
            if (passing := trees.judge(tree, weights, allowed)).passed:
                yield passing.solution._profile
