"""`regretless solve --concept levels`."""

from functools import partial
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from regretless._core.result import Result
from regretless._io.answers import audit
from regretless._io.flags import QUESTION, READING, Amount, File, Job, MethodName, Unused
from regretless.games._flags import AS_DETECTED, Concept, GameReading
from regretless.games._formats.square import other_notes
from regretless.games._game import as_table
from regretless.games._levels import levels
from regretless.games._levels.reading import inputs_of

VERIFY = """Audit a fit of levels: do any other weights make the observed play likelier?

The answer is our JSON, or a table level,weight. Its weights, log-likelihoods and best replies are
checked. Give --observed, --noise and --level-zero unless it states them.
"""


def command(
    game: File,
    /,
    *,
    concept: Concept = "levels",
    observed: Annotated[str | None, Parameter(group=QUESTION, allow_leading_hyphen=True)] = None,
    depth: Annotated[int | None, Parameter(group=QUESTION)] = None,
    noise: Amount = None,
    level_zero: Annotated[list[str] | None, Parameter(group=QUESTION, negative=())] = None,
    tol: Amount = None,
    method: MethodName = "auto",
    seed: Annotated[int, Unused] = 0,
    matrix: Annotated[Literal["symmetric", "zero-sum"] | None, Parameter(group=READING)] = None,
    reading: GameReading = AS_DETECTED,
) -> Job:
    """Estimate how many steps ahead people or models reason, and what to play against them.

    Examples:

        regretless solve game.csv --concept levels --observed plays.csv
        regretless solve game.csv --concept levels --observed plays.csv --level-zero 20 --depth 5

    Parameters
    ----------
    game
        The game, in any form that `solve` reads. A tree stands for its reduced table.
    concept
        levels: the likeliest shares of players, where each level replies to the one below.
    observed
        A table player,action,count or a column per player, perhaps with group and subject.
    depth
        The top level; 3 by default.
    noise
        The chance that a player of any level picks at random instead; 0.2 by default.
    level_zero
        The action of level 0, or uniform, which is the default. Repeat it to give each player's.
    tol
        Largest acceptable loss of log-likelihood; by default 1e-8 for each observed choice.
    matrix
        What one number per cell means. A square matrix is symmetric if the play names no players.
    """
    table = as_table(reading.game(game, as_table=True))
    flags = {"depth": depth, "noise": noise, "level_zero": level_zero, "tol": tol, "matrix": matrix}
    terms: dict[str, Any] = {name: own for name, own in flags.items() if own is not None}

    def ask(**limits: Any) -> Result[Any]:
        seen = None if observed is None else inputs_of(table, observed, matrix, reading.decimal)
        return levels(table, observed=seen and seen.plays, method=method, **terms, **limits)

    check = partial(audit, "levels", table, observed=observed, decimal=reading.decimal, **terms)
    return Job(ask, check, other_notes(table))
