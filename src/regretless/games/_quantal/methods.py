"""The principal branch of logit equilibria, which starts at even mixes (after Turocy 2005).

Any branch will do for a Nash equilibrium, but here a jump to another is a wrong answer. A jump
reverses the curve's orientation, so such steps are shortened until only a true crossing is left.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats
from regretless._numerics.linear import cubic, solve
from regretless._numerics.newton import corrected
from regretless.games._nash.methods.newton import MOST_ACTIONS, Derivatives, logit_equations
from regretless.games._strategic import StrategicGame

_STEPS = 20_000
_DRIFT = 0.03
_LEAST_COSINE = 0.98
_FINE_STEP = 1e-4
_SHORTEST_STEP = 1e-10
_HALVINGS = 45


@dataclass(frozen=True)
class Point:
    """The unknowns of `logit_equations`, the direction onward, and the curve's orientation."""

    at: Floats
    tangent: Floats
    orientation: float = 0.0

    @property
    def level(self) -> float:
        """The rationality, per the widest payoff range."""
        return float(self.at[-1])


class Branch(Derivatives):
    """Payoffs share one unit here, since one rationality applies to all players."""

    def __init__(self, game: StrategicGame) -> None:
        super().__init__(table.unit() for table in game._tables)
        spreads = np.array([table.spread for table in game._tables])
        self.unit = float(spreads.max()) or 1.0
        varied = [table for table in game._tables if table.spread]
        self.narrowest = min((own.ordinary for own in varied), default=self.unit) / self.unit
        self.ordinary = min((own.ordinary / own.spread for own in varied), default=1.0)
        for table, spread in zip(self._tables, spreads, strict=True):
            table *= spread / self.unit
        self._even = np.log(self.normalised(np.ones(self.size)))
        self._system = partial(logit_equations, self, self._even)
        self.forks: list[float] = []

    def points(self) -> Iterator[Point]:
        """Yield points from rationality 0 onward, until no step is short enough."""
        start = np.concatenate([self._even, np.zeros(len(self.shape) + 1)])
        ahead = np.zeros(start.size)
        ahead[-1] = 1.0
        if (found := self._step(Point(start, ahead), 0.0)) is None:
            return
        point, length = found[0], 0.1
        yield point
        for _ in range(_STEPS):
            found = self._step(point, length)
            if found is None or not _follows(point, found[0], length):
                if (length := length / 2) < _SHORTEST_STEP:
                    return
                continue
            if found[0].orientation != point.orientation:
                self.forks.append(found[0].level)
            point, drift = found
            length *= min(2.0, max(0.5, (_DRIFT / (drift + 1e-12)) ** 0.5))
            length = min(length, 0.5 + 0.25 * float(np.linalg.norm(point.at - start)))
            yield point

    def _step(self, point: Point, length: float) -> tuple[Point, float] | None:
        found = corrected(self._system, point.at + length * point.tangent, point.tangent)
        if found is None:
            return None
        at, tangent, drift = found
        matrix = np.vstack([self._system(at)[1], tangent])
        sign = cubic(len(matrix), lambda: np.linalg.slogdet(matrix)[0])
        return Point(at, tangent, float(sign)), drift

    def between(self, before: Point, after: Point, passed: Callable[[Point], bool]) -> Point:
        """Bisect a step for the place at which `passed` becomes true."""
        for _ in range(_HALVINGS):
            middle = (before.at + after.at) / 2
            if (found := corrected(self._system, middle, before.tangent)) is None:
                break
            point = Point(*found[:2])
            before, after = (before, point) if passed(point) else (point, after)
        return after

    def settled(self, point: Point, level: float) -> Floats:
        """Return the probabilities at a level very near a point's, by Newton's method."""
        at = best = np.append(point.at[:-1], level)
        least = np.inf
        for _ in range(5):
            residuals, jacobian = self._system(at)
            if (size := np.abs(residuals).max()) < least:
                best, least = at, size
            if (move := solve(jacobian[:, :-1], residuals)) is None:
                break
            at = at - np.append(move, 0.0)
        mixes: Floats = np.exp(np.minimum(best[: self.size], 0.0))
        return mixes


