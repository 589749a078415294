"""Judge strategies for a tree, and say who could gain how much and where."""

import numpy as np

from regretless._core.certificate import Audit, Finding, format_bound
from regretless._io.labels import quoted
from regretless._numerics.exact import Numbers
from regretless.games._checkers.audit import (
    NO_BOUND,
    audit_of,
    gain_of,
    malformed,
    without_negatives,
)
from regretless.games._checkers.regret import Regret, Tolerance, certificate
from regretless.games._checkers.tree_regret import float_standing, standing, tolerance
from regretless.games._trees.tree import Tree

_MOST_FAULTS = 20


def audit(tree: Tree, profile: Numbers, tol: float | None, radius: float = 0.0) -> Audit:
    """Check that each information set has probabilities, then bound the regret."""
    if faults := _faults(tree, profile, radius):
        return Audit(NO_BOUND, False, faults)
    allowed = tolerance(tree, tol)
    found = standing(tree, without_negatives(profile), allowed)
    result = audit_of(found.regrets, allowed, lambda _, regret: _deviation(tree, regret))
    if result.passed and not allowed.admits(found.regrets, found.worst_subgame):
        note = Finding("It is not subgame perfect: a player could gain in a part seldom reached.")
        return Audit(result.certificate, True, (*result.findings, note))
    return result


def audit_regularized(
    tree: Tree, profile: Numbers, allowed: Tolerance, temperature: float, radius: float
) -> Audit:
    """Apply the tolerance at the temperature. The certificate stays that of the game itself."""
    if faults := _faults(tree, profile, radius):
        return Audit(NO_BOUND, False, faults)
    weights = without_negatives(profile).floats
    soft = float_standing(tree, weights, temperature).regrets
    passed = allowed.admits(soft)
    where = f"At temperature {temperature:g}"
    findings = [
        Finding(f"{where}, total regret is at most {format_bound(certificate(soft).bound or 0)}.")
    ]
    for who, regret in zip(tree.decisions.player_names, soft, strict=True):
        if regret.least and not passed:
            gain, amount = gain_of(regret)
            findings.append(Finding(f"{where}, {who} could gain {amount}.", who, None, gain))
    return Audit(certificate(float_standing(tree, weights).regrets), passed, tuple(findings))


def _faults(tree: Tree, profile: Numbers, radius: float) -> tuple[Finding, ...]:
    decisions, floats = tree.decisions, profile.floats
    with np.errstate(invalid="ignore"):
        sound = np.abs(decisions.totals(floats) - 1) + decisions.totals(np.abs(floats) - floats)
    faults = []
    for infoset in np.flatnonzero(~(sound < 1e-12)).tolist():
        weights, actions = profile[decisions.span(infoset)], decisions.action_names[infoset]
        player = decisions.player_names[decisions.owner(infoset)]
        where = f" at {quoted(decisions.names[infoset])}"
        if fault := malformed(player, weights, actions, radius, where):
            faults.append(fault)
        if len(faults) == _MOST_FAULTS:
            break
    return tuple(faults)


def _deviation(tree: Tree, regret: Regret) -> Finding:
    decisions = tree.decisions
    infoset = int(np.searchsorted(decisions.first_move, regret.best_reply, side="right")) - 1
    who, name = decisions.player_names[decisions.owner(infoset)], decisions.names[infoset]
    action = decisions.action_names[infoset][regret.best_reply - decisions.span(infoset).start]
    gain, amount = gain_of(regret)
    message = f'{who} could gain {amount}, above all by switching to "{action}" at "{name}".'
    return Finding(message, who, f"{name}: {action}", gain)
