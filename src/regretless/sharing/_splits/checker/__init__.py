"""Judge a split of a game whose coalitions are all known."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Floats, Indices, error_scale, frozen
from regretless._numerics.exact import round_up
from regretless.sharing._checkers.excess import (
    Level,
    balancing_weights,
    excess_blocks,
    is_stable,
    largest_excess,
    rounding,
    unavoidable_excess,
)
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._coalitions.masks import (
    column_bits,
    members,
    membership,
    null_space,
    player_count,
    split_sums,
    subset_sums,
)
from regretless.sharing._coalitions.split import Complaint, Split, WeightedGroup

LeastCore = tuple[Floats, Level] | None

MEASURES = {
    "nucleolus": "change in any value that would make these shares exactly the nucleolus",
    "prenucleolus": "change in any value that would make these shares exactly the prenucleolus",
    "least_core": "largest gain from leaving, above the least that any split allows",
    "shapley": "error of any share",
    "banzhaf": "error of any share",
}
_BLOCK_BITS = 15


def certify(
    gains: Floats, question: str, shares: Floats, levels: Sequence[Level], least_core: LeastCore
) -> Certificate:
    """Bound the question's measure, or say that the witnesses prove nothing."""
    if question in ("nucleolus", "prenucleolus"):
        bound = distance_to_kohlberg(gains, shares, levels, question == "nucleolus")
    elif question == "least_core":
        bound = _above_least(gains, shares, least_core)
    else:
        bound = _error(gains, question, shares)
    if bound is None:
        return Certificate(MEASURES[question], None, "none")
    return Certificate(MEASURES[question], float(bound), "numerical")


def _above_least(gains: Floats, shares: Floats, least_core: LeastCore) -> float | None:
    """Shares that miss the total are charged with what it would take to mend that."""
    excess, missed = largest_excess(gains, shares)[0], abs(math.fsum(shares) - float(gains[-1]))
    if shares.size == 1:
        return float(missed + rounding(shares, 0))
    proved = least_core and unavoidable_excess(gains, least_core[1])
    if not proved:
        return None
    return max(round_up(Fraction(excess) - proved[0]), 0) + missed + 2 * rounding(shares, excess)


def _error(gains: Floats, rule: str, shares: Floats) -> float | None:
    values, error = mean_marginals(gains, rule)
    if rule == "banzhaf" and (error or gains[-1]):
        total, doubt = math.fsum(values), values.size * error
        if abs(total) <= 2 * doubt:
            return None
        stretch = abs(gains[-1]) / (abs(total) - doubt)
        error = stretch * (error + abs(values).max() * (doubt / abs(total)))
        values = values * (gains[-1] / total)
    return float(
        (abs(shares - values).max() + error + 4 * ROUNDOFF * error_scale(abs(values).max()))
        * (1 + 1e-12)
    )


def described(
    game: CoalitionGame, shares: Floats, least_core: LeastCore, unscaled: Floats | None = None
) -> Split:
    """Put a split in the user's terms, and say who could object to it, and to every other."""
    gains, sign = game._table(), game._sign
    excess, mask = largest_excess(gains, shares)
    stable = is_stable(shares, excess)
    share = math.fsum(members(mask, shares.tolist()))
    closest = Complaint(
        members(mask, game.players), sign * float(gains[mask]) + 0, sign * share + 0, excess
    )
    core: dict[str, Any] = {"core_empty": False} if stable else _core(game, least_core)
    return Split(
        players=game.players,
        shares=frozen(sign * shares + 0),
        cost=game.cost,
        alone=frozen(sign * gains[1 << np.arange(shares.size)] + 0),
        stable=stable,
        closest=closest if mask else None,
        unscaled=None if unscaled is None else frozen(sign * unscaled + 0),
        **core,
    )


def _core(game: CoalitionGame, least_core: LeastCore) -> dict[str, Any]:
    if least_core is None:
        return {}
    gains, (shares, level) = game._table(), least_core
    missed = abs(math.fsum(shares) - gains[-1])
    if is_stable(shares, max(largest_excess(gains, shares)[0], missed)):
        return {"core_empty": False}
    proved = unavoidable_excess(gains, level)
    if proved is None or proved[0] <= 0:
        return {}
    proof = (
        WeightedGroup(
            members(mask, game.players), game._sign * float(gains[mask]) + 0, float(weight)
        )
        for mask, weight in sorted(zip([*level.coalitions, *level.floors], proved[1], strict=True))
    )
    return {"core_empty": True, "proof": tuple(proof)}


