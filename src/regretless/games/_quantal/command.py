"""`regretless solve --concept quantal`."""

from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io.answers import audit
from regretless._io.flags import (
    QUESTION,
    Amount,
    File,
    Flag,
    Job,
    MethodName,
    Unused,
    require_amounts,
)
from regretless.games._flags import AS_DETECTED, Concept, GameReading
from regretless.games._formats.observed import read_observed
from regretless.games._quantal import form_of, quantal

VERIFY = """Audit a logit equilibrium: is each strategy the logit response to the others?

The answer is in any form that `verify` reads, or is what gambit-logit prints. Give --rationality
unless it states one. With --observed, it must also be the likeliest for that play, and
any log-likelihood and interval must be right. Our JSON holds the counts, if the play is not given.
"""


def command(
    game: File,
    /,
    *,
    concept: Concept = "quantal",
    rationality: Amount = None,
    observed: Annotated[str | None, Parameter(group=QUESTION)] = None,
    agent: Flag = False,
    confidence: Annotated[float, Parameter(group=QUESTION)] = 0.95,
    tol: Amount = None,
    method: MethodName = "auto",
    seed: Annotated[int, Unused] = 0,
    reading: GameReading = AS_DETECTED,
) -> Job:
    """Predict players who make mistakes, and costly mistakes less often.

    Examples:

        regretless solve game.csv --concept quantal --rationality 2
        regretless solve game.csv --concept quantal --observed plays.csv
        regretless solve tree.efg --concept quantal --agent --rationality 2

    Parameters
    ----------
    game
        The game, in any form that `solve` reads.
    concept
        quantal: the logit equilibrium on the principal branch.
    rationality
        Each action is played in proportion to exp(rationality x its expected payoff).
    observed
        Fit the rationality to this table: player,action,count or a column per player.
    agent
        Let each information set of a tree err by itself; observed play then has a column infoset.
        Otherwise a tree stands for its reduced table.
    confidence
        Of the interval for a fitted rationality.
    tol
        Largest acceptable difference of a probability from its logit response; 1e-8 by default.
    """
    require_amounts(rationality=rationality)
    given, decimal = reading.game(game), reading.decimal
    terms: dict[str, Any] = {"rationality": rationality, "agent": agent, "tol": tol}

    def ask(**limits: Any) -> Result[Any]:
        if (rationality is None) == (observed is None):
            raise InputError("Give either --rationality NUMBER, or --observed FILE to fit one to.")
        form = form_of(given, agent, reading.max_cells)
        seen = None if observed is None else read_observed(observed, form, decimal)
        return quantal(form, observed=seen, confidence=confidence, method=method, **terms, **limits)

    check = partial(audit, "quantal", given, observed=observed, decimal=decimal, **terms)
    return Job(
        ask, partial(check, confidence=confidence, max_cells=reading.max_cells), given._notes
    )
