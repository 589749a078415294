"""What a profile and the best responses to it are worth. The checker takes these as witnesses."""

from typing import Any, NamedTuple

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless._numerics.chains import relative_values
from regretless.games._stochastic.model import Task


class Proposal(NamedTuple):
    """A profile, and a row for each player of what it is thought to be worth."""

    profile: Floats
    values: Floats


def evaluated(task: Task, weights: Floats) -> Proposal:
    """Repair weights into a profile, and solve for its values."""
    game = task.game
    chances = game._chances(profile := game._normalised(weights))
    if game._zero_sum:
        first = _worth(task, chances, 0)
        return Proposal(profile, np.array([first, 0 - first]))
    return Proposal(profile, np.array([_worth(task, chances, p) for p in range(len(game.players))]))


def outlook(task: Task, player: int, values: Floats) -> Floats:
    """Return each cell's payoff with the discounted value of what follows."""
    return np.asarray(task.game._payoffs[player] + task.discount * (task.game._moves @ values))


def best_response(task: Task, profile: Floats, player: int, payee: int, values: Floats) -> Floats:
    """Solve a player's MDP against the others by policy iteration, starting from `values`.

    A `payee` other than the player is an opponent, whose payoffs are minimised and returned.
    """
    game, count = task.game, len(task.game.players)
    others, sign = game._chances(profile, player), 1 if payee == player else -1
    firsts, seen = game._edges[:-1], set[int]()
    chosen = firsts[player::count]
    while True:
        worth = sign * game._by_action(player, others * outlook(task, payee, values))
        best = np.maximum.reduceat(worth, firsts)
        places = np.where(worth >= best[game._mixes], np.arange(worth.size), worth.size)
        # The actions of an equilibrium's mix are tied, and rounding must not keep swapping them.
        noise = 64 * ROUNDOFF * np.abs(values).max() * bool(seen)
        better = best[player::count] > worth[chosen] + noise
        chosen = np.where(better, np.minimum.reduceat(places, firsts)[player::count], chosen)
        if (mark := hash(chosen.tobytes())) in seen:
            return values
        seen.add(mark)
        played = chosen[game._cell_states] == game._slots[player]
        values = _worth(task, others * played, payee)


def _worth(task: Task, chances: Floats, player: int) -> Floats:
    from scipy.sparse import csr_array

    game, cells = task.game, np.flatnonzero(chances)
    shape = len(game.states), chances.size
    parts: Any = chances[cells], cells, cells.searchsorted(game._starts)
    play: Any = csr_array(parts, shape)
    gains = play @ game._payoffs[player]
    values = relative_values(play @ game._moves, gains, task.discount, game._narrow)
    return np.where(game._terminal, 0.0, values + values[0] / (1 - task.discount))
