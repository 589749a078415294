"""Search for an equilibrium of a range game or of a built-in tree's twin, and audit one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.errors import InputError
from regretless._core.question import choose
from regretless._core.run import Run, Verdict
from regretless._core.view import Shown, View
from regretless._io.answers import Answer
from regretless._numerics.arrays import Flags, aligned, frozen
from regretless._numerics.parallel import cores
from regretless.games._checkers.ranges import NO_LOCKS, RangeRegret, range_regrets
from regretless.games._checkers.regret import certificate
from regretless.games._nash.checker.deviations import NO_BOUND, gain_of
from regretless.games._nash.checker.trees import RELATIVE_TOLERANCE
from regretless.games._nash.locks import measured, where_free
from regretless.games._nash.methods.ranges import METHODS, Task
from regretless.games._ranges.equilibrium import RangeEquilibrium
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.lines import Line, follow, follow_one
from regretless.games._ranges.play import Play, play_at
from regretless.games._ranges.policies import Given, describe, read_play, situation
from regretless.games._ranges.public import PublicTree
from regretless.games._ranges.twins import Twin
from regretless.games._trees.equilibrium import ExtensiveEquilibrium

_CHECK_SECONDS_PER_CELL = 3e-8
_FLOOR = 1e-7
"""The share of the payoff range below which single precision makes progress unsure."""
_SAME = 1e-5


def search_ranges(
    run: Run, game: RangeGame, tol: float | None, method: str, lock: Any, watched: bool
) -> Verdict[RangeEquilibrium]:
    """Return the mean strategy once the checker passes it, or else when the search ends."""
    methods, goal = choose(METHODS, method), game._tolerance(tol)
    fixed = None if lock is None else _read_lock(game, lock)
    tree = fixed.tree if fixed else game._public
    game._require_memory(tree, 2)
    locked, lines, mean = NO_LOCKS, tuple[str, ...](), aligned(tree.boards.cells)
    if fixed and fixed.known is not None:
        locked, run.notes = fixed.known, (*run.notes, *fixed.notes)
        lines = tuple(dict.fromkeys(map(partial(_in_full, tree), fixed.lines)))
        mean[locked] = fixed.profile[locked]
    floor = _FLOOR * game._spread
    task = Task(game, tree, mean, np.flatnonzero(locked), max(goal, floor), watched)

    def judge(_: None) -> Verdict[RangeEquilibrium]:
        found = range_regrets(game, tree, mean, locked)
        proof = measured(certificate(found), game) if fixed else certificate(found)
        task.checked.append(bound := proof.bound or 0.0)
        solution = RangeEquilibrium(
            tree, mean, tuple(own.payoff for own in found), lines, game._line
        )
        return Verdict(
            solution, proof, bound <= goal, bound, sum(own.least for own in found) <= floor
        )

    cells = tree.boards.cells * len(tree.symmetries)
    checking, left = _CHECK_SECONDS_PER_CELL * cells / min(cores(), 2), run.left()
    share = max(0.5, 1 - checking / left) if left else 1.0
    best = run.search(task, methods, judge, start=lambda: None, share=share, in_place=True)
    frozen(mean)
    return best


def search_twin(
    run: Run, twin: Twin, tol: float | None, watched: bool
) -> Verdict[ExtensiveEquilibrium]:
    """Solve a built-in tree without building it. Its only subgame is the whole game."""
    goal = RELATIVE_TOLERANCE * twin.payoff_range if tol is None else tol
    best: Verdict[Any] = search_ranges(run, twin.game, goal, "auto", None, watched)
    decisions, cells, _ = twin.listing
    profile = frozen(decisions.normalised(best.solution._profile[cells].astype(np.float64)))
    found = ExtensiveEquilibrium(decisions, profile, best.solution.payoffs, best.passed)
    return replace(best, solution=found)


def _in_full(tree: PublicTree, line: Line) -> str:
    first, *others = follow(tree, line)
    return (
        (line if isinstance(line, str) else " ".join(map(str, line)))
        if others
        else tree.spelled(first)
    )


def _read_lock(game: RangeGame, lock: Any) -> Given:
    fixed = read_play(game, lock, "lock")
    if fixed.known is None:
        raise InputError(
            f"{fixed.source} fixes all play, so nothing is left to solve. Keep only the lines to "
            "hold fixed. For the best response to a whole strategy, use --against."
        )
    if not fixed.lines:
        raise InputError(f"{fixed.source} fixes no play in this game. Add some, or leave it out.")
    return fixed


def audit_ranges(
    game: RangeGame, answer: Answer, tol: float | None, lock: Any, decimal: str | None
) -> Audit:
    """Bound a whole profile's regret, and say where most of it arises."""
    fixed = None if lock is None else _read_lock(game, lock)
    with answer.reading():
        play = read_play(game, answer, "answer", decimal)
        play.require(0, 1)
    locked = NO_LOCKS
    if fixed and fixed.known is not None:
        play, locked = play.unmerged(), fixed.known
        if fault := _departure(play, fixed, locked):
            conclusion = "Failed: the answer departs from the lock."
            return Audit(measured(NO_BOUND, game), False, (fault,), _conclusion=conclusion)
    found = range_regrets(game, play.tree, play.profile, locked, rounded=play.known is not None)
    proof = measured(certificate(found), game) if fixed else certificate(found)
    audit = audit_of(game, play, dict(enumerate(found)), proof, tol)
    if untrue := _untrue(game, play, answer.solution, found):
        conclusion = "Failed: the answer misreports its own strategies, which are under packed."
        return replace(audit, passed=False, findings=(untrue,), _conclusion=conclusion)
    gains = f"add up to at most {format_bound(proof.bound or 0.0)}{where_free(game) * bool(fixed)}"
    advice = "" if audit or tol is not None else " To accept a rougher answer, give --tol."
    verdict = "Passed" if audit else "Failed"
    conclusion = f"{verdict}: as written, the players' gains from deviating alone {gains}.{advice}"
    return replace(audit, _conclusion=conclusion)


