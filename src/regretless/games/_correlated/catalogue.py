"""The methods for correlated equilibria, in the order in which `auto` tries them."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from regretless._core.question import Method, Proposer
from regretless.games._checkers import regret as verdict
from regretless.games._checkers.lottery import Proposal
from regretless.games._coordination import Coordination
from regretless.games._correlated.learning import regret_matching
from regretless.games._correlated.linear import linear_program
from regretless.games._nash.methods.tables import in_floats, methods_for

_MOST_SWAPS = 10**8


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
        follows="after",
        accepts="two-player zero-sum or constant-sum tables, without costs",
        certifies="total regret",
        applies=lambda problem: problem.game._is_zero_sum and not problem.costs,
    ),
    Method(
        name="linear_program",
        question="correlated",
        run=linear_program,
        source="Gilboa and Zemel 1989; Bernasconi et al. 2023",
        follows="after",
        accepts="tables with any number of players, objective and costs",
        certifies="total regret, and an upper bound on the objective",
    ),
    Method(
        name="regret_matching",
        question="correlated",
        run=regret_matching,
        source="Hart and Mas-Colell 2000",
        follows="after",
        accepts="tables with no objective or costs, and if not coarse up to 10^8 swaps",
        certifies="total regret",
        applies=lambda problem: not (problem.objective or problem.costs) and _swaps_fit(problem),
        auto=lambda problem: False,
    ),
)
