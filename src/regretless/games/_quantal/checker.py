"""How far a profile lies from the logit responses to it, with rounding included."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.games._checkers.regret import action_values
from regretless.games._strategic import StrategicGame

MEASURE = "distance from the logit response"
TOLERANCE = 1e-8

_MOST_DOUBT = 100.0
_NEVER = 750.0
"""Log-odds this far below the best give a weight of 0 in floats, whatever their rounding."""


@dataclass(frozen=True)
class Response:
    """One player's logit response, and a bound on how far each probability lies from it."""

    mix: Floats
    distances: Floats
    payoff: float


def responses(game: StrategicGame, profile: Sequence[Floats], rationality: float) -> list[Response]:
    """Compare each strategy, divided by its sum, with the softmax of its actions' payoffs."""
    supports = [np.flatnonzero(mix) for mix in profile]
    mixes = [mix / math.fsum(mix.tolist()) for mix in profile]
    relative = (sum(len(used) + 4 for used in supports) + 4) * ROUNDOFF * 1.02
    found = []
    for player, (table, mix) in enumerate(zip(game._tables, mixes, strict=True)):
        values = table.sign * action_values(table.centred, mixes, supports, player)
        with np.errstate(over="ignore"):
            weights = np.exp(rationality * (values - values.max()))
        response = weights / weights.sum()
        # The odds of any action against the rest are off by a factor of at most exp(doubt).
        errors = np.full(mix.size, relative * max(-table.low, table.high) + table.error)
        if table.ordinary < table.spread:
            sizes = action_values(np.abs(table.centred), mixes, supports, player)
            errors = (relative + 2 * ROUNDOFF) * (sizes + table.underflow) + table.common_error
        with np.errstate(over="ignore"):
            possible = rationality * ((values - errors).max() - (values + errors)) < _NEVER
        doubt = 2 * rationality * float(errors[possible].max())
        slack = (mix.size + 16) * ROUNDOFF
        odds = np.minimum(response, 1 - response + slack) + 1e-300
        shift = odds * math.expm1(doubt) if doubt < _MOST_DOUBT else 1.0
        distances = np.minimum((np.abs(mix - response) + shift + slack) * (1 + slack), 1.0)
        payoff = float(mix @ values) + table.sign * float(table.offset)
        found.append(Response(response, distances, payoff))
    return found


def distance(found: Sequence[Response]) -> float:
    """Bound the largest difference in any probability."""
    return max(float(one.distances.max()) for one in found)


def log_likelihood(profile: Sequence[Floats], counts: Sequence[Floats]) -> float:
    """Return the log-probability of the observed choices, each made independently."""
    with np.errstate(divide="ignore"):
        pairs = zip(profile, counts, strict=True)
        return math.fsum(float(seen[seen > 0] @ np.log(mix[seen > 0])) for mix, seen in pairs)
