"""The principal branch of logit equilibria, which starts at even mixes (after Turocy 2005).

Any branch will do for a Nash equilibrium, but here a jump to another is a wrong answer. A jump
reverses the curve's orientation, so such steps are shortened until only a true crossing is left.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, pairwise

import numpy as np

from regretless._core.clock import now_and_then
from regretless._core.errors import InputError
from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import UNDERFLOW, Floats
from regretless._numerics.linear import cubic, solve
from regretless._numerics.newton import corrected
from regretless.games._game import Game
from regretless.games._nash.methods.newton import MOST_ACTIONS, Derivatives, logit_equations
from regretless.games._strategic import StrategicGame
from regretless.games._trees.agents import Agents
from regretless.games._trees.parts import Cutter

_MOST_PAIRS = 200_000_000
"""The agent form holds an entry for every two moves on the way to a leaf."""
_STEPS = 20_000
_DRIFT = 0.03
_LEAST_COSINE = 0.98
_FINE_STEP = 1e-4
_SHORTEST_STEP = 1e-10
_LEAPS = (1e-3, 1e-2)
_STRAIGHT = 0.999
_NARROWINGS = 60
_NARROW_ENOUGH = 1e-11


@dataclass(frozen=True)
class Point:
    """The unknowns, which end in the level; the direction onward; and the curve's orientation."""

    at: Floats
    tangent: Floats
    orientation: float = 0.0

    @property
    def level(self) -> float:
        """The rationality, per the widest payoff range."""
        return float(self.at[-1])


class Branch:
    """The choosers are a table's players, or a tree's information sets that offer a choice.

    Payoffs share one unit here, since one rationality applies to all players.
    """

    def __init__(self, game: Game) -> None:
        tables = game._tables if isinstance(game, StrategicGame) else game._tree.payoffs
        self.unit = max(table.spread for table in tables) or 1.0
        varied = [table for table in tables if table.spread]
        self.narrowest = min((own.ordinary for own in varied), default=self.unit) / self.unit
        self.ordinary = min((own.ordinary / own.spread for own in varied), default=1.0)
        equations: Callable[[Floats, Floats], tuple[Floats, Floats]]
        if isinstance(game, StrategicGame):
            scaled = (table.unit() * (table.spread / self.unit) for table in tables)
            sizes, equations = np.array(game.shape), partial(logit_equations, Derivatives(scaled))
            chosen, self._normalisers = np.full(sizes.size, True), sizes.size
        else:
            tree, sizes = game._tree, game._tree.decisions.sizes
            payoffs = np.column_stack([own.centred * (own.sign / self.unit) for own in tables])
            part, _ = Cutter(tree, tree.chance.floats.tolist(), payoffs).cut(0, {})
            if len(set(part.sequences)) * min(tree.depth, len(part.spans)) ** 2 > _MOST_PAIRS:
                raise InputError(
                    f"The tree is too large for agents: its leaves times the square of its depth "
                    f"exceed {_MOST_PAIRS:,}. Shorten it."
                )
            agents = Agents(part, np.array(part.payoffs).T[part.movers])
            equations, chosen, self._normalisers = partial(_condensed, agents), sizes > 1, 0
        self.moves = np.repeat(chosen, sizes)
        """Which of all the moves are among the unknowns."""
        self.size = int(self.moves.sum())
        self._edges = np.cumsum(sizes)[:-1]
        self._even = -np.log(np.repeat(sizes, sizes)[self.moves])
        self._equations = partial(equations, self._even)
        self.forks: list[float] = []

    def _system(self, at: Floats) -> tuple[Floats, Floats]:
        residuals, self._jacobian = self._equations(at)
        return residuals, self._jacobian

    def logs(self, at: Floats) -> Floats:
        """Return the log-probability of every move."""
        logs = np.zeros(self.moves.size)
        logs[self.moves] = np.minimum(at[: self.size], 0.0)
        return logs

    def mixes(self, at: Floats) -> list[Floats]:
        """Return a mix per player or information set."""
        return np.split(np.exp(self.logs(at)), self._edges)

    def near(self, mixes: Sequence[Floats], rationality: float) -> list[Floats]:
        """Seek a logit equilibrium beside some mixes, on whichever branch they are."""
        logs = np.log(np.maximum(np.concatenate(mixes)[self.moves], UNDERFLOW))
        at = np.concatenate([logs, np.zeros(self._normalisers + 1)])
        return self.settled(Point(at, at), rationality * self.unit)

    def points(self) -> Iterator[Point]:
        """Yield points from rationality 0 onward, until no step is short enough."""
        start = np.concatenate([self._even, np.zeros(self._normalisers + 1)])
        ahead = np.zeros(start.size)
        ahead[-1] = 1.0
        if (found := self._step(Point(start, ahead), 0.0)) is None:
            return
        point, clear, length = found[0], found[0], 0.1
        yield point
        for _ in range(_STEPS):
            found = self._step(point, length)
            if found is None or not _follows(point, found[0], length):
                if (length := length / 2) >= _SHORTEST_STEP:
                    continue
                if (found := self._leap(clear, point)) is None:
                    return
                length = _LEAPS[-1]
                self.forks.append(point.level)
            elif found[0].orientation != point.orientation:
                self.forks.append(found[0].level)
            clear = point if length > _LEAPS[0] * (1 + point.level) else clear
            point, drift = found
            length *= min(2.0, max(0.5, (_DRIFT / (drift + 1e-12)) ** 0.5))
            length = min(length, 0.5 + 0.25 * float(np.linalg.norm(point.at - start)))
            yield point

    def _leap(self, clear: Point, stuck: Point) -> tuple[Point, float] | None:
        """Rounding swamps steps near a multiple fork, so cross it from a point well before."""
        if stuck.level * self.narrowest > _FAR_ENOUGH:
            return None
        gap = float(np.linalg.norm(stuck.at - clear.at))
        for share in _LEAPS:
            found = self._step(clear, gap + share * (1 + stuck.level))
            if found and found[0].tangent @ clear.tangent >= _STRAIGHT:
                return found
        return None

    def _step(self, point: Point, length: float) -> tuple[Point, float] | None:
        found = corrected(self._system, point.at + length * point.tangent, point.tangent)
        if found is None:
            return None
        at, tangent, drift = found
        matrix = np.vstack([self._jacobian, tangent])  # Newton's last, from all but this point.
        sign = cubic(len(matrix), lambda: np.linalg.slogdet(matrix)[0])
        return Point(at, tangent, float(sign)), drift

    def between(self, before: Point, after: Point, gauge: Callable[[Point], float]) -> Point:
        """Find where a gauge changes sign within a step, by false position (the Illinois rule)."""
        low, high = gauge(before), gauge(after)
        for _ in range(_NARROWINGS):
            move = (before.at - after.at) * (high / (high - low) if high != low else 0.0)
            if np.abs(move).max() <= _NARROW_ENOUGH * abs(after.level):
                break
            if (found := corrected(self._system, after.at + move, after.tangent)) is None:
                break
            value = gauge(point := Point(*found[:2]))
            before, low = (after, high) if (value > 0) != (high > 0) else (before, low / 2)
            after, high = point, value
        return after

    def settled(self, point: Point, level: float) -> list[Floats]:
        """Return the mixes at a level very near a point's, by Newton's method."""
        at = best = np.append(point.at[:-1], level)
        least = np.inf
        for _ in range(8):
            residuals, jacobian = self._system(at)
            if (size := np.abs(residuals).max()) < least:
                best, least = at, size
            elif size < _NARROW_ENOUGH:
                break
            if (move := solve(jacobian[:, :-1], residuals)) is None:
                break
            at = at - np.append(move, 0.0)
        return self.mixes(best)


