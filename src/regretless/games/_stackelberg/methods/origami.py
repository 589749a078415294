"""Security games by one sort (after ORIGAMI, Kiekintveld et al. 2009).

Cover is poured on the most tempting targets until all tempt equally and the resources run out.
With a margin the attacked target stays above that level, so each target has a level of its own.
"""

import math
from collections.abc import Iterator

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Floats, Indices
from regretless.games._stackelberg.checker import TIE, Plan
from regretless.games._stackelberg.model import Defence, SecurityGame, unit_margin


def origami(task: Defence, rng: object) -> Iterator[Plan]:
    """Yield the best coverage."""
    yield best_plan(task)


def best_plan(task: Defence) -> Plan:
    """Find the most cover that each target can have while attacked, and take the best."""
    game = task.game
    (prize, drop), attacker = game._temptation, game._attacker
    margin = unit_margin(task.margin, attacker) if prize.size > 1 else 0.0
    order = np.flatnonzero(drop)
    order = order[np.argsort(-prize[order])]
    last, anchor, depth, spare = _levels(game, margin, order)
    height = (prize - anchor) + depth - margin
    cover = np.divide(height, drop, out=spare, where=drop > 0).clip(0, min(game._budget, 1))
    tie = TIE * attacker.ordinary / (attacker.spread or 1.0)
    reachable = height >= -(tie / 2 + 1.5 * game._blur)
    if not reachable.any():
        return Plan(np.zeros(prize.size), int(prize.argmax()), order, last)
    target = int(np.where(reachable, game._protected(cover), -np.inf).argmax())
    if height[target] > cover[target] * drop[target]:
        anchor[target], depth[target] = prize[target], cover[target] * drop[target] + margin
    heights = (prize - anchor[target]) + depth[target]
    coverage = np.divide(heights, drop, out=np.zeros(prize.size), where=drop > 0).clip(0, 1)
    coverage[target] = cover[target]
    return Plan(_spend(coverage, target, game._budget), target, order, last)


def _levels(
    game: SecurityGame, margin: float, order: Indices
) -> tuple[Indices, Floats, Floats, Floats]:
    """Return how low the other targets can be held if each is attacked, and the cover left over.

    A level is kept as a depth below an anchor, as cover can depend on its last digits.
    """
    prize, drop = game._temptation
    floors = prize - drop
    floor = np.full(prize.size, floors.max())
    floor[floors.argmax()] = np.delete(floors, floors.argmax()).max(initial=-1.0)
    last = np.zeros(prize.size, dtype=np.int64)
    if not order.size:
        return last, floor, np.zeros(prize.size), np.ones(prize.size)
    tops = prize[order]
    slope = np.cumsum(1 / drop[order], dtype=np.longdouble)
    cost = np.cumsum(np.append(0.0, -np.diff(tops) * slope[:-1])).astype(np.float64)
    allowance = game._budget + margin / np.where(drop > 0, drop, np.inf)
    last = np.searchsorted(cost, allowance, side="right") - 1
    flat = drop == 0
    last[flat] = (np.searchsorted(-tops, margin - prize[flat], side="right") - 1).clip(0)
    anchor, rate = tops[last], slope[last].astype(np.float64)
    depth = (allowance - cost[last]) / rate
    spare = rate * ((prize - anchor) + depth - margin)
    stuck = anchor - floor < depth
    return last, np.where(stuck, floor, anchor), np.where(stuck, 0.0, depth), spare


def _spend(coverage: Floats, attacked: int, budget: int) -> Floats:
    """Spread what is left over the other targets, where it can do no harm."""
    room = 1 - coverage
    room[attacked] = 0
    if (spare := budget - coverage.sum()) > 1e-9 and room.any():
        coverage = np.minimum(coverage + room * (spare / room.sum()), 1.0)
    while (excess := math.fsum([*coverage.tolist(), -budget])) > 0:
        coverage *= min(budget / (budget + excess), 1 - 2 * ROUNDOFF)
    return coverage
