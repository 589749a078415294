"""`regretless solve --concept evolution`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from regretless._core.certificate import Audit
from regretless._core.errors import InputError, naming
from regretless._core.result import Result
from regretless._io.answers import Answer, audit, rounding_radius
from regretless._io.flags import QUESTION, READING, Amount, File, Job, Unused, require_amounts
from regretless._io.labels import Names
from regretless._io.source import name_of
from regretless._numerics.exact import as_numbers
from regretless.games._evolution import replicator, stable_strategies
from regretless.games._evolution.audit import decimals_in
from regretless.games._evolution.populations import Populations, populations_of
from regretless.games._flags import AS_DETECTED, Concept, GameReading

VERIFY = """Audit a claim that mixes are evolutionarily stable, or a replicator path.

A table has a column per action and a row per mix. A path has the column time before those, and
starts from its first row unless --start is given. JSON is as `solve` writes it, or a bare mix.
"""

_Mixes = Annotated[list[str] | None, Parameter(group=QUESTION, negative=(), consume_multiple=True)]


def command(
    game: File,
    /,
    *,
    concept: Concept = "evolution",
    start: _Mixes = None,
    duration: Amount = None,
    mix: _Mixes = None,
    populations: Annotated[int | None, Parameter(group=QUESTION)] = None,
    tol: Amount = None,
    seed: Annotated[int, Unused] = 0,
    matrix: Annotated[Literal["symmetric", "zero-sum"] | None, Parameter(group=READING)] = None,
    reading: GameReading = AS_DETECTED,
) -> Job:
    """Find the mixes that no mutant can invade, or follow a population as it evolves.

    Examples:

        regretless solve hawk_dove.csv --concept evolution --report phases.html
        regretless solve hawk_dove.csv --concept evolution --mix 1/3,2/3
        regretless solve hawk_dove.csv --concept evolution --start 0.1,0.9 --duration 5

    Parameters
    ----------
    game
        The game, in any form that `solve` reads. A square matrix with one number per cell holds
        what the row earns against the column in a symmetric game.
    concept
        evolution: the evolutionarily stable strategies, or with --start the replicator dynamics.
    start
        Follow the path from these shares: 0.1,0.9 or hawk=0.1,dove=0.9, or of two actions just
        0.1. With several populations, give one after another, with spaces between.
    duration
        How long to follow it, from even shares unless --start is given.
    mix
        Test only this mix, written like --start, and name a mutant if it is not stable.
    populations
        1, the default for a symmetric game of two players, or else the number of players.
    tol
        For a path, the largest acceptable error in a share; 1e-6 by default. For a mix, how far
        it may lie from a stable one; by default its rounding, if it has two decimals or more.
    matrix
        What one number per cell means.
    """
    require_amounts(duration=duration)
    table, notes = reading.game(game, as_table=True), list[str]()
    if mix is not None and (start is not None or duration is not None):
        raise InputError("Give --mix to test stability, or --start and --duration for a path.")

    def terms(stated: Any = None) -> dict[str, Any]:
        with naming(name_of(game)):
            problem = populations_of(table, populations, matrix, stated)
        notes[:] = problem.notes
        own: dict[str, Any] = {"populations": populations, "matrix": matrix, "tol": tol}
        if start is not None or duration is not None:
            return own | {
                "start": start and _state(problem, start, "--start"),
                "duration": duration,
            }
        written = (part.rpartition("=")[2] for word in mix or () for part in word.split(","))
        radius = rounding_radius(decimals_in(written), tol)
        return own | {"mix": mix and _state(problem, mix, "--mix"), "tol": radius or tol}

    def ask(**limits: Any) -> Result[Any]:
        own = terms()
        return (stable_strategies if "mix" in own else replicator)(table, **own, **limits)

    def check(answer: Answer, **limits: Any) -> Audit:
        own = terms(answer.data)
        return audit("evolution", table, answer, decimal=reading.decimal, **own, **limits)

    return Job(ask, check, notes)


def _state(problem: Populations, words: Sequence[str], option: str) -> Any:
    if len(words) != len(problem.names):
        raise InputError(
            f"{option} has {len(words)} in place of {len(problem.names)} mixes, one for each "
            "population. Put commas between shares and spaces between mixes, or set --populations."
        )
    mixes = list(map(_mix, words, problem.actions))
    return mixes[0] if problem.single else mixes


def _mix(word: str, actions: Sequence[str]) -> Any:
    """Of two actions, a lone number up to 1 is the first one's share, even if it is a name too."""
    parts = word.split(",")
    with suppress(InputError):
        if len(actions) == 2 and 0 <= (share := as_numbers([word], "")).floats[0] <= 1:
            return share.fractions()[0]
    if Names(actions).find(word) is not None or word.isalpha():
        return {word: 1}
    return dict(part.rsplit("=", 1) for part in parts) if all("=" in p for p in parts) else parts
