"""The question `nash`, for tables and trees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, overload

from regretless._core.errors import InputError, non_negative
from regretless._core.result import Result
from regretless._core.run import Interrupted, Progress, Seed
from regretless.games import _nash
from regretless.games._checkers import regret, tree_regret
from regretless.games._equilibrium import Equilibrium
from regretless.games._game import Game, require_game
from regretless.games._payoffs import LARGEST_PAYOFF
from regretless.games._strategic import StrategicGame
from regretless.games._tree_nash.question import tree_nash
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.simultaneous import as_tree


@overload
def nash(
    game: StrategicGame,
    *,
    exact: bool = ...,
    temperature: float | None = ...,
    method: str = ...,
    tol: float | None = ...,
    time_limit: float | None = ...,
    rng: Seed = ...,
    progress: Callable[[Progress], None] | None = ...,
) -> Result[Equilibrium]: ...
@overload
def nash(
    game: ExtensiveGame,
    *,
    exact: bool = ...,
    temperature: float | None = ...,
    method: str = ...,
    tol: float | None = ...,
    time_limit: float | None = ...,
    rng: Seed = ...,
    progress: Callable[[Progress], None] | None = ...,
) -> Result[ExtensiveEquilibrium]: ...
def nash(
    game: Game,
    *,
    exact: bool = False,
    temperature: float | None = None,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Any]:
    """Find strategies from which no player can gain more than a tolerance by deviating alone.

    Parameters
    ----------
    game
        A table, or a tree with perfect recall, with any number of players.
    exact
        For two players: also give fractions, in `solution.exact`, whose regret is exactly 0.
        The certificate is then about the fractions.
    temperature
        For two players with opposed payoffs: solve the game in which each also earns this many
        times the entropy of their play. `tol` then applies to `solution.regularized.regret`,
        and the certificate still bounds the regret in the game itself.
    method
        "auto" tries the methods that suit the game in turn. `regretless methods` lists them.
    tol
        Largest acceptable total regret, in the units of the payoffs. By default each player's
        regret is at most 1e-9 of that player's payoffs in play in a table, and 1e-6 in a tree.
        That is the payoff range, not counting huge penalties or prizes that play avoids.
    time_limit
        Seconds after which the best answer so far is returned, with its larger bound and the
        status "limit".
    rng
        A seed or a NumPy Generator, for restarts and tie-breaking.
    progress
        Called with a `Progress` about ten times a second.

    Returns
    -------
    Result
        Its solution is an `Equilibrium` for a table and an `ExtensiveEquilibrium` for a tree.

    Raises
    ------
    Interrupted
        On Ctrl-C. Its `result` holds the best answer so far.

    Examples
    --------
    >>> result = nash(StrategicGame.zero_sum([[2, -1], [-1, 1]]), exact=True)
    >>> result.solution.strategies[0].tolist()
    [0.4, 0.6]
    >>> result.solution.exact.payoffs
    (Fraction(1, 5), Fraction(-1, 5))
    >>> result.certificate.bound
    0.0
    """
    require_game(game)
    tol, heat = non_negative("tol", tol), non_negative("temperature", temperature) or 0.0
    if exact and (tol or heat):
        raise InputError("An exact answer takes neither a tolerance nor a temperature.")
    if heat > LARGEST_PAYOFF:
        raise InputError("The temperature must be finite, and at most 1e290.")
    shared: dict[str, Any] = {"method": method, "exact": exact, "time_limit": time_limit}
    shared |= {"rng": rng, "progress": progress}
    if isinstance(game, ExtensiveGame):
        game._require_recall()
        allowed = tree_regret.tolerance(game._tree, tol)
        return tree_nash(game._tree, allowed, temperature=heat, **shared)
    if not heat and method != "mmd":
        return _nash.nash(game, tol=tol, **shared)
    allowed = regret.tolerance(game, tol)
    return _on_table(game, partial(tree_nash, as_tree(game), allowed, temperature=heat, **shared))


def _on_table(game: StrategicGame, solve: Callable[[], Result[Any]]) -> Result[Equilibrium]:
    """Solve a table as a tree, and give the answer a table's form."""

    def converted(result: Result[Any]) -> Result[Any]:
        found = result.solution
        mixes = tuple(own[0] for own in found.strategies)
        solution = Equilibrium(
            game.players, game.actions, mixes, found.payoffs, None, found.regularized
        )
        return replace(result, solution=solution)

    try:
        return converted(solve())
    except Interrupted as stop:
        raise Interrupted(converted(stop.result)) from None
