"""`regretless solve`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from regretless import games
from regretless._cli import options, stopwatch
from regretless._cli.equilibria import guarantee, show_solution
from regretless._cli.exits import Exit
from regretless._cli.options import Concept, File, Flag, Output, Reading, Tolerance
from regretless._cli.terminal import progress_bar, say
from regretless._core.driver import Interrupted
from regretless._core.errors import InputError
from regretless._core.result import Result

_Search = Parameter(group=options.SEARCH)


def solve(
    game: File,
    /,
    *,
    concept: Concept = "nash",
    all: Flag = False,
    exact: Flag = False,
    tol: Tolerance = None,
    method: Annotated[str, _Search] = "auto",
    time_limit: Annotated[float | None, _Search] = None,
    seed: Annotated[int, _Search] = 0,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Find how each player of a game should play.

    A game can be a table of the row player's winnings, or have both payoffs in each cell:

        ,left,right            ,silent,confess
        left,58.30,94.97       silent,"-1, -1","-3, 0"
        right,92.91,69.92      confess,"0, -3","-2, -2"

    For more players, give a row per outcome, with an action column and a payoff column for each.

    Examples:

        regretless solve game.csv                    one equilibrium
        regretless solve game.xlsx --exact           in fractions
        regretless solve game.nfg --all              all of them (two players)
        regretless solve game.csv --concept pure     those without mixing
        regretless solve big.npy --time-limit 10 --output answer.json

    Parameters
    ----------
    game
        A .csv, .tsv, .xlsx, .parquet, .npy or Gambit .nfg file, or - for standard input.
    concept
        With pure, list every equilibrium in which nobody mixes.
    all
        List every extreme equilibrium of a two-player game, in fractions.
    exact
        Give fractions whose regret is exactly 0 (two players).
    tol
        Largest acceptable total regret, in payoff units. By default each player's regret is at
        most 1e-9 of that player's payoff range.
    method
        A name from `regretless methods`. By default suitable ones are tried in turn.
    time_limit
        Seconds after which to print the best answer so far. Ctrl-C does so at any time.
    seed
        Seed for restarts and tie-breaking; 0 by default.
    """
    options.require_amounts(tol=tol, time_limit=time_limit, seed=seed)
    output.prepare(game)
    ask = _question(concept, all, exact, tol, seed)
    problem = reading.game(game)
    time_limit = stopwatch.remaining(time_limit)
    stopped_by = None
    try:
        with progress_bar(None if all or concept == "pure" else "total regret", time_limit) as bar:
            result = ask(problem, method=method, time_limit=time_limit, progress=bar)
        if time_limit is not None and result.seconds >= time_limit:
            stopped_by = "the time limit"
    except Interrupted as interrupt:
        result, stopped_by = interrupt.result, "Ctrl-C"

    def show() -> None:
        options.introduce(game, problem)
        show_solution(problem, result.solution)
        say(guarantee(result, stopped_by, exact))

    output.deliver(
        lambda: {**result.to_dict(), "read_as": list(problem._notes)}, result.solution._rows, show
    )
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED


def _question(
    concept: str, every: bool, exact: bool, tol: float | None, seed: int
) -> Callable[..., Result[Any]]:
    if tol is not None and (every or exact or concept == "pure"):
        raise InputError("--tol does not apply, because this answer is exact. Leave it out.")
    if concept == "pure":
        return games.pure_nash
    return games.all_nash if every else partial(games.nash, tol=tol, exact=exact, rng=seed)
