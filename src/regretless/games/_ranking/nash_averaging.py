"""The unbeaten mixture of greatest entropy, and the prices that prove it.

No mixture beats itself, so the constraints A p <= 0 have no interior and a general solver
struggles. Hence two steps: find who is in some equilibrium, then maximise on that face.
Margins are scaled to at most 1.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.linear import cubic, solve

if TYPE_CHECKING:
    from numpy.random import Generator

Proposal = tuple[Floats, Floats | None]
"""Weights, and prices if the method has any."""

_FIRST_POOL = 32
_MOST_STEPS = 100
_NEGLIGIBLE = 1e-11
_LOG_OF_NOTHING = -36.0


def nash_averaging(margins: Floats, rng: "Generator | None" = None) -> Iterator[Proposal]:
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
