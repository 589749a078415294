"""The question `sink`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regretless._core.errors import non_negative
from regretless._core.question import choose
from regretless._core.result import Result
from regretless._core.run import Progress, Verdict, drive
from regretless._numerics.arrays import frozen
from regretless.games._checkers.better_responses import MAX_MOVES, better_responses
from regretless.games._checkers.sink_limit import TOLERANCE, Witness, limit
from regretless.games._game import Game, as_table
from regretless.games._sinks.catalogue import METHODS
from regretless.games._sinks.profiles import as_prior
from regretless.games._sinks.solution import SinkEquilibria


def sink(
    game: Game,
    *,
    prior: Any = None,
    max_moves: int = MAX_MOVES,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[SinkEquilibria]:
    """Find where play ends if, step after step, one player switches to something better.

    A switch is made with a chance in proportion to its gain. One that gains exactly 0 is made
    with a chance that tends to 0. A sink is a smallest set of profiles that neither can leave.

    Parameters
    ----------
    game
        A table with any number of players, or a tree, which stands for its reduced table.
    prior
        The chance of starting at each profile: an array shaped like the table, or a mapping
        from tuples of actions (names, or positions from 0). By default all are equally likely.
    method
        "auto", "krylov" or "sparse_lu".
    tol
        Largest acceptable sum of the errors in the sinks' probabilities; 1e-6 by default.
    time_limit
        Seconds to spend on the probabilities. The sinks themselves are always found.
    max_moves
        The largest graph to build, counted in pairs of profiles that differ in one action.
    progress
        Called with a `Progress` about ten times a second.

    Examples
    --------
    >>> from regretless.games import StrategicGame
    >>> both = [[2, 0], [0, 1]]
    >>> game = StrategicGame([both, both], actions=[["A", "B"], ["A", "B"]])
    >>> sink(game, prior={("A", "B"): 1}).solution
    SinkEquilibria(2 sinks, probabilities=[0.6667 0.3333])
    """
    table = as_table(game)
    allowed = TOLERANCE if (given := non_negative("tol", tol)) is None else given
    start = as_prior(table, prior)
    graph = better_responses(table, max_moves)
    sinks = tuple(frozen(np.stack(np.unravel_index(own, table.shape), 1)) for own in graph.sinks)

    def judge(witness: Witness | None) -> Verdict[SinkEquilibria]:
        found = limit(table, graph, start.ravel(), witness)
        chances, earned = frozen(found.probabilities), found.payoffs
        solution = SinkEquilibria(
            table.players,
            table.actions,
            sinks,
            chances,
            None if earned is None else frozen(earned),
            None if earned is None else tuple((chances @ earned).tolist()),
            None if prior is None else start,
        )
        certificate = found.certificate(chances)
        bound = certificate.bound or 0.0
        return Verdict(solution, certificate, bound <= allowed, bound)

    methods = choose(METHODS, method, graph)
    return drive(
        "sink", graph, methods, judge, start=lambda: None, time_limit=time_limit, progress=progress
    )
