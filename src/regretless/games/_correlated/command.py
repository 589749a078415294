"""`regretless solve --concept correlated` and `--concept coarse-correlated`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from regretless._core.certificate import Audit
from regretless._core.errors import InputError
from regretless._core.question import spelled
from regretless._io.answers import Answer, audit
from regretless._io.flags import (
    QUESTION,
    Amount,
    File,
    Job,
    MethodName,
    Seed,
)
from regretless._io.labels import quoted
from regretless.games._correlated import coarse_correlated, correlated
from regretless.games._correlated.reading import read_costs, read_objective
from regretless.games._flags import AS_DETECTED, Concept, GameReading
from regretless.games._game import as_table

VERIFY = """Audit a lottery over outcomes: who could gain how much by disobeying it.

The answer is what `solve` wrote, a table with a column for each player's action and one named
probability, or a strategy per player. With --objective, no equilibrium may do better. Our JSON
brings its own concept, costs and named objective.
"""

_Term = Annotated[str | None, Parameter(group=QUESTION)]


def command(
    game: File,
    /,
    *,
    concept: Concept | None = None,
    objective: _Term = None,
    costs: _Term = None,
    tol: Amount = None,
    method: MethodName = "auto",
    seed: Seed = 0,
    reading: GameReading = AS_DETECTED,
) -> Job:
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
    seed
        Seed for learning; 0 by default.
    """
    if costs is not None and concept == "correlated":
        raise InputError("--costs applies only to --concept coarse-correlated.")
    table = as_table(reading.game(game, as_table=True))
    terms: dict[str, Any] = {"objective": objective, "tol": tol}
    if objective is not None and spelled(objective) not in ("welfare", "worst_off", "any"):
        if not Path(objective).exists():
            raise InputError(
                f"--objective must be welfare, worst-off, any or a file, not {quoted(objective)}."
            )
        terms["objective"] = read_objective(objective, table, reading.decimal)
    if costs is not None:
        terms["costs"] = read_costs(costs, table, reading.decimal)

    def check(answer: Answer, time_limit: float | None) -> Audit:
        coarse = spelled(concept or answer.question) == "coarse_correlated"
        name = "coarse_correlated" if coarse else "correlated"
        return audit(name, table, answer, time_limit=time_limit, decimal=reading.decimal, **terms)

    ask = coarse_correlated if concept == "coarse-correlated" else correlated
    return Job(partial(ask, table, method=method, rng=seed, **terms), check, table._notes)
