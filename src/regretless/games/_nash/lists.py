"""`all_nash` and `pure_nash`: every equilibrium, and every pure one."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import seconds_left
from regretless._core.question import Method, Proposer, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Verdict
from regretless._numerics.arrays import Indices, frozen
from regretless.games._checkers.regret import MEASURE
from regretless.games._equilibria import Equilibria, PureEquilibria
from regretless.games._equilibrium import Equilibrium
from regretless.games._game import GameLike, as_game, as_table
from regretless.games._nash.behaviour import on_tree
from regretless.games._nash.checker.lists import Batch, Ledger, Tally, are_equilibria
from regretless.games._nash.methods.supports import support_enumeration
from regretless.games._nash.methods.tables import stable_cells
from regretless.games._nash.methods.vertex_enumeration import vertex_enumeration
from regretless.games._strategic import StrategicGame
from regretless.games._trees.conversions import MAX_CELLS

_SHARE_FOR_THE_TABLE = 0.7

ALL_METHODS: tuple[Proposer[StrategicGame, Any], ...] = (
    Method(
        name="vertex_enumeration",
        question="all_nash",
        run=vertex_enumeration,
        source="Avis, Rosenberg, Savani and von Stengel 2010",
        accepts="two-player tables",
        certifies="regret exactly 0",
        applies=lambda game: len(game.players) == 2,
    ),
    Method(
        name="support_enumeration",
        question="all_nash",
        run=support_enumeration,
        source="Porter, Nudelman and Shoham 2008; Krawczyk 1969",
        accepts="tables with one player, or three or more",
        certifies="total regret",
        applies=lambda game: len(game.players) != 2,
    ),
)


def all_nash(
    game: GameLike,
    *,
    max_cells: int = MAX_CELLS,
    method: str = "auto",
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Equilibria[Any]]:
    """List every equilibrium of a game, once each.

    Where payoffs tie, equilibria can form continua. With one or two players the list holds their
    corners, the extreme equilibria, in exact fractions; every other equilibrium is a mixture of
    corners from one component. With more players probabilities can be irrational, and each is
    within 1e-9 of a proved equilibrium's. A continuum then leaves the list incomplete, and its
    supports are named.

    The work grows exponentially with the number of actions. Random games take under a second at
    15 by 15, at 3 by 3 by 3, and with five players of two actions each.

    Parameters
    ----------
    game
        A table, or a tree with perfect recall. A tree's equilibria are those of its reduced table,
        as behaviour strategies, and each says whether it is `subgame_perfect`.
    max_cells
        The most cells allowed in a tree's reduced table.
    method
        "auto", "vertex_enumeration" for two players, or "support_enumeration" for other numbers.
    time_limit
        Seconds after which to stop and return the equilibria found so far.
    progress
        Called about ten times a second with a `Progress`.

    Returns
    -------
    Result[Equilibria]
        The status is "solved" if the list is complete. It is "limit" if supports are left open,
        if time ran out, or if the search or the list outgrew about half a gigabyte. Either way,
        the checker's bound on regret holds for each listed profile.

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
    table = as_table(game, max_cells)
    run = Run("all_nash", time_limit=time_limit, progress=progress, problem=game, notes=game._notes)
    if isinstance(game, StrategicGame):
        return run.conclude(_enumerate(run, table, method))
    best = _enumerate(run, table, method, _SHARE_FOR_THE_TABLE)
    return run.conclude(on_tree(run, game._tree, best, _equilibria_of))


def _enumerate(
    run: Run, table: StrategicGame, method: str, share: float = 1.0
) -> Verdict[Equilibria[Equilibrium]]:
    chosen = next(choose(ALL_METHODS, method, table))
    if len(table.players) == 2:
        ledger, closing = Ledger(table), Batch([], "partial")
        best = run.search(table, [chosen], ledger.judge, start=lambda: closing, share=share)
    else:
        best = run.search(table, [chosen], Tally(table).judge, start=lambda: None, share=share)
    run.method = chosen.name  # `start` only closes the list that the method found.
    return best


def _equilibria_of(table: StrategicGame) -> Sequence[Equilibrium]:
    return all_nash(table, time_limit=seconds_left()).solution.equilibria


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
    max_cells: int = MAX_CELLS,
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
    max_cells
        The most cells allowed in a tree's reduced table.
    method, time_limit, progress
        As for `nash`. At a limit the list is partial and `solution.complete` is False.

    Examples
    --------
    >>> game = StrategicGame([[[2, 0], [0, 1]], [[1, 0], [0, 2]]])
    >>> pure_nash(game).solution.profiles.tolist()
    [[0, 0], [1, 1]]
    """
    table = as_table(game, max_cells)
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
