"""What to offer (after Srisawad, Branke and Tran-Thanh 2025).

For known weights, the cheapest payment that wins a response is a fractional knapsack. For unknown
ones, EU and longEU score such offers over the region of weights that fit the answers so far: the
part of the simplex where `rows @ w >= 0`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats, Indices, row_blocks
from regretless.games._incentives.checker import Dual
from regretless.games._incentives.model import NOBODY, TIE, IncentiveGame, Known, Move


def cheapest(game: IncentiveGame, trials: Floats, margin: float) -> tuple[Floats, Floats]:
    """Return the payment, and the payoff or -inf, by trial weights, action and response."""
    worth = np.einsum("lfd,td->tlf", game.follower - game.follower.max(1, keepdims=True), trials)
    ranked = np.sort(worth, axis=2)
    second = ranked[..., -2:-1] if worth.shape[2] > 1 else -np.inf
    need = np.where(worth == ranked[..., -1:], second, ranked[..., -1:]) - worth + margin
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        order = np.argsort(np.where(trials > 0, game.leader_weights / trials, np.inf), 1, "stable")
    every, payments = np.arange(len(trials)), np.zeros((*need.shape, trials.shape[1]))
    for objective in order.T:
        rate = trials[every, objective][:, None, None]
        most = np.moveaxis(game.cap[:, :, objective], 2, 0)
        covered = np.clip(need, 0, rate * most)
        payments[every, :, :, objective] = np.minimum(covered / np.where(rate > 0, rate, 1), most)
        need = need - covered
    enough = need <= (trials @ game._tie / 4)[:, None, None]
    return payments, np.where(enough, game._values - payments @ game.leader_weights, -np.inf)


def best_move(known: Known) -> Move:
    """Return the best offer, or the best unpaid play if no response can be won by the margin."""
    payments, payoffs = cheapest(known.game, known.weights[None], known.margin)
    if payoffs.max() == -np.inf:
        return best_unpaid(known)
    action, target = divmod(int(payoffs.argmax()), payoffs.shape[2])
    return Move(action, target, tuple(payments[0, action, target].tolist()))


def best_unpaid(known: Known) -> Move:
    """Return the best play of a leader who knows the responses and pays nothing."""
    game, nothing = known.game, (0.0,) * len(known.weights)
    moves = (Move(action, NOBODY, nothing) for action in range(len(game.actions)))
    return max(moves, key=lambda move: game._earned(move, game._respond(move, known.weights)))


def knapsack(known: Known, rng: "np.random.Generator") -> Iterator[Move]:
    """Pay in the objectives that the follower values most for what they cost the leader."""
    yield best_move(known)


_GRID, _GRID_TRIALS = 128, 17
_WALKERS, _SAMPLED_TRIALS = 256, 32


class Lowest(NamedTuple):
    """The solution of `Region.lowest`."""

    value: float
    point: Floats
    dual: Dual


class Region:
    """A polytope of weights. With two objectives it is an interval, and needs no sampling."""

    def __init__(self, rows: Floats, seed: int) -> None:
        self.rows, self.seed, self.size = rows, seed, rows.shape[1]
        self._norms = np.maximum(np.abs(rows).max(axis=1), np.finfo(float).tiny)
        self._unit = rows / self._norms[:, None]

    def lowest(self, functions: Floats) -> Lowest:
        """Minimise `max(functions @ w)`. If rounding defeats that, the dual proves little."""
        from regretless._numerics.simplex import maximise

        scale, count = float(np.abs(functions).max()) or 1.0, len(functions)
        # The last weight is 1 less the others, and its column holds 2 less the maximum.
        sides = np.vstack([functions / scale, -self._unit, -np.eye(self.size)[-1:]])
        tableau = np.zeros((len(sides) + 1, self.size + 1))
        tableau[:-1, :-2], tableau[:-1, -1] = sides[:, :-1] - sides[:, -1:], -sides[:, -1]
        tableau[:count, -2:] += 1, 2
        tableau[-1, -2] = -1
        found = maximise(tableau.copy(), np.random.default_rng(0))
        primal, dual = (found.primal, found.dual) if found else _by_highs(tableau)
        point = np.maximum(np.append(primal[:-1], 1 - primal[:-1].sum()), 0)
        witness = Dual(dual[:count], dual[count:-1] * scale / self._norms)
        return Lowest((2 - float(primal[-1])) * scale, point / point.sum(), witness)

    def cuts(self, row: Floats) -> bool:
        """Whether a row rules out anything more."""
        if row.min() >= 0:
            return False
        least = (self.corners @ row).min() if self.size <= 2 else self.lowest(row[None]).value
        return bool(least < 0)

    @cached_property
    def deepest(self) -> Lowest:
        """The point that is furthest inside. A positive value means that there is none."""
        found = Region(self.rows[:0], 0).lowest(-self._unit)
        return found._replace(dual=Dual(found.dual.mix / self._norms, found.dual.multipliers))

    def seems_empty(self) -> bool:
        """Whether it is worth asking the checker for a proof."""
        if (self.rows.max(axis=1) < 0).any():
            return True
        if self.size == 2:
            return bool(self.corners[0, 0] > self.corners[1, 0])
        return bool(len(self.rows)) and self.deepest.value > 0

    @cached_property
    def extremes(self) -> list[Lowest]:
        """Where each weight is least, and then where each is greatest."""
        units = np.eye(self.size)
        return [self.lowest(unit[None]) for unit in (*units, *-units)]

    @cached_property
    def corners(self) -> Floats:
        """Both ends of an interval, or else the vertices in `extremes`."""
        if self.size == 1 or not len(self.rows):
            return np.eye(self.size)[::-1]
        if self.size > 2:
            return np.array([one.point for one in self.extremes])
        slope = self._unit[:, 0] - self._unit[:, 1]
        roots = -self._unit[:, 1] / np.where(slope == 0, 1, slope)
        ends = np.array([roots[slope > 0].max(initial=0), roots[slope < 0].min(initial=1)])
        return np.column_stack([ends, 1 - ends])

    @cached_property
    def points(self) -> Floats:
        """Equally likely weights, over which expectations are taken."""
        if self.size <= 2:
            return self._between((np.arange(_GRID) + 0.5) / _GRID)
        rng = np.random.default_rng([self.seed, 0, len(self.rows)])
        if not len(self.rows):
            return rng.dirichlet(np.ones(self.size), _WALKERS)
        anchors = np.vstack([self.corners, self.deepest.point])
        walkers = rng.dirichlet(np.full(len(anchors), 0.5), _WALKERS) @ anchors
        return _hit_and_run(walkers, np.vstack([self._unit, np.eye(self.size)]), rng)

    def trials(self, variant: str, round_: int) -> Floats:
        """Return the weights for which offers are worked out."""
        if variant == "middle":
            return np.atleast_2d(self.points.mean(axis=0))
        if variant == "random":
            rng = np.random.default_rng([self.seed, 1, round_])
            if self.size <= 2:
                return self._between(rng.random(1))
            return self.points[rng.integers(_WALKERS, size=1)]
        if self.size <= 2:
            return self._between(np.linspace(0, 1, _GRID_TRIALS))
        return np.vstack([self.corners, self.points.mean(axis=0), self.points[:_SAMPLED_TRIALS]])

    def _between(self, shares: Floats) -> Floats:
        return np.asarray(np.column_stack([1 - shares, shares]) @ self.corners[[0, -1]])


def _by_highs(tableau: Floats) -> tuple[Floats, Floats]:
    from regretless._numerics.highs import minimise

    matrix, limits = tableau[:-1, :-1], tableau[:-1, -1]
    height, width = matrix.shape
    rows, variables = (np.full(height, -np.inf), limits), (np.zeros(width), np.full(width, 4.0))
    found = minimise(tableau[-1, :-1].copy(), matrix, rows, variables)
    if found is None:
        return np.append(np.full(width - 1, 1 / width), 3.0), np.zeros(height)
    return found.primal, -found.dual


def _hit_and_run(walkers: Floats, walls: Floats, rng: "np.random.Generator") -> Floats:
    """Move each walker to a uniform point on a line through it, many times (Smith 1984).

    Most lines run parallel to a pair of the starting points, so that a thin region is no slower.
    Pairs of current points would feed rounding back, and the sample would move with the scale.
    """
    starts, (count, size) = walkers.copy(), walkers.shape
    for step in range(16 + 4 * size):
        if step % 4:
            heading = starts[rng.permutation(count)] - starts[rng.permutation(count)]
        else:
            heading = rng.standard_normal(walkers.shape)
        heading -= heading.mean(axis=1, keepdims=True)
        with np.errstate(over="ignore"):
            closing = heading @ walls.T / np.maximum(walkers @ walls.T, 1e-300)
        back, ahead = closing.max(axis=1), -closing.min(axis=1)
        free = (back > 1e-9) & (ahead > 1e-9)
        low, high = -1 / np.where(free, back, np.inf), 1 / np.where(free, ahead, np.inf)
        walkers += (low + (high - low) * rng.random(count))[:, None] * heading
    walkers = np.maximum(walkers, 0)
    return np.asarray(walkers / walkers.sum(axis=1, keepdims=True))


VARIANTS = ("full", "middle", "random")


@dataclass(frozen=True)
class Candidates:
    """Offers, with the expected payoff `now` and in each `later` round.

    Later, the leader repeats the offer or falls back on the best payoff that is certain.
    """

    actions: Indices
    targets: Indices
    payments: Floats
    acceptance: Floats
    now: Floats
    later: Floats


def candidates(
    game: IncentiveGame, region: Region, trials: Floats, accepted: Sequence[Move], margin: float
) -> Candidates:
    """Score each unpaid play, each offer accepted before, and the cheapest at the trial weights."""
    unpaid = (Move(at, NOBODY, (0.0,) * region.size) for at in range(len(game.actions)))
    payments, payoffs = cheapest(game, trials, margin)
    trial, action, target = np.nonzero(payoffs > -np.inf)
    old = zip(*unpaid, *accepted, strict=True)
    new = action, target, payments[trial, action, target]
    actions, targets, paid = (np.concatenate(parts) for parts in zip(old, new, strict=True))

    count, weights = len(region.points), np.vstack([region.points, region.corners]).T
    relative = game.follower - game.follower[:, :1]
    worth = relative @ weights
    top, fallback = worth.max(axis=1), np.take_along_axis(game._values, worth.argmax(axis=1), 1)
    offered = relative[actions, targets] + paid + game._tie
    won = game._values[actions, targets] - paid @ game.leader_weights
    proven = np.arange(len(actions)) < len(game.actions) + len(accepted)

    def outcomes(block: slice) -> tuple[np.ndarray, Floats]:
        checkpoint()
        taken = (offered[block] @ weights >= top[actions[block]]) | proven[block, None]
        taken &= targets[block, None] != NOBODY
        return taken[:, :count], np.where(taken, won[block, None], fallback[actions[block]])

    blocks = list(row_blocks(len(actions), weights.shape[1]))
    safe = max(outcomes(block)[1].min(axis=1).max() for block in blocks)
    means = np.empty((3, len(actions)))
    for block in blocks:
        taken, earned = outcomes(block)
        earned = earned[:, :count]
        means[:, block] = taken.mean(1), earned.mean(1), np.maximum(earned, safe).mean(1)
    return Candidates(actions, targets, paid, *means)


def long_eu(scored: Candidates, rounds_left: int) -> tuple[Move, float]:
    """Return the best offer for this round and those left, and its chance of acceptance."""
    score = (scored.now + rounds_left * scored.later) / (1 + rounds_left)
    # The first of the nearly best, so that rounding never decides.
    at = int((score >= score.max() - TIE * np.ptp(score)).argmax())
    payment = tuple(scored.payments[at].tolist())
    move = Move(int(scored.actions[at]), int(scored.targets[at]), payment)
    return move, float(scored.acceptance[at])


def eu(scored: Candidates, rounds_left: int) -> tuple[Move, float]:
    """Return the best offer for this round alone."""
    return long_eu(scored, 0)


_SOURCE = "Srisawad, Branke and Tran-Thanh 2025"

KNAPSACK: Proposer[Known, Move] = Method(
    name="knapsack",
    question="optimal_offer",
    source=_SOURCE,
    accepts="incentive games with known weights",
    certifies="regret of the offer",
    run=knapsack,
)
POLICIES = {
    policy.__name__: Method(
        name=policy.__name__,
        question="offer",
        source=_SOURCE,
        accepts="repeated incentive games",
        certifies="regret of each offer",
        run=policy,
    )
    for policy in (long_eu, eu)
}
