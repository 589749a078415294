"""`regretless solve --concept sink`."""

from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from regretless._io.answers import audit
from regretless._io.flags import (
    QUESTION,
    SEARCH,
    Amount,
    File,
    Job,
    MethodName,
    Unused,
)
from regretless.games._flags import AS_DETECTED, Concept, GameReading
from regretless.games._game import as_table
from regretless.games._sinks import sink
from regretless.games._sinks.checker import MAX_MOVES
from regretless.games._sinks.model import read_prior

VERIFY = """Audit a list of sinks and their probabilities.

The answer is what `solve` wrote, or a table with a row per sink: one of its combinations of
actions, in a column per player, and its probability. Our JSON brings its own prior.
"""


def command(
    game: File,
    /,
    *,
    concept: Concept = "sink",
    prior: Annotated[str | None, Parameter(group=QUESTION, allow_leading_hyphen=True)] = None,
    tol: Amount = None,
    method: MethodName = "auto",
    max_moves: Annotated[int, Parameter(group=SEARCH)] = MAX_MOVES,
    seed: Annotated[int, Unused] = 0,
    reading: GameReading = AS_DETECTED,
) -> Job:
    """Find where play ends if, step after step, one player switches to something better.

    Examples:

        regretless solve game.csv --concept sink
        regretless solve game.csv --concept sink --prior starts.csv --report out.html

    Parameters
    ----------
    game
        The game, in any form that `solve` reads. A tree stands for its reduced table.
    prior
        A table of where play starts, with a column of actions per player and one named
        probability. By default every combination of actions is equally likely.
    tol
        Largest acceptable sum of the errors in the probabilities; 1e-6 by default.
    method
        krylov or sparse_lu. By default suitable ones are tried in turn.
    max_moves
        Raise the limit on the size of the graph.
    """
    table = as_table(reading.game(game, as_table=True))
    start = None if prior is None else read_prior(table, prior, reading.decimal)
    terms: dict[str, Any] = {"prior": start, "tol": tol, "max_moves": max_moves}
    check = partial(audit, "sink", table, decimal=reading.decimal, **terms)
    return Job(partial(sink, table, method=method, **terms), check, table._notes)
