"""The cheapest payment that wins a response, for known weights: a fractional knapsack."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.games._incentive_game import NOBODY, IncentiveGame, Move


class Known(NamedTuple):
    """A game whose follower's weights are given."""

    game: IncentiveGame
    weights: Floats
    margin: float = 0.0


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
