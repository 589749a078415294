"""The rules that split the worth of a cooperative game."""

from concurrent.futures import Executor
from typing import Any

from regretless._core.errors import InputError, whole
from regretless._core.question import Question, spelled
from regretless._core.result import Result
from regretless._core.run import Run, Seed
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._coalitions.split import Split
from regretless.sharing._splits.audit import check
from regretless.sharing._splits.methods import LISTING, SAMPLING, SHORTCUTS
from regretless.sharing._splits.model import Structured
from regretless.sharing._splits.solving import Watcher, as_game, sampled, solve
from regretless.sharing._splits.view import view

Game = Any
"""A `CoalitionGame`, the values to make one from, or a game with a structure."""

QUESTION = Question(methods=(*LISTING, *SHORTCUTS, SAMPLING), view=view, check=check)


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
    return solve(game, "nucleolus", method, tol, time_limit, executor, progress)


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
    return solve(game, "prenucleolus", method, tol, time_limit, executor, progress)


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
    return solve(game, "least_core", method, tol, time_limit, executor, progress)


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
    game, method = as_game(game), spelled(method)
    if method != "sampling" and not _must_sample(game, method, max_calls):
        return solve(game, "shapley", method, tol, time_limit, executor, progress)
    run = Run("shapley", time_limit=time_limit, progress=progress, notes=game._notes)
    if isinstance(game, Structured):
        marginal_range = game._marginal_range if marginal_range is None else marginal_range
        game = game._as_function()
    return sampled(run, game, tol, confidence, marginal_range, max_calls, rng, executor)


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
    return solve(game, "banzhaf", method, tol, time_limit, executor, progress)


def _must_sample(game: CoalitionGame | Structured, method: str, max_calls: int | None) -> bool:
    if isinstance(game, Structured) or game._gains is not None:
        return False
    players = len(game.players)
    capped = max_calls is not None and whole("max_calls", max_calls, 1) < 2**players - 1
    if capped and method == "enumeration":
        raise InputError(f"Enumeration needs 2**{players} - 1 calls. Raise max_calls, or sample.")
    return method == "auto" and (capped or players > game._most)
