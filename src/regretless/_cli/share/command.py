"""The command itself."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Annotated, Any, Literal, cast

from cyclopts import Parameter

from regretless import sharing
from regretless._cli import stopwatch
from regretless._cli.exits import Exit
from regretless._cli.share.flags import Values, confidence_terms, read_as
from regretless._cli.share.noisy import Noisy
from regretless._cli.share.sampling import Sampling
from regretless._cli.share.structured import Structured
from regretless._cli.terminal import progress_bar, say, show_table
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._core.run import Interrupted
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Output, Reading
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
    confidence: Amount = None,
    method: Annotated[str, Parameter(group=options.SEARCH)] = "auto",
    time_limit: Annotated[float | None, Parameter(group=options.SEARCH)] = None,
    sampling: Sampling = Sampling(),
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
        regretless share owners.csv --quota 50.01 --rule shapley --method sampling --jobs 4

    Parameters
    ----------
    file
        CSV, Excel or Parquet, or - for standard input.
    rule
        The default, nucleolus, makes the largest complaint as small as it can be.
    tol
        The largest acceptable bound, in the file's units.
    confidence
        With --noisy or --method sampling, the chance that the guarantee holds. By default 0.95.
    method
        See regretless methods.
    time_limit
        Seconds, after which the best split so far is printed.
    """
    options.require_amounts(tol=tol, time_limit=time_limit)
    output.prepare(file)
    if noisy.noisy and (rule or values.missing or structured != Structured()):
        raise InputError(
            "--noisy looks for any stable split of sampled values, so it takes no rule."
        )
    samples_orders = method == "sampling" and rule == "shapley"
    if not samples_orders:
        sampling.refuse()
    terms: dict[str, Any] = {"method": method, "tol": tol}
    terms |= confidence_terms(confidence, noisy.noisy or samples_orders)
    if (read := noisy.read(file, values.max_players, reading)) is not None:
        rows, declared = read
        terms |= declared | {"cost": values.cost, "max_players": values.max_players}
        result = _ask(sharing.expected_core, rows, time_limit, terms)
        notes = noisy.notes(rows, result.solution)
        return _deliver(output, file, None, result, notes, words.sampled_promise(result))
    game = values.game(file, structured, reading)
    question = getattr(sharing, (rule or "nucleolus").replace("-", "_"))
    with ExitStack() as stack:
        terms |= stack.enter_context(sampling.terms()) if samples_orders else {}
        result = _ask(question, game, time_limit, terms)
    return _deliver(output, file, game, result, read_as(file, game), words.promise(result))


def _ask(
    question: Callable[..., Result[sharing.Split]],
    problem: object,
    time_limit: float | None,
    terms: dict[str, Any],
) -> Result[sharing.Split]:
    limit = stopwatch.remaining(time_limit)
    try:
        with progress_bar(None, limit) as progress:
            return question(problem, time_limit=limit, progress=progress, **terms)
    except Interrupted as stop:
        return cast("Result[sharing.Split]", stop.result)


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
        if words.is_listable(result.solution):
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
