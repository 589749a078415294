"""Move an equilibrium of a table off weakly dominated actions.

A dominated action is never better than some mix of undominated ones. So an equilibrium of the game
without some dominated actions is one of the whole game, and one without any always exists.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from regretless._core.run import Verdict
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.exact import Numbers, from_fractions
from regretless.games._checkers.dominance import Choices, Standing
from regretless.games._checkers.regret import judge, judge_exactly
from regretless.games._dominated import Allowance, settle
from regretless.games._equilibrium import Equilibrium
from regretless.games._payoffs import centre
from regretless.games._strategic import StrategicGame

Found = Verdict[Equilibrium]
Search = Callable[[StrategicGame], Found]

_TRACE = 1e-9
_LAZY_PASSES = 2


class Dominated:
    """What is known of a table's weakly dominated actions. It grows as profiles are examined."""

    def __init__(self, game: StrategicGame, allowance: Allowance | None = None) -> None:
        self._allowance = allowance or Allowance()
        self.standings = [Standing(Choices(game, i), weak=True) for i in range(len(game.shape))]

    def avoided_by(self, profile: Sequence[Numbers]) -> bool:
        """Whether every action that has any weight is proved to be undominated."""
        mixes, avoided = [strategy.floats for strategy in profile], True
        for player, standing in enumerate(self.standings):
            others = mixes[:player] + mixes[player + 1 :]
            belief = reduce(np.multiply.outer, others, np.ones(1)).ravel()
            settle(standing, used := support(profile[player]), belief, self._allowance)
            avoided &= all(action in standing.safe for action in used.tolist())
        return avoided

    def rest(self, *, thorough: bool) -> list[Indices]:
        """Return the actions not known to be dominated, after a quick search or a complete one."""
        kept = []
        for standing in self.standings:
            actions = np.arange(len(standing.floats))
            if thorough:
                settle(standing, actions, None, self._allowance)
            else:
                standing.scan_cells(standing.open(actions))
                standing.scan_rivals(standing.open(actions), self._allowance.spend)
            kept.append(np.delete(actions, list(standing.beaten)))
        return kept


def support(strategy: Numbers) -> Indices:
    """Return the actions with a positive weight, even one too small for a float."""
    return np.flatnonzero(
        (strategy.floats if strategy.source is None else strategy.fractions()) > 0
    )


def profile_of(solution: Equilibrium) -> list[Numbers]:
    """Return the strategies that the certificate is about."""
    if solution.exact:
        return list(map(from_fractions, solution.exact.strategies))
    return list(map(Numbers, solution.strategies))


def marked(found: Found, undominated: bool) -> Found:
    """Record what the checker found."""
    return replace(found, solution=replace(found.solution, undominated=undominated))


def undominated(
    game: StrategicGame, found: Found, search: Search, tol: float | None, dominated: Dominated
) -> Found | None:
    """Return an equilibrium that is proved undominated: the one found, if it is."""
    if not found.solution.exact and any(map(_has_traces, mixes := found.solution.strategies)):
        clean = judge(game, [mix * (mix >= _TRACE) for mix in mixes], tol)
        found = clean if clean.passed else found
    size, passes = sum(game.shape), 0
    while not dominated.avoided_by(profile_of(found.solution)):
        kept = dominated.rest(thorough=(passes := passes + 1) > _LAZY_PASSES)
        if size == (size := sum(map(len, kept))):
            return None
        part = search(_part(game, kept))
        whole = _in_whole(game, kept, part.solution, tol) if part.passed else None
        if not (whole and whole.passed):
            return None
        found = whole
    return marked(found, True)


def _has_traces(mix: Floats) -> bool:
    return bool(mix[mix < _TRACE].any())


def _part(game: StrategicGame, kept: Sequence[Indices]) -> StrategicGame:
    tables = {}
    for table in game._tables:  # The players of a zero-sum game go on sharing their arrays.
        if id(table.numbers) not in tables:
            own = table.numbers[np.ix_(*kept)].rearranged(np.ascontiguousarray)
            low, high = float(own.floats.min()), float(own.floats.max())
            tables[id(table.numbers)] = centre(own, low, high, "The undominated payoffs")
    part = game._paying(tuple(replace(tables[id(t.numbers)], sign=t.sign) for t in game._tables))
    pairs = zip(game.actions, kept, strict=True)
    part._actions = tuple(tuple(names[a] for a in own) for names, own in pairs)
    return part


def _in_whole(
    game: StrategicGame, kept: Sequence[Indices], part: Equilibrium, tol: float | None
) -> Found | None:
    mixes = [np.zeros(size, object if part.exact else float) for size in game.shape]
    for mix, own, weights in zip(mixes, kept, (part.exact or part).strategies, strict=True):
        mix[own] = weights
    if part.exact:
        return judge_exactly(game, list(map(from_fractions, mixes)))
    return judge(game, mixes, tol)
