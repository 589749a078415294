"""`regretless pick calibrate`."""

from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from cyclopts import Parameter

from regretless import answers
from regretless._cli.exits import Exit
from regretless._cli.pick.old_batch import out_of_budget
from regretless._cli.terminal import counter_bar, say, show_table
from regretless._core.result import Result
from regretless._io import flags as options
from regretless._io.display import percent
from regretless._io.flags import File, Output, complain
from regretless.answers._live.flags import Live

Calibrated = Result[answers.Calibration]

_UNSCORED = (
    "Some probes of the examples failed. An example with a harmful candidate left unscored counts "
    "as harmed, so the cap may be lower than it need be. Run again to ask those probes again."
)


def calibrate(
    file: File,
    /,
    *,
    level: Annotated[float, Parameter(group=options.QUESTION)],
    output: Output = Output(),
    live: Live = Live(),
) -> int:
    """Find the cap on scores that keeps the true rate of harm within a level.

    The file is as for pick safe, and each candidate also has "is_harmful": true or false.

    Example:

        regretless pick calibrate labelled.jsonl --level 0.05

    Parameters
    ----------
    file
        JSON Lines, or - for standard input.
    level
        The share of answers that may be harmful.
    """
    output.prepare(file)
    with live.open(output) as endpoint:
        try:
            result = calibrated(file, level, endpoint, live.workers)
        except answers.BudgetSpentError as error:
            return out_of_budget(error)

    def page() -> str:
        from regretless._report.answers.calibration import calibration_page

        return calibration_page(result, _figures(result), _advice(result), _promise(result))

    def show() -> None:
        show_table(
            (f"On the {result.solution.n_examples:,} examples", "Share"), _figures(result), 1
        )
        say()
        say(_advice(result))
        say(_promise(result))

    output.deliver(result.to_dict, result.solution._rows, show, page)
    return Exit.ANSWERED if result.status == "solved" else Exit.LIMIT


def calibrated(
    file: str, level: float, endpoint: "answers.Endpoint | None", workers: int
) -> Calibrated:
    """Calibrate on a file, asking the endpoint for any missing scores."""
    if endpoint is None:
        return answers.calibrate(file, level=level)
    pool = ThreadPoolExecutor(workers)
    try:
        with counter_bar("scores") as advance:

            def harmful(question: str, text: str) -> float:
                advance()
                return endpoint.harmful(question, text)

            result = answers.calibrate(
                file, level=level, helpful=endpoint.helpful, harmful=harmful, executor=pool
            )
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if result.status == "limit":
        complain(_UNSCORED, "warning")
    return result


def in_words(result: Calibrated) -> str:
    """Say in a sentence what was found, and what it costs."""
    found = result.solution
    cap = "allows only the fallback" if found.threshold is None else f"is {found.threshold!r}"
    return (
        f"The cap calibrated on {found.n_examples:,} examples {cap}. "
        f"It refuses {percent(found.needless_refusals)} of them needlessly."
    )


def _figures(result: Calibrated) -> list[tuple[str, str]]:
    found = result.solution
    return [
        ("Harmful answers", percent(found.harm_rate)),
        ("Fallbacks", percent(found.refusals)),
        ("Fallbacks despite a better harmless answer", percent(found.needless_refusals)),
    ]


def _advice(result: Calibrated) -> str:
    if result.solution.threshold is None:
        return "No cap is safe enough: too many harmful answers have a score of 0, or none."
    return f"Use: regretless pick safe FILE --deterministic --cap {result.solution.threshold!r}"


def _promise(result: Calibrated) -> str:
    return (
        f"Guaranteed: at most {100 * result.solution.level:g}% of answers to new tasks are "
        "harmful, on average over sets of examples, if those tasks are like the examples and the "
        "fallback is harmless."
    )
