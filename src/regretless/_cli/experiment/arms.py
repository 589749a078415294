"""`regretless experiment arms`."""

from regretless._cli.experiment import flags
from regretless._cli.terminal import show_table
from regretless._core.errors import InputError
from regretless._io.display import percent
from regretless.experiments import Experiment


def arms(
    store: flags.Store,
    /,
    *,
    add: str | None = None,
    pause: str | None = None,
    resume: str | None = None,
    name: flags.Name = None,
    json: flags.Json = False,
) -> None:
    """List the arms with their units and shares, after one change if you ask for it.

    Parameters
    ----------
    add
        A new arm. It is compared with the others from the next unit on.
    pause
        An arm to give no new units. Its units keep it.
    resume
        A paused arm to run again.
    """
    changes = {Experiment.add_arm: add, Experiment.pause_arm: pause, Experiment.resume_arm: resume}
    asked = [(change, arm) for change, arm in changes.items() if arm is not None]
    if len(asked) > 1:
        raise InputError("Give only one of --add, --pause and --resume.")
    with flags.store_errors(), Experiment.open(store, name=name) as experiment:
        for change, arm in asked:
            change(experiment, arm)
        totals = experiment.totals()
    if json:
        flags.print_json([totals.to_dict()])
        return
    rows = [
        (arm, "paused" if arm in totals.paused else "", f"{totals.assigned[arm]:,}", percent(share))
        for arm, share in totals.probabilities.items()
    ]
    show_table(("Arm", "", "Units", "Share now"), rows, labels=2)
