"""The best equilibrium, by a linear program that grows to the outcomes and deviations it needs.

The whole program has a column per outcome and a row per deviation, but its optimum uses few of
either. Each round adds the outcomes that the duals favour and the deviations that gain most.
"""

from collections.abc import Iterator

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless.games._checkers.ceiling import Witness
from regretless.games._checkers.lottery import Proposal
from regretless.games._checkers.obedience import by_player
from regretless.games._coordination import Coordination
from regretless.games._correlated.program import Program, programs

_WHOLE_ENTRIES = 20_000
_FIRST_FINE, _LAST_FINE = 1e2, 1e8
_BATCH = 50
_NEGLIGIBLE = 1e-11


def entries(problem: Coordination) -> int:
    """Count the coefficients of the whole program."""
    return problem.game._cells * sum(problem.game.shape)


def linear_program(problem: Coordination, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield the optimum of each round's program."""
    whole = entries(problem) <= _WHOLE_ENTRIES
    for program in programs(problem, whole=whole):
        yield from map(program.in_ranges, _rounds(program, whole))


def _rounds(program: Program, whole: bool) -> Iterator[Proposal]:
    problem = program.problem
    if whole and (solved := program.solve(np.arange(problem.game._cells), None)):
        yield solved.proposal
    worth = program.parts.min(axis=0)
    if problem.objective is None:  # Outcomes that tempt least are a good place to start.
        for player, payoffs in enumerate(program.payoffs):
            worth = worth - _flat(problem, payoffs.max(axis=0) - payoffs, player)
    cells, fine = _greatest(worth, _BATCH), _FIRST_FINE
    while fine <= _LAST_FINE and (solved := program.solve(cells, fine)):
        proposal = solved.proposal
        yield proposal
        assert proposal.witness is not None
        surplus = _charged(program, proposal.witness) - solved.level
        surplus[cells] = 0.0
        fresh = _greatest(surplus, max(_BATCH, cells.size // 4))
        fresh = fresh[surplus[fresh] > _NEGLIGIBLE]
        if _watch_more(program, proposal, solved.slack) or fresh.size:
            cells = np.union1d(cells, fresh)
        elif solved.slack > 0:
            fine *= 100
        else:
            return


def _greatest(values: Floats, count: int) -> Indices:
    if values.size <= count:
        return np.arange(values.size)
    return np.sort(np.argpartition(-values, count)[:count])


def _flat(problem: Coordination, table: Floats, player: int) -> Floats:
    """Undo `by_player`."""
    shape = problem.game.shape
    moved = table.reshape(shape[player], *shape[:player], *shape[player + 1 :])
    return np.moveaxis(moved, 0, player).ravel()


def _charged(program: Program, witness: Witness) -> Floats:
    """Return each outcome's objective less what the duals charge for it."""
    problem = program.problem
    values: Floats = witness.shares @ program.parts
    for player, penalty in enumerate(witness.penalties):
        payoffs, swaps = program.payoffs[player], penalty.swaps
        told = slice(None) if problem.coarse else penalty.told
        charged = np.zeros_like(payoffs) + (penalty.costs @ problem.budgets[player].rows)[:, None]
        charged[told] += swaps @ payoffs - swaps.sum(axis=1)[:, None] * payoffs[told]
        values -= _flat(problem, charged, player)
    return values


def _watch_more(program: Program, proposal: Proposal, slack: float) -> bool:
    """Add the rows that the proposal breaks most, and say whether there were any."""
    problem, added = program.problem, False
    for player, (payoffs, watched) in enumerate(zip(program.payoffs, program.watched, strict=True)):
        weights = by_player(proposal.weights, player)
        earned = (weights * payoffs).sum(axis=1)
        if problem.coarse:
            charges = proposal.prices[player] @ problem.budgets[player].rows
            told, most = np.zeros(1, np.int64), _BATCH
            gains = (payoffs @ weights.sum(axis=0) - earned.sum() - charges)[None]
        else:
            told, most = np.flatnonzero(weights.any(axis=1)), 5
            gains = weights[told] @ payoffs.T - earned[told, None]
        gains[watched[told]] = 0.0
        for row, own in zip(told, gains, strict=True):
            worst = _greatest(own, most)
            worst = worst[own[worst] > slack + _NEGLIGIBLE / len(told)]
            watched[row, worst] = True
            added |= bool(worst.size)
    return added
