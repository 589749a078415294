"""`regretless solve --discount`."""

from typing import Annotated, Any, Literal

from cyclopts import Parameter

from regretless._core.certificate import Audit
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io.answers import Answer, audit
from regretless._io.flags import (
    QUESTION,
    READING,
    Amount,
    File,
    Job,
    MethodName,
    Reading,
    Seed,
    given,
)
from regretless.games._flags import Concept
from regretless.games._stochastic import stochastic_nash
from regretless.games._stochastic.reading import read, stated_in

MANY_FILES = True

VERIFY = """Audit stationary strategies: who could gain how much, from which state?

The answer is the JSON or CSV that solve writes, or a table of state, player, action and
probability. Any values in it must be right too. The JSON states --discount and --terminal.
"""


def command(
    game: File,
    /,
    *,
    concept: Concept = "stochastic",
    discount: Amount = None,
    terminal: Annotated[tuple[str, ...], Parameter(group=QUESTION)] = (),
    tol: Amount = None,
    method: MethodName = "auto",
    seed: Seed = 0,
    cells: Annotated[Literal["single", "pair"] | None, Parameter(group=READING)] = None,
    reading: Reading = Reading(),
) -> Job:
    """Find how each player should play in each state of a stochastic game.

    Give a row for each state, combination of actions and next state:

        state,Thief,Guard,next_state,probability,payoff
        calm,steal,rest,alert,0.5,4

    One column of payoffs is the first player's, in a zero-sum game. Otherwise give one for each.

    Examples:

        regretless solve game.csv --discount 0.95
        regretless solve game.csv --discount 0.95 --terminal caught --output answer.csv

    Parameters
    ----------
    game
        A table of state, an action for each player, next_state, probability and payoffs.
    concept
        stochastic: a stationary equilibrium. --discount implies it.
    discount
        What a unit is worth one step later, such as 0.95.
    terminal
        A state in which play ends. Repeat the flag for each.
    tol
        Largest acceptable gain from deviating, in payoff units. By default 1e-9 of the values.
    cells
        Whether a payoff such as 3,1 is a single number or a pair.
    """
    terms: dict[str, Any] = {"discount": discount, "tol": tol}
    notes: list[str] = []

    def ask(**limits: Any) -> Result[Any]:
        problem = read(game, terminal=terminal, cells=cells, **given(reading))
        if discount is None:
            raise InputError("Give --discount, what a unit is worth one step later, such as 0.95.")
        return stochastic_nash(problem, method=method, rng=seed, **terms, **limits)

    def check(answer: Answer, **limits: Any) -> Audit:
        ends = terminal or stated_in(answer).get("terminal")
        problem = read(game, terminal=ends, cells=cells, **given(reading))
        notes.extend(problem._notes)
        return audit("stochastic_nash", problem, answer, decimal=reading.decimal, **terms, **limits)

    return Job(ask, check, notes)
