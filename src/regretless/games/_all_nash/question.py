"""The question `all_nash`, and its catalogue."""

from collections.abc import Callable
from dataclasses import replace

from regretless._core.errors import InputError
from regretless._core.question import Method, Proposer, choose
from regretless._core.result import Result
from regretless._core.run import Interrupted, Progress, drive
from regretless.games._all_nash.vertex_enumeration import vertex_enumeration
from regretless.games._checkers.enumeration import Batch, Ledger
from regretless.games._equilibrium import Equilibria
from regretless.games._game import Game, as_table, require_game
from regretless.games._strategic import StrategicGame

METHODS: tuple[Proposer[StrategicGame, Batch], ...] = (
    Method(
        name="vertex_enumeration",
        question="all_nash",
        run=vertex_enumeration,
        source="Avis, Rosenberg, Savani and von Stengel 2010",
        follows="after",
        accepts="two-player tables",
        certifies="regret exactly 0",
        applies=lambda game: len(game.players) == 2,
    ),
)


def all_nash(
    game: Game,
    *,
    method: str = "auto",
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Equilibria]:
    """List every extreme equilibrium of a two-player game, once each, in exact fractions.

    Where payoffs tie, equilibria can form continua. The extreme ones are their corners, and
    every other equilibrium is a mixture of corners from one component.

    The work grows exponentially with the smaller player's number of actions. Random games take
    under a second at 15 by 15, and two to three times as long for each further row and column.
    A game with over a million payoffs per player, once dominated actions are gone, is not started.

    Parameters
    ----------
    game
        A game with two players. A tree is converted with `to_strategic`.
    method
        "auto" or "vertex_enumeration".
    time_limit
        Seconds after which to stop and return the equilibria found so far.
    progress
        Called about ten times a second with a `Progress`.

    Returns
    -------
    Result[Equilibria]
        The status is "solved" if the list is complete. It is "limit" if time ran out, or if the
        search or the list outgrew about half a gigabyte. Either way, a checker has verified in
        rational arithmetic that each listed profile is an equilibrium.

    Raises
    ------
    Interrupted
        On Ctrl-C. Its `result` holds the equilibria found so far.

    Examples
    --------
    >>> battle = StrategicGame([[[3, 0], [0, 2]], [[2, 0], [0, 3]]])
    >>> found = all_nash(battle).solution
    >>> found
    Equilibria(3 extreme, in 3 components, complete)
    >>> [str(probability) for probability in found[2].exact.strategies[0]]
    ['3/5', '2/5']
    """
    _require_two_players(game)
    game = as_table(game)
    chosen = next(choose(METHODS, method, game))
    # The driver credits a partial list to `start`, which only closes what the method found.
    try:
        result = drive(
            "all_nash",
            game,
            [chosen],
            Ledger(game).judge,
            start=lambda: Batch([], "partial"),
            time_limit=time_limit,
            progress=progress,
        )
    except Interrupted as stop:
        stop.result = replace(stop.result, method=chosen.name)
        raise
    return replace(result, method=chosen.name)


def _require_two_players(game: Game) -> None:
    require_game(game)
    if len(game.players) != 2:
        raise InputError(
            f"Listing all equilibria needs two players, and this game has {len(game.players)}. "
            "Use nash for one equilibrium, or pure_nash for all the pure ones."
        )
