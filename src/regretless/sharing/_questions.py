"""The questions about a cooperative game."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from regretless._core.driver import Progress
from regretless._core.result import Result
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._rules.enumerated import enumerated
from regretless.sharing._rules.task import Task
from regretless.sharing._split import Split

Game = Any
"""A `CoalitionGame`, or the values to make one from."""
Watcher = Callable[[Progress], None] | None


def as_game(game: Game) -> CoalitionGame:
    """Accept a mapping or a table where a game is expected."""
    return game if isinstance(game, CoalitionGame) else CoalitionGame(game)


def nucleolus(
    game: Game,
    *,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    executor: Executor | None = None,
    progress: Watcher = None,
) -> Result[Split]:
    """Make the largest complaint as small as it can be, then the next, and so on.

    Nobody does worse than alone, and the split is stable whenever any is.

    Parameters
    ----------
    game
        A `CoalitionGame`, or a mapping or table to make one from.
    tol
        The largest acceptable bound, in the game's units. By default 1e-9 of the largest value.
    time_limit
        Seconds. At the limit the result holds the best split so far, which may have no bound.
    executor
        Where to call a game's function.

    Examples
    --------
    The Talmud divides an estate of 200 among claims of 100, 200 and 300:

    >>> values = {"A": 0, "B": 0, "C": 0, "A+B": 0, "A+C": 0, "B+C": 100, "A+B+C": 200}
    >>> nucleolus(values).solution
    Split(A: 50, B: 75, C: 75; stable)
    """
    return enumerated(Task(as_game(game), "nucleolus", executor), method, tol, time_limit, progress)


def prenucleolus(
    game: Game,
    *,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    executor: Executor | None = None,
    progress: Watcher = None,
) -> Result[Split]:
    """As `nucleolus`, but a player may do worse than alone. It always exists."""
    task = Task(as_game(game), "prenucleolus", executor)
    return enumerated(task, method, tol, time_limit, progress)


def least_core(
    game: Game,
    *,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    executor: Executor | None = None,
    progress: Watcher = None,
) -> Result[Split]:
    """Find a split under which the most that any group gains by leaving is as small as it can be.

    That amount is `solution.closest.excess`. Of all such splits, this is the prenucleolus.
    """
    task = Task(as_game(game), "least_core", executor)
    return enumerated(task, method, tol, time_limit, progress)


def shapley(
    game: Game,
    *,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    executor: Executor | None = None,
    progress: Watcher = None,
) -> Result[Split]:
    """Give each player what it adds to those before it, averaged over all orders of joining."""
    return enumerated(Task(as_game(game), "shapley", executor), method, tol, time_limit, progress)


def banzhaf(
    game: Game,
    *,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    executor: Executor | None = None,
    progress: Watcher = None,
) -> Result[Split]:
    """Share in proportion to what each player adds, averaged over all coalitions.

    The averages themselves are `solution.unscaled`.
    """
    return enumerated(Task(as_game(game), "banzhaf", executor), method, tol, time_limit, progress)
