"""The unbeaten mixture of greatest entropy, the prices that prove it, and its bootstrap.

No mixture beats itself, so the constraints A p <= 0 have no interior and a general solver
struggles. Hence two steps: find who is in some equilibrium, then maximise on that face.
Each method is given the margins between players who are not clones, scaled to at most 1.
"""

from collections.abc import Generator, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.linear import cubic, solve
from regretless._numerics.parallel import ordered_map
from regretless.games._ranking.model import League

Proposal = tuple[Floats, Floats | None]
"""Weights, and prices if the method has any."""

_FIRST_POOL = 32
_MOST_STEPS = 100
_NEGLIGIBLE = 1e-11
_LOG_OF_NOTHING = -36.0
_ROUNDS = 1 << 17
_STEP = 0.25
_CELLS_PER_TASK = 20_000
_MOST_PER_TASK = 20


def nash_averaging(margins: Floats, rng: object = None) -> Iterator[Proposal]:
    """Yield the answer; again from a closer look, in case a tiny weight was mistaken for none."""
    for gap in (1e-14, 1e-20, 1e-26):
        centre, inside = _pooled(margins, gap)
        if (found := _on_face(margins, centre, inside)) is not None:
            yield found
    yield centre, np.zeros(len(margins))


def unbeaten(margins: Floats) -> tuple[Floats, Floats]:
    """Return the first proposal that nobody beats, for uses that need no certificate."""
    for weights, prices in nash_averaging(margins):
        if (margins @ weights).max() <= _NEGLIGIBLE:
            assert prices is not None
            return weights, prices
    return weights, np.zeros(len(margins))


