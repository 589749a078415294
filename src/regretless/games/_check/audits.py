"""Audit profiles that have the game's shape, allowing for rounding, and merge the findings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from regretless._core.certificate import Audit, Finding
from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.games._check import rounding, tree_rounding
from regretless.games._check.completeness import missing_equilibria, missing_pure
from regretless.games._check.digits import radii
from regretless.games._checkers import audit, tree_audit, tree_regret
from regretless.games._checkers import regret as verdict
from regretless.games._checkers.regret import certificate, tolerance
from regretless.games._game import Game
from regretless.games._nash.methods.tables import hardened
from regretless.games._payoffs import LARGEST_PAYOFF
from regretless.games._softening import softened
from regretless.games._strategic import StrategicGame
from regretless.games._trees.simultaneous import as_tree

Profile = Sequence[Numbers]
"""A vector per player of a table; for a tree, one vector over all moves."""

_ENUMERATED = "our own enumeration, with which the list was compared, missed none"
_ROUNDED = Finding("The answer is an equilibrium rounded to the digits shown.")


@dataclass(frozen=True)
class Claim:
    """What an answer says of itself, beyond being an equilibrium."""

    pure: bool
    complete: bool
    tol: float | None
    decimals: int | None
    as_written: bool = False
    """The probabilities were read from a file, and still show their digits."""
    temperature: float = 0.0


def check_profiles(
    game: Game, profiles: Sequence[Profile], claim: Claim, time_limit: float | None = None
) -> Audit:
    """Audit each profile, and the list as a whole if it claims to be complete."""
    if not (profiles or claim.pure or claim.complete):
        raise InputError(
            "The answer lists no equilibria. To check that none is pure, use --concept pure "
            '(question="pure_nash").'
        )
    if claim.temperature:
        return _combined(_at_a_temperature(game, profiles, claim))
    tol = 0.0 if claim.pure and claim.tol is None else claim.tol
    slack = [radii(profile, claim.decimals, claim.as_written) for profile in profiles]
    audits = [_allowing_rounding(game, *pair, tol) for pair in zip(profiles, slack, strict=True)]
    if not isinstance(game, StrategicGame):
        return _combined(audits)
    if claim.pure:
        audits = [
            _failed_by(a, audit.mixing(game, p)) for a, p in zip(audits, profiles, strict=True)
        ]
    found = _combined(audits)
    if profiles and not claim.complete:
        return found
    if claim.pure:
        missing = missing_pure(game, profiles, time_limit)
    else:
        missing = missing_equilibria(game, profiles, slack, time_limit)
    found = replace(found, certificate=replace(found.certificate, assumes=_ENUMERATED))
    return _failed_by(found, missing)


def _at_a_temperature(game: Game, profiles: Sequence[Profile], claim: Claim) -> list[Audit]:
    if claim.pure or claim.complete:
        raise InputError("A temperature applies only to one mixed equilibrium. Leave it out.")
    if claim.temperature > LARGEST_PAYOFF:
        raise InputError("The temperature must be finite, and at most 1e290.")
    if isinstance(game, StrategicGame):
        tree, allowed = as_tree(game), tolerance(game, claim.tol)
    else:
        game._require_recall()
        tree, allowed = game._tree, tree_regret.tolerance(game._tree, claim.tol)
    audits = []
    for profile in profiles:
        radius = np.concatenate(radii(profile, claim.decimals, claim.as_written)).max(initial=0)
        weights = Numbers(np.concatenate([strategy.floats for strategy in profile]))
        audits.append(
            tree_audit.audit_regularized(tree, weights, allowed, claim.temperature, float(radius))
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
        found, tables = audit.audit(game, profile, tol, widest), game._tables
    else:
        game._require_recall()
        found, tables = tree_audit.audit(game._tree, profile[0], tol, widest), game._tree.payoffs
    bound = found.certificate.bound
    # Moving each weight by its radius cannot remove more regret than this.
    removable = 4 * radius.sum() * sum(table.spread for table in tables)
    if found.passed or tol is not None or bound is None or bound > removable:
        return found
    printed = np.maximum(np.concatenate([strategy.floats for strategy in profile]), 0)
    for witness in _equilibria_near(game, printed, radius):
        if (np.abs(witness - printed) <= radius * 1.000001).all():
            return Audit(found.certificate, True, (_ROUNDED, *found.findings))
    return found


def _equilibria_near(game: Game, printed: Floats, radius: Floats) -> Iterator[Floats]:
    """Yield those of the search's candidates that the checker passes.

    The search is in floats, so it meets a huge penalty in softer games first.
    """
    if isinstance(game, StrategicGame):
        for posed in (*map(game._paying, softened(game._tables)), game):
            for found in rounding.nearby_equilibria(posed, printed, radius):
                near = tuple(map(verdict.as_mix, found))
                for profile in chain([near], () if posed is game else hardened(game, near)):
                    if (judged := verdict.judge(game, profile, None)).passed:
                        yield np.concatenate(judged.solution.strategies)
        return
    tree = game._tree
    allowed = tree_regret.tolerance(tree, None)
    for soft in (*(replace(tree, payoffs=own) for own in softened(tree.payoffs)), tree):
        for weights in tree_rounding.nearby_equilibria(soft, printed, radius):
            if (passing := tree_regret.judge(tree, weights, allowed)).passed:
                yield passing.solution._profile
