"""A linear program per reply (Conitzer and Sandholm 2006), branching over the follower's types."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless.games._checkers.commitment import Proposal, Replies, Witness, shortfalls
from regretless.games._leading import Leading, Scaled
from regretless.games._stackelberg.dual_simplex import Outcome, Programs
from regretless.games._stackelberg.screening import rough_multipliers, sharp_multipliers

_PAUSE_SECONDS = 0.1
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
        stack, due = [self._children(())], time.perf_counter() + _PAUSE_SECONDS
        while stack:
            if (path := next(stack[-1], None)) is None:
                stack.pop()
            elif path:
                stack.append(self._children(path))
            if (now := time.perf_counter()) > due:
                yield Proposal(self.best.mix, self.best.replies, self.witnesses)
                checked = time.perf_counter()
                due = checked + max(_PAUSE_SECONDS, 8 * (checked - now))
        yield Proposal(self.best.mix, self.best.replies, self.witnesses)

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
