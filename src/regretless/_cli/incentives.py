"""`regretless simulate` for a leader who learns what to offer."""

from typing import cast

from regretless._cli import stopwatch
from regretless._cli.exits import Exit
from regretless._cli.jobs import workers
from regretless._cli.options import given
from regretless._cli.simulate import Request
from regretless._cli.terminal import bar_towards, say, show_table
from regretless._core.driver import Interrupted
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._report.games import incentives as words
from regretless._tables.source import Source
from regretless.games._manipulation.simulation import Outcome, SeedsDone, Study, simulate
from regretless.games._manipulation.spec import read_study


def run(request: Request) -> int:
    """Simulate, and deliver the curves."""
    source = cast(Source, request.source)
    for flag in given(request.columns) | ({} if request.noise is None else {"noise": None}):
        raise InputError(f"--{flag} does not apply to a spec of incentives. Leave it out.")
    try:
        study = read_study(request.spec or {}, request.settings, request.policies, source.max_cells)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    result, stopped_by = _simulate(study, request)
    outcome, meaning = result.solution, words.meaning(result.solution, study, stopped_by)

    def show() -> None:
        if outcome.runs:
            say(words.setting(study))
            show_table(*words.final_table(outcome), labels=1)
            say(words.verdict(outcome))
            say()
        say(meaning)

    def page() -> str:
        return words.incentives_page(result, study, source.name, meaning)

    request.output.deliver(result.to_dict, outcome._rows, show, page)
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED


def _simulate(study: Study, request: Request) -> tuple[Result[Outcome], str]:
    def describe(progress: SeedsDone) -> tuple[str, float, str]:
        return "simulating", progress.runs, f"{progress.runs:,} of {study.runs:,} runs"

    with (
        workers(request.jobs, request.scheduler) as executor,
        bar_towards(study.runs, describe) as bar,
    ):
        limit = stopwatch.remaining(request.time_limit)
        try:
            result = simulate(study, executor=executor, time_limit=limit, progress=bar)
        except Interrupted as interrupt:
            return cast(Result[Outcome], interrupt.result), "Ctrl-C"
    return result, "the time limit"