def distance_to_kohlberg(
    gains: Floats, shares: Floats, levels: Sequence[Level], floors: bool
) -> float | None:
    """Return by how much each value must change, at most, for the shares to be the nucleolus.

    Without `floors`, that is the prenucleolus. None means that the levels prove nothing.

    By Kohlberg's (1971) criterion, shares are the nucleolus if there are levels of falling excess
    such that each is balanced over the directions that the earlier ones leave free, no coalition
    that could still move lies above it, and in the end nothing can move. Balance and freedom are
    checked in integers. Equal excesses cannot be checked in floats, hence the distance.
    """
    freedoms = _freedoms(shares.size, levels)
    if freedoms is None or (not floors and any(level.floors for level in levels)):
        return None

    def excess(masks: Sequence[int]) -> Floats:
        return np.asarray(gains[list(masks)] - membership(masks, shares.size) @ shares)

    heights = _heights([excess(level.coalitions) for level in levels], levels, floors)
    changes = [abs(math.fsum(shares) - gains[-1]), _overshoot(gains, shares, heights, freedoms)]
    for level, height in zip(levels, heights, strict=True):
        changes += [*abs(excess(level.coalitions) - height), *abs(excess(level.floors))]
    if floors:
        changes += excess([1 << player for player in range(shares.size)]).tolist()
    change = float(max(changes))
    return change + 2 * rounding(shares, change + abs(heights).max(initial=0))


def _freedoms(players: int, levels: Sequence[Level]) -> list[Indices] | None:
    """Return the directions that are free before each level, if every level is balanced."""
    settled, freedoms = [(1 << players) - 1], []
    free = null_space(membership(settled, players))
    for level in levels:
        masks = [*level.coalitions, *level.floors]
        moves = (membership(masks, players) @ free).any(axis=1)
        single = all(mask.bit_count() == 1 for mask in level.floors)
        if not (level.coalitions and single and moves.all()):
            return None
        if balancing_weights(masks, free) is None:
            return None
        freedoms.append(free)
        settled += masks
        free = null_space(membership(settled, players))
    return None if free.size else freedoms


def _heights(excesses: Sequence[Floats], levels: Sequence[Level], floors: bool) -> Floats:
    """Choose the levels' excesses in the changed game. They must not rise from level to level."""
    heights = np.minimum.accumulate([excess.min() for excess in excesses] or [0.0])[: len(levels)]
    for place, level in enumerate(levels if floors else ()):
        if level.floors:  # Such a player has an excess of 0, and could move until now.
            heights[: place + 1] = np.maximum(heights[: place + 1], 0)
    for place, level in enumerate(levels if floors else ()):
        if any(mask.bit_count() == 1 for mask in level.coalitions):  # Nobody gets less than alone.
            heights[place:] = np.minimum(heights[place:], 0)
    return np.asarray(heights)


def _overshoot(
    gains: Floats, shares: Floats, heights: Floats, freedoms: Sequence[Indices]
) -> float:
    """Return how far a coalition lies above the last level before which it could move."""
    low_bits, worst = column_bits(shares.size), 0.0
    effects = [split_sums(free) for free in freedoms]
    for first, block in excess_blocks(gains, shares) if freedoms else ():
        masks = np.arange(first, first + block.size)
        for height, (high, low) in zip(heights[::-1], effects[::-1], strict=True):
            above = np.flatnonzero(block > height + worst)
            masks, block = masks[above], block[above]
            moves = (high[masks >> low_bits] + low[masks & (1 << low_bits) - 1]).any(axis=1)
            worst = max(worst, float(block.max(where=moves, initial=-np.inf) - height))
            if not masks.size:
                break
    return worst


def size_weights(rule: str, players: int) -> Floats:
    """Return the weight w of a marginal gain, for the coalitions of size 0 to n - 1."""
    if rule == "banzhaf":
        return np.full(players, 2.0 ** (1 - players))
    return np.array([1 / (players * math.comb(players - 1, size)) for size in range(players)])


def mean_marginals(gains: Floats, rule: str) -> tuple[Floats, float]:
    """Return each player's Shapley or Banzhaf value, and how far rounding can put any off.

    Both are the `sum of w(|S|) (v(S + i) - v(S))` over S without i. So v(S) counts `w(|S| - 1)`
    times for its members, and `-w(|S|)` times for the others.
    """
    players = player_count(gains)
    low, weights = min(players, _BLOCK_BITS), size_weights(rule, players)
    outside, inside = np.append(weights, 0.0), np.append(0.0, weights)
    sizes = subset_sums(np.ones(low, np.int64))
    both = [(inside + outside)[sizes + extra] for extra in range(players - low + 1)]
    others = [outside[sizes + extra] for extra in range(players - low + 1)]
    parts, magnitude = [], 0.0
    for row, block in enumerate(gains.reshape(-1, 1 << low)):
        checkpoint()
        terms = block * both[row.bit_count()]
        magnitude += float(abs(terms).sum())
        own, whole = _halve(terms)
        common = _halve(block * others[row.bit_count()])[1]
        parts.append(np.append(own, whole * membership([row], players - low)[0]) - common)
    values = np.array([math.fsum(column) for column in np.transpose(parts)])
    underflow = 4 * gains.size * math.ulp(0.0) if magnitude or gains.any() else 0.0
    return values, (4 * low + 16) * ROUNDOFF * magnitude + underflow


def _halve(terms: Floats) -> tuple[list[float], float]:
    """Return each player's sum over its coalitions, and the sum of all, by adding in pairs."""
    rows = terms[None, :]
    while rows.shape[1] > 1:
        half = rows.shape[1] // 2
        rows = np.concatenate([rows[:, :half] + rows[:, half:], rows[:1, half:]])
    return rows[:0:-1, 0].tolist(), float(rows[0, 0])
