"""Pair the methods for one equilibrium with the checker that judges them, for tables and trees."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from regretless._core.clock import running
from regretless._core.errors import InputError
from regretless._core.question import Proposer
from regretless._core.run import Run, Seed, Verdict
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.games._checkers import regret
from regretless.games._checkers.regret import Tolerance
from regretless.games._equilibrium import Equilibrium
from regretless.games._nash.checker.trees import judge, judge_exactly, judge_regularized
from regretless.games._nash.methods import newton, tables, trees
from regretless.games._nash.methods.lemke_howson import resolve_exactly
from regretless.games._nash.methods.trees.cfr import QUICK_NODES
from regretless.games._nash.methods.trees.subgames import Interim, Proposal, Task
from regretless.games._nash.sequential import assess
from regretless.games._softening import softened, softer_first, without_traces
from regretless.games._strategic import StrategicGame
from regretless.games._trees.assessment import Trembles
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.tree import Tree

TableMethod = Proposer[StrategicGame, newton.Proposal]


def search_table(
    run: Run, game: StrategicGame, tol: float | None, *, method: str, exact: bool, rng: Seed
) -> Verdict[Equilibrium]:
    """Return the best equilibrium of a table that the run finds."""
    if exact and len(game.shape) != 2:
        raise InputError(
            f"Exact answers need two players, and this game has {len(game.shape)}. With more, "
            "the probabilities can be irrational. Ask for a small tolerance instead."
        )
    methods = tables.methods_for(game, method)
    return run.search(
        game,
        map(_then_fractions, methods) if exact else methods,
        partial(_judge_fractions, game) if exact else partial(_judge_floats, game, tol=tol),
        start=lambda: tuple(map(np.ones, game.shape)),
        rng=rng,
    )


def _judge_floats(
    game: StrategicGame, proposal: newton.Proposal, tol: float | None = None
) -> Verdict[Equilibrium]:
    return regret.judge(game, tables.in_floats(proposal), tol)


def _judge_fractions(game: StrategicGame, proposal: newton.Proposal) -> Verdict[Equilibrium]:
    """Pass only fractions with no regret. Floats still count as the best answer so far."""
    fractions = [own for own in proposal if isinstance(own, Numbers)]
    verdict = regret.judge_exactly(game, fractions) if fractions else None
    return verdict or replace(_judge_floats(game, proposal), passed=False, final=False)


def _then_fractions(row: TableMethod) -> TableMethod:
    """Follow each good proposal with the fractions that it seems to stand for."""

    def propose(game: StrategicGame, rng: np.random.Generator) -> Iterator[newton.Proposal]:
        for proposal in row.run(game, rng):
            yield proposal
            rough = _judge_floats(game, proposal)
            if rough.passed and (fractions := resolve_exactly(game, rough.solution.strategies)):
                yield fractions

    return replace(row, run=propose)


def search_tree(
    run: Run,
    tree: Tree,
    allowed: Tolerance,
    *,
    method: str,
    exact: bool,
    temperature: float,
    rng: Seed,
    watched: bool,
    sequential: bool = False,
) -> Verdict[ExtensiveEquilibrium]:
    """Likewise for a tree with perfect recall. A `watched` search has more answers checked."""

    def posed(own: Tree, allowed: Tolerance) -> Task:
        goal, hopeless = _thresholds(own, allowed)
        task = Task(own, goal, exact, temperature, hopeless if watched else math.inf)
        task = replace(task, sequential=sequential, apart=allowed.total is None)
        return replace(task, patience=trees.patience(task)) if method == "auto" else task

    def methods(own: Task) -> Iterator[Proposer[Task, Proposal]]:
        suited = own is task or any(
            row.name == method and row.applies(own) for row in trees.METHODS
        )
        return trees.methods_for(own, method) if suited or method == "auto" else iter(())

    def sequel(soft: Task, proposal: Proposal) -> Iterator[Proposal] | None:
        verdict = _Referee(soft, replace(allowed, tables=soft.tree.payoffs)).assess(proposal)
        return without_traces(verdict.solution._profile) if verdict.passed else None

    task = posed(tree, allowed)
    softer = (
        posed(replace(tree, payoffs=soft), replace(allowed, tables=soft))
        for soft in (() if exact else softened(tree.payoffs))
    )
    if not any(row.applies(task) for row in trees.METHODS):
        raise InputError(
            "A temperature needs a zero-sum game of two players."
            if temperature
            else "A sequential equilibrium needs a tree of moderate size: in each subgame, up to "
            "10,000 moves of two players or 600 of more. Ask for a Nash equilibrium instead."
            if sequential and not exact
            else "Exact answers need perfect information, or two players and a tree of moderate "
            "size. Ask for a small tolerance instead."
        )

    referee, rows = _Referee(task, allowed), softer_first(task, softer, methods, sequel)
    best = run.search(
        task, rows, referee.assess, start=lambda: np.ones(tree.decisions.moves), rng=rng
    )
    return replace(best, passed=True) if best.solution in referee.reserves else best


class _Referee:
    """Hands each proposal to the checker that the task calls for."""

    def __init__(self, task: Task, allowed: Tolerance) -> None:
        self._task, self._allowed = task, allowed
        self.reserves: list[ExtensiveEquilibrium] = []
        """These met the tolerance, so each counts as solved if nothing better comes."""

    def assess(self, proposal: Proposal) -> Verdict[ExtensiveEquilibrium]:
        """An interim equilibrium is held in reserve while a sequential one is sought.

        In a large tree, or if the user chose the tolerance, it is enough to be subgame perfect.
        """
        if not isinstance(proposal, Interim):
            return self._with_trembles(proposal)
        with running(None):  # It may come just after the limit.
            verdict = self._with_trembles(proposal.weights)
        hasty = self._allowed.total is not None or self._task.tree.infoset.size > QUICK_NODES
        if verdict.passed and not (hasty and verdict.solution.subgame_perfect):
            self.reserves.append(verdict.solution)
            verdict = replace(verdict, passed=False)
        return replace(verdict, final=False)

    def _with_trembles(self, given: Floats | Numbers | Trembles) -> Verdict[ExtensiveEquilibrium]:
        if not isinstance(given, Trembles):
            verdict = self._verdict(given)
        else:
            verdict = self._verdict(given.limit)
            verdict = replace(verdict, solution=replace(verdict.solution, _trembles=given))
        if not self._task.sequential:
            return verdict
        with running(None):
            found = assess(self._task.tree, verdict.solution, self._allowed.total)
        return replace(verdict, passed=verdict.passed and found.sequential, final=False)

    def _verdict(self, proposal: Floats | Numbers) -> Verdict[ExtensiveEquilibrium]:
        tree, allowed = self._task.tree, self._allowed
        weights = proposal.floats if isinstance(proposal, Numbers) else proposal
        if self._task.temperature:
            return judge_regularized(tree, weights, allowed, self._task.temperature)
        if not self._task.exact:
            return judge(tree, weights, allowed)
        verdict = judge_exactly(tree, proposal) if isinstance(proposal, Numbers) else None
        return verdict or replace(judge(tree, weights, allowed), passed=False, final=False)


def _thresholds(tree: Tree, allowed: Tolerance) -> tuple[float, float]:
    """Return total regrets, in ranges, below which a profile passes and above which it fails."""
    varied = [table for table in tree.payoffs if table.spread]
    if allowed.total is not None:
        shares = [allowed.total / table.spread for table in varied]
        return min(shares, default=1.0), 2 * sum(shares)
    least = min((table.ordinary / table.spread for table in varied), default=math.inf)
    return min(allowed.relative * least, 1.0), 2 * allowed.relative * len(varied)
