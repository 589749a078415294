"""`regretless solve`, and `regretless verify` where no other question is meant."""

from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from regretless import games
from regretless._core.certificate import Audit
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io.answers import Answer, audit
from regretless._io.flags import (
    QUESTION,
    Amount,
    File,
    Flag,
    Job,
    MethodName,
    Seed,
    require_amounts,
)
from regretless.games._flags import AS_DETECTED, Concept, GameReading
from regretless.games._game import Game
from regretless.games._nash import all_nash, nash, pure_nash
from regretless.games._nash.selection import CRITERIA, Select, require_selectable
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.lines import follow_one

MANY_FILES = True

_Word = Annotated[str | None, Parameter(group=QUESTION, allow_leading_hyphen=True)]

VERIFY = """Audit an answer from anywhere: who could gain how much by which deviation.

The answer is a file that `solve` wrote, Gambit's NE lines, a row of probabilities per
player, or a table like this:

    player,action,probability
    Kicker,left,38.54%
    Kicker,right,61.46%
    Keeper,left,41.99%
    Keeper,right,58.01%

A rounded answer passes if an equilibrium rounds to it. Exit code 1 means that it failed.
The flags say what is claimed: with --all, say, the answer must list every equilibrium.

Examples:

    regretless verify game.csv answer.csv
    regretless verify game.csv answer.json --tol 0.01
    regretless verify tree.efg answer.csv --concept sequential
    regretless verify tree.efg response.csv --against rival.csv
    regretless solve game.nfg --json | regretless verify game.nfg -

Other answers are audited in the same way, with the flags of the command that gave them:

    regretless verify game.csv lottery.csv --concept correlated  any concept
    regretless verify matches.csv ranking.json                   rank
    regretless verify coalitions.csv shares.csv --rule shapley   share
    regretless verify points.csv bundles.json                    divide
    regretless verify homes.csv sites.json                       locate
    regretless verify model.csv policy.csv --discount 0.95       plan
    regretless verify tasks.jsonl chosen.jsonl --cap 0.1         pick
    regretless verify auctions.csv bids.json --budget 500        bid

The kind of problem is told from the flags and the files' content. To name it instead,
add `--for COMMAND`. With `--help`, that lists the command's own flags.
"""


