"""Find a point of the principal branch: the first at a rationality, or the likeliest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.games._quantal.branch import Branch, Point
from regretless.games._strategic import StrategicGame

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
