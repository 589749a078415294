"""Sequential equilibrium: give a solution its beliefs, and audit play that claims to be one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.errors import InputError
from regretless._io.answers import Answer, rounding_radius
from regretless._io.labels import quoted
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.exact import Numbers, as_numbers, from_fractions
from regretless.games._formats.keyed import decimal_places
from regretless.games._nash.checker.sequential import (
    MEASURE,
    Doubt,
    Gains,
    Position,
    doubts,
    refutes,
)
from regretless.games._nash.methods.trees.trembles import refutations, supporting
from regretless.games._trees.assessment import Assessment, Trembles, read_trembles
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.nodes import Node
from regretless.games._trees.tree import LONGEST_NAME, Tree

SHOWN_NODES = 100_000
"""The beliefs of a larger tree are left out of JSON and the view, unless they were asked for."""

_SAME_BELIEF = 1e-6
_MOST_NAMED = 20


def assessed(
    game: ExtensiveGame, solution: ExtensiveEquilibrium, tol: float | None, asked: bool = False
) -> ExtensiveEquilibrium:
    """Add the checker's finding under the solution's own trembles, or else under even ones."""
    later = partial(_assessment, game, replace(solution, _found=None), tol)
    shown = asked or (game.n_nodes <= SHOWN_NODES and not game._unbuilt)
    return replace(solution, _found=later, _shown=shown)


def _assessment(game: ExtensiveGame, own: ExtensiveEquilibrium, tol: float | None) -> Assessment:
    locked: Flags | None = None
    if own.locked:
        each = zip(own.infosets, map(set, own.locked), strict=True)
        locked = np.array([name in fixed for names, fixed in each for name in names])
    return assess(game._tree, own, tol, locked)


def assess(
    tree: Tree,
    own: ExtensiveEquilibrium,
    tol: float | None,
    locked: Flags | None = None,
    search: bool = False,
) -> Assessment:
    """Judge a solution of a tree, exactly if it has fractions. `search` looks for trembles."""
    profile = from_fractions(own.exact._flat()) if own.exact else Numbers(own._profile)
    position = Position(tree, profile, 0.0 if own.exact else tol, locked)
    trembles = own._trembles or Trembles.even(profile)
    found = position.gains(trembles)
    if search and own.subgame_perfect and not found.passed:
        tried = ((one, position.gains(one)) for one in supporting(position, doubts(position)))
        trembles, found = next((pair for pair in tried if pair[1].passed), (trembles, found))
    return position.assessment(trembles, found, own.subgame_perfect)


Stated = tuple[Trembles | None, Floats | None]
"""The trembles and the beliefs that an answer gives, if it does."""


def stated_in(answer: Answer, tree: Tree) -> Stated:
    """Read them. Trembles are only a hint, so those that do not fit are passed over."""
    own: Any = answer.solution
    if isinstance(own, ExtensiveEquilibrium):
        same = own._decisions.names == tree.decisions.names and own._assessment
        same = same if own._decisions.action_names == tree.decisions.action_names else None
        return (same.trembles, None) if same else (None, None)
    if not isinstance(own, Mapping) or "strategies" not in own:
        return None, None
    try:
        trembles = read_trembles(own, tree.decisions)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        trembles = None
    return trembles, None if own.get("beliefs") is None else _beliefs(own["beliefs"], tree)


def _beliefs(given: Any, tree: Tree) -> Floats:
    decisions, sets = tree.decisions, []
    counts = np.bincount(tree.infoset + 1, minlength=len(decisions.labels) + 1)[1:]
    for player, names in enumerate(decisions.by_player(decisions.names)):
        own = _pick(given, decisions.player_names, player)
        sets += [_pick(own, names, at) for at in range(len(names))]
    found = [np.empty(0)]
    for infoset, mix in enumerate(sets):
        what = f"The beliefs at {decisions.describe(infoset)}"
        if mix is None and counts[infoset] == 1:
            mix = [1]
        own = np.empty(0) if mix is None else as_numbers(mix, what).floats
        if own.shape != (counts[infoset],) or not (own.min() >= 0 and abs(own.sum() - 1) < 0.05):
            raise InputError(
                f"{what} must be {counts[infoset]:,} probabilities, one per node in the order of "
                "the file. Give beliefs by player and information set, or leave them out."
            )
        found.append(own)
    return np.concatenate(found)


def _pick(given: Any, names: tuple[str, ...], at: int) -> Any:
    if isinstance(given, Mapping):
        return given.get(names[at])
    return given[at] if isinstance(given, list | tuple) and len(given) == len(names) else None


def audit_sequential(
    tree: Tree,
    profiles: Iterable[Numbers],
    radius: float,
    stated: Stated,
    hints: Callable[[], list[Trembles]],
    tol: float | None,
) -> Audit:
    """Pass if trembles are found, and fail if it is proved that there are none.

    The first profile is the answer as written, where rounding may have moved `radius` of the paths.
    The others are equilibria that round to it. `hints` gives further trembles to try.
    """
    (hint, beliefs), profiles = stated, iter(profiles)
    written = Position(tree, next(profiles), tol)
    blur = _SAME_BELIEF if beliefs is None else _blur(beliefs)
    bounds: list[float] = []

    def holds(position: Position, candidates: Iterable[Trembles]) -> bool:
        for trembles in candidates:
            found = position.gains(trembles)
            own = found if position is written else written.gains(trembles)
            bounds.append(float(own.most.max(initial=0)))
            apart = 0.0 if beliefs is None else np.abs(found.beliefs - beliefs)
            if found.passed and not (position.judged[position.sets] & (apart > blur)).any():
                bounds[:] = bounds[-1:]
                return True
        return False

    def verdict(word: str, reason: str, *findings: Finding) -> Audit:
        bound = min(bounds)
        proof = Certificate(MEASURE, bound, "numerical" if bound else "exact")
        reason = reason.format(f"more than {format_bound(bound)}" if bound else "anything")
        passed, undecided = word == "Passed", word == "Undecided"
        return Audit(proof, passed, findings, undecided, f"{word}: {reason}")

    passing = (
        "the answer is sequential. Under beliefs that follow from trembles, nobody gains {} by "
        "changing the action at an information set, reached or not."
    )
    simple = [*filter(None, [hint]), Trembles.even(written.profile)]
    if holds(written, simple):
        return verdict("Passed", passing)
    # Rounding may have moved a gain by this much, so a refutation must exceed it.
    spreads = np.array([table.spread for table in tree.payoffs])[tree.owner]
    plain = doubts(written)
    slack = [own.blurred(radius, spreads[own.infoset]) for own in plain]
    if faults := tuple(_refuted(tree, slack)):
        return verdict(
            "Failed", "no consistent beliefs make this play optimal everywhere.", *faults
        )
    if beliefs is not None and (
        faults := _misbelief(written, plain, beliefs, blur, radius, spreads)
    ):
        return verdict(
            "Failed", "the answer is not sequential with the beliefs that it states.", *faults
        )
    if holds(written, chain(hints(), supporting(written, plain, beliefs))):
        return verdict("Passed", passing)
    for near in (Position(tree, profile, tol) for profile in profiles):
        if holds(near, chain(simple, hints(), supporting(near, doubts(near), beliefs))):
            note = Finding("The answer is a sequential equilibrium rounded to the digits shown.")
            return verdict("Passed", passing, note)
    advice = " If the answer is approximate, give --tol." * (tol is None)
    return verdict("Undecided", f"no trembles were found for this play, nor ruled out.{advice}")


def _blur(beliefs: Floats) -> float:
    return max(_SAME_BELIEF, 2 * rounding_radius(decimal_places(beliefs.tolist()), None))


def _refuted(tree: Tree, found: list[Doubt]) -> Iterator[Finding]:
    decisions = tree.decisions

    def switch(doubt: Doubt, weights: Floats) -> str:
        names = [quoted(decisions.action_names[doubt.infoset][a]) for a in np.flatnonzero(weights)]
        where = quoted(decisions.names[doubt.infoset], LONGEST_NAME)
        who = decisions.player_names[decisions.owner(doubt.infoset)]
        return f"{who} gains by switching to {' or '.join(names)} at {where}"

    for cases in islice(filter(refutes, refutations(found)), _MOST_NAMED):
        (doubt, weights), *others = cases
        message = f"Under any consistent beliefs, {', or '.join(switch(*own) for own in cases)}"
        if not others and np.count_nonzero(weights) == 1:
            action, infoset = int(weights.argmax()), doubt.infoset
            gain, who = doubt.gains[:, action].min(), decisions.owner(infoset)
            name = f"{decisions.names[infoset]}: {decisions.action_names[infoset][action]}"
            yield Finding(
                f"{message}: {gain:.3g} or more.", decisions.player_names[who], name, gain
            )
        else:
            yield Finding(f"{message}.")


def _misbelief(
    position: Position,
    found: list[Doubt],
    beliefs: Floats,
    blur: float,
    radius: float,
    spreads: Floats,
) -> tuple[Finding, ...]:
    """Name beliefs that break Bayes' rule, and sets at which the play is not best for them."""
    tree, faults = position.tree, []
    steps = position.steps(Trembles.even(position.profile))[1]
    logs, counts = position.down(steps), np.bincount(position.sets)
    gains: Gains = position.under(beliefs, position.rounding(steps))
    for doubt in found:
        here, where = doubt.infoset, tree.decisions.describe(doubt.infoset)
        due = np.zeros(beliefs.size)
        for members, total in zip(doubt.members, doubt.logs, strict=True):
            share = beliefs[members].sum() if len(doubt.members) > 1 else 1.0
            due[members] = share * np.exp(logs[members] - total)
        apart = np.abs(due - beliefs) * (position.sets == here)
        if apart[at := apart.argmax()] > blur * counts[here] + doubt.unsure(radius):
            node = ", ".join(Node(tree, int(position.nodes[at])).history)
            message = (
                f"At {where}, the node after {quoted(node, LONGEST_NAME)} has the belief "
                f"{beliefs[at]:.6g}, but consistency gives it {due[at]:.6g}."
            )
            faults.append(Finding(message))
        elif (
            gains.least[here]
            > gains.allowed[here] + 4 * (blur * counts[here] + radius) * spreads[here]
        ):
            message = f"At {where}, another action gains {gains.least[here]:.3g} by those beliefs."
            faults.append(Finding(message, gain=float(gains.least[here])))
    return tuple(faults[:_MOST_NAMED])
