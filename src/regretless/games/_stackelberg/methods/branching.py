"""A linear program per reply (Conitzer and Sandholm 2006), branching over the follower's types.

Screening spares most replies their program. With their sum fixed, the best multipliers for a reply
are a minimax strategy in the follower's table plus a constant per row. The table is the same for
all replies, so a step of predictive regret matching (Farina, Kroer and Sandholm 2021) for all of
them is two matrix products.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint, now_and_then
from regretless._numerics.arrays import Floats
from regretless._numerics.simplex import maximise
from regretless.games._stackelberg.checker import Proposal, Replies, Witness, shortfalls
from regretless.games._stackelberg.methods.dual_simplex import Outcome, Programs
from regretless.games._stackelberg.model import Leading, Scaled

_WORTH_SHARING = 8
_WORTH_SCREENING = 25
_SCREEN_AFTER, _SHARPEN_AFTER = 3, 8
"""After so many costly programs, the other replies are bounded roughly, then tightly."""
_SCREENING_STEPS = 200
_SCREENED_AT_ONCE = 64
_LARGEST_TOTAL = 1e3


@dataclass(frozen=True)
class Task:
    """A problem, and the scaled gain that is too small to search for."""

    problem: Leading
    negligible: float


def best_pure(scaled: Scaled) -> tuple[Any, Proposal]:
    """Return the best commitment to one action, and its gain: -1 if none has the margin."""
    rows = np.arange(len(scaled.gains[0]))
    total, replies, fine = scaled.hopes[-1], [], np.ones(rows.size, dtype=bool)
    for gains, table, margin in zip(scaled.gains, scaled.payoffs, scaled.margins, strict=True):
        reply = np.where(table == table.max(axis=1)[:, None], gains, -1).argmax(axis=1)
        if margin:
            fine &= [shortfalls(table[row], margin)[reply[row]] <= 0 for row in rows]
        total = total + gains[rows, reply]
        replies.append(reply)
    total = np.where(fine, total, -1)
    best = int(total.argmax())
    return total[best], Proposal(1.0 * (rows == best), tuple(int(own[best]) for own in replies))


class _Search:
    def __init__(self, scaled: Scaled, negligible: float) -> None:
        self.scaled, self.programs, self.negligible = scaled, Programs(scaled), negligible
        self.gain, self.best = best_pure(scaled)
        self.witnesses: dict[Replies, Witness] = {}

    @property
    def cutoff(self) -> Any:
        return self.gain + self.negligible if self.negligible and self.gain > -1 else self.gain

    def proposals(self) -> Iterator[Proposal]:
        for _ in now_and_then(self._steps()):
            yield Proposal(self.best.mix, self.best.replies, self.witnesses)

    def _steps(self) -> Iterator[None]:
        stack = [self._children(())]
        while stack:
            if (path := next(stack[-1], None)) is None:
                stack.pop()
            elif path:
                stack.append(self._children(path))
            yield

    def _children(self, path: Replies) -> Iterator[Replies]:
        """Bound each reply of the next type, pausing with (), then yield those worth opening."""
        scaled, depth = self.scaled, len(path)
        rest = sum((scaled.gains[k][:, j] for k, j in enumerate(path)), scaled.hopes[depth + 1])
        gains = scaled.gains[depth] + rest[:, None]
        bounds, promising = gains.max(axis=0), []
        waiting, totals = np.ones(bounds.size, dtype=bool), []
        while (hopeful := np.flatnonzero(waiting & (bounds > self.cutoff))).size:
            reply = int(hopeful[bounds[hopeful].argmax()])
            waiting[reply] = False
            child = (*path, reply)
            found = self.programs.solve(child, self.cutoff)
            self.witnesses[child], bounds[reply] = found.witness, found.bound
            if depth + 1 < len(scaled.gains):
                promising.append(child)
            elif found.mix is not None and found.bound > self.gain:
                self.gain, self.best = found.bound, Proposal(found.mix, child)
            if not (depth or self.programs.exact) and found.witness[0][0].size >= _WORTH_SHARING:
                self._share(reply, found, gains, bounds)
                if found.witness[0][0].size >= _WORTH_SCREENING:
                    totals.append(found.witness[0][1].sum())
                    if len(totals) == _SCREEN_AFTER:
                        yield from self._screen(waiting, totals, gains, bounds)
                    if len(totals) == _SHARPEN_AFTER:
                        yield from self._sharpen(waiting, gains, bounds)
            yield ()
        for child in sorted(promising, key=lambda child: -bounds[child[-1]]):
            if bounds[child[-1]] > self.cutoff:
                yield child

    def _share(self, reply: int, found: Outcome, gains: Any, bounds: Any) -> None:
        """Try one reply's multipliers on the others. In a zero-sum game they settle them all."""
        (actions, weights), table = found.witness[0], self.scaled.payoffs[0]
        if weights.sum() > _LARGEST_TOTAL:
            return
        actions, weights = np.append(actions, reply), np.append(weights, max(1 - weights.sum(), 0))
        rows = gains + weights.sum() * table - (table[:, actions] @ weights)[:, None]
        shared = rows.max(axis=0)
        for other in np.flatnonzero((shared < bounds) & (bounds > self.cutoff)).tolist():
            bounds[other], self.witnesses[other,] = shared[other], ((actions, weights),)

    def _screen(self, waiting: Any, totals: Any, gains: Any, bounds: Any) -> Iterator[Replies]:
        """Bound the waiting replies roughly, given what the solved ones' multipliers add up to."""
        # Too large a sum only slows the learning, since the reply itself can take the excess.
        total = float(np.clip(1.5 * np.median(totals), 1e-3, _LARGEST_TOTAL))
        table, steps = self.scaled.payoffs[0], _SCREENING_STEPS
        hopeful = np.flatnonzero(waiting & (bounds > self.cutoff))
        for start in range(0, hopeful.size, _SCREENED_AT_ONCE):
            replies = hopeful[start : start + _SCREENED_AT_ONCE]
            weights = rough_multipliers(gains[:, replies], table[:, replies], table, total, steps)
            self._lower(replies, weights, gains, bounds)
            yield ()

    def _sharpen(self, waiting: Any, gains: Any, bounds: Any) -> Iterator[Replies]:
        """Bound the waiting replies tightly, as a game that is nearly zero-sum requires."""
        table = self.scaled.payoffs[0]
        for reply in np.flatnonzero(waiting & (bounds > self.cutoff)):
            if (weights := sharp_multipliers(gains[:, reply], table[:, reply], table)) is not None:
                self._lower(np.array([reply]), weights[:, None], gains, bounds)
            yield ()

    def _lower(self, replies: Any, weights: Any, gains: Any, bounds: Any) -> None:
        """Keep each reply's column of multipliers if it lowers that reply's bound."""
        table = self.scaled.payoffs[0]
        rows = gains[:, replies] + weights.sum(axis=0) * table[:, replies] - table @ weights
        for reply, bound, column in zip(replies.tolist(), rows.max(axis=0), weights.T, strict=True):
            if bound < bounds[reply] and column.sum() <= 2 * _LARGEST_TOTAL:
                bounds[reply] = bound
                self.witnesses[reply,] = ((np.arange(column.size), column),)