def _follows(before: Point, after: Point, length: float) -> bool:
    """Turning points are also passed slowly, lest a level be reached and left within one step."""
    if before.tangent @ after.tangent < _LEAST_COSINE:
        return False
    turned = before.tangent[-1] * after.tangent[-1] < 0
    plain = before.orientation == after.orientation and not turned
    return bool(plain or length <= _FINE_STEP * (1 + before.level))


_LAST_LEVEL = 1e6
_FAR_ENOUGH = 1e4
_HIGHEST_LEVEL = 1e12
_TIE = 1e-12
_NEAR_THE_LIMIT = 1e-5


@dataclass(frozen=True)
class Task:
    """A game with either a rationality or the counts of observed actions."""

    game: StrategicGame
    rationality: float | None
    observed: tuple[Floats, ...] | None


@dataclass(frozen=True)
class Proposal:
    """A profile for a rationality. It is `complete` if the search along the branch has ended."""

    profile: Sequence[Floats]
    rationality: float
    complete: bool = False
    unbounded: bool = False
    forks: tuple[float, ...] = ()
    path: tuple[tuple[float, Floats], ...] = ()


def principal_branch(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield the answer, after what stands in for it if time runs out on the way."""
    branch = Branch(task.game)
    if task.observed is not None:
        return _fitted(branch, np.concatenate(task.observed))
    return _reached(branch, task.rationality or 0.0)


def _reached(branch: Branch, rationality: float) -> Iterator[Proposal]:
    level = rationality * branch.unit
    seen: list[Point] = []
    for point in branch.points():
        if point.level >= min(level, _HIGHEST_LEVEL):
            if point.level >= level:
                point = branch.between([point, *seen][-1], point, lambda at: at.level >= level)
            mixes = branch.split(branch.settled(point, min(level, point.level)))
            trace = _trace(branch, [*seen, point], point)
            yield Proposal(mixes, rationality, True, False, *trace)
            return
        seen.append(point)
        yield Proposal(branch.split(np.exp(point.at[: branch.size])), rationality)


def _fitted(branch: Branch, counts: Floats) -> Iterator[Proposal]:
    """The likelihood can have several peaks, so the whole branch is searched."""
    shares = counts / counts.sum()

    def fit(point: Point) -> float:
        return float(shares @ point.at[: branch.size])

    def falling(point: Point) -> bool:
        return bool(shares @ point.tangent[: branch.size] <= 0)

    def proposal(point: Point, complete: bool = False, unbounded: bool = False) -> Proposal:
        level = max(point.level, 0.0)
        mixes = branch.split(branch.settled(point, level))
        trace = _trace(branch, seen, point) if complete else ((), ())
        return Proposal(mixes, level / branch.unit, complete, unbounded, *trace)

    points = branch.points()
    seen = [best := next(points)]
    for point in points:
        if falling(point) and not falling(seen[-1]):
            peak = branch.between(seen[-1], point, falling)
            if fit(peak) > fit(best) + _TIE:
                yield proposal(best := peak)
        seen.append(point)
        if point.level >= min(_LAST_LEVEL / branch.narrowest, _HIGHEST_LEVEL):
            break
    last = fit(seen[-1])
    unbounded = last >= fit(best) - _TIE and last > fit(seen[0]) + _TIE
    if unbounded:
        best = next(point for point in seen if fit(point) >= last - _NEAR_THE_LIMIT)
    far = seen[-1].level >= min(_FAR_ENOUGH / branch.narrowest, _HIGHEST_LEVEL / branch.ordinary)
    yield proposal(best, far, unbounded)


def _trace(
    branch: Branch, seen: list[Point], end: Point
) -> tuple[tuple[float, ...], tuple[tuple[float, Floats], ...]]:
    forks = tuple(level / branch.unit for level in branch.forks if level <= end.level)
    return forks, tuple((point.level / branch.unit, point.at[: branch.size]) for point in seen)


METHODS: tuple[Proposer[Task, Proposal], ...] = (
    Method(
        name="principal_branch",
        question="quantal",
        run=principal_branch,
        source="McKelvey and Palfrey 1995; Turocy 2005",
        accepts=f"tables with any number of players and up to {MOST_ACTIONS:,} actions in all",
        certifies="distance from the logit response",
    ),
)
