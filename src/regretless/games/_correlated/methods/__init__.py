"""The methods for correlated equilibria: learning, the zero-sum shortcut, and their rows."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats, Floats32, Indices, Matrix
from regretless._numerics.jit import kernel, subroutine
from regretless.games._checkers import regret as verdict
from regretless.games._correlated.checker import Proposal
from regretless.games._correlated.methods.linear import linear_program
from regretless.games._correlated.model import Coordination
from regretless.games._nash.methods.tables import in_floats, methods_for
from regretless.games._softening import HARMLESS, softened

_FIRST_ROUNDS = 256
_MOST_DRAWS = 1 << 16
_MOST_ROUNDS = 2 * 10**8
_MOST_WORK = 4 * 10**10
_MOST_SWAPS = 10**8


def regret_matching(problem: Coordination, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield how often each outcome has been played, each time the rounds have grown by half.

    After Hart and Mas-Colell 2000. A round reads one line of each player's table, however large
    that is. Which equilibrium the record nears is left to chance: nothing is maximised.
    """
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
    draws: Matrix[Floats],
    tables: Matrix[Floats32],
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


def minimax(problem: Coordination, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield a Nash equilibrium: where interests are opposed, every equilibrium pays the same."""
    game = problem.game
    for row in methods_for(game, "auto"):
        for profile in row.run(game, rng):
            if (judged := verdict.judge(game, in_floats(profile), None)).passed:
                yield Proposal(reduce(np.multiply.outer, judged.solution.strategies))
                return


def _swaps_fit(problem: Coordination) -> bool:
    return problem.coarse or sum(size**2 for size in problem.game.shape) <= _MOST_SWAPS


METHODS: tuple[Proposer[Coordination, Proposal], ...] = (
    Method(
        name="minimax",
        question="correlated",
        run=minimax,
        source="von Neumann 1928",
        accepts="two-player zero-sum or constant-sum tables, without costs",
        certifies="total regret",
        applies=lambda problem: problem.game._is_zero_sum and not problem.costs,
    ),
    Method(
        name="linear_program",
        question="correlated",
        run=linear_program,
        source="Gilboa and Zemel 1989; Bernasconi et al. 2023",
        accepts="tables with any number of players, objective and costs",
        certifies="total regret, and an upper bound on the objective",
    ),
    Method(
        name="regret_matching",
        question="correlated",
        run=regret_matching,
        source="Hart and Mas-Colell 2000",
        accepts="tables with no objective or costs, and if not coarse up to 10^8 swaps",
        certifies="total regret",
        applies=lambda problem: not (problem.objective or problem.costs) and _swaps_fit(problem),
        auto=lambda problem: False,
    ),
)
