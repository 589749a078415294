"""`regretless experiment assign`."""

import sys

from regretless._cli.experiment import flags
from regretless._core.errors import InputError
from regretless._io.display import visible
from regretless._io.flags import File, Reading
from regretless._io.writing import csv_text
from regretless.experiments import Experiment


def assign(
    store: flags.Store,
    /,
    *units: str,
    file: File | None = None,
    available: str | None = None,
    name: flags.Name = None,
    json: flags.Json = False,
    reading: Reading = Reading(),
) -> None:
    """Print a unit's arm, or for several units a table as CSV. A unit keeps its arm for good.

    Parameters
    ----------
    units
        Ids of users, sessions or whatever is being split.
    file
        Take them from the column "unit" of this table; - is standard input.
    available
        The only arms that these units can be given, as in A,C.
    """
    if bool(units) == (file is not None):
        raise InputError("Name the units, or else give --file.")
    wanted = list(units)
    if file is not None:
        from regretless._cli.experiment.tables import read_units

        wanted = read_units(file, reading)
    with flags.store_errors(), Experiment.open(store, name=name) as experiment:
        found = experiment.assign_many(
            wanted, available=None if available is None else flags.names([available])
        )
    if json:
        flags.print_json(one.to_dict() for one in found)
    elif len(units) == 1:
        sys.stdout.write(visible(found[0].arm) + "\n")
    else:
        shown = visible if sys.stdout.isatty() else str
        rows = [(shown(one.unit), shown(one.arm), one.probability) for one in found]
        sys.stdout.write(csv_text([("unit", "arm", "probability"), *rows]))
