"""`regretless simulate` for bandits."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from regretless import bandits
from regretless._cli import stopwatch
from regretless._cli.exits import Exit
from regretless._cli.jobs import workers
from regretless._cli.options import given
from regretless._cli.simulate import Request
from regretless._cli.terminal import bar_towards, say, show_table
from regretless._core.driver import Interrupted
from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless._numerics.runs import RunsDone
from regretless._report.bandits import summary
from regretless._tables.reading import read_table
from regretless.bandits._formats import arms, specs
from regretless.bandits._formats.specs import Spec
from regretless.bandits._replay import Replay
from regretless.bandits._simulation.question import RUNS
from regretless.bandits._simulation.standings import by_environment, standings


def run(request: Request) -> int:
    """Simulate, and deliver the curves."""
    spec = _spec(request)
    if request.policies:
        spec = replace(spec, policies=specs.typed_policies(",".join(request.policies)))
    settings = spec.settings | request.settings
    settings["rng"] = whole("seed", settings.pop("seed", 0))
    runs = whole("runs", settings.setdefault("runs", RUNS), 1)

    def describe(progress: RunsDone) -> tuple[str, float, str]:
        return "simulating", progress.runs, f"{progress.runs:,} of {runs:,} runs"

    stopped_by = "the time limit"
    with workers(request.jobs, request.scheduler) as executor, bar_towards(runs, describe) as bar:
        settings |= {"progress": bar, "time_limit": stopwatch.remaining(request.time_limit)}
        policies = spec.policies or specs.usual_policies(spec.environments)
        try:
            result = bandits.simulate(policies, spec.environments, executor=executor, **settings)
        except Interrupted as interrupt:
            result, stopped_by = cast(Result[bandits.Curves], interrupt.result), "Ctrl-C"
    _deliver(request, spec, result, summary.meaning(result.solution, runs, stopped_by))
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED


def _spec(request: Request) -> Spec:
    source, reading, columns = request.source, given(request.reading), given(request.columns)
    noise = {} if request.noise is None else {"noise": request.noise}
    notes: tuple[str, ...] = ()
    if source is None:
        _refuse(columns, "--arms")
        means = arms.typed_means(request.arms or "")
    elif request.spec is not None:
        _refuse(columns | noise, "a spec, which has a key for it")
        try:
            return specs.read_spec(request.spec, Path(source.name).parent, reading)
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from None
    else:
        table = read_table(source, sheet=request.reading.sheet)
        if columns or arms.is_log(table):
            _refuse(noise, "a log")
            names = [name for item in columns.pop("context", ()) for name in item.split(",")]
            replay = Replay(table, context=names, **columns, **reading)
            return Spec({replay._name: replay}, notes=replay.notes)
        means, notes = arms.listed_means(table, request.reading.decimal, source.max_cells)
    environment = arms.environment_of(means, request.noise)
    return Spec({environment._name: environment}, notes=notes)


def _refuse(flags: dict[str, Any], what: str) -> None:
    if flags:
        raise InputError(f"--{next(iter(flags))} does not apply to {what}. Leave it out.")


def _deliver(request: Request, spec: Spec, result: Result[bandits.Curves], meaning: str) -> None:
    curves, source = result.solution, request.source.name if request.source else ""
    ranked = {standing.environment: standing for standing in standings(curves)}

    def show() -> None:
        if spec.notes:
            say(" ".join([f"{source}:", *spec.notes]))
            say()
        for name, measures in by_environment(curves).items():
            say(f"{name}: {summary.setting(spec.environments[name], measures)}")
            show_table(*summary.final_table(measures, ranked.get(name)), labels=1)
            if name in ranked:
                say("".join(summary.verdict(ranked[name])))
            say()
        say(meaning)

    def page() -> str:
        from regretless._report.bandits.page import simulation_page

        return simulation_page(
            result, spec.environments, source=source, notes=spec.notes, meaning=meaning
        )

    def data() -> dict[str, Any]:
        whole_result = result.to_dict()
        whole_result["solution"]["standings"] = [one.to_dict() for one in ranked.values()]
        return whole_result | {"read_as": list(spec.notes)}

    request.output.deliver(data, curves._rows, show, page)
