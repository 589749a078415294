"""`regretless solve --concept dominance`."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter

from regretless._io.answers import audit
from regretless._io.flags import QUESTION, File, Flag, Job, MethodName, Unused
from regretless.games._dominance import dominance
from regretless.games._flags import AS_DETECTED, Concept, GameReading
from regretless.games._game import as_table

VERIFY = """Audit a removal of dominated actions: does each step hold, and is none missing?

The answer is what `solve` wrote, or a table with a row for each action of each dominating mix:

    player,action,round,dominated_by,weight
    Row,hedge,1,up,1/2
    Row,hedge,1,down,1/2

Our JSON brings its own --weak, --pure and --rounds. A table needs them given.
"""


def command(
    game: File,
    /,
    *,
    concept: Concept = "dominance",
    weak: Flag = False,
    pure: Flag = False,
    rounds: Annotated[int | None, Parameter(group=QUESTION)] = None,
    method: MethodName = "auto",
    seed: Annotated[int, Unused] = 0,
    reading: GameReading = AS_DETECTED,
) -> Job:
    """Remove dominated actions, round after round, and show what dominates each.

    Examples:

        regretless solve game.csv --concept dominance
        regretless solve game.csv --concept dominance --weak --rounds 1

    Parameters
    ----------
    game
        The game, in any form that `solve` reads. A tree stands for its reduced table.
    concept
        dominance: remove an action if another, or a mix, pays more whatever the others do.
    weak
        Also remove it if the other never pays less, and sometimes more.
    pure
        Let only single actions dominate, and no mixes.
    rounds
        Stop after this many rounds. By default, go on until nothing is dominated.
    """
    table = as_table(reading.game(game, as_table=True))
    return Job(
        partial(dominance, table, weak=weak, pure=pure, rounds=rounds, method=method),
        partial(audit, "dominance", table, weak=weak or None, pure=pure or None, rounds=rounds),
        table._notes,
    )
