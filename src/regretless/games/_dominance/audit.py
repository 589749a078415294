"""Replay somebody's eliminations, and look for any that they missed."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import groupby

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._io.answers import Answer
from regretless._io.labels import counted, listed, quoted
from regretless._numerics.exact import from_fractions
from regretless.games._checkers.dominance import Standing, Weights
from regretless.games._dominance.checker import MEASURE, Stage
from regretless.games._dominance.methods import examined
from regretless.games._dominance.model import Claim, Rule, read_claim
from regretless.games._dominance.view import mix_in_words
from regretless.games._game import Game, as_table
from regretless.games._trees.conversions import MAX_CELLS

_MOST_FINDINGS = 20
_SUM_TOLERANCE = Fraction(1, 50)


def check(
    game: Game,
    answer: Answer,
    *,
    tol: float | None,
    weak: bool | None = None,
    pure: bool | None = None,
    rounds: int | None = None,
    max_cells: int = MAX_CELLS,
) -> Audit:
    """Check every step exactly, and that none is missing. Our JSON brings its own rule."""
    table = as_table(game, max_cells)
    with answer.reading():
        claim = read_claim(table, answer)
    rule = Rule.of(
        claim.terms.get("weak", False) if weak is None else weak,
        claim.terms.get("pure", False) if pure is None else pure,
        claim.terms.get("rounds") if rounds is None else rounds,
    )
    stage, faults = _replayed(Stage.first(table, rule), claim)
    if faults := faults or list(_mislisted(stage, claim)):
        said = f"Failed: this is not the removal of every action that is {rule.words}."
        findings = tuple(map(Finding, faults[:_MOST_FINDINGS]))
        unbounded = Certificate(MEASURE, None, "none")
        return Audit(unbounded, False, findings, _conclusion=said, _problem=table)
    end = f"in {counted(rule.rounds, 'round')} no other is" if rule.rounds else "no other is"
    said = f"Passed: each action removed is {rule.words}, and {end} (checked exactly)."
    if rule.weak and not rule.rounds:
        said += " Another order may leave other actions."
    return Audit(stage.certificate, stage.complete, _conclusion=said, _problem=table)


def _replayed(stage: Stage, claim: Claim) -> tuple[Stage, list[str]]:
    """Any order will do, unless the rounds are limited. Each must then remove all that it can."""
    limit = stage.rule.rounds
    for number, steps in groupby(sorted(claim.steps), key=lambda step: step[0]):
        if limit and stage.rounds == limit:
            return stage, [f"The answer goes on after {counted(limit, 'round')}."]
        standings = stage.standings()
        faults = [
            f"Round {number}: {fault}"
            for step in steps
            if (fault := _fault(stage, standings[step[1]], *step[1:], claim.steps[step]))
        ]
        if faults:
            return stage, faults
        before, stage = stage, stage.after(standings)
        if limit:
            removed = {(step.player, step.action) for step in stage.steps}
            stage, faults = _missed(before, removed, f"in round {number}")
            if faults:
                return stage, faults
    if stage.complete:
        return stage, []
    return _missed(stage, set(), "in what is left")


def _missed(stage: Stage, known: set[tuple[str, str]], where: str) -> tuple[Stage, list[str]]:
    after = stage.after(examined(stage))
    return after, [
        f"{quoted(step.action)} of {step.player} is kept, but {mix_in_words(step.by)} "
        f"dominates it {where}."
        for step in after.steps[len(stage.steps) :]
        if (step.player, step.action) not in known
    ]


def _fault(
    stage: Stage, standing: Standing, player: int, action: int, by: Mapping[int, Fraction]
) -> str:
    """Offer one step to the checker, and say why it was refused."""
    names, who = stage.game._action_names[player], stage.game._player_names[player]
    alive, by = stage.alive[player], {rival: weight for rival, weight in by.items() if weight}
    subject = f"{quoted(names[action])} of {who}"
    if gone := [names[one] for one in (action, *by) if one not in alive]:
        return f"the step for {subject} uses {listed(gone)}, which an earlier round removed."
    if abs((total := sum(by.values(), Fraction(0))) - 1) > _SUM_TOLERANCE:
        return f"the weights in the mix for {subject} do not add up to 1."
    if stage.rule.pure and len(by) > 1:
        return f"{subject} is removed by a mix, and only single actions may dominate."
    at = int(np.searchsorted(alive, action))
    weights = from_fractions([weight / total for weight in by.values()]).integers()[0]
    mix = Weights(np.searchsorted(alive, list(by)), weights)
    standing.offer_mix(at, mix)
    if at in standing.beaten:
        return ""
    signs = standing.compared(at, mix)
    lead = f"{mix_in_words({names[rival]: by[rival] for rival in by})} does not dominate {subject}"
    if not signs.any():
        return f"{lead}: it never pays more."
    others = [i for i in range(len(stage.alive)) if i != player]
    cell = np.unravel_index(signs.argmin(), [stage.alive[i].size for i in others])
    moves = (
        stage.game._action_names[i][stage.alive[i][a]] for i, a in zip(others, cell, strict=True)
    )
    where = f" against {listed(moves)}" * bool(others)
    if signs.min() < 0:
        return f"{lead}: it pays less{where}."
    return f"{lead} strictly: it pays the same{where}. For weak dominance, give --weak (weak=True)."


def _mislisted(stage: Stage, claim: Claim) -> Iterator[str]:
    left = {(player, a) for player, own in enumerate(stage.alive) for a in own.tolist()}
    for player, action in sorted(() if claim.surviving is None else left ^ claim.surviving):
        subject = f"{quoted(stage.game._action_names[player][action])} of "
        fault = "neither removed nor" if (player, action) in left else "both removed and"
        yield f"{subject}{stage.game._player_names[player]} is {fault} listed as surviving."
