"""The two commands."""

from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from regretless import games
from regretless._cli import stopwatch
from regretless._cli.audits import deliver_audit
from regretless._cli.concepts.stackelberg import showing
from regretless._cli.concepts.stackelberg.flags import Terms
from regretless._cli.games.searching import (
    MethodName,
    TimeLimit,
    Unused,
    exit_code,
    prepare,
    search,
)
from regretless._cli.terminal import say
from regretless._core.certificate import format_bound
from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Output
from regretless.games._flags import AS_DETECTED, Concept, GameReading
from regretless.games._leading import Leading
from regretless.games._stackelberg.audit import audit
from regretless.games._stackelberg.reading import read_claim
from regretless.games._stackelberg.solutions import Patrols

_SCHEDULES = 5
_MOST_SCHEDULES = 1_000_000


def solve(
    *files: File,
    concept: Concept = "stackelberg",
    terms: Terms = Terms(),
    schedules: Annotated[int | None, Parameter(group=options.QUESTION)] = None,
    tol: Amount = None,
    method: MethodName = "auto",
    time_limit: TimeLimit = None,
    seed: Annotated[int | None, Parameter(group=options.SEARCH)] = None,
    output: Output = Output(),
    reading: GameReading = AS_DETECTED,
) -> int:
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
    schedules
        How many patrols to draw in a security game; 5 by default.
    tol
        Largest acceptable bound, in payoff units. By default 1e-9 of the payoffs in play.
    method
        A name from `regretless methods`.
    time_limit
        Seconds after which to print the best answer so far. Ctrl-C does so at any time.
    seed
        Seed that repeats the patrols. By default a fresh one is drawn, and reported.
    """
    options.require_amounts(tol=tol, time_limit=time_limit, seed=seed)
    if schedules is not None and terms.resources is None:
        raise InputError("--schedules is for security games. Add --resources, or leave it out.")
    count = whole("--schedules", _SCHEDULES if schedules is None else schedules, 0, _MOST_SCHEDULES)
    prepare(output, *files)
    game, given, notes = terms.read(files, reading)
    result, stopped_by = search(
        partial(games.stackelberg, game, method=method, tol=tol, **given),
        time_limit,
        measure="shortfall",
    )
    drawn = terms.resources is not None and result.status != "infeasible"
    patrols = result.solution.schedules(count, rng=seed) if drawn else Patrols()
    _deliver(
        output, result, patrols, ", ".join(files), showing.guarantee(result, stopped_by), notes
    )
    return exit_code(result)


def _deliver(
    output: Output,
    result: Result[Any],
    patrols: Patrols,
    source: str,
    promise: str,
    notes: list[str],
) -> None:
    def show() -> None:
        for line in [*notes, ""]:
            say(line)
        if result.status != "infeasible":
            showing.show(result.solution, patrols)
        say(promise)

    def page() -> str:
        from regretless._report.games.leading import leading_page

        return leading_page(result, patrols, source, promise, notes)

    def data() -> dict[str, Any]:
        whole_result = result.to_dict()
        if isinstance(result.solution, games.Coverage):
            whole_result["solution"] |= {"schedules": list(patrols), "seed": patrols.seed}
        return {**whole_result, "read_as": notes}

    output.deliver(data, lambda: showing.rows(result.solution, patrols), show, page)


def verify(
    *files: File,
    concept: Concept = "stackelberg",
    terms: Terms = Terms(),
    tol: Amount = None,
    time_limit: TimeLimit = None,
    schedules: Annotated[int | None, Unused] = None,
    method: Annotated[str, Unused] = "auto",
    seed: Annotated[int, Unused] = 0,
    output: Output = Output(),
    reading: GameReading = AS_DETECTED,
) -> int:
    """Audit a commitment or a coverage from anywhere. Exit code 1 means that it failed.

    Parameters
    ----------
    files
        The files that solve was given, then the answer: what solve wrote, or a table with the
        columns action and probability, or target and coverage.
    tol
        Largest acceptable bound, in payoff units, with no allowance for rounding.
    time_limit
        Seconds to spend on bounding what other commitments get.
    """
    from regretless._report.games.leading import MEANING

    options.require_amounts(tol=tol, time_limit=time_limit)
    if len(files) < 2:
        raise InputError("Name the game and then the answer.")
    prepare(output, *files)
    game, given, notes = terms.read(files[:-1], reading)
    leader = "Defender"
    if terms.resources is None:
        first = next(iter(game.values())) if isinstance(game, dict) else game
        first = first[0] if isinstance(first, list) else first
        leader = Leading(first, given.get("leader"), None, 0.0).players[0]
    answer, decimals = read_claim(files[-1], leader, reading.decimal)
    limit = stopwatch.remaining(time_limit)
    found = audit(game, answer, tol=tol, decimals=decimals, time_limit=limit, **given)
    conclusion = "Passed" if found.passed else "Failed"
    if (bound := found.certificate.bound) is not None:
        conclusion += (
            ": as written, the gains from another commitment and from another reply add up to at "
            f"most {format_bound(bound)}"
        )
    if found.certificate.assumes:
        conclusion += f", trusting {found.certificate.assumes}"
    return deliver_audit("stackelberg", found, conclusion + ".", MEANING, output, notes)
