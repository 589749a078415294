"""The questions about a cooperative game."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless._core.run import Progress, Seed
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._rules.enumerated import enumerated
from regretless.sharing._rules.task import Task
from regretless.sharing._sampling.solve import sampled
from regretless.sharing._split import Split
from regretless.sharing._structured.problems import Structured
from regretless.sharing._structured.solve import structured

Game = Any
"""A `CoalitionGame`, the values to make one from, or a game with a structure."""
Watcher = Callable[[Progress], None] | None


def as_game(game: Game) -> CoalitionGame:
    """Accept a mapping or a table where a game is expected."""
    if isinstance(game, Structured):
        return game._as_coalition_game()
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
        A `CoalitionGame`, or a mapping or table to make one from; or a `WeightedVoting`,
        `Bankruptcy` or `Airport`.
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
    return _answer(game, "nucleolus", method, tol, time_limit, executor, progress)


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
    return _answer(game, "prenucleolus", method, tol, time_limit, executor, progress)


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
    return _answer(game, "least_core", method, tol, time_limit, executor, progress)


def shapley(
    game: Game,
    *,
    marginal_range: tuple[float, float] | None = None,
    max_calls: int | None = None,
    method: str = "auto",
    tol: float | None = None,
    confidence: float = 0.95,
    time_limit: float | None = None,
    rng: Seed = 0,
    executor: Executor | None = None,
    progress: Watcher = None,
) -> Result[Split]:
    """Give each player what it adds to those before it, averaged over all orders of joining.

    Parameters
    ----------
    marginal_range
        The least and the most that a player can add to a coalition's value. Without it, sampled
        intervals are approximate.
    max_calls
        The most coalitions to evaluate. By default, sampling stops at a million.
    method
        "sampling" averages over random orders, and gives `solution.intervals`. "auto"
        does so for a function with more coalitions than `max_players` or `max_calls` allows.
    tol
        The largest acceptable error of any share. By default 1e-9 of the largest value, or when
        sampling, 5% of the largest share.
    confidence
        The chance that all sampled intervals hold together.
    executor
        Where to call a game's function. The result does not depend on it.

    Examples
    --------
    >>> game = CoalitionGame(lambda group: len(group) ** 0.5, players=40)
    >>> result = shapley(game, tol=0.1, marginal_range=(0, 1))
    >>> result.method, result.status, result.certificate.kind
    ('sampling', 'solved', 'statistical')
    """
    game = game if isinstance(game, Structured) else as_game(game)
    if method != "sampling" and not _must_sample(game, method, max_calls):
        return _answer(game, "shapley", method, tol, time_limit, executor, progress)
    if isinstance(game, Structured):
        marginal_range = game._marginal_range if marginal_range is None else marginal_range
        game = game._as_function()
    return sampled(
        game,
        tol=tol,
        confidence=confidence,
        marginal_range=marginal_range,
        max_calls=max_calls,
        time_limit=time_limit,
        rng=rng,
        executor=executor,
        progress=progress,
    )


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
    return _answer(game, "banzhaf", method, tol, time_limit, executor, progress)


def _answer(
    game: Game,
    question: str,
    method: str,
    tol: float | None,
    time_limit: float | None,
    executor: Executor | None,
    progress: Watcher,
) -> Result[Split]:
    if isinstance(game, Structured):
        return structured(game, question, method, tol, time_limit, progress)
    return enumerated(Task(as_game(game), question, executor), method, tol, time_limit, progress)


def _must_sample(game: CoalitionGame | Structured, method: str, max_calls: int | None) -> bool:
    if isinstance(game, Structured) or game._gains is not None:
        return False
    players = len(game.players)
    capped = max_calls is not None and whole("max_calls", max_calls, 1) < 2**players - 1
    if capped and method == "enumeration":
        raise InputError(f"Enumeration needs 2**{players} - 1 calls. Raise max_calls, or sample.")
    return method == "auto" and (capped or players > game._most)
