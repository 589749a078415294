"""The command itself."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from regretless import sharing
from regretless._cli import options, stopwatch
from regretless._cli.exits import Exit
from regretless._cli.options import Amount, File, Output, Reading
from regretless._cli.share.flags import Values, read_as
from regretless._cli.share.noisy import Noisy
from regretless._cli.share.structured import Structured
from regretless._cli.terminal import progress_bar, say, show_table
from regretless._core.driver import Interrupted
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._report.sharing import words

Rule = Literal["nucleolus", "shapley", "least-core", "prenucleolus", "banzhaf"]


def share(
    file: File,
    /,
    *,
    rule: Annotated[Rule | None, Parameter(group=options.QUESTION)] = None,
    values: Values = Values(),
    structured: Structured = Structured(),
    noisy: Noisy = Noisy(),
    tol: Amount = None,
    method: Annotated[str, Parameter(group=options.SEARCH)] = "auto",
    time_limit: Annotated[float | None, Parameter(group=options.SEARCH)] = None,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Split a cost or a gain so that no group has reason to object.

    The file says what each group would gain, or pay, on its own:

        coalition,value
        Ann,60
        Bob,80
        Ann+Bob,100

    Examples:

        regretless share taxi.csv --cost
        regretless share venture.xlsx --rule shapley --report shares.html
        regretless share parties.csv --quota 51 --rule banzhaf

    Parameters
    ----------
    file
        CSV, Excel or Parquet, or - for standard input.
    rule
        The default, nucleolus, makes the largest complaint as small as it can be.
    tol
        The largest acceptable bound, in the file's units.
    method
        See regretless methods.
    time_limit
        Seconds, after which the best split so far is printed.
    """
    options.require_amounts(tol=tol, time_limit=time_limit)
    output.prepare(file)
    limits: dict[str, Any] = {"method": method, "tol": tol}
    if noisy.noisy and (rule or values.missing or structured != Structured()):
        raise InputError(
            "--noisy looks for any stable split of sampled values, so it takes no rule."
        )
    sampled = noisy.solve(
        file,
        cost=values.cost,
        max_players=values.max_players,
        reading=reading,
        time_limit=time_limit,
        **limits,
    )
    if sampled is not None:
        return _deliver(output, file, None, *sampled)
    game = values.game(file, structured, reading)
    question = getattr(sharing, (rule or "nucleolus").replace("-", "_"))
    try:
        with progress_bar(None, time_limit) as progress:
            limits |= {"time_limit": stopwatch.remaining(time_limit), "progress": progress}
            result = question(game, **limits)
    except Interrupted as stop:
        result = stop.result
    return _deliver(output, file, game, result, read_as(file, game), words.promise(result))


def _deliver(
    output: Output,
    file: str,
    game: Any,
    result: Result[sharing.Split],
    notes: Sequence[str],
    promise: str,
) -> int:
    def show() -> None:
        say(" ".join(notes))
        say()
        show_table(*words.table(result.solution), labels=1)
        for sentence in words.stability(result.solution):
            say()
            say(sentence)
        if result.solution.proof:
            say()
            show_table(*words.proof_table(result.solution), labels=1)
        say()
        say(promise)

    def page() -> str:
        from regretless._report.sharing.splits import split_page

        return split_page(file, game, result, notes, promise)

    def data() -> dict[str, Any]:
        return result.to_dict() | {"read_as": list(notes)}

    output.deliver(data, result.solution._rows, show, page)
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED
