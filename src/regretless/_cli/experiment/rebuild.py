"""`regretless experiment rebuild`."""

from regretless._cli.experiment import flags
from regretless._cli.terminal import say
from regretless.experiments import Experiment


def rebuild(store: flags.Store, /, *, name: flags.Name = None) -> None:
    """Work out all totals again from the log, and replace any that differ. Writers wait."""
    with flags.store_errors(), Experiment.open(store, name=name) as experiment:
        agreed = experiment.rebuild()
    say("The totals match the log." if agreed else "The totals differed, and now match the log.")
