"""`regretless simulate` for a leader who learns what to offer."""

from functools import partial
from typing import cast

from regretless._cli.curves import simulated, with_standings
from regretless._cli.exits import Exit
from regretless._cli.simulate import Request
from regretless._cli.terminal import say, show_table
from regretless._core.errors import InputError
from regretless._io.flags import given
from regretless._io.source import Source
from regretless._report.games import incentives as words
from regretless.games._manipulation.simulation import simulate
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
    result, meaning = simulated(request, study.runs, partial(simulate, study))
    curves = result.solution

    def show() -> None:
        if curves.runs:
            say(words.setting(study))
            show_table(*words.final_table(curves), labels=1)
            say("".join(words.verdict(curves)))
            say()
        say(meaning)

    def page() -> str:
        return words.incentives_page(result, study, source.name, meaning)

    request.output.deliver(lambda: with_standings(result), curves._rows, show, page)
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED
