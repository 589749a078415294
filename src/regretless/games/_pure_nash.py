"""Every pure Nash equilibrium."""

from collections.abc import Callable, Iterator

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.question import Method, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Verdict, drive
from regretless._numerics.arrays import Indices, frozen
from regretless.games._checkers.pure import are_equilibria
from regretless.games._checkers.regret import MEASURE
from regretless.games._equilibrium import PureEquilibria
from regretless.games._game import Game, as_table
from regretless.games._nash.methods.tables import stable_cells
from regretless.games._strategic import StrategicGame

Candidates = tuple[Indices, bool]
"""Flat indices of cells, and whether they include every equilibrium."""

_FIRST_BATCH = 1000


def _scan(game: StrategicGame, rng: np.random.Generator) -> Iterator[Candidates]:
    cells, count = stable_cells(game), _FIRST_BATCH
    while count < cells.size:  # Growing prefixes leave a limit something to return.
        yield cells[:count], False
        count *= 4
    yield cells, True


METHODS = (
    Method(
        name="scan",
        question="pure_nash",
        run=_scan,
        source="Nash 1951",
        follows="after",
        accepts="tables with any number of players",
        certifies="regret exactly 0",
    ),
)


def pure_nash(
    game: Game,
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
    return drive(
        "pure_nash",
        table,
        choose(METHODS, method, table),
        lambda candidates: _judge(table, *candidates),
        start=lambda: (np.empty(0, np.int64), False),
        time_limit=time_limit,
        progress=progress,
    )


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
