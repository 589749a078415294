"""`regretless solve`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from regretless import games
from regretless._cli.games.equilibria import guarantee, show_solution
from regretless._cli.games.searching import (
    MethodName,
    Seed,
    TimeLimit,
    deliver_result,
    introduce,
    search,
)
from regretless._cli.games.trees import show_tree
from regretless._cli.terminal import say
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Flag, Jobs, Output, Scheduler, require_workers
from regretless.games._flags import AS_DETECTED, Concept, GameReading
from regretless.games._game import Game


@dataclass(frozen=True)
class Question:
    """What is asked of each game. It can be sent to a worker."""

    ask: Callable[..., Result[Any]]
    reading: GameReading
    listing: bool
    exact: bool
    time_limit: float | None

    def read(self, path: str) -> Game:
        """Read a game in the form that the question needs."""
        return self.reading.game(path, as_table=self.listing)


def solve(
    game: File,
    /,
    *more: str,
    concept: Concept = "nash",
    all: Flag = False,
    exact: Flag = False,
    tol: Amount = None,
    temperature: Amount = None,
    method: MethodName = "auto",
    time_limit: TimeLimit = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    output: Output = Output(),
    reading: GameReading = AS_DETECTED,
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
        regretless solve tree.efg --report out.html  a game tree, with pictures
        regretless solve builtin:leduc_poker --tol 0.001
        regretless solve big.npy --time-limit 10 --output answer.json
        regretless solve *.nfg --jobs 4 --json       many games, a line for each

    Parameters
    ----------
    game
        A .csv, .tsv, .xlsx, .parquet, .npy or Gambit .nfg or .efg file, - for standard input,
        openspiel:NAME or builtin:NAME.
    more
        Further games. Each gets its own answer or error, and its own time limit.
    concept
        With pure, list every equilibrium in which nobody mixes. The others have flags of their
        own: see, say, regretless solve --concept stackelberg --help.
    all
        List every extreme equilibrium of a two-player game, in fractions.
    exact
        Give fractions whose regret is exactly 0 (two players).
    tol
        Largest acceptable total regret, in payoff units. By default each player's regret is at
        most 1e-9 of that player's payoff range, or 1e-6 in a tree.
    temperature
        Also pay each player this many times the entropy of their play (zero-sum games).
    method
        A name from `regretless methods`. By default suitable ones are tried in turn.
    time_limit
        Seconds after which to print the best answer so far. Ctrl-C does so at any time.
    seed
        Seed for restarts and tie-breaking; 0 by default.
    """
    options.require_amounts(tol=tol, time_limit=time_limit, seed=seed, temperature=temperature)
    require_workers(jobs, scheduler)
    listing = all or concept == "pure"
    if (tol is not None or temperature is not None) and (listing or exact):
        flag = "--temperature" if tol is None else "--tol"
        raise InputError(f"{flag} does not apply, because this answer is exact. Leave it out.")
    ask: Callable[..., Result[Any]] = games.pure_nash if concept == "pure" else games.all_nash
    if not listing:
        ask = partial(games.nash, tol=tol, exact=exact, temperature=temperature, rng=seed)
    question = Question(partial(ask, method=method), reading, listing, exact, time_limit)
    # A pattern that matches a single file must still give the lines that were asked for.
    if more or scheduler or (output.output and output.output.suffix.lower() == ".jsonl"):
        from regretless._cli.solve_many import solve_many

        return solve_many((game, *more), question, output, jobs, scheduler)
    output.prepare(game)
    problem = question.read(game)
    result, stopped_by = search(
        partial(question.ask, problem),
        time_limit,
        measure=None if listing else "total regret",
        watched=output.report is not None,
    )
    return _deliver(output, game, problem, result, guarantee(result, stopped_by, exact))


def show_answer(source: str, game: Game, result: Result[Any], promise: str) -> None:
    """Print how the file was read, the strategies and their guarantee."""
    introduce(source, game)
    if isinstance(game, games.ExtensiveGame):
        show_tree(game, result.solution)
    else:
        show_solution(game, result.solution)
    say(promise)


def _deliver(output: Output, source: str, game: Game, result: Result[Any], promise: str) -> int:
    show = partial(show_answer, source, game, result, promise)

    def page() -> str:
        from regretless._report.games import solution_page

        return solution_page(game, result, source=source, guarantee=promise)

    return deliver_result(output, result, game._notes, show, page)