def command(
    game: File,
    /,
    *,
    concept: Concept = "nash",
    all: Flag = False,
    select: Annotated[Select | None, Parameter(group=QUESTION)] = None,
    exact: Flag = False,
    against: _Word = None,
    player: _Word = None,
    lock: _Word = None,
    line: _Word = None,
    tol: Amount = None,
    temperature: Amount = None,
    method: MethodName = "auto",
    seed: Seed = 0,
    reading: GameReading = AS_DETECTED,
) -> Job:
    """Find how each player of a game should play.

    A game can be a table of the row player's winnings, or have both payoffs in each cell:

        ,left,right            ,silent,confess
        left,58.30,94.97       silent,"-1, -1","-3, 0"
        right,92.91,69.92      confess,"0, -3","-2, -2"

    For more players, give a row per outcome, with an action column and a payoff column for each.

    Examples:

        regretless solve game.csv                    one equilibrium
        regretless solve game.xlsx --exact           in fractions
        regretless solve game.nfg --all              all of them
        regretless solve game.csv --concept pure     those without mixing
        regretless solve game.csv --select welfare   the highest total payoff
        regretless solve game.csv --concept dominance
        regretless solve states.csv --discount 0.95  a stochastic game
        regretless solve tree.efg --report out.html  a game tree, with pictures
        regretless solve tree.efg --against bot.csv  the best response to it
        regretless solve tree.efg --lock habits.csv  fix some play, solve the rest
        regretless solve spot.toml --line check      hold'em, range against range
        regretless solve builtin:leduc_poker --tol 0.001
        regretless solve big.npy --time-limit 10 --output answer.json
        regretless solve *.nfg --jobs 4 --json       many games, a line for each

    Parameters
    ----------
    game
        A .csv, .tsv, .xlsx, .parquet, .npy or Gambit .nfg or .efg file, a hold'em spot in
        .toml, - for standard input, openspiel:NAME or builtin:NAME.
    concept
        With pure, the equilibria in which nobody mixes. With sequential, play that is best
        at every information set of a tree. The others have flags of their own:
        see, say, regretless solve --concept stackelberg --help.
    all
        Every equilibrium; with two players, the extreme ones in fractions.
    select
        Which equilibrium of a table: one without weakly dominated actions (the default up to
        50,000 cells), the highest total payoff found, or the first found.
    exact
        Fractions whose regret is exactly 0 (two players).
    against
        Find the best response to the opponents' strategies in this file, or to `uniform` play.
    player
        Who responds: a name, or a position from 1. By default the one that --against leaves out.
    lock
        Fix the play in this file, at some information sets or for some players, and solve the rest.
    line
        In a hold'em spot, show the play after these actions and cards, as in "check bet call Qc".
    tol
        Largest acceptable total regret, in payoff units. By default each player's regret is at
        most 1e-9 of that player's payoff range, or 1e-6 in a tree. In hold'em the total is at
        most 0.5% of the pot.
    temperature
        Also pay each player this many times the entropy of their play (zero-sum games).
    method
        A name from `regretless methods`. By default suitable ones are tried in turn.
    seed
        Seed for restarts and tie-breaking; 0 by default.
    """
    require_amounts(temperature=temperature)
    question = "pure_nash" if concept == "pure" else "all_nash" if all else "nash"
    others = {"--all": all, "--concept pure": concept == "pure", "--temperature": temperature}
    if sequential := concept == "sequential":
        _refuse("--concept sequential", others | {"--against": against is not None})
    require_selectable(select, others | {"--against": against is not None})
    if against is not None:
        _refuse("--against", others | {"--exact": exact, "--lock": lock is not None})
        return _response(
            _showing(reading.any_game(game), line), against, player, tol, method, reading.decimal
        )
    if player is not None:
        raise InputError("--player says who responds. Add --against FILE, or leave it out.")
    if lock is not None:
        _refuse("--lock", others)
    problem: Any = reading.any_game(game) if question == "nash" else reading.game(game)
    if select in CRITERIA and lock is None:
        problem = reading.table(problem)
    cells: dict[str, Any] = {"max_cells": reading.max_cells} if reading.max_cells else {}
    _showing(problem, line)

    def ask(**limits: Any) -> Result[Any]:
        if (tol is not None or temperature is not None) and (question != "nash" or exact):
            flag = "--temperature" if tol is None else "--tol"
            raise InputError(f"{flag} does not apply, because this answer is exact. Leave it out.")
        if question != "nash":
            if exact and concept != "pure" and len(problem.players) > 2:
                raise InputError(
                    "With three or more players, equilibria can be irrational. Leave out --exact."
                )
            listing = pure_nash if concept == "pure" else all_nash
            return listing(problem, method=method, **cells, **limits)
        return nash(
            problem,
            select=select,
            tol=tol,
            exact=exact,
            sequential=sequential,
            temperature=temperature,
            lock=lock,
            method=method,
            rng=seed,
            **limits,
        )

    def check(answer: Answer, **limits: Any) -> Audit:
        if answer.question == "best_response":
            raise InputError("This answer is a best response. Say to what, with --against.")
        if exact and (tol or temperature):
            flag = "--tol" if tol else "--temperature"
            raise InputError(f"--exact allows no regret, so {flag} does not apply. Leave one out.")
        terms = {"temperature": temperature, "complete": all, "decimal": reading.decimal, **limits}
        terms |= {"select": select, **cells}
        asked = "sequential" if sequential else question
        if (
            asked == "nash"
            and answer.question == "all_nash"
            and not (lock or temperature or select)
        ):
            asked, terms["complete"] = "all_nash", None  # It is held to what it says of itself.
        return audit(asked, problem, answer, tol=0.0 if exact else tol, lock=lock, **terms)

    return Job(ask, check, problem._notes)


def _showing(game: Game | RangeGame, line: str | None) -> Game | RangeGame:
    """Refuse a bad line now, not after a long solve."""
    if line is not None:
        if not isinstance(game, RangeGame):
            raise InputError("--line is for a hold'em spot or another range game. Leave it out.")
        follow_one(game._public, line)
        game._line = line
    return game


def _refuse(flag: str, others: dict[str, Any]) -> None:
    if clash := next((name for name, given in others.items() if given), None):
        raise InputError(f"{flag} cannot go with {clash}. Leave one out.")


def _response(
    game: Game | RangeGame,
    against: str,
    player: str | None,
    tol: float | None,
    method: str,
    decimal: str | None,
) -> Job:
    terms: dict[str, Any] = {"player": player, "tol": tol}
    return Job(
        partial(games.best_response, game, against, method=method, **terms),
        partial(audit, "best_response", game, against=against, decimal=decimal, **terms),
        game._notes,
    )
