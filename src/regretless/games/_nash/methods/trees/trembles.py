"""Given play, search for trembles that make it sequential, or for a proof that there are none."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint, seconds_left, wait_for
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless._numerics.exact import Numbers, from_fractions
from regretless._numerics.highs import minimise
from regretless.games._nash.checker.sequential import Doubt, Position
from regretless.games._trees.assessment import Trembles

MOST_EXPLANATIONS = 1500
"""In all, at the sets that have several. The programs here are dense."""

_ATTEMPTS = 12
_HIGHEST_ORDER = 64
_BRANCHES = 2000
_LONGEST_SECONDS = 10.0
_LEAST_BELIEF = 1e-12


def orders_for(differences: Floats, tied: Flags, guess: Floats) -> Indices | None:
    """Return orders of 1 or more whose sum with each row is 0 if it is `tied`, else positive."""
    ones, low, high = np.ones(guess.size), np.where(tied, 0.0, 1.0), np.where(tied, 0.0, np.inf)
    for highest in 1, 2, 3, 4, 8, 16, 64, 1000:  # Rounding the guess spares loading a solver.
        orders = np.maximum(np.round(highest * guess / guess.max(initial=0)), 1)
        if ((low <= differences @ orders) & (differences @ orders <= high)).all():
            return np.asarray(orders, np.int64)
    if (found := minimise(ones, differences, (low, high), (ones, np.inf * ones))) is None:
        return None
    ratios = [Fraction(order).limit_denominator(100) for order in found.primal.tolist()]
    orders = np.array(ratios) * math.lcm(*(own.denominator for own in ratios))
    return np.asarray(orders, np.int64)


def supporting(
    position: Position, doubts: list[Doubt], beliefs: Floats | None = None
) -> Iterator[Trembles]:
    """Yield trembles under which the play may be optimal, or which may give these `beliefs`."""
    stated = beliefs is not None
    doubts = [own for own in doubts if len(own.slips) > 1 and (stated or own.gains.max() > 0)]
    if not 0 < sum(len(doubt.slips) for doubt in doubts) <= MOST_EXPLANATIONS:
        return
    from scipy.linalg import block_diag, qr
    from scipy.optimize import least_squares

    moves = sorted({move for doubt in doubts for slips in doubt.slips for move in slips})
    uses = np.array(
        [[m in slips for m in moves] for doubt in doubts for slips in doubt.slips], float
    )
    sets = block_diag(*(np.ones(len(doubt.slips)) for doubt in doubts))
    # What is tolerated is added back, so that the search aims for no gain at all.
    allowed = position.allowed(np.zeros(len(position.judged)))
    raw = [doubt.gains + allowed[doubt.infoset] for doubt in doubts]
    gains = block_diag(*(own.T / (np.abs(own).max() or 1.0) for own in raw))
    logs = np.concatenate([doubt.logs for doubt in doubts])
    if beliefs is None:
        plans = _plausible(uses, sets, gains)
    else:
        shares = np.array([beliefs[own].sum() for doubt in doubts for own in doubt.members])
        plans = iter([(shares, shares > 0)])

    def excess(counted: Flags, weights: Floats) -> Floats:
        checkpoint()
        own = np.where(sets * counted, logs + uses @ weights, -np.inf)
        own = np.exp(own - own.max(axis=1, keepdims=True))
        return np.asarray(np.maximum(gains @ (own / own.sum(axis=1, keepdims=True)).sum(axis=0), 0))

    for shares, counted in plans:
        first = (sets * (shares + counted)).argmax(axis=1)[sets.argmax(axis=0)]
        if (orders := orders_for(uses - uses[first], counted, np.ones(len(moves)))) is None:
            continue
        wanted = np.log(np.maximum(shares, _LEAST_BELIEF)) - logs
        ties, fit = (uses - uses[first])[counted], np.zeros(len(moves))
        needed = qr(ties, pivoting=True)[2][: np.linalg.matrix_rank(ties)]  # The rest stay at 1.
        fit[needed] = np.linalg.lstsq(ties[:, needed], (wanted - wanted[first])[counted])[0]
        yield from _with(position, moves, orders, fit)
        if beliefs is None:  # Independent slips tie the beliefs at different sets together.
            with np.errstate(all="ignore"):
                found = least_squares(
                    partial(excess, counted), fit.clip(-3, 3), gtol=1e-15, max_nfev=60
                )
            yield from _with(position, moves, orders, found.x)


def _with(
    position: Position, moves: list[int], orders: Indices, logs: Floats
) -> Iterator[Trembles]:
    """Yield the trembles, and for an exact check the same in simple fractions."""
    even = Trembles.even(Numbers(position.play))
    weights = even.weights.floats
    weights[moves], even.orders[moves] = np.exp(logs.clip(-600, 600)), orders
    yield even
    if position.tol == 0:
        simple = (Fraction(own).limit_denominator(10**6) or own for own in weights.tolist())
        yield Trembles(from_fractions(list(simple)), even.orders)


def _plausible(uses: Floats, sets: Floats, gains: Floats) -> Iterator[tuple[Floats, Flags]]:
    """Yield a belief per explanation under which no action gains, and which have the least order.

    The unknowns are those two, an order per move, the least order per set, and the largest gain.
    """
    from scipy.optimize import milp
    from scipy.sparse import block_array, eye_array

    (count, moves), rng = uses.shape, np.random.default_rng(0)
    one, far = eye_array(count), _HIGHEST_ORDER * uses.sum(axis=1).max()
    rows: list[Any] = [
        ([sets, None, None, None, None], 1, 1),
        ([one, -one, None, None, None], -np.inf, 0),
        ([None, one, uses, -sets.T, None], 1, np.inf),
        ([None, far * one, uses, -sets.T, None], -np.inf, far),
        ([gains, None, None, None, -np.ones((len(gains), 1))], -np.inf, 0),
    ]
    heights, widths = [len(sets), *[count] * 3, len(gains)], [count, count, moves, len(sets), 1]
    limits = (np.repeat([row[side] for row in rows], heights) for side in (1, 2))
    seconds = min(_LONGEST_SECONDS, seconds_left() or math.inf)
    terms: dict[str, Any] = {
        "constraints": (block_array([row[0] for row in rows]), *limits),
        "integrality": np.repeat([0, 1, 0, 0, 0], widths),
        "bounds": np.repeat([[0, 0, 1, 0, 0], [1, 1, _HIGHEST_ORDER, far, 1e-5]], widths, axis=1),
        "options": {"node_limit": _BRANCHES, "mip_rel_gap": 0.5, "time_limit": seconds},
    }
    for attempt in range(_ATTEMPTS):
        cost = np.repeat([0, -1.0, 0, 0, 1e6], widths)  # At first as few ties are broken as can be.
        cost[: 2 * count] += attempt * rng.normal(size=2 * count)
        if (found := wait_for(partial(milp, cost, **terms)).x) is None:
            return
        yield found[:count], found[count : 2 * count] > 0.5


def refutations(doubts: list[Doubt]) -> Iterator[list[tuple[Doubt, Floats]]]:
    """Yield weights on actions that may gain under all beliefs: single ones, or else a mix."""
    if single := [doubt for doubt in doubts if doubt.gains.min(axis=0).max() > 0]:
        for doubt in single:
            yield [(doubt, np.eye(doubt.gains.shape[1])[doubt.gains.min(axis=0).argmax()])]
        return
    doubts = [doubt for doubt in doubts if len(doubt.slips) > 1 and doubt.gains.max() > 0]
    rows = {own: at for at, own in enumerate({own: 0 for one in doubts for own in one.slips})}
    if not 0 < len(rows) <= MOST_EXPLANATIONS:
        return
    blocks, units = [], [np.abs(doubt.gains).max() for doubt in doubts]
    for doubt, unit in zip(doubts, units, strict=True):
        scaled = np.exp(doubt.logs - doubt.logs.max())[:, None] * doubt.gains / unit
        blocks.append(np.zeros((len(rows), scaled.shape[1])))
        blocks[-1][[rows[own] for own in doubt.slips]] = scaled - 1e-8 * (scaled != 0)
    matrix = np.vstack([np.hstack(blocks), np.ones(sum(own.shape[1] for own in blocks))])
    lowest, free = np.append(np.zeros(len(rows)), 1.0), np.full(matrix.shape[1], np.inf)
    limits = lowest, np.where(lowest, 1.0, np.inf)
    if found := minimise(-matrix.sum(axis=0), matrix, limits, (np.zeros(free.size), free)):
        cuts = np.cumsum([own.shape[1] for own in blocks])[:-1]
        weights = np.split(np.where(found.primal > 1e-9, found.primal, 0.0), cuts)
        each = zip(doubts, weights, units, strict=True)
        yield [(doubt, own / unit) for doubt, own, unit in each if own.any()]