def _pooled(margins: Floats, gap: float) -> tuple[Floats, Flags]:
    """Solve among the likeliest players, and admit others until all the rest lose."""
    size = len(margins)
    pool = np.zeros(size, dtype=bool)
    pool[np.argsort(-margins.sum(axis=1), kind="stable")[:_FIRST_POOL]] = True
    while True:
        pool |= pool.sum() > 0.45 * size
        centre, inside = np.zeros(size), np.zeros(size, dtype=bool)
        centre[pool], inside[pool] = _central_path(margins[pool][:, pool], gap)
        results = np.where(pool, -np.inf, margins @ centre)
        if not (threats := int((results > -1e-6).sum())):
            return centre, inside
        pool[np.argsort(-results, kind="stable")[: threats + _FIRST_POOL // 4]] = True


def _central_path(margins: Floats, gap: float) -> tuple[Floats, Flags]:
    """Mehrotra's predictor and corrector on A p + s = v, sum p = 1, p s = 0.

    The game is its own dual, so one system serves both sides. At the path's end each player has
    weight or loses, and those with weight are all who have any in some equilibrium.
    """
    size = len(margins)
    system = np.block([[-margins, np.ones((size, 1))], [np.ones((1, size)), np.zeros((1, 1))]])
    weights = np.full(size, 1 / size)
    results = margins @ weights
    slack = results.max() + max(float(np.ptp(results)), 1 / size) - results
    diagonal = np.arange(size)

    def direction(change: Floats) -> tuple[Floats, Floats, float] | None:
        if (step := solve(system, np.append(change / weights, 0.0))) is None:
            return None
        move = step[:size]
        loosen = (change - slack * move) / weights
        return move, loosen, min(_reach(weights, move), _reach(slack, loosen))

    for _ in range(_MOST_STEPS):
        products = weights * slack
        if (mean := products.mean()) < gap:
            break
        system[diagonal, diagonal] = slack / weights
        if (guess := direction(-products)) is None:
            break
        target = mean * (1 - min(1.0, guess[2])) ** 3
        if (found := direction(target - products - guess[0] * guess[1])) is None:
            break
        length = min(1.0, 0.99 * found[2])
        weights, slack = weights + length * found[0], slack + length * found[1]
    return weights / weights.sum(), weights > slack


def _reach(values: Floats, step: Floats) -> float:
    """Return how far positive values can follow a step and stay positive."""
    return 1 / max(float((-step / values).max(initial=0.0)), 1e-9)


def _on_face(margins: Floats, centre: Floats, inside: Flags) -> tuple[Floats, Floats] | None:
    """Maximise entropy where the players inside draw with the mixture and the others do not win."""
    block, rivals = margins[inside][:, inside], margins[~inside][:, inside]
    left, sizes, right = cubic(len(block), lambda: np.linalg.svd(block))
    kept = sizes > _NEGLIGIBLE
    kernel = right[~kept].T
    start = kernel @ (centre[inside] @ kernel)
    if not (len(start) and (start > 0).all() and (rivals @ start < 0).all()):
        return None
    start /= start.sum()
    mixture, duals = start, np.zeros(len(rivals))
    if kernel.shape[1] > 1:
        level = np.linalg.qr(kernel.sum(axis=0)[:, None], mode="complete")[0][:, 1:]
        mixture, duals = _most_entropy(start, kernel @ level, rivals)
    logs = np.log(mixture) + duals @ rivals
    offset = float(mixture @ logs)
    weights, prices = np.zeros((2, len(margins)))
    weights[inside], prices[~inside] = mixture / mixture.sum(), duals
    prices[inside] = ((logs - offset) @ left[:, kept] / sizes[kept]) @ right[kept]
    # Adding `start` moves no exponent inside, lifts the prices above 0 and sinks the losers.
    excess = (margins @ prices)[~inside] + offset - _LOG_OF_NOTHING
    needed = np.concatenate([-prices[inside] / start, excess / -(rivals @ start)])
    prices[inside] += max(0.0, needed.max()) * start
    return weights, prices


def _most_entropy(start: Floats, moves: Floats, rivals: Floats) -> tuple[Floats, Floats]:
    """Primal-dual Newton steps along `moves`. Return the mixture and the rivals' multipliers."""
    mixture, slack, pushes = start, -(rivals @ start), rivals @ moves
    duals = 0.1 / max(len(slack), 1) / slack
    length = 0.0
    for _ in range(_MOST_STEPS):
        gap = float(slack @ duals)
        target = max((0.02 if length > 0.9 else 0.3) * gap, 1e-15) / max(len(slack), 1)
        curvature = (moves.T / mixture) @ moves + (pushes.T * (duals / slack)) @ pushes
        if (step := solve(curvature, -np.log(mixture) @ moves - (target / slack) @ pushes)) is None:
            break
        move, loosen = moves @ step, -(pushes @ step)
        rise = (target - duals * (slack + loosen)) / slack
        reach = min(_reach(slack, loosen), _reach(duals, rise))
        length = min(1.0, 0.99 * reach, 0.9 * _reach(mixture, move))
        mixture, slack = mixture + length * move, slack + length * loosen
        duals = duals + length * rise
        if gap < 1e-13 and np.abs(move).max() < 1e-11:
            break
    return mixture, duals


def self_play(margins: Floats, rng: object) -> Iterator[Proposal]:
    """Reward one no-regret learner by its results against itself; yield its mean and last play.

    The learner is optimistic Hedge, whose mean is beaten by O(1 / rounds).
    """
    totals, played = np.zeros((2, len(margins)))
    latest = np.zeros(len(margins))
    for done in range(1, _ROUNDS + 1):
        checkpoint()
        scores = _STEP * (totals + latest)
        mixture = np.exp(np.maximum(scores - scores.max(), -200.0))  # Subnormals are slow.
        mixture /= mixture.sum()
        latest = margins @ mixture
        totals += latest
        played += mixture
        if done & (done - 1) == 0 or done % 4096 == 0:
            yield played / done, None
            yield mixture, None


@dataclass(frozen=True)
class _Resampler:
    """Holds each pair's wins, losses and draws, so the cost does not grow with the matches."""

    size: int
    counts: Floats
    seed: int

    def __call__(self, numbers: range) -> list[Floats]:
        return [self._one(number) for number in numbers]

    def _one(self, number: int) -> Floats:
        checkpoint()
        won, lost, drawn = np.random.default_rng([self.seed, number]).standard_gamma(self.counts)
        margins = np.zeros((self.size, self.size))
        margins[~np.tri(self.size, dtype=bool)] = (won - lost) / (won + lost + drawn)
        margins = margins - margins.T
        weights = unbeaten(margins / np.abs(margins).max())[0]
        return np.array([weights, margins @ weights])


def resampled(
    league: League, resamples: int, seed: int, executor: Executor | None
) -> Generator[list[Floats], None, None]:
    """Yield, in batches, weights and ratings for other margins that could give the same results.

    This is the Bayesian bootstrap (Rubin 1981) of each pair's matches, with half a win added for
    each side, which is Jeffreys' prior. Without that, a pair with one match would seem to be known
    exactly. Each resample has a random stream of its own.
    """
    assert league.draws is not None
    size, wins = len(league.players), league.points - league.draws / 2 + 0.5
    upper = ~np.tri(size, dtype=bool)
    task = _Resampler(size, np.array([wins[upper], wins.T[upper], league.draws[upper]]), seed)
    step = min(_MOST_PER_TASK, 1 + _CELLS_PER_TASK // league.margins.size)
    batches = (range(at, min(at + step, resamples)) for at in range(0, resamples, step))
    return ordered_map(task, batches, executor)


METHODS: tuple[Proposer[Floats, Proposal], ...] = (
    Method(
        name="nash_averaging",
        question="rank",
        source="Balduzzi et al. 2018",
        accepts="matches or a win table",
        certifies="edge and entropy",
        run=nash_averaging,
    ),
    Method(
        name="self_play",
        question="rank",
        source="Swamy et al. 2024",
        accepts="matches or a win table",
        certifies="edge and entropy",
        run=self_play,
        auto=lambda margins: False,
    ),
)
