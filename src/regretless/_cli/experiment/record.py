"""`regretless experiment record`."""

from regretless._cli.experiment import flags
from regretless._cli.terminal import say
from regretless._core.errors import InputError
from regretless._io.flags import File, Reading
from regretless._io.labels import counted
from regretless.experiments import Experiment, Receipt


def record(
    store: flags.Store,
    unit: str | None = None,
    /,
    reward: float | None = None,
    *,
    reward_id: str | None = None,
    file: File | None = None,
    column: str | None = None,
    name: flags.Name = None,
    json: flags.Json = False,
    reading: Reading = Reading(),
) -> None:
    """Record a reward. An exact repeat changes nothing, so it is safe to send one again.

    Parameters
    ----------
    unit
        A unit that was assigned.
    reward
        Its reward; 1 by default.
    reward_id
        Such as an order number. Rewards with ids add up; one without is the whole outcome.
    file
        Record all of a table, or none of it: columns unit, reward and optionally reward_id.
    column
        The file's column of rewards, if it has another name or several would do.
    """
    if file is not None and (unit, reward, reward_id) == (None, None, None):
        from regretless._cli.experiment.tables import read_rewards

        units, rewards, ids = read_rewards(file, column, reading)
    elif file is None and column is None and unit is not None:
        units, rewards, ids = [unit], [1.0 if reward is None else reward], [reward_id]
    else:
        raise InputError("Name a unit and its reward, or else give --file.")
    with flags.store_errors(), Experiment.open(store, name=name) as experiment:
        receipts = experiment.record_many(units, rewards, reward_ids=ids)
    if json:
        flags.print_json(one.to_dict() for one in receipts)
    else:
        say(_summary(receipts))


def _summary(receipts: list[Receipt]) -> str:
    new = [one for one in receipts if one.new]
    remarks = {
        "Already recorded": len(receipts) - len(new),
        "Too late to count": sum(one.late for one in new),
        "Capped at the declared range": len({one.unit for one in new if one.capped}),
    }
    rest = "".join(f" {words}: {count:,}." for words, count in remarks.items() if count)
    return f"Recorded {counted(len(new), 'reward')}.{rest}"