def _condensed(agents: Agents, prior: Floats, at: Floats) -> tuple[Floats, Floats]:
    """Eliminate the normalisers, which are up to a third of the unknowns and most of the work.

    Each set's likeliest move is subtracted from the others, and its equation gives way to the sum
    of the probabilities. Which move that is changes neither Newton's step nor the orientation.
    """
    size, sets = agents.size, agents.infoset
    whole = np.concatenate([at[:-1], np.zeros(sets[-1] + 1), at[-1:]])
    residuals, jacobian = agents.logit_equations(prior, whole)
    jacobian[:, size] = jacobian[:, -1]
    pivots = np.lexsort((-at[:-1], sets))[sets.searchsorted(np.arange(sets[-1] + 1))]
    misses = residuals[:size] - residuals[pivots[sets]]
    slopes = jacobian[:size, : size + 1] - jacobian[pivots[sets], : size + 1]
    misses[pivots], slopes[pivots] = residuals[size:], jacobian[size:, : size + 1]
    return misses, slopes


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
_MOST_LATE = 60
_TIE = 1e-12
_NOISE = 1e-9
_FLAT = 1e-15
_NEAR_THE_LIMIT = 1e-5


@dataclass(frozen=True)
class Task:
    """A game with either a rationality or the counts of observed actions."""

    game: Game
    rationality: float | None
    observed: tuple[Floats, ...] | None
    drop: float | None = None
    """The confidence interval holds the points whose log-likelihood is this near the best."""


@dataclass(frozen=True)
class End:
    """One end of a stretch of rationalities, with the play there as a witness."""

    rationality: float
    profile: Sequence[Floats]


@dataclass(frozen=True)
class Proposal:
    """A profile for a rationality. It is `complete` if the search along the branch has ended."""

    profile: Sequence[Floats]
    rationality: float
    complete: bool = False
    unbounded: bool = False
    forks: tuple[float, ...] = ()
    path: tuple[tuple[float, Floats], ...] = ()
    stretches: Sequence[tuple[End, End]] = ()
    """The parts of the branch that are within the `drop`."""


