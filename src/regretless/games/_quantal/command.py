"""`regretless solve --concept quantal`."""

from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io.answers import audit
from regretless._io.flags import QUESTION, Amount, File, Job, MethodName, Unused, require_amounts
from regretless.games._flags import AS_DETECTED, Concept, GameReading
from regretless.games._game import as_table
from regretless.games._quantal import quantal
from regretless.games._quantal.model import read_observed

VERIFY = """Audit a logit equilibrium: is each strategy the logit response to the others?

The answer has a strategy per player, in any form that `verify` reads. Give --rationality unless it
states one. With --observed, it must also be the likeliest for that play.
"""


def command(
    game: File,
    /,
    *,
    concept: Concept = "quantal",
    rationality: Amount = None,
    observed: Annotated[str | None, Parameter(group=QUESTION)] = None,
    tol: Amount = None,
    method: MethodName = "auto",
    seed: Annotated[int, Unused] = 0,
    reading: GameReading = AS_DETECTED,
) -> Job:
    """Predict players who make mistakes, and costly mistakes less often.

    Examples:

        regretless solve game.csv --concept quantal --rationality 2
        regretless solve game.csv --concept quantal --observed plays.csv

    Parameters
    ----------
    game
        The game, in any form that `solve` reads. A tree stands for its reduced table.
    concept
        quantal: the logit equilibrium on the principal branch.
    rationality
        Each action is played in proportion to exp(rationality x its expected payoff).
    observed
        Fit the rationality to this table: player,action,count or a column per player.
    tol
        Largest acceptable difference of a probability from its logit response; 1e-8 by default.
    """
    require_amounts(rationality=rationality)
    table = as_table(reading.game(game, as_table=True))
    seen = None if observed is None else read_observed(observed, table, reading.decimal)
    terms: dict[str, Any] = {"rationality": rationality, "observed": seen, "tol": tol}

    def ask(**limits: Any) -> Result[Any]:
        if (rationality is None) == (observed is None):
            raise InputError("Give either --rationality NUMBER, or --observed FILE to fit one to.")
        return quantal(table, method=method, **terms, **limits)

    return Job(
        ask, partial(audit, "quantal", table, decimal=reading.decimal, **terms), table._notes
    )
