"""What every command about games does around its search."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from cyclopts import Parameter

from regretless._cli import stopwatch
from regretless._cli.exits import Exit
from regretless._cli.terminal import progress_bar, say
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._core.run import Interrupted
from regretless._io import flags as options
from regretless.games._game import Game

Search = Parameter(group=options.SEARCH)
MethodName = Annotated[str, Search]
TimeLimit = Annotated[float | None, Search]
Seed = Annotated[int, Search]

Unused = Parameter(show=False)
"""For flags that cannot change this answer, but are accepted so that one list serves all."""


def prepare(output: options.Output, *files: str | None) -> None:
    """Check that the files that were named can all be read, and the output written."""
    if files.count("-") > 1:
        raise InputError("Only one of the files can come from standard input.")
    output.prepare(*filter(None, files))


def search(
    ask: Callable[..., Result[Any]],
    time_limit: float | None,
    measure: str | None,
    watched: bool = False,
) -> tuple[Result[Any], str | None]:
    """Return the result, and what stopped the search if anything did."""
    time_limit = stopwatch.remaining(time_limit)
    try:
        with progress_bar(measure, time_limit) as bar:
            # A watched method has more of its answers checked, which draws the report's curve.
            progress = bar or ((lambda _: None) if watched else None)
            result = ask(time_limit=time_limit, progress=progress)
    except Interrupted as interrupt:
        return interrupt.result, "Ctrl-C"
    late = time_limit is not None and result.seconds >= time_limit
    return result, "the time limit" if late else None


def why_stopped(stopped_by: str | None) -> str:
    """Open the sentence about an answer that falls short."""
    return f"Stopped by {stopped_by}" if stopped_by else "The search could go no further"


def exit_code(result: Result[Any]) -> int:
    """A limit is no success."""
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED


def deliver_result(
    output: options.Output,
    result: Result[Any],
    notes: Sequence[str],
    show: Callable[[], None],
    page: Callable[[], str],
) -> int:
    """Print and write a result, and return the exit code. `notes` say how the file was read."""
    data = {"read_as": list(notes)}
    output.deliver(lambda: result.to_dict() | data, result.solution._rows, show, page)
    return exit_code(result)


def introduce(path: str, game: Game) -> None:
    """Say how the file was read."""
    title = f' ("{game.title}")' if game.title else ""
    say(" ".join([f"{'Standard input' if path == '-' else path}{title}:", *game._notes]))
    say()