def principal_branch(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield the answer, after what stands in for it if time runs out on the way."""
    if not isinstance(task.game, StrategicGame):
        sizes = task.game._tree.decisions.sizes
        if (sizes == 1).all():
            return iter([Proposal([np.ones(1)] * sizes.size, task.rationality or 0.0, True)])
    branch = Branch(task.game)
    if task.observed is not None:
        return _fitted(branch, np.concatenate(task.observed)[branch.moves], task.drop)
    return _reached(branch, task.rationality or 0.0)


def _reached(branch: Branch, rationality: float) -> Iterator[Proposal]:
    level = rationality * branch.unit
    seen: list[Point] = []

    def steps() -> Iterator[None]:
        for point in branch.points():
            seen.append(point)
            if point.level >= min(level, _HIGHEST_LEVEL):
                return
            yield

    for _ in now_and_then(steps()):
        if seen and seen[-1].level < min(level, _HIGHEST_LEVEL):
            yield Proposal(branch.mixes(seen[-1].at), rationality)
    if seen and (point := seen[-1]).level >= min(level, _HIGHEST_LEVEL):
        if point.level > level:
            point = seen[-1] = branch.between(seen[-2], point, lambda at: at.level - level)
        mixes = branch.settled(point, min(level, point.level))
        yield Proposal(mixes, rationality, True, False, *_trace(branch, seen, point))


def _fitted(branch: Branch, counts: Floats, drop: float | None) -> Iterator[Proposal]:
    """The likelihood can have several peaks, so the whole branch is searched."""
    total = float(counts.sum()) or 1.0
    shares = counts / total

    def fit(point: Point) -> float:
        return float(shares @ point.at[: branch.size])

    def slope(point: Point) -> float:
        return float(shares @ point.tangent[: branch.size])

    def proposal(point: Point, complete: bool = False, unbounded: bool = False) -> Proposal:
        level = max(point.level, 0.0)
        trace = _trace(branch, seen, point) if complete else ((), ())
        mixes = branch.settled(point, level)
        return Proposal(mixes, level / branch.unit, complete, unbounded, *trace)

    points, late = branch.points(), 0
    far = min(_FAR_ENOUGH / branch.narrowest, _HIGHEST_LEVEL / branch.ordinary)
    seen = [best := next(points)]
    for point in points:
        slopes = slope(seen[-1]), slope(point)
        if (slopes[0] > 0) != (slopes[1] > 0) and max(map(abs, slopes)) > _FLAT:
            seen.append(turn := branch.between(seen[-1], point, slope))
            if fit(turn) > fit(best) + _TIE:
                yield proposal(best := turn)
        seen.append(point)
        late += point.level >= far  # Out here rounding can slow the steps to a crawl.
        if point.level >= min(_LAST_LEVEL / branch.narrowest, _HIGHEST_LEVEL) or late > _MOST_LATE:
            break
    last, top = fit(seen[-1]), max(map(fit, seen))
    unbounded = last >= top - _NOISE and last > fit(seen[0]) + _TIE
    if unbounded:
        best = next(point for point in seen if fit(point) >= last - _NEAR_THE_LIMIT)
    elif top > fit(best) + _TIE:
        best = max(seen, key=fit)
    found = proposal(best, seen[-1].level >= far, unbounded)
    if found.complete and drop is not None:
        least = top - drop / total
        found = replace(found, stretches=_stretches(branch, seen, lambda at: fit(at) - least))
    yield found


def _stretches(
    branch: Branch, seen: list[Point], excess: Callable[[Point], float]
) -> list[tuple[End, End]]:
    """Return the least and greatest rationality of each part of the branch with an excess.

    The points include its peaks and troughs, so it changes sign at most once between two.
    """
    marked = [(excess(seen[0]) >= 0, seen[0])]
    for before, after in pairwise(seen):
        if (inside := excess(after) >= 0) != (excess(before) >= 0):
            marked.append((True, branch.between(before, after, excess)))
        marked.append((inside, after))

    def end(point: Point) -> End:
        if point is seen[-1]:
            return End(math.inf, ())
        level = 0.0 if point is seen[0] else point.level
        return End(level / branch.unit, branch.settled(point, level))

    parts = (own for inside, own in groupby(marked, key=lambda pair: pair[0]) if inside)
    ordered = (sorted((point for _, point in own), key=lambda at: at.level) for own in parts)
    return [(end(own[0]), end(own[-1])) for own in ordered]


def _trace(
    branch: Branch, seen: list[Point], end: Point
) -> tuple[tuple[float, ...], tuple[tuple[float, Floats], ...]]:
    forks = tuple(level / branch.unit for level in branch.forks if level <= end.level)
    return forks, tuple((point.level / branch.unit, branch.logs(point.at)) for point in seen)


METHODS: tuple[Proposer[Task, Proposal], ...] = (
    Method(
        name="principal_branch",
        question="quantal",
        run=principal_branch,
        source="McKelvey and Palfrey 1995; Turocy 2005",
        accepts=f"tables and trees with up to {MOST_ACTIONS:,} actions in all",
        certifies="distance from the logit response",
    ),
)
