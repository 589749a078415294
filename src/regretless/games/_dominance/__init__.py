"""`dominance`: remove the actions that a rational player has no reason to use."""

from collections.abc import Callable

from regretless._core.question import Question, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Run
from regretless.games._dominance.audit import check
from regretless.games._dominance.checker import Stage
from regretless.games._dominance.methods import METHODS
from regretless.games._dominance.model import Dominance, Elimination, Rule
from regretless.games._dominance.view import MEANING, view
from regretless.games._game import GameLike, as_table
from regretless.games._trees.conversions import MAX_CELLS

__all__ = ["Dominance", "Elimination", "dominance"]

QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)


def dominance(
    game: GameLike,
    *,
    weak: bool = False,
    pure: bool = False,
    rounds: int | None = None,
    max_cells: int = MAX_CELLS,
    method: str = "auto",
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Dominance]:
    """Remove dominated actions, round after round, and prove that no more can go.

    An action is strictly dominated if another, or a mix of others, pays more against every
    combination of the other players' actions. Each round removes all dominated actions of all
    players at once. Payoffs are compared exactly.

    Parameters
    ----------
    game
        A table with any number of players. A tree stands for its reduced table.
    weak
        Also remove an action if the other never pays less, and sometimes more. What survives
        can then depend on the order of removal.
    pure
        Let only single actions dominate, and no mixes.
    rounds
        Stop after this many. With 1, the survivors are the game's undominated actions.
    max_cells
        The largest reduced table to build for a tree.
    method, time_limit, progress
        As in `nash`. At a limit, the rounds finished so far are returned.

    Examples
    --------
    >>> from regretless.games import StrategicGame
    >>> found = dominance(StrategicGame.zero_sum([[3, 0], [0, 3], [1, 1]])).solution
    >>> found["Row"]
    ('1', '2')
    >>> found.steps[0].by
    {'1': Fraction(1, 2), '2': Fraction(1, 2)}
    """
    table, rule = as_table(game, max_cells), Rule.of(weak, pure, rounds)
    run = Run(
        "dominance", time_limit=time_limit, progress=progress, problem=table, notes=table._notes
    )
    first = Stage.first(table, rule)
    methods = choose(METHODS, method, first)
    return run.conclude(run.search(first, methods, Stage.verdict, start=lambda: first))
