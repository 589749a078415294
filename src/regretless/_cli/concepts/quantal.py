"""`regretless solve` and `verify` with `--concept quantal`."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter

from regretless import games
from regretless._cli import options
from regretless._cli.audits import deliver_audit
from regretless._cli.games.equilibria import show_solution
from regretless._cli.games.reading import AS_DETECTED, Concept, GameReading, introduce
from regretless._cli.games.searching import (
    MethodName,
    TimeLimit,
    Unused,
    deliver_result,
    prepare,
    search,
    why_stopped,
)
from regretless._cli.options import Amount, File, Output
from regretless._cli.terminal import say
from regretless._core.certificate import format_bound
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless.games._either import as_table
from regretless.games._quantal import QuantalEquilibrium, files, quantal

_Observed = Annotated[str | None, Parameter(group=options.QUESTION)]

_MEANING = "The most by which a probability differs from the logit response to the others' play."


def solve(
    game: File,
    /,
    *,
    concept: Concept = "quantal",
    rationality: Amount = None,
    observed: _Observed = None,
    tol: Amount = None,
    method: MethodName = "auto",
    time_limit: TimeLimit = None,
    seed: Annotated[int, Unused] = 0,
    output: Output = Output(),
    reading: GameReading = AS_DETECTED,
) -> int:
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
    method
        A name from `regretless methods`.
    time_limit
        Seconds after which to print the best answer so far. Ctrl-C does so at any time.
    """
    options.require_amounts(rationality=rationality, tol=tol, time_limit=time_limit, seed=seed)
    if (rationality is None) == (observed is None):
        raise InputError("Give either --rationality NUMBER, or --observed FILE to fit one to.")
    prepare(output, game, observed)
    table = as_table(reading.game(game, as_table=True))
    seen = None if observed is None else files.read_observed(observed, table, reading.decimal)
    ask = partial(quantal, table, rationality=rationality, observed=seen, tol=tol, method=method)
    result, stopped_by = search(ask, time_limit, "distance")
    promise = _guarantee(result, stopped_by)

    def show() -> None:
        introduce(game, table)
        show_solution(table, result.solution._profile)
        for remark in (*_remarks(result), promise):
            say(remark)

    def page() -> str:
        from regretless._report.games.quantal import logit_page

        return logit_page(table, result, game, _remarks(result), promise, _MEANING)

    return deliver_result(output, result, table._notes, show, page)


def verify(
    game: File,
    answer: File,
    /,
    *,
    concept: Concept = "quantal",
    rationality: Amount = None,
    observed: _Observed = None,
    tol: Amount = None,
    method: Annotated[str, Unused] = "auto",
    time_limit: Annotated[float | None, Unused] = None,
    seed: Annotated[int, Unused] = 0,
    output: Output = Output(),
    reading: GameReading = AS_DETECTED,
) -> int:
    """Audit a logit equilibrium: is each strategy the logit response to the others?

    Parameters
    ----------
    game
        The game, in any form that `solve` reads.
    answer
        A strategy per player, in any form that `verify` reads.
    concept
        quantal.
    rationality
        The rationality, unless the answer states it.
    observed
        Also require that the answer is the likeliest for this play.
    tol
        Largest acceptable difference of a probability from its logit response, with no allowance
        for rounding.
    """
    options.require_amounts(rationality=rationality, tol=tol)
    prepare(output, game, answer, observed)
    table = as_table(reading.game(game, as_table=True))
    given, decimals = files.read_profile(answer, table, reading.decimal)
    seen = None if observed is None else files.read_observed(observed, table, reading.decimal)
    check = partial(games.check, question="quantal", tol=tol, decimals=decimals)
    audit = check(table, given, rationality=rationality, observed=seen)
    conclusion = "Failed: these are not probabilities, so there is no distance to bound."
    if (bound := audit.certificate.bound) is not None:
        conclusion = f"{'Passed' if audit else 'Failed'}: as written, {_within(bound)}."
    return deliver_audit("quantal", audit, conclusion, _MEANING, output, table._notes)


def _within(bound: float) -> str:
    return f"every probability is within {format_bound(bound)} of its logit response"


def _remarks(result: Result[QuantalEquilibrium]) -> list[str]:
    solution, remarks = result.solution, []
    if solution.observed is not None:
        count = sum(own.sum() for own in solution.observed)
        lead = f"Rationality {solution.rationality:.6g} fits the {count:,.10g} observed choices"
        lead += {"solved": " best", "limit": " best so far"}.get(result.status, "")
        remarks.append(f"{lead}, with log-likelihood {solution.log_likelihood:.6g}.")
    if result.status == "unbounded":
        remarks.append("No rationality is best: the likelihood is highest where the search ended.")
    if solution.forks:
        remarks.append(
            f"Other branches fork off at rationality {solution.forks[0]:.3g}, so a small change "
            "in the payoffs may select a very different logit equilibrium."
        )
    return remarks


def _guarantee(result: Result[QuantalEquilibrium], stopped_by: str | None) -> str:
    level, bound = result.solution.rationality, result.certificate.bound or 0.0
    promise = f"at rationality {level:.6g}, {_within(bound)}"
    if result.status != "limit":
        return f"Guaranteed: {promise}."
    stopped = why_stopped(stopped_by)
    return f"{stopped}: for this best answer so far, {promise}."
