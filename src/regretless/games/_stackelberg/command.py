"""`regretless solve --concept stackelberg`."""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless._core.run import Interrupted
from regretless._io.answers import audit
from regretless._io.flags import (
    QUESTION,
    Amount,
    File,
    FreshSeed,
    Job,
    MethodName,
    given,
    require_amounts,
)
from regretless._io.labels import Names, quoted
from regretless._io.source import name_of
from regretless.games._flags import AS_DETECTED, IF_TARGETS, Concept, GameReading
from regretless.games._stackelberg import read_targets, stackelberg
from regretless.games._stackelberg.solutions import Patrols

VERIFY = """Audit a commitment or a coverage from anywhere.

Name the files that `solve` was given, then the answer: what `solve` wrote, or a table with the
columns action and probability, or target and coverage.
"""

_Term = Annotated[str | None, Parameter(group=QUESTION)]
_Count = Annotated[int | None, Parameter(group=QUESTION)]
_SCHEDULES = 5
_MOST_SCHEDULES = 1_000_000


def command(
    *files: File,
    concept: Concept = "stackelberg",
    leader: _Term = None,
    prior: _Term = None,
    margin: Amount = None,
    resources: _Count = None,
    schedules: _Count = None,
    tol: Amount = None,
    method: MethodName = "auto",
    seed: FreshSeed = None,
    reading: GameReading = AS_DETECTED,
) -> Job:
    """Find the best mix for a leader to commit to, or the best cover for a defender.

    Examples:

        regretless solve game.csv --concept stackelberg --margin 0.01
        regretless solve bold.csv timid.csv --concept stackelberg --prior 0.7,0.3
        regretless solve targets.csv --concept stackelberg --resources 3

    A table of targets has these columns:

        target,defender_covered,defender_uncovered,attacker_covered,attacker_uncovered

    Parameters
    ----------
    files
        A two-player game, one for each type of follower, or a table of targets.
    leader
        The player who commits: a name, or 1 or 2. By default the first.
    prior
        With a file for each type of follower, their probabilities, as in 0.7,0.3 or 2/3,1/3.
    margin
        Rely on no tie: the follower's reply must beat its other actions by this much.
    resources
        Read a table of targets, of which the defender can cover this many at once.
    schedules
        How many patrols to draw in a security game; 5 by default.
    tol
        Largest acceptable bound, in payoff units. By default 1e-9 of the payoffs in play.
    seed
        Seed that repeats the patrols. By default a fresh one is drawn, and reported.
    """
    require_amounts(margin=margin, resources=resources)
    if not files:
        raise InputError("Name the game's file, or one for each type of follower.")
    if resources is not None and len(files) > 1:
        raise InputError("A security game has one table of targets. Name only that file.")
    if schedules is not None and resources is None:
        raise InputError("--schedules is for security games. Add --resources, or leave it out.")
    count = whole("--schedules", _SCHEDULES if schedules is None else schedules, 0, _MOST_SCHEDULES)
    games = [_read(file, resources, reading) for file in files]
    pairs = list(zip(files, games, strict=True))
    types = {Path(file).stem: game for file, game in pairs}
    game = games[0] if len(games) == 1 else types if len(types) == len(games) else games
    terms: dict[str, Any] = {"leader": leader, "prior": prior and _chances(prior), "tol": tol}
    if leader in ("1", "2") and Names(getattr(games[0], "players", ())).find(leader) is None:
        terms["leader"] = int(leader) - 1

    def ask(**limits: Any) -> Result[Any]:
        try:
            result = stackelberg(game, margin=margin or 0.0, method=method, **terms, **limits)
        except Interrupted as interrupt:
            result = interrupt.result
        found: Any = result.solution
        if resources is not None:
            drawn = Patrols() if result.status == "infeasible" else found.schedules(count, rng=seed)
            found = replace(found, _patrols=drawn)
        return replace(result, solution=found, notes=())  # The job's notes name each file.

    check = partial(audit, "stackelberg", game, margin=margin, decimal=reading.decimal, **terms)
    return Job(ask, check, [" ".join([f"{name_of(file)}:", *own._notes]) for file, own in pairs])


def _read(file: str, resources: int | None, reading: GameReading) -> Any:
    if resources is not None:
        if odd := sorted(given(reading).keys() - {"decimal", "sheet", "max_cells"}):
            raise InputError(f"--{odd[0].replace('_', '-')} does not apply to targets.")
        return read_targets(file, resources=resources, **given(reading))
    try:
        return reading.game(file, as_table=True)
    except InputError as error:
        if IF_TARGETS in str(error):
            raise
        raise InputError(f"{error}\n{IF_TARGETS}") from None


def _chances(text: str) -> list[Fraction]:
    words = text.replace(",", ".").split(";") if ";" in text else text.replace(",", " ").split()
    try:
        return [Fraction(word.strip(" %")) / (100 if "%" in word else 1) for word in words]
    except (ValueError, ZeroDivisionError):
        raise InputError(f"--prior {quoted(text)}: write numbers, as in 0.7,0.3.") from None
