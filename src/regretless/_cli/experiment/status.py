"""`regretless experiment status`."""

from regretless._cli.experiment import flags
from regretless._cli.terminal import say, show_table
from regretless._core.result import Result
from regretless._io.flags import Output
from regretless._io.labels import counted
from regretless._report.experiments import words
from regretless.experiments import Experiment, Standings, Totals


def status(store: flags.Store, /, *, name: flags.Name = None, output: Output = Output()) -> None:
    """Show each arm's effect and whether there is a verdict. Look as often as you like."""
    output.prepare(store)
    with flags.store_errors(), Experiment.open(store, name=name) as experiment:
        result, totals, settings = experiment.status(), experiment.totals(), experiment.settings
        about = {"name": experiment.name, **settings.to_dict(), **totals.to_dict()}
        counts = _counts(totals, settings.window)

        def page() -> str:
            from regretless._report.experiments.dashboard import dashboard

            return dashboard(experiment.name, counts, result, totals, experiment.history())

        output.deliver(
            lambda: {**result.to_dict(), "experiment": about},
            result.solution._rows,
            lambda: _show(result, counts),
            page,
        )


def _counts(totals: Totals, window: float) -> str:
    text = f"{counted(totals.n_units, 'unit')} and {counted(totals.n_rewards, 'reward')} so far."
    if totals.n_pending:
        text += (
            f" Not counted yet: the last {counted(totals.n_pending, 'unit')}, as rewards may "
            f"come for up to {flags.duration(window)}. Units count in order, so one that still "
            "waits holds back those after it."
        )
    if totals.n_late:
        text += f" {counted(totals.n_late, 'reward')} came too late to count."
    if totals.n_capped:
        text += f" Capped at the range: {counted(totals.n_capped, 'unit')}."
    return text


def _show(result: Result[Standings], counts: str) -> None:
    show_table(*words.table(result.solution), labels=words.LABEL_COLUMNS)
    for line in ("", counts, *words.sentences(result)):
        say(line)
