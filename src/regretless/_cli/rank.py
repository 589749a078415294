"""`regretless rank`, and `verify` for its answers."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter

from regretless import games
from regretless._cli import options, stopwatch
from regretless._cli.audits import deliver_audit
from regretless._cli.exits import Exit
from regretless._cli.jobs import Jobs, workers
from regretless._cli.options import Amount, File, Output, Reading
from regretless._cli.solve import _run
from regretless._cli.terminal import SEE_ALL, say, show_table
from regretless._core.certificate import format_bound
from regretless._core.errors import number
from regretless._core.result import Result
from regretless._report import rankings as words
from regretless.games._ranking.audit import audit
from regretless.games._ranking.ranking import Ranking
from regretless.games._ranking.reading import league_of

_Question = Parameter(group=options.QUESTION)
_Search = Parameter(group=options.SEARCH)
_MOST_PLAYERS = 30
_MOST_CYCLES = 3


def rank(
    matches: File,
    /,
    *,
    resamples: Annotated[int, _Question] = 200,
    confidence: Annotated[float, _Question] = 0.95,
    tol: Amount = None,
    method: Annotated[str, _Search] = "auto",
    time_limit: Annotated[float | None, _Search] = None,
    seed: Annotated[int, _Search] = 0,
    jobs: Jobs = 1,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Rate players, teams or models from their matches, cycles and clones notwithstanding.

    Give a row per match, or a table of the row player's win rates:

        winner,loser      a,b,score_a,score_b      ,Ann,Bo
        Ann,Bo            Ann,Bo,2,2               Ann,,0.6
        Bo,Cy             Bo,Cy,3,1                Bo,0.4,

    Parameters
    ----------
    matches
        A .csv, .tsv, .xlsx or .parquet file, or - for standard input.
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
    league = league_of(matches, **options.given(reading))
    ask = partial(games.rank, league, resamples=resamples, confidence=confidence, tol=tol)
    with workers(jobs) as executor:
        ask = partial(ask, method=method, rng=seed, executor=executor)
        result, stopped_by = _run(ask, stopwatch.remaining(time_limit), "shortfall", False)
    promise = words.promise(result, stopped_by)
    output.deliver(
        lambda: {**result.to_dict(), "read_as": list(league.notes)},
        result.solution._rows,
        lambda: _show(result, promise),
        lambda: words.ranking_page(league, result, matches, promise),
    )
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED


def _show(result: Result[Ranking], promise: str) -> None:
    found = result.solution
    header, *rows = words.standings(found, _MOST_PLAYERS)
    show_table(header, rows, labels=1)
    if len(found.players) > len(rows):
        say(f"... and {len(found.players) - len(rows):,} more. {SEE_ALL}")
    say()
    for line in (words.RATING, *words.cycles(found, _MOST_CYCLES), *found.notes, promise):
        say(line)


def verify(
    matches: File,
    answer: File,
    /,
    *,
    tol: Amount = None,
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
    output.prepare(matches, answer)
    league = league_of(matches, **options.given(reading))
    found = audit(league, answer, tol=tol, decimal=reading.decimal)
    conclusion = f"The answer {'passes' if found.passed else 'does not pass'}."
    if (bound := found.certificate.bound) is not None:
        conclusion += f" The bound on {found.certificate.measure} is {format_bound(bound)}."
    return deliver_audit("rank", found, conclusion, words.MEANING, output, league.notes)
