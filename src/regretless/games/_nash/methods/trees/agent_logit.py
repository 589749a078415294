"""The limit of the agent logit equilibria, which is sequential (McKelvey and Palfrey 1998).

The path is traced as in Turocy (2010), but not to its end. Between two far points, a move that is
vanishing keeps losing probability, and so does a leaf beside its rivals. Whole orders with the same
ties give trembles, whose weights Newton's method then makes exact. Symmetries and ties can make the
curve branch, so later attempts start from a random prior.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.exact import Numbers
from regretless._numerics.newton import follow
from regretless.games._nash.methods.trees.subgames import at_random, even, unit_payoffs
from regretless.games._nash.methods.trees.trembles import orders_for
from regretless.games._trees.agents import Agents
from regretless.games._trees.assessment import Trembles
from regretless.games._trees.parts import Part

_ATTEMPTS = 4
_PATH_STEPS = 1500
_FIRST_FINISH = 25.0
_LAST_RATIONALITY = 1e10
_VANISHING = 0.15
"""A probability that falls faster than this power of the rationality is taken to vanish."""
_NEWTON_STEPS = 12
_CONVERGED = 1e-14
_GOOD = 1e-9


def limits(part: Part, rng: np.random.Generator) -> Iterator[Trembles]:
    """Yield trembles under which no set of the part gains."""
    agents = Agents(part, unit_payoffs(part))
    for attempt in range(_ATTEMPTS):
        prior = np.log(np.array(at_random(part, rng, 0.5) if attempt else even(part), np.float64))
        before = np.concatenate([prior, np.zeros(len(part.spans) + 1)])
        for point in follow(partial(agents.logit_equations, prior), before, _PATH_STEPS):
            if not -1 < point[-1] < _LAST_RATIONALITY:
                break
            if point[-1] < max(_FIRST_FINISH, 1.5 * before[-1]):
                continue
            if before[-1]:
                rates = (before - point)[: part.size] / math.log(point[-1] / before[-1])
                if start := _trembles(agents, point[: part.size], rates):
                    yield from _finished(agents, *start)
            before = point


def _trembles(agents: Agents, logs: Floats, rates: Floats) -> tuple[Floats, Indices] | None:
    """Return log-weights and orders that give the same beliefs as a point of the path."""
    likeliest = np.full(agents.size, -np.inf)
    np.maximum.at(likeliest, agents.infoset, logs)
    vanishing = np.flatnonzero((rates > _VANISHING) & (logs < likeliest[agents.infoset]))
    slips = (agents.paths[:, :, None] == vanishing).any(axis=1).astype(np.float64)
    rarity = slips @ rates[vanishing]
    # Each leaf is compared with the least rare one that follows the same move.
    leaves, steps = np.nonzero(agents.paths < agents.size)
    order = np.argsort(-rarity[leaves])
    leaves, moves = leaves[order], agents.paths[leaves, steps][order]
    best = np.zeros(agents.size, np.int64)
    best[moves] = leaves
    # Random keys find the distinct comparisons far sooner than sorting their rows would.
    keys = slips @ np.random.default_rng(0).integers(1 << 42, size=vanishing.size)
    kept = np.unique(keys[leaves] - keys[best[moves]], return_index=True)[1]
    differences = slips[leaves[kept]] - slips[best[moves[kept]]]
    tied = differences @ rates[vanishing] <= _VANISHING
    if (found := orders_for(differences, tied, rates[vanishing])) is None:
        return None
    logs, orders = logs.copy(), np.zeros(agents.size, np.int64)
    orders[vanishing] = found
    logs[vanishing] = np.linalg.lstsq(differences[tied], differences[tied] @ logs[vanishing])[0]
    return logs, orders


def _finished(agents: Agents, logs: Floats, orders: Indices) -> Iterator[Trembles]:
    """Make the moves that are played worth the same at each set, and no other worth more."""
    played = orders == 0
    sets = agents.infoset == np.arange(agents.infoset[-1] + 1)[:, None]
    lead, best, least = np.where(sets & played, logs, -np.inf).argmax(axis=1), logs, np.inf
    for _ in range(_NEWTON_STEPS):
        if np.abs(logs).max() > 200:
            break
        logs = logs - played * np.log(sets @ (np.exp(logs) * played))[agents.infoset]
        worth, slopes = agents.values(logs, orders.astype(np.float64))
        excess = (worth - worth[lead[agents.infoset]]) * agents.possible
        binding = played | (excess > 0)
        if (error := np.abs(excess[binding]).max()) >= 2 * least:
            break
        if error < least:
            best, least = logs, error
        if error < _CONVERGED:
            break
        jacobian = [(slopes - slopes[lead[agents.infoset]])[binding], sets * np.exp(logs) * played]
        residuals = np.append(excess[binding], np.zeros(len(sets)))
        logs = logs - np.linalg.lstsq(np.vstack(jacobian), residuals, 1e-10)[0].clip(-2, 2)
    if least < _GOOD:
        yield Trembles(Numbers(np.exp(best)), orders)
