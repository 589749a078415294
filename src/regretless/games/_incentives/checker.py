"""Bound the regret of an offer, for known weights or for all that fit the follower's answers.

An answer says that `row @ w >= 0` for some rows. For any multipliers `m >= 0` and any such `w` on
the simplex, `a @ w >= min(a - m @ rows)`. So a poor witness loosens a bound, but cannot break it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.games._incentives.model import NOBODY, IncentiveGame, Move

_MODEL = "the follower maximises a fixed weighted sum of its payoffs, and accepts on a tie"
_MEASURE = "regret of the offer"


class Preference(NamedTuple):
    """Faced with `move`, the follower chose `response` and not `rival`."""

    move: Move
    response: int
    rival: int


class Dual(NamedTuple):
    """Bounds the largest of some linear functions from below: a mix of them, and multipliers."""

    mix: Floats
    multipliers: Floats


class Witness(NamedTuple):
    """Duals for `gaps` by action and response, minus each weight, and minus each of `leads`."""

    gaps: Mapping[tuple[int, int], Dual]
    weights: Sequence[Dual]
    leads: Sequence[Dual]


def implied(game: IncentiveGame, preference: Preference) -> Floats:
    """Return the row that a preference implies, with half a tie to spare for rounding."""
    move, response, rival = preference
    row: Floats = game.follower[move.action, response] - game.follower[move.action, rival]
    if rival == move.target:  # A tie would have been accepted, so a refusal is strict.
        return row - move.payment - game._tie / 2
    paid = move.payment if response == move.target else 0.0
    return row + paid + 1.5 * game._tie


def gaps(game: IncentiveGame, action: int, response: int) -> Floats:
    """Return how much more each response gives the follower than this one."""
    return np.asarray(game.follower[action] - game.follower[action, response])


def leads(game: IncentiveGame, move: Move) -> Floats:
    """Return rows such that the offer is accepted if none has a negative weighted sum."""
    return np.add(move.payment, game._tie / 2 - gaps(game, move.action, move.target))


def impossible(game: IncentiveGame, preferences: Sequence[Preference], mix: Floats) -> bool:
    """Whether `mix` proves that no weights explain all these preferences."""
    rows = _rows(game, preferences)
    return _floor(-rows, Dual(mix, np.zeros(0)), rows[:0]) > 0


def known_regret(game: IncentiveGame, move: Move, weights: Floats, margin: float) -> Certificate:
    """Bound the loss against the best offer that wins by `margin`."""
    slip, needs = _slip(len(weights)), np.zeros(game._values.shape)
    for action, response in np.ndindex(needs.shape):
        rivals = np.delete(gaps(game, action, response), response, axis=0)
        behind = (rivals - game._tie - slip * (np.abs(rivals) + game._tie)) @ weights
        needs[action, response] = behind.max(initial=-np.inf) + margin * (1 - slip)
    if move.target != NOBODY and (leads(game, move) @ weights).min() >= 0:
        least = _earned(game, move, move.target)
    else:
        least = _worst(game, move, needs[move.action] <= margin)
    return _certificate(game, _ceiling(game, needs, weights), least)


def learned_regret(
    game: IncentiveGame,
    move: Move,
    preferences: Sequence[Preference],
    witness: Witness,
    accepted_before: bool,
) -> Certificate:
    """Bound the loss against the best offer, for all weights that explain the preferences."""
    rows, needs = _rows(game, preferences), np.zeros(game._values.shape)
    for pair, dual in witness.gaps.items():
        needs[pair] = _floor(gaps(game, *pair) - 1.5 * game._tie, dual, rows)
    units = zip(np.eye(len(game.objectives)), witness.weights, strict=True)
    largest = np.clip([-_floor(-unit[None], dual, rows) for unit, dual in units], 0, 1)
    if move.target != NOBODY and (
        accepted_before
        or all(
            _floor(lead[None], dual, rows) >= 0
            for lead, dual in zip(leads(game, move), witness.leads, strict=True)
        )
    ):
        least = _earned(game, move, move.target)
    else:
        least = _worst(game, move, needs[move.action] <= 0)
    return _certificate(game, _ceiling(game, needs, largest), least)


def _rows(game: IncentiveGame, preferences: Sequence[Preference]) -> Floats:
    return np.reshape([implied(game, one) for one in preferences], (-1, len(game.objectives)))


def _slip(terms: int) -> float:
    return 4 * (terms + 4) * ROUNDOFF


def _floor(functions: Floats, dual: Dual, rows: Floats) -> float:
    """Bound `max(functions @ w)` from below on the region."""
    mix, multipliers = np.maximum(dual.mix, 0), np.maximum(dual.multipliers, 0)
    if not (0 < mix.sum() < np.inf and np.isfinite(multipliers).all()):
        return float(functions.min())
    mix = mix / mix.sum()
    error = _slip(mix.size + len(rows)) * (mix @ np.abs(functions) + multipliers @ np.abs(rows))
    return float((mix @ functions - multipliers @ rows - error).min())


def _earned(game: IncentiveGame, move: Move, response: int) -> float:
    """Bound what the leader earns from below."""
    size = (np.abs(game.leader[move.action, response]) + move.payment) @ game.leader_weights
    return game._earned(move, response) - _slip(len(game.objectives)) * float(size)


def _worst(game: IncentiveGame, move: Move, possible: np.ndarray) -> float:
    """Return the least earned from the target or any response that may be best unpaid."""
    responses = {*np.flatnonzero(possible).tolist(), move.target} - {NOBODY}
    return min(_earned(game, move, one) for one in responses or range(possible.size))


def _ceiling(game: IncentiveGame, needs: Floats, worth: Floats) -> float:
    """Bound the best payoff if a payment `c` must have `worth @ c >= need`.

    At any price p >= 0 it costs at least `p * need - cap @ max(0, p * worth - leader_weights)`.
    """
    slip, own = _slip(len(worth)), game.leader_weights
    needs, cost = np.maximum(needs, 0), np.zeros(needs.shape)
    with np.errstate(over="ignore", invalid="ignore"):
        for price in (1 - 2 * slip) * own[worth > 0] / worth[worth > 0]:
            rebate = game.cap @ np.maximum(price * worth * (1 + slip) - own, 0)
            least = price * needs * (1 - slip) - rebate * (1 + slip)
            cost = np.maximum(cost, np.where(np.isfinite(least), least, 0))
    affordable = game.cap @ worth * (1 + slip) >= needs
    best = game._values + slip * (np.abs(game.leader) @ own) - cost * (1 - slip)
    return float(best[affordable].max() if affordable.any() else game._values.max())


def _certificate(game: IncentiveGame, most: float, least: float) -> Certificate:
    error = _slip(len(game.objectives)) * abs(most)
    return Certificate(_MEASURE, max(most - least + error, 0.0), "numerical", assumes=_MODEL)
