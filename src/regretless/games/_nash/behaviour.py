"""Turn the equilibria of a tree's reduced table into behaviour strategies.

A mixed strategy fixes play wherever the player's own moves can lead (Kuhn 1953). Play elsewhere
cannot affect whether the profile is an equilibrium, so it is chosen to make it subgame perfect.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np

from regretless._core.clock import OutOfTime, checkpoint, within
from regretless._core.run import Run, Verdict
from regretless._numerics.exact import from_fractions
from regretless.games._equilibria import Equilibria
from regretless.games._equilibrium import Equilibrium
from regretless.games._nash.checker.lists import worst
from regretless.games._nash.checker.trees import judge, judge_exactly, tree_tolerance
from regretless.games._nash.methods.trees.subgames import Task, solve_by_parts
from regretless.games._nash.sequential import assess
from regretless.games._strategic import StrategicGame
from regretless.games._trees.assessment import Trembles
from regretless.games._trees.conversions import exact_cutter, exact_tables, pure_strategies
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.parts import Part, Vector
from regretless.games._trees.tree import Tree

Play = dict[int, tuple[Any, ...]]
"""Probabilities at some information sets: Fractions, or floats where they are irrational."""
Lister = Callable[[StrategicGame], Sequence[Equilibrium]]

_GRACE_SECONDS = 0.25
_SHOWN_NODES = 5000
"""In all the listed equilibria. Finding trembles can take a small integer program for each."""
_DEEPEST = 150
_ROUNDING = 1e-9


def on_tree(
    run: Run, tree: Tree, best: Verdict[Equilibria[Any]], equilibria_of: Lister
) -> Verdict[Equilibria[Any]]:
    """Restate a list for the tree. Equilibria that play alike are listed once."""
    table, completion = best.solution, _Completion(tree, equilibria_of)
    waiting = [(i, number) for number, own in enumerate(table.components) for i in own][::-1]
    judged: dict[Any, tuple[int, Verdict[ExtensiveEquilibrium]]] = {}

    def convert(thorough: bool) -> None:
        while waiting:
            checkpoint()
            index, component = waiting[-1]
            play = completion.play(table[index])
            if (key := tuple(play.items())) not in judged:
                judged[key] = component, completion.judged(play, thorough)
            waiting.pop()

    with run.spending():
        convert(thorough=True)
    whole = not waiting
    with suppress(OutOfTime), within(_GRACE_SECONDS):  # A limit leaves something to return.
        convert(thorough=False)
    kept = [(component, verdict) for component, verdict in judged.values() if verdict.passed]
    components: dict[int, list[int]] = {}
    for index, (component, _) in enumerate(kept):
        components.setdefault(component, []).append(index)
    whole &= len(kept) == len(judged)
    shown = len(kept) * tree.infoset.size <= _SHOWN_NODES
    solution = replace(
        table,
        equilibria=tuple(replace(verdict.solution, _shown=shown) for _, verdict in kept),
        components=tuple(map(tuple, components.values())),
        complete=table.complete and whole,
        examined_all=table.examined_all and whole,
    )
    certificate = worst([verdict.certificate for _, verdict in kept])
    assumes = (
        best.certificate.assumes if whole else "the list was cut short, so some may be missing"
    )
    return Verdict(solution, replace(certificate, assumes=assumes), solution.complete, 0.0)


class _Completion:
    def __init__(self, tree: Tree, equilibria_of: Lister) -> None:
        self._tree, self._equilibria_of, self._cutter = tree, equilibria_of, exact_cutter(tree)
        self._roots = np.flatnonzero(tree.links.subgame >= 0)
        self._subgame = cache(lambda root: self._cutter.cut(root, {}))
        self._plans = cache(lambda: _plans(self._subgame(0)[0]))
        self._equilibria = cache(lambda root: list(self._solve(self._subgame(root)[0])))
        self._perfect = cache(self._solve_backwards)
        self._completed = cache(self._complete)

    def play(self, equilibrium: Equilibrium) -> Play:
        """Return what an equilibrium of the reduced table says about play."""
        part, mixes = self._subgame(0)[0], (equilibrium.exact or equilibrium).strategies
        return _behaviour(part, self._plans(), [mixes[player] for player in part.movers])

    def judged(self, play: Play, thorough: bool) -> Verdict[ExtensiveEquilibrium]:
        """Fill in the other sets, and hand the profile to the checker."""
        tree, part = self._tree, self._subgame(0)[0]
        if thorough and tree.subgames > 1:
            whole = self._completed(0, tuple(play.items())) if tree.depth <= _DEEPEST else None
            play = self._perfect() | play if whole is None else whole
        if len(play) < len(part.infosets):  # Any action would do, but a best one is natural.
            best = zip(
                part.infosets, part.spans, part.best_replies(_on(part, play))[0], strict=True
            )
            play = {here: tuple(int(a == move) for a in span) for here, span, move in best} | play
        profile = _filled(play, range(len(tree.decisions.labels)), tree.decisions.sizes.tolist())
        exact = not any(isinstance(own, float) for own in profile)
        verdict = judge_exactly(tree, from_fractions(profile)) if exact else None
        verdict = verdict or judge(tree, np.array(profile, np.float64), tree_tolerance(tree, None))
        later = partial(assess, tree, verdict.solution, None, search=True)
        return replace(verdict, solution=replace(verdict.solution, _found=later))

    def _solve(self, part: Part) -> Iterator[Play]:
        plans = _plans(part)
        tables = list(exact_tables(part, plans, list(map(len, plans))))
        for one in self._equilibria_of(StrategicGame([tables[player] for player in part.movers])):
            yield _behaviour(part, plans, (one.exact or one).strategies)
        checkpoint()  # A list that the limit cut short must not be taken for all.

    def _solve_backwards(self) -> Play:
        """Return a subgame-perfect equilibrium of each subgame but the whole game."""
        inner = {here for root in self._inside(0) for here in self._subgame(root)[0].infosets}

        def search(part: Part) -> Iterator[Vector]:
            plays = self._solve(part) if part.infosets[0] in inner else iter([Play()])
            return (_on(part, play) for play in plays)

        for found in solve_by_parts(Task(self._tree, exact=True), search, exact=True):
            if isinstance(found, Trembles):
                play = found.limit.fractions()
                return {here: tuple(play[self._tree.decisions.span(here)]) for here in inner}
        return {}

    def _inside(self, root: int) -> Iterator[int]:
        """Yield the roots of the largest subgames within one."""
        node, end = root + 1, self._subgame(root)[1]
        while (at := self._roots.searchsorted(node)) < self._roots.size and self._roots[at] < end:
            yield (start := int(self._roots[at]))
            node = self._subgame(start)[1]

    def _complete(self, root: int, given: tuple[tuple[int, Any], ...]) -> Play | None:
        """Extend play in a subgame to a subgame-perfect equilibrium of it, if one is found.

        A player whose own moves lead away from the subgame is free in it, and tries the strategies
        of its equilibria. The sets that those leave open concern only smaller subgames.
        """
        part, fixed = self._subgame(root)[0], dict(given)
        sets = list(zip(part.infosets, part.owners, strict=True))
        bound = {owner for here, owner in sets if here in fixed}
        free = [here for here, owner in sets if owner not in bound]
        tried = set()
        for candidate in self._candidates(root) if free else [{}]:
            checkpoint()
            play = fixed | {here: candidate[here] for here in free if here in candidate}
            if (key := tuple(play.items())) in tried:
                continue
            tried.add(key)
            if root and not _is_equilibrium(part, play):
                continue
            for start in self._inside(root):
                inner = self._subgame(start)[0].infosets
                known = tuple((here, play[here]) for here in inner if here in play)
                if (rest := self._completed(start, known)) is None:
                    break
                play |= rest
            else:
                return play
        return None

    def _candidates(self, root: int) -> Iterator[Play]:
        part, perfect = self._subgame(root)[0], self._perfect()
        yield _from_plan(part, part.plan(_on(part, perfect)))
        yield from self._equilibria(root)


def _plans(part: Part) -> list[list[tuple[int, ...]]]:
    return [list(pure_strategies(part, mover)) for mover in range(len(part.movers))]


def _behaviour(
    part: Part, plans: Sequence[Sequence[tuple[int, ...]]], mixes: Sequence[Any]
) -> Play:
    """Turn each mover's mix of pure strategies into play that reaches every node as often."""
    weights: Vector = [0] * part.size
    for own, mix in zip(plans, mixes, strict=True):
        for moves, weight in zip(own, mix, strict=True):
            for move in moves if weight else ():
                weights[move] += weight
    return _from_plan(part, weights)


def _from_plan(part: Part, weights: Vector) -> Play:
    """Normalise the weight of each move, at the sets that have any."""
    return {
        here: tuple(weights[move] * Fraction(1) / total for move in span)
        for here, span in zip(part.infosets, part.spans, strict=True)
        if (total := sum(weights[span.start : span.stop]))
    }


def _filled(play: Play, infosets: Sequence[int], sizes: Sequence[int]) -> Vector:
    """Return a probability per move. Where play is not given, it is the first action."""
    pairs = zip(infosets, sizes, strict=True)
    return [own for here, size in pairs for own in play.get(here) or (1, *[0] * (size - 1))]


def _on(part: Part, play: Play) -> Vector:
    return _filled(play, part.infosets, list(map(len, part.spans)))


def _is_equilibrium(part: Part, play: Play) -> bool:
    regret = part.regret(_on(part, play))
    if isinstance(regret, float):
        return bool(regret <= _ROUNDING * max(abs(own) for row in part.payoffs for own in row))
    return not regret
