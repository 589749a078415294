"""`regretless solve` and `verify` with `--concept correlated` or `coarse-correlated`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from regretless import games
from regretless._cli.audits import deliver_audit
from regretless._cli.games.searching import (
    MethodName,
    Seed,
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
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io import flags as options
from regretless._io.display import amount, percent
from regretless._io.flags import Amount, File, Output
from regretless._io.labels import quoted
from regretless.games._correlated import CorrelatedEquilibrium, coarse_correlated, correlated, files
from regretless.games._flags import AS_DETECTED, Concept, GameReading
from regretless.games._game import as_table

_Term = Annotated[str | None, Parameter(group=options.QUESTION)]

_MOST_OUTCOMES = 25
_NAMED = ("welfare", "worst-off", "worst_off", "any")
_GOALS = {"welfare": "Welfare", "worst_off": "The worst-off payoff", "given": "The objective"}
_MEANING = "What each player could gain by not following the lottery, added up, in payoff units."


def solve(
    game: File,
    /,
    *,
    concept: Concept = "correlated",
    objective: _Term = None,
    costs: _Term = None,
    tol: Amount = None,
    method: MethodName = "auto",
    time_limit: TimeLimit = None,
    seed: Seed = 0,
    output: Output = Output(),
    reading: GameReading = AS_DETECTED,
) -> int:
    """Find the best lottery over outcomes that no player would want to disobey.

    Examples:

        regretless solve game.csv --concept correlated --objective worst-off
        regretless solve game.csv --concept coarse-correlated --costs costs.csv
        regretless solve big.npy --concept coarse-correlated --method regret_matching

    Parameters
    ----------
    game
        The game, in any form that `solve` reads. A tree stands for its reduced table.
    concept
        With correlated, players may disobey once told their action; with coarse-correlated,
        only before.
    objective
        welfare (the default), worst-off, any, or a table: either player,weight or a column for
        each player's action and one named value.
    costs
        For the coarse form, a table player,action,cost,limit that bounds expected costs.
    tol
        Largest acceptable total regret, in payoff units. By default each player's regret is at
        most 1e-9 of that player's payoff range, or 1e-3 with regret_matching.
    method
        With regret_matching, learn some equilibrium of a large game and maximise nothing.
    time_limit
        Seconds after which to print the best answer so far. Ctrl-C does so at any time.
    seed
        Seed for learning; 0 by default.
    """
    options.require_amounts(tol=tol, time_limit=time_limit, seed=seed)
    prepare(output, game, objective, costs)
    coarse = concept == "coarse-correlated"
    if costs is not None and not coarse:
        raise InputError("--costs applies only to --concept coarse-correlated.")
    table = as_table(reading.game(game, as_table=True))
    terms = _terms(table, objective, costs, reading)
    question = coarse_correlated if coarse else correlated
    ask = partial(question, table, method=method, tol=tol, rng=seed, **terms)
    watched = output.report is not None
    result, stopped_by = search(ask, time_limit, "total regret", watched)
    promise = _guarantee(table, result, stopped_by)

    def page() -> str:
        from regretless._report.games.correlated import lottery_page

        return lottery_page(table, result, source=game, guarantee=promise, meaning=_MEANING)

    show = partial(_show, game, table, result.solution, promise)
    return deliver_result(output, result, table._notes, show, page)


def verify(
    game: File,
    answer: File,
    /,
    *,
    concept: Concept | None = None,
    objective: _Term = None,
    costs: _Term = None,
    tol: Amount = None,
    method: Annotated[str, Unused] = "auto",
    time_limit: Annotated[float | None, Unused] = None,
    seed: Annotated[int, Unused] = 0,
    output: Output = Output(),
    reading: GameReading = AS_DETECTED,
) -> int:
    """Audit a lottery over outcomes: who could gain how much by disobeying it.

    Parameters
    ----------
    game
        The game, in any form that `solve` reads.
    answer
        A file that `solve` wrote, a table with a column for each player's action and one named
        probability, or a strategy per player.
    concept
        correlated or coarse-correlated.
    objective
        Also require that no equilibrium does better by this objective, given as for `solve`.
    costs
        The cost limits, as for `solve`. Our JSON brings its own, and its named objective.
    tol
        Largest acceptable total regret, in payoff units, with no allowance for rounding.
    """
    options.require_amounts(tol=tol)
    prepare(output, game, answer, objective, costs)
    table = as_table(reading.game(game, as_table=True))
    given, decimals = files.read_lottery(answer, table, reading.decimal)
    coarse = isinstance(given, dict) and given.get("question") == "coarse_correlated"
    coarse = concept == "coarse-correlated" if concept else coarse
    question = "coarse_correlated" if coarse else "correlated"
    terms = _terms(table, objective, costs, reading)
    audit = games.check(table, given, question=question, tol=tol, decimals=decimals, **terms)
    conclusion = "Failed: these are not probabilities, so there is no regret to bound."
    if (bound := audit.certificate.bound) is not None:
        conclusion = f"{'Passed' if audit else 'Failed'}: as written, {_gains(question, bound)}."
    if tol is None and any(finding.who and finding.gain for finding in audit.findings):
        conclusion += " To accept an approximate answer, give --tol."
    return deliver_audit(question, audit, conclusion, _MEANING, output, table._notes)


def _terms(
    game: games.StrategicGame, objective: str | None, costs: str | None, reading: GameReading
) -> dict[str, Any]:
    terms: dict[str, Any] = {"objective": objective}
    if objective is not None and objective not in _NAMED:
        if not Path(objective).exists():
            raise InputError(
                f"--objective must be welfare, worst-off, any or a file, not {quoted(objective)}."
            )
        terms["objective"] = files.read_objective(objective, game, reading.decimal)
    if costs is not None:
        terms["costs"] = files.read_costs(costs, game, reading.decimal)
    return terms


def _show(
    source: str, game: games.StrategicGame, solution: CorrelatedEquilibrium, promise: str
) -> None:
    introduce(source, game)
    names = game._player_names
    rows = [[*actions, percent(p)] for actions, p in solution._outcomes(_MOST_OUTCOMES)]
    show_table([*names, "Probability"], rows, labels=len(names))
    if (hidden := int((solution.distribution > 0).sum()) - len(rows)) > 0:
        say(f"{hidden:,} less likely outcomes are left out. {SEE_ALL}")
    say()
    payoffs = map(amount, solution.payoffs, (table.spread for table in game._tables))
    show_table(["Player", "Expected payoff"], zip(names, payoffs, strict=True), labels=1)
    say()
    say(promise)


def _gains(question: str, bound: float) -> str:
    how = "disobeying" if question == "correlated" else "ignoring the lottery"
    size = f"add up to at most {format_bound(bound)}" if bound else "are exactly 0"
    return f"the players' gains from {how} alone {size}"


def _guarantee(
    game: games.StrategicGame, result: Result[CorrelatedEquilibrium], stopped_by: str | None
) -> str:
    solution, gains = result.solution, _gains(result.question, result.certificate.bound or 0.0)
    if solution.costs:
        gains = f"within their cost limits, {gains}"
    worth = "Nothing was maximised, so other equilibria may pay more."
    if solution.value is not None and solution.upper_bound is not None:
        spread = 0.0 if solution.objective == "given" else max(t.spread for t in game._tables)
        value = amount(solution.value, spread or abs(solution.value))
        gap = format_bound(max(solution.upper_bound - solution.value, 0.0))
        goal = _GOALS[solution.objective]
        worth = f"{goal} is {value}, and no such equilibrium beats that by more than {gap}."
    if result.status == "solved":
        return f"Guaranteed: {gains}. {worth}"
    if solution.costs:
        worth += f" A cost may be over its limit by {format_bound(solution.overspend)}."
    if result.method != "regret_matching" and not solution.costs:
        worth += " For any equilibrium of a large game, try --method regret_matching."
    stopped = why_stopped(stopped_by)
    return f"{stopped}, short of the tolerance: for this best answer so far, {gains}. {worth}"
