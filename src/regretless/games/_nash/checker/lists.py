"""Verify lists of equilibria: those of two players, by component, of any number, and pure ones.

A pair of strategies is an equilibrium if each plays only best replies to the other. Best replies
are worked out once per strategy, however many pairs it belongs to.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._core.run import Verdict
from regretless._numerics.arrays import Flags, Floats, Indices, Objects, frozen, row_blocks
from regretless._numerics.exact import from_fractions
from regretless.games._checkers.regret import (
    MEASURE,
    as_mix,
    certificate,
    float_regrets,
    judge,
    judge_exactly,
    tolerance,
)
from regretless.games._equilibria import Equilibria, Support
from regretless.games._equilibrium import Equilibrium, ExactEquilibrium
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame

Mix = tuple[tuple[int, int], ...]
"""A mixed strategy: (action, weight) by rising action, with positive and coprime weights."""
Pair = tuple[Mix, Mix]
Profile = tuple[Mapping[int, Fraction | float], ...]
"""Each player's probabilities for the actions that are played. Fractions are meant exactly."""

MEMORY_BYTES = 1 << 29

_COMPLETE = "the enumeration missed no extreme equilibrium and listed only extreme ones"
_PARTIAL = (
    "the enumeration listed only extreme equilibria; it stopped early, so some may be missing "
    "and components may yet merge"
)
_PROVED = "the enumeration, in intervals and exact algebra, missed no equilibrium"
_OPEN = "some supports were left open or not examined, so equilibria may be missing"
_ZERO = Fraction(0)


class Batch(NamedTuple):
    """More equilibria, and whether the list ends with them."""

    pairs: Sequence[Pair]
    ending: Literal["complete", "partial"] | None = None


@dataclass(slots=True)
class _Strategy:
    number: int
    order: tuple[int, ...]
    fractions: tuple[Fraction, ...]
    floats: Floats
    support: int
    replies: int
    """The opponent's best replies. Like `support`, it has one bit per action."""
    reply_payoff: Fraction
    reply_float: float


