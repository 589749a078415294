"""`regretless simulate` for bandits."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from regretless import bandits
from regretless._cli.curves import simulated, with_standings
from regretless._cli.exits import Exit
from regretless._cli.simulate import Request
from regretless._cli.terminal import say, show_table
from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless._io.flags import given
from regretless._io.reading import read_table
from regretless._numerics.standings import by_environment, standings
from regretless._report.bandits import summary
from regretless.bandits._formats import arms, specs
from regretless.bandits._formats.specs import Spec
from regretless.bandits._replay import Replay
from regretless.bandits._simulation.question import RUNS


def run(request: Request) -> int:
    """Simulate, and deliver the curves."""
    spec = _spec(request)
    if request.policies:
        spec = replace(spec, policies=specs.typed_policies(",".join(request.policies)))
    settings = spec.settings | request.settings
    settings["rng"] = whole("seed", settings.pop("seed", 0))
    runs = whole("runs", settings.setdefault("runs", RUNS), 1)
    policies = spec.policies or specs.usual_policies(spec.environments)
    simulate = partial(bandits.simulate, policies, spec.environments, **settings)
    result, meaning = simulated(request, runs, simulate)
    _deliver(request, spec, result, meaning)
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
        wide = (
            None if columns else arms.column_per_arm(table, request.noise, request.reading.decimal)
        )
        if wide is not None:
            return Spec({wide[0]._name: wide[0]}, notes=wide[1])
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

    request.output.deliver(lambda: with_standings(result, spec.notes), curves._rows, show, page)
