"""`regretless rank`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from cyclopts import Group, Parameter

from regretless._core.errors import number
from regretless._core.result import Result
from regretless._io.answers import audit
from regretless._io.flags import (
    QUESTION,
    Amount,
    File,
    Job,
    Jobs,
    MethodName,
    Reading,
    Scheduler,
    Seed,
    given,
    require_amounts,
    require_workers,
)
from regretless._io.workers import workers
from regretless.games._ranking import rank
from regretless.games._ranking.reading import league_of

VERIFY = """Audit a ranking from anywhere: who beats its mixture, and could it be more even?

The answer is the JSON or CSV that rank writes, or a table with the columns player and weight.
"""


@Parameter(name="*", group=Group("Columns of a log (found unasked where clear)", sort_key=2.5))
@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which column of a log holds what.

    Parameters
    ----------
    sides
        The two players, as in Home,Away. Each flag takes titles, or numbers from 1.
    result
        Who won: a name or a side, a score such as 2-1, or 1 and 0 for the first player.
    scores
        The two players' scores. The higher wins; swap the two if the lower does.
    wins
        How often each of the two players won.
    winner
        The winner's name. With --loser, these two columns are the players.
    loser
        The loser's name.
    count
        How often each row happened, or none.
    """

    sides: str | None = None
    result: str | None = None
    scores: str | None = None
    wins: str | None = None
    winner: str | None = None
    loser: str | None = None
    count: str | None = None


_FOUND = Columns()


def command(
    matches: File,
    /,
    *,
    resamples: Annotated[int, Parameter(group=QUESTION)] = 200,
    method: MethodName = "auto",
    tol: Amount = None,
    confidence: Annotated[float, Parameter(group=QUESTION)] = 0.95,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    columns: Columns = _FOUND,
    reading: Reading = Reading(),
) -> Job:
    """Rate players, teams or models from their matches.

    Give a row per match, or a table of the row player's win rates:

        winner,loser      a,b,score_a,score_b      ,Ann,Bo
        Ann,Bo            Ann,Bo,2,2               Ann,,0.6
        Bo,Cy             Bo,Cy,3,1                Bo,0.4,

    Parameters
    ----------
    matches
        A .csv, .tsv, .jsonl, .xlsx or .parquet file, or - for standard input.
    resamples
        The size of the bootstrap; 200 by default, and 0 for no intervals.
    confidence
        The level of the intervals; 0.95 by default.
    tol
        Largest acceptable edge over the mixture, and shortfall in its entropy.
    method
        nash_averaging (the default) or self_play.
    seed
        Seed for the bootstrap; 0 by default.
    """
    require_amounts(resamples=resamples)
    require_workers(jobs, scheduler)
    number("--confidence", confidence, 0, 1, above=True, below=True)
    league = league_of(matches, **given(reading), **given(columns))
    asked = partial(rank, league, resamples=resamples, confidence=confidence, tol=tol, rng=seed)

    def ask(**limits: Any) -> Result[Any]:
        with workers(jobs, scheduler) as executor:
            return asked(method=method, executor=executor, **limits)

    return Job(ask, partial(audit, "rank", league, tol=tol, decimal=reading.decimal), league.notes)
