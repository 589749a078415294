"""`regretless solve --concept sink`, and its `verify`."""

from functools import partial
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from regretless import games
from regretless._cli.audits import deliver_audit
from regretless._cli.games.searching import (
    MethodName,
    Search,
    TimeLimit,
    Unused,
    deliver_result,
    introduce,
    prepare,
    search,
    why_stopped,
)
from regretless._cli.terminal import SEE_ALL, say, show_table
from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Output
from regretless._io.labels import counted
from regretless._io.source import open_source
from regretless.games._checkers.better_responses import MAX_MOVES
from regretless.games._flags import AS_DETECTED, GameReading
from regretless.games._game import as_table
from regretless.games._sinks import SinkEquilibria, sink
from regretless.games._sinks.audit import read_claim
from regretless.games._sinks.profiles import read_prior
from regretless.games._sinks.summary import MEANING, Summary

_Concept = Annotated[Literal["sink"], Unused]
_Prior = Annotated[str | None, Parameter(group=options.QUESTION, allow_leading_hyphen=True)]


def solve(
    game: File,
    /,
    *,
    concept: _Concept = "sink",
    prior: _Prior = None,
    tol: Amount = None,
    method: MethodName = "auto",
    time_limit: TimeLimit = None,
    max_moves: Annotated[int, Search] = MAX_MOVES,
    seed: Annotated[int, Unused] = 0,
    output: Output = Output(),
    reading: GameReading = AS_DETECTED,
) -> int:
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
    time_limit
        Seconds after which to print the best answer so far. Ctrl-C does so too.
    max_moves
        Raise the limit on the size of the graph.
    """
    options.require_amounts(tol=tol, time_limit=time_limit, seed=seed)
    table, start = _read(game, prior, output, reading)
    ask = partial(sink, table, prior=start, tol=tol, method=method, max_moves=max_moves)
    result, stopped_by = search(ask, time_limit, "total error")
    summary, promise = Summary.of(result.solution), _guarantee(result, stopped_by)

    def show() -> None:
        introduce(game, table)
        say(summary.lead)
        say()
        show_table(summary.header, summary.rows, labels=3)
        say()
        if summary.left_out:
            say(f"{summary.left_out} {SEE_ALL}")
        say(promise)

    def page() -> str:
        from regretless._report.games.sinks import sink_page

        return sink_page(table, result, source=game, guarantee=promise)

    return deliver_result(output, result, table._notes, show, page)


def verify(
    game: File,
    answer: File,
    /,
    *,
    concept: _Concept = "sink",
    prior: _Prior = None,
    tol: Amount = None,
    max_moves: Annotated[int, Search] = MAX_MOVES,
    method: Annotated[str, Unused] = "auto",
    time_limit: Annotated[float | None, Unused] = None,
    seed: Annotated[int, Unused] = 0,
    output: Output = Output(),
    reading: GameReading = AS_DETECTED,
) -> int:
    """Audit a list of sinks and their probabilities. Exit code 1 means that it failed.

    Parameters
    ----------
    game
        The game, in any form that `solve` reads.
    answer
        A file that `solve` wrote, or a table with a row per sink: one of its combinations of
        actions, in a column per player, and its probability.
    prior
        Where play starts, as for `solve`. By default, what a JSON answer says; else uniform.
    tol
        Largest acceptable sum of the errors in the probabilities, with no allowance for rounding.
    max_moves
        Raise the limit on the size of the graph.
    """
    options.require_amounts(tol=tol)
    table, start = _read(game, prior, output, reading, answer)
    claim = read_claim(table, open_source(answer), reading.decimal)
    terms = {"prior": start, "max_moves": max_moves}
    audit = games.check(table, claim, question="sink", tol=tol, decimals=claim.decimals, **terms)
    conclusion = "Failed: this is not the list of sinks with a probability for each."
    if (bound := audit.certificate.bound) is not None:
        uniform = start is None and claim.prior is None
        conclusion = (
            f"{'Passed' if audit else 'Failed'}: these are all the sinks. From "
            f"{'a uniform' if uniform else 'the given'} start, {_errors(bound)}."
        )
    return deliver_audit("sink", audit, conclusion, MEANING, output, table._notes)


def _read(
    game: str, prior: str | None, output: Output, reading: GameReading, *more: str
) -> tuple[games.StrategicGame, Any]:
    prepare(output, game, *more, prior)
    table = as_table(reading.game(game, as_table=True))
    return table, None if prior is None else read_prior(table, open_source(prior), reading.decimal)


def _errors(bound: float) -> str:
    if not bound:
        return "the probability is exact"
    return f"the errors in the probabilities add up to at most {format_bound(bound)}"


def _guarantee(result: Result[SinkEquilibria], stopped_by: str | None) -> str:
    count = counted(len(result.solution.sinks), "sink")
    promise = f"The game has exactly {count}, and {_errors(result.certificate.bound or 0.0)}."
    if result.status == "solved":
        return promise
    return f"{why_stopped(stopped_by)}, short of the tolerance. {promise}"
