"""`regretless rank`, and `verify` for its answers."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from cyclopts import Group, Parameter

from regretless import games
from regretless._cli.audits import deliver_audit
from regretless._cli.games.searching import (
    MethodName,
    Seed,
    TimeLimit,
    deliver_result,
    prepare,
    search,
)
from regretless._cli.terminal import SEE_ALL, say, show_table
from regretless._core.certificate import format_bound
from regretless._core.errors import number
from regretless._core.result import Result
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Jobs, Output, Reading, Scheduler
from regretless._io.workers import workers
from regretless._report import rankings as words
from regretless.games._ranking.audit import audit
from regretless.games._ranking.ranking import Ranking
from regretless.games._ranking.reading import league_of

_Question = Parameter(group=options.QUESTION)
_MOST_PLAYERS = 30
_MOST_CYCLES = 3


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


def rank(
    matches: File,
    /,
    *,
    resamples: Annotated[int, _Question] = 200,
    method: MethodName = "auto",
    tol: Amount = None,
    confidence: Annotated[float, _Question] = 0.95,
    time_limit: TimeLimit = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    columns: Columns = _FOUND,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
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
    time_limit
        Seconds after which to print the best answer so far. Ctrl-C does so at any time.
    seed
        Seed for the bootstrap; 0 by default.
    """
    options.require_amounts(tol=tol, time_limit=time_limit, seed=seed, resamples=resamples)
    number("--confidence", confidence, 0, 1, above=True, below=True)
    output.prepare(matches)
    league = league_of(matches, **options.given(reading), **options.given(columns))
    ask = partial(games.rank, league, resamples=resamples, confidence=confidence, tol=tol)
    with workers(jobs, scheduler) as executor:
        ask = partial(ask, method=method, rng=seed, executor=executor)
        result, stopped_by = search(ask, time_limit, "shortfall")
    promise = words.promise(result, stopped_by)
    page = partial(words.ranking_page, league, result, matches, promise)
    return deliver_result(output, result, league.notes, partial(_show, result, promise), page)


def _show(result: Result[Ranking], promise: str) -> None:
    found = result.solution
    header, *rows = words.standings(found, _MOST_PLAYERS)
    show_table(header, rows, labels=1)
    if len(found.players) > len(rows):
        say(f"... and {len(found.players) - len(rows):,} more. {SEE_ALL}")
    say()
    for line in (*words.legend(found), *words.cycles(found, _MOST_CYCLES), *found.notes, promise):
        say(line)


def verify(
    matches: File,
    answer: File,
    /,
    *,
    tol: Amount = None,
    columns: Columns = _FOUND,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Audit a ranking from anywhere: who beats its mixture, and could it be more even?

    Parameters
    ----------
    matches
        The match log or win table.
    answer
        The JSON or CSV that rank writes, or a table with the columns player and weight.
    tol
        Largest acceptable edge over the mixture, and shortfall in its entropy.
    """
    options.require_amounts(tol=tol)
    prepare(output, matches, answer)
    league = league_of(matches, **options.given(reading), **options.given(columns))
    found = audit(league, answer, tol=tol, decimal=reading.decimal)
    conclusion = f"The answer {'passes' if found.passed else 'does not pass'}."
    if (bound := found.certificate.bound) is not None:
        conclusion += f" The bound on {found.certificate.measure} is {format_bound(bound)}."
    return deliver_audit("rank", found, conclusion, words.MEANING, output, league.notes)
