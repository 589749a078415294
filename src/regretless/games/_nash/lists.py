"""`all_nash` and `pure_nash`: every extreme equilibrium, and every pure one."""

from collections.abc import Callable, Iterator

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError
from regretless._core.question import Method, Proposer, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Verdict
from regretless._numerics.arrays import Indices, frozen
from regretless.games._checkers.regret import MEASURE
from regretless.games._equilibria import Equilibria, PureEquilibria
from regretless.games._game import GameLike, as_game, as_table
from regretless.games._nash.checker.lists import Batch, Ledger, are_equilibria
from regretless.games._nash.methods.tables import stable_cells
from regretless.games._nash.methods.vertex_enumeration import vertex_enumeration
from regretless.games._strategic import StrategicGame

ALL_METHODS: tuple[Proposer[StrategicGame, Batch], ...] = (
    Method(
        name="vertex_enumeration",
        question="all_nash",
        run=vertex_enumeration,
        source="Avis, Rosenberg, Savani and von Stengel 2010",
        accepts="two-player tables",
        certifies="regret exactly 0",
        applies=lambda game: len(game.players) == 2,
    ),
)


def all_nash(
    game: GameLike,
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
    game = as_game(game)
    if len(game.players) != 2:
        raise InputError(
            f"Listing all equilibria needs two players, and this game has {len(game.players)}. "
            "Use nash for one equilibrium, or pure_nash for all the pure ones."
        )
    table = as_table(game)
    run = Run(
        "all_nash", time_limit=time_limit, progress=progress, problem=table, notes=table._notes
    )
    chosen = next(choose(ALL_METHODS, method, table))
    best = run.search(table, [chosen], Ledger(table).judge, start=lambda: Batch([], "partial"))
    run.method = chosen.name  # `start` only closes the list that the method found.
    return run.conclude(best)


Candidates = tuple[Indices, bool]
"""Flat indices of cells, and whether they include every equilibrium."""

_FIRST_BATCH = 1000


def _scan(game: StrategicGame, rng: np.random.Generator) -> Iterator[Candidates]:
    cells, count = stable_cells(game), _FIRST_BATCH
    while count < cells.size:  # Growing prefixes leave a limit something to return.
        yield cells[:count], False
        count *= 4
    yield cells, True


PURE_METHODS = (
    Method(
        name="scan",
        question="pure_nash",
        run=_scan,
        source="Nash 1951",
        accepts="tables with any number of players",
        certifies="regret exactly 0",
    ),
)


def pure_nash(
    game: GameLike,
    *,
    method: str = "auto",
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[PureEquilibria]:
    """List every choice of one action each from which no player gains by deviating alone.

    Payoffs are compared exactly, and a tie is no reason to deviate. A game may have no such
    equilibrium; the list is then empty and the status still "solved".

    Parameters
    ----------
    game
        A game with any number of players. A tree is converted with `to_strategic`.
    method, time_limit, progress
        As for `nash`. At a limit the list is partial and `solution.complete` is False.

    Examples
    --------
    >>> game = StrategicGame([[[2, 0], [0, 1]], [[1, 0], [0, 2]]])
    >>> pure_nash(game).solution.profiles.tolist()
    [[0, 0], [1, 1]]
    """
    table = as_table(game)
    run = Run(
        "pure_nash", time_limit=time_limit, progress=progress, problem=table, notes=table._notes
    )
    best = run.search(
        table,
        choose(PURE_METHODS, method, table),
        lambda candidates: _judge(table, *candidates),
        start=lambda: (np.empty(0, np.int64), False),
    )
    return run.conclude(best)


def _judge(game: StrategicGame, cells: Indices, complete: bool) -> Verdict[PureEquilibria]:
    profiles = np.column_stack(np.unravel_index(cells, game.shape))
    profiles = frozen(profiles[are_equilibria(game, profiles)])
    payoffs = frozen(np.column_stack([table.floats(tuple(profiles.T)) for table in game._tables]))
    assumes = "the scan of all cells missed none" if complete else None
    return Verdict(
        PureEquilibria(game.players, game.actions, profiles, payoffs, complete),
        Certificate(MEASURE, 0.0, "exact", assumes=assumes),
        passed=complete,
        shortfall=-cells.size,
    )