class Ledger:
    """The equilibria verified so far."""

    def __init__(self, game: StrategicGame) -> None:
        self._game = game
        self._columns: dict[tuple[int, int], tuple[Objects, int]] = {}
        self._known: tuple[dict[Mix, _Strategy], ...] = ({}, {})
        self._strategies: list[_Strategy] = []
        self._found: dict[tuple[int, int], Equilibrium] = {}
        self._parents: list[int] = []
        self._bytes = 0
        self._all_kept = True

    def judge(self, batch: Batch) -> Verdict[Equilibria[Equilibrium]]:
        """Keep the pairs that are equilibria. Only a batch with an ending gets the list back.

        Once a pair has been dropped, for being wrong or for lack of memory, the list can no
        longer be called complete.
        """
        for x, y in batch.pairs:
            if self._bytes > MEMORY_BYTES:
                self._all_kept = False
                break
            self._all_kept &= self._add(self._strategy(0, x), self._strategy(1, y))
        complete = batch.ending == "complete" and self._all_kept and bool(self._found)
        equilibria, components = self._grouped() if batch.ending else ((), ())
        labels = self._game.players, self._game.actions
        return Verdict(
            Equilibria(*labels, equilibria, components, complete, examined_all=complete),
            Certificate(MEASURE, 0.0, "exact", assumes=_COMPLETE if complete else _PARTIAL),
            passed=complete,
            shortfall=-len(equilibria),
            final=self._bytes > MEMORY_BYTES,  # Nothing more can be kept.
        )

    def _add(self, x: _Strategy | None, y: _Strategy | None) -> bool:
        if x is None or y is None or x.support & ~y.replies or y.support & ~x.replies:
            return False
        self._parents[self._root(y.number)] = self._root(x.number)
        self._found[x.number, y.number] = Equilibrium(
            self._game.players,
            self._game.actions,
            (x.floats, y.floats),
            (y.reply_float, x.reply_float),
            ExactEquilibrium((x.fractions, y.fractions), (y.reply_payoff, x.reply_payoff)),
        )
        self._bytes += 600
        return True

    def _strategy(self, player: int, mix: Mix) -> _Strategy | None:
        if (known := self._known[player].get(mix)) is not None:
            return known
        checkpoint()
        size = len(self._game.actions[player])
        actions, weights = [action for action, _ in mix], [weight for _, weight in mix]
        rising = all(a < b for a, b in pairwise([-1, *actions, size]))
        if not rising or math.gcd(*weights) != 1 or min(weights) <= 0:
            return None
        total, fractions, floats = sum(weights), [_ZERO] * size, np.zeros(size)
        for action, weight in mix:
            fractions[action], floats[action] = Fraction(weight, total), weight / total
        replies, payoff = self._best_replies(player, mix)
        strategy = _Strategy(
            len(self._strategies),
            (len(mix), *actions, *weights),
            tuple(fractions),
            frozen(floats),
            sum(1 << action for action in actions),
            replies,
            payoff,
            float(payoff),
        )
        self._parents.append(strategy.number)
        self._strategies.append(strategy)
        self._known[player][mix] = strategy
        self._bytes += 800 + 16 * size + len(mix) * (200 + total.bit_length() // 2)
        return strategy

    def _best_replies(self, player: int, mix: Mix) -> tuple[int, Fraction]:
        columns, denominators = zip(*(self._column(player, a) for a, _ in mix), strict=True)
        common = math.lcm(*denominators)
        weights = [w * (common // own) for (_, w), own in zip(mix, denominators, strict=True)]
        values = np.array(weights, dtype=object).dot(np.array(columns)).tolist()
        best = max(values)
        replies = sum(1 << action for action, value in enumerate(values) if value == best)
        return replies, Fraction(best, common * sum(weight for _, weight in mix))

    def _column(self, player: int, action: int) -> tuple[Objects, int]:
        """Return the opponent's payoffs against one action."""
        if (player, action) not in self._columns:
            index = (slice(None), action) if player else action
            self._columns[player, action] = self._game._tables[1 - player].integers(index)
            self._bytes += 50 * len(self._game.actions[1 - player])
        return self._columns[player, action]

    def _root(self, number: int) -> int:
        parents = self._parents
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number

    def _grouped(self) -> tuple[tuple[Equilibrium, ...], tuple[tuple[int, ...], ...]]:
        """Extreme equilibria are connected just when a chain of shared strategies links them."""
        if not self._found:
            return (), ()
        orders = [strategy.order for strategy in self._strategies]
        ranks = np.argsort(sorted(range(len(orders)), key=orders.__getitem__))
        xs, ys = np.fromiter(self._found, np.dtype((np.int64, 2))).T
        order = np.lexsort((ranks[ys], ranks[xs]))
        roots: Indices = np.array(list(map(self._root, range(len(orders)))))[xs[order]]
        _, firsts, labels = np.unique(roots, return_index=True, return_inverse=True)
        order = order[np.argsort(firsts[labels], kind="stable")]
        ends = np.bincount(labels)[np.argsort(firsts)].cumsum().tolist()
        found = list(self._found.values())
        return (
            tuple(map(found.__getitem__, order.tolist())),
            tuple(tuple(range(*span)) for span in pairwise([0, *ends])),
        )


class Findings(NamedTuple):
    """More equilibria of any number of players, and supports that they do not exhaust."""

    profiles: Sequence[Profile]
    continua: Sequence[tuple[Support, Profile]] = ()
    """Each comes with one of its equilibria, which is listed if none lies in it or on its edge."""
    unresolved: Sequence[Support] = ()
    last: bool = False
    """Every support has now been examined."""


class Tally:
    """The equilibria of any number of players whose regret has been bounded so far."""

    def __init__(self, game: StrategicGame) -> None:
        self._game = game
        self._found: list[tuple[Support, Verdict[Equilibrium]]] = []
        self._continua: list[Support] = []
        self._unresolved: list[Support] = []

    def judge(self, findings: Findings | None) -> Verdict[Equilibria[Equilibrium]]:
        """Keep the profiles that pass. One that fails leaves its support unresolved.

        Only the last findings, or None for a search that stopped short, get the list back.
        """
        if findings:
            for profile in findings.profiles:
                self._add(profile, listed=True)
            for support, example in findings.continua:
                alone = not any(_lies_in(own, support) for own, _ in self._found)
                self._continua += [support] * self._add(example, listed=alone)
            self._unresolved += [own for own in findings.unresolved if own not in self._unresolved]
        game, last = self._game, bool(findings and findings.last)
        full = len(self._found) * (1000 + 30 * sum(game.shape)) > MEMORY_BYTES
        ordered = self._found if last or not findings else []
        ordered = sorted(ordered, key=lambda own: (sum(map(len, own[0])), own[0]))
        complete = last and bool(ordered) and not (self._continua or self._unresolved)
        indices = tuple(range(len(ordered)))
        together = len(game.shape) == 1 and indices  # One player can mix any best actions.
        solution = Equilibria(
            game.players,
            game.actions,
            tuple(verdict.solution for _, verdict in ordered),
            (indices,) if together else tuple((index,) for index in indices),
            complete,
            tuple(self._continua),
            tuple(self._unresolved),
            last,
        )
        bound = worst([verdict.certificate for _, verdict in ordered])
        bound = replace(bound, assumes=_PROVED if complete else _OPEN)
        return Verdict(solution, bound, complete, -len(ordered) - last - (not findings) / 2, full)

    def _add(self, profile: Profile, listed: bool) -> bool:
        checkpoint()
        game, support = self._game, tuple(tuple(mix) for mix in profile)
        pairs = zip(profile, game.shape, strict=True)
        mixes = [[mix.get(action, 0) for action in range(size)] for mix, size in pairs]
        if any(isinstance(own, float) for mix in profile for own in mix.values()):
            passed = _judge_floats(game, [np.array(mix, np.float64) for mix in mixes])
        else:
            passed = judge_exactly(game, list(map(from_fractions, mixes)))
        if passed and listed:
            self._found.append((support, passed))
        if not passed and support not in self._unresolved:
            self._unresolved.append(support)
        return passed is not None


def _judge_floats(game: StrategicGame, mixes: Sequence[Floats]) -> Verdict[Equilibrium] | None:
    """Bound the regret in floats, which is quicker, and exactly if that bound is too weak."""
    strategies = tuple(map(as_mix, mixes))
    found = float_regrets(game, strategies)
    one = Equilibrium(game.players, game.actions, strategies, tuple(own.payoff for own in found))
    verdict = tolerance(game, None).verdict(one, found)
    return verdict if verdict.passed or (verdict := judge(game, mixes, None)).passed else None


def _lies_in(inner: Support, outer: Support) -> bool:
    return all(set(own) <= set(other) for own, other in zip(inner, outer, strict=True))


def worst(certificates: Sequence[Certificate]) -> Certificate:
    """Return the bound that holds for every member of a list."""
    return max(certificates, key=lambda own: own.bound or 0.0, default=certificate([]))


def are_equilibria(game: StrategicGame, profiles: Indices) -> Flags:
    """For each row of actions, say whether no player has a strictly better one."""
    stable = np.ones(len(profiles), dtype=bool)
    for player, table in enumerate(game._tables):
        size = game.shape[player]
        stride = int(np.prod(game.shape[player + 1 :]))
        cells = np.ravel_multi_index(tuple(profiles.T), game.shape)
        firsts, line = np.unique(cells - stride * profiles[:, player], return_inverse=True)
        best = np.empty((firsts.size, size), dtype=bool)
        for block in row_blocks(firsts.size, size):
            checkpoint()
            lines = firsts[block, None] + stride * np.arange(size)
            best[block] = _best_in_rows(table, lines)
        stable &= best[line, profiles[:, player]]
    return stable


def _best_in_rows(table: Payoffs, cells: Indices) -> Flags:
    shape = table.centred.shape
    values = table.floats(np.unravel_index(cells, shape))
    best: Flags = values == values.max(axis=1, keepdims=True)
    tied = best.sum(axis=1) > 1
    if table.numbers.source is not None and tied.any():
        exact, _ = table.integers(np.unravel_index(cells[tied], shape))
        best[tied] = exact == exact.max(axis=1, keepdims=True)
    return best
