"""`regretless experiment export`."""

import sys
from pathlib import Path

from regretless._cli.experiment import flags
from regretless._io.flags import complain
from regretless._io.labels import counted
from regretless.experiments import Experiment


def export(
    store: flags.Store,
    /,
    output: Path | None = None,
    *,
    final: bool = False,
    rewards: bool = False,
    name: flags.Name = None,
) -> None:
    """Write a row per unit: its arm, its reward and every arm's probability.

    Parameters
    ----------
    output
        A .csv or .jsonl file. Without one, CSV goes to standard output.
    final
        Only the units that status counts. Use this for analysis.
    rewards
        Write a row per reward instead, late ones too.
    """
    with flags.store_errors(), Experiment.open(store, name=name) as experiment:
        pending = 0 if final or rewards else experiment.totals().n_pending
        experiment.export(output or sys.stdout, rewards=rewards, final=final)
    if pending:
        units = counted(pending, "unit")
        complain(f"The rewards of the last {units} are pending. --final leaves those out.", "note")
