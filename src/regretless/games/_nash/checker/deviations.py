"""Judge a profile from anywhere, and say who could gain how much by which deviation."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._io.labels import quoted
from regretless._numerics.exact import Numbers
from regretless.games._checkers.regret import (
    MEASURE,
    Regret,
    Tolerance,
    certificate,
    regrets,
    tolerance,
)
from regretless.games._nash.checker.trees import regrets_in_floats, tree_regrets, tree_tolerance
from regretless.games._strategic import StrategicGame
from regretless.games._trees.tree import LONGEST_NAME, Decisions, Tree

NO_BOUND = Certificate(MEASURE, None, "none")

# Single-precision tools miss a total of 1 by this much, and LP solvers dip this far below 0.
_SUM_SLACK = 1e-6
_SIGN_SLACK = 1e-9


def malformed(
    name: str, weights: Numbers, actions: Sequence[str], radius: float, where: str = ""
) -> Finding | None:
    """Say why the weights are not probabilities. Each may have been rounded by `radius`."""
    floats = weights.floats
    bad = np.flatnonzero(~((floats >= -_SIGN_SLACK) & (floats <= 1 + _SUM_SLACK)))
    if bad.size:
        found = f'gives "{actions[bad[0]]}" the probability {floats[bad[0]]:.6g}'
        return Finding(f"{name} {found}{where}; it must lie between 0 and 1.", name)
    total = math.fsum(floats.tolist())
    if total <= 0 or abs(total - 1) > _SUM_SLACK + min(radius * floats.size, 0.1):
        return Finding(f"The probabilities of {name}{where} add up to {total:.9g}, not 1.", name)
    return None


def without_negatives(weights: Numbers) -> Numbers:
    """Count probabilities that are negative by rounding as 0."""
    negative = np.signbit(weights.floats)
    if not negative.any():
        return weights
    source = None if weights.source is None else np.where(negative, 0, weights.fractions())
    return Numbers(np.where(negative, 0.0, weights.floats), source)


def audit_table(
    game: StrategicGame, profile: Sequence[Numbers], tol: float | None, radius: float = 0.0
) -> Audit:
    """Check that the strategies are probabilities, then bound their regret."""
    described = zip(game._player_names, profile, game._action_names, strict=True)
    if faults := tuple(filter(None, (malformed(*each, radius) for each in described))):
        return Audit(NO_BOUND, False, faults)
    allowed = tolerance(game, tol)
    found = regrets(game, list(map(without_negatives, profile)), allowed)
    return audit_of(found, allowed, partial(table_deviation, game))


def audit_of(
    found: Sequence[Regret], allowed: Tolerance, deviation: Callable[[int, Regret], Finding]
) -> Audit:
    """Apply the tolerance, and describe each regret that is worth a mention."""
    passed = allowed.admits(found)
    findings = (
        deviation(player, regret)
        for player, (table, regret) in enumerate(zip(allowed.tables, found, strict=True))
        if not allowed.by_default(table, regret, regret.most)
        or (regret.most and not passed and allowed.total is not None)
    )
    return Audit(certificate(found), passed, tuple(findings))


def gain_of(regret: Regret) -> tuple[float, str]:
    """Return a regret as one number and in words, which admit it if rounding leaves it in doubt."""
    gain = (regret.least + regret.most) / 2 if regret.least else regret.most
    return gain, f"{gain:.6g}" if regret.least else f"up to {gain:.3g}"


def table_deviation(game: StrategicGame, player: int, regret: Regret) -> Finding:
    """Name a player's best action."""
    who, action = game._player_names[player], game._action_names[player][regret.best_reply]
    gain, amount = gain_of(regret)
    return Finding(f'{who} could gain {amount} by switching to "{action}".', who, action, gain)


def mixing(game: StrategicGame, profile: Sequence[Numbers]) -> tuple[Finding, ...]:
    """Name the players whose strategies are not pure."""
    used = (int(np.count_nonzero(strategy.floats > 0)) for strategy in profile)
    return tuple(
        Finding(f"{who} mixes {count} actions, so the profile is not pure.", who)
        for who, count in zip(game._player_names, used, strict=True)
        if count > 1
    )


_MOST_FAULTS = 20


def audit_tree(tree: Tree, profile: Numbers, tol: float | None, radius: float = 0.0) -> Audit:
    """Check that each information set has probabilities, then bound the regret."""
    if faults := faults_in(tree.decisions, profile, radius):
        return Audit(NO_BOUND, False, faults)
    allowed = tree_tolerance(tree, tol)
    found = tree_regrets(tree, without_negatives(profile), allowed)
    result = audit_of(found.regrets, allowed, partial(tree_deviation, tree))
    if result.passed and not allowed.admits(found.regrets, found.worst_subgame):
        note = Finding("It is not subgame perfect: a player could gain in a part seldom reached.")
        return Audit(result.certificate, True, (*result.findings, note))
    return result


def audit_regularized(
    tree: Tree, profile: Numbers, allowed: Tolerance, temperature: float, radius: float
) -> Audit:
    """Apply the tolerance at the temperature. The certificate stays that of the game itself."""
    if faults := faults_in(tree.decisions, profile, radius):
        return Audit(NO_BOUND, False, faults)
    weights = without_negatives(profile).floats
    soft = regrets_in_floats(tree, weights, temperature).regrets
    passed = allowed.admits(soft)
    where = f"At temperature {temperature:g}"
    findings = [
        Finding(f"{where}, total regret is at most {format_bound(certificate(soft).bound or 0)}.")
    ]
    for who, regret in zip(tree.decisions.player_names, soft, strict=True):
        if regret.least and not passed:
            gain, amount = gain_of(regret)
            findings.append(Finding(f"{where}, {who} could gain {amount}.", who, None, gain))
    return Audit(certificate(regrets_in_floats(tree, weights).regrets), passed, tuple(findings))


def faults_in(
    decisions: Decisions, profile: Numbers, radius: float, named: bool = True
) -> tuple[Finding, ...]:
    """Say where the weights are not probabilities. A table's information sets are not `named`."""
    floats = profile.floats
    with np.errstate(invalid="ignore"):
        sound = np.abs(decisions.totals(floats) - 1) + decisions.totals(np.abs(floats) - floats)
    faults = []
    for infoset in np.flatnonzero(~(sound < 1e-12)).tolist():
        weights, actions = profile[decisions.span(infoset)], decisions.action_names[infoset]
        player = decisions.player_names[decisions.owner(infoset)]
        where = f" at {quoted(decisions.names[infoset], LONGEST_NAME)}" * named
        if fault := malformed(player, weights, actions, radius, where):
            faults.append(fault)
        if len(faults) == _MOST_FAULTS:
            break
    return tuple(faults)


def tree_deviation(tree: Tree, player: int, regret: Regret) -> Finding:
    """Name the move that would gain a player the most."""
    decisions = tree.decisions
    infoset = int(np.searchsorted(decisions.first_move, regret.best_reply, side="right")) - 1
    who, name = decisions.player_names[player], decisions.names[infoset]
    action = decisions.action_names[infoset][regret.best_reply - decisions.span(infoset).start]
    gain, amount = gain_of(regret)
    message = f'{who} could gain {amount}, above all by switching to "{action}" at "{name}".'
    return Finding(message, who, f"{name}: {action}", gain)