def multiple_lps(task: Task, rng: object) -> Iterator[Proposal]:
    """Search in floating point."""
    return _Search(task.problem.floats, task.negligible).proposals()


def exact_multiple_lps(task: Task, rng: object) -> Iterator[Proposal]:
    """Search in fractions, which tell a tie from any difference, however small."""
    return _Search(task.problem.exact, 0).proposals()


class _Learners:
    """One regret matcher per column."""

    def __init__(self, size: int, count: int) -> None:
        self.regrets = np.zeros((size, count))
        self.mixes: Floats = np.full((size, count), 1 / size)

    def learn(self, values: Floats) -> None:
        latest = values - np.einsum("ij,ij->j", values, self.mixes)
        self.regrets = np.maximum(self.regrets + latest, 0)
        hoped = np.maximum(self.regrets + latest, 1e-100)
        self.mixes = hoped / hoped.sum(axis=0)


def rough_multipliers(
    gains: Floats, own: Floats, table: Floats, total: float, steps: int
) -> Floats:
    """Return a column of multipliers that add up to `total` for each reply.

    `gains` and `own` hold the leader's and the follower's payoffs, in a column per reply.
    """
    offsets, count = gains / total + own, gains.shape[1]
    leaders, rivals = _Learners(len(table), count), _Learners(table.shape[1], count)
    average = np.zeros_like(rivals.mixes)
    for step in range(1, steps + 1):
        checkpoint()
        leaders.learn(offsets - table @ rivals.mixes)
        rivals.learn(table.T @ leaders.mixes)
        average += step**2 * rivals.mixes
    multipliers: Floats = average * (total / average.sum(axis=0))
    return multipliers


def sharp_multipliers(gains: Floats, own: Floats, table: Floats) -> Floats | None:
    """Return the best multipliers for one reply, from the compiled dense simplex method.

    It cannot stop early, but its pivots are the cheaper once many actions are in use.
    """
    rows, columns = table.shape
    # The mix may add up to less than 1. With positive gains it does so only if it must.
    tableau = np.zeros((columns + 2, rows + 1))
    tableau[:columns, :-1], tableau[-2], tableau[-1, :-1] = table.T - own, 1.0, -1.0 - gains
    vertex = maximise(tableau, np.random.default_rng(0), part_of=table.size * columns)
    return None if vertex is None else np.maximum(vertex.dual[:columns], 0)
