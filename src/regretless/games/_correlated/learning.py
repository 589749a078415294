"""Regret matching (after Hart and Mas-Colell 2000): the record of play nears an equilibrium.

A round reads one line of each player's table, however large the table is. Which equilibrium the
players reach is left to chance: nothing is maximised.
"""

from collections.abc import Iterator

import numpy as np

from regretless._numerics.arrays import Floats, Floats32, Indices
from regretless._numerics.jit import kernel, subroutine
from regretless.games._checkers.lottery import Proposal
from regretless.games._coordination import Coordination
from regretless.games._softening import HARMLESS, softened

_FIRST_ROUNDS = 256
_MOST_DRAWS = 1 << 16
_MOST_ROUNDS = 2 * 10**8
_MOST_WORK = 4 * 10**10


def regret_matching(problem: Coordination, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield how often each outcome has been played, each time the rounds have grown by half."""
    game = problem.game
    sizes = np.array(game.shape, np.int64)
    strides = game._cells // sizes.cumprod()
    tables = np.empty((sizes.size, game._cells), np.float32)
    counted = np.ones(game.shape, bool)
    for player, table in enumerate(next(softened(game._tables), game._tables)):
        tables[player] = np.moveaxis(table.unit(), player, -1).ravel()
        if table.known_ordinary:  # One early try of a huge penalty would spoil the whole record.
            payoffs = game._tables[player].sign * game._tables[player].centred
            losses = payoffs.max(axis=player, keepdims=True) - payoffs
            counted &= losses < HARMLESS * table.known_ordinary
    starts = np.append(0, (sizes if problem.coarse else sizes**2).cumsum())
    regrets, counts = np.zeros(starts[-1]), np.zeros(game._cells)
    actions, inertia = rng.integers(sizes), np.zeros(sizes.size)
    state = tables, sizes, strides, starts, regrets, inertia, actions, counts
    rounds, due = 0, _FIRST_ROUNDS
    while rounds < min(_MOST_ROUNDS, _MOST_WORK // sizes.sum()):
        draws = rng.random((min(due - rounds, _MOST_DRAWS), sizes.size))
        rounds += len(draws)
        while len(draws):
            draws = draws[_play(problem.coarse, draws, *state) :]
        if rounds == due:
            due += due // 2
            yield Proposal(counts.reshape(game.shape) * counted)
    yield Proposal(counts.reshape(game.shape) * counted)


@kernel(small=2000)
def _play(
    work: int,
    coarse: bool,
    draws: Floats,
    tables: Floats32,
    sizes: Indices,
    strides: Indices,
    starts: Indices,
    regrets: Floats,
    inertia: Floats,
    actions: Indices,
    counts: Floats,
) -> int:
    """Play a round for each row of draws, or as many as `work` allows, and say how many."""
    rounds = min(len(draws), 1 + work // (4 * sizes.sum()))
    for turn in range(rounds):
        cell = 0
        for player in range(sizes.size):
            cell += actions[player] * strides[player]
        counts[cell] += 1.0
        for player in range(sizes.size):
            size, stride, own = sizes[player], strides[player], actions[player]
            line = (cell // (stride * size) * stride + cell % stride) * size
            first = starts[player] + (0 if coarse else own * size)
            row = regrets[first : first + size]
            total = _add_regrets(row, tables[player, line : line + size], own)
            # With one table of regrets per action, a player leaves it at a rate set by its regret.
            inertia[player] = max(inertia[player] * 0.999, 1.1 * total)
            target = draws[turn, player] * (total if coarse else inertia[player])
            actions[player] = _drawn(row, target, own)
    return int(rounds)


@subroutine
def _add_regrets(regrets: Floats, payoffs: Floats32, played: int) -> float:
    earned, total = payoffs[played], 0.0
    for action in range(regrets.size):
        regrets[action] += payoffs[action] - earned
        total += max(regrets[action], 0.0)
    return total


@subroutine
def _drawn(regrets: Floats, target: float, otherwise: int) -> int:
    for action in range(regrets.size):
        target -= max(regrets[action], 0.0)
        if target < 0:
            return action
    return otherwise