def _untrue(game: RangeGame, play: Given, stated: Any, found: list[RangeRegret]) -> Finding | None:
    """Compare the readable part of a saved solution with what its strategies give."""
    if not (isinstance(stated, Mapping) and "packed" in stated):
        return None
    apart = sum(abs(float(x) - own.payoff) for x, own in zip(stated["payoffs"], found, strict=True))
    if apart > _SAME * game._spread + game._blur:
        true = " and ".join(f"{own.payoff:.6g}" for own in found)
        return Finding(
            f"The answer states the payoffs {stated['payoffs']}, but they are {true} in this game."
        )
    with suppress(InputError, LookupError, TypeError, ValueError):
        if "play" not in stated:
            return None
        shown = play_at(play.tree, play.profile, follow_one(play.tree, stated["play"]["line"]))
        if np.allclose(shown.probabilities, stated["play"]["probabilities"], atol=_SAME):
            return None
    return Finding("The probabilities under play were changed. To change play, edit a .csv answer.")


def audit_of(
    game: RangeGame,
    play: Given,
    found: dict[int, RangeRegret],
    proof: Certificate,
    tol: float | None,
) -> Audit:
    """Apply the tolerance to some players' regrets, and show the line that was asked for."""
    passed = (proof.bound or 0.0) <= game._tolerance(tol)
    each = (_deviation(play.tree, *own) for own in found.items() if own[1].least and not passed)
    audit = Audit(proof, passed, (*each, *map(Finding, play.notes)), _problem=game)
    if game._line is None:
        return audit
    shown = play_at(play.tree, play.profile, follow_one(play.tree, game._line))
    return replace(audit, _problem=_Showing(game, shown), _body=shown._tables())


@dataclass(frozen=True)
class _Showing(Shown):
    game: RangeGame
    play: Play

    def _view(self) -> View:
        return replace(self.play._view(), title=self.game.title, about=self.game._about)


def _deviation(tree: PublicTree, player: int, regret: RangeRegret) -> Finding:
    node, board, kind = regret.where
    line, action = (
        tree.spelled(tree.path_to(node, board)),
        tree.menus[tree.menu[node]][regret.best_reply],
    )
    who, (gain, amount) = tree.players[player], gain_of(regret)
    where = situation(tree, player, line, kind)
    message = f'{who} could gain {amount}, above all by switching to "{action}" with {where}.'
    return Finding(
        message, who, f"{tree.types[player][kind]} {line}".rstrip() + f": {action}", gain
    )


def _departure(play: Given, fixed: Given, locked: Flags) -> Finding | None:
    tree = fixed.tree
    for path in (path for line in fixed.lines for path in follow(tree, line)):
        node, board, _ = path[-1]
        player = int(tree.owner[node])
        apart = np.abs(
            tree.mixes(play.profile, node, board) - tree.mixes(fixed.profile, node, board)
        )
        counts = (
            locked[tree.positions(node, board)[0]] & tree.unblocked(player, np.array([board]))[0]
        )
        if (kinds := np.flatnonzero(counts & (apart.max(axis=0) > _SAME))).size:
            where = describe(tree, player, tree.spelled(path), kinds[0])
            return Finding(f"The play of {where} differs from the lock.", tree.players[player])
    return None
