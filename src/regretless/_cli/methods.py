"""`regretless methods`."""

import json as json_format
import sys
from importlib import import_module
from importlib.util import find_spec

from regretless import _AREAS
from regretless._cli.terminal import say, show_table
from regretless._core.index import INDEX
from regretless._core.question import Listing
from regretless._core.result import SCHEMA


def catalogue() -> list[Listing]:
    """Gather the rows of every area."""
    rows = [row for entry in INDEX for row in entry.load().methods]
    old = [f"regretless.{area}._methods" for area in _AREAS]  # OLD PATH
    return rows + [row for name in old if find_spec(name) for row in import_module(name).METHODS]


def methods(*, json: bool = False) -> int:
    """List the methods that --method can name. You need none to get an answer.

    Parameters
    ----------
    json
        Print JSON instead of a table.
    """
    listed = catalogue()
    if json:
        data = {"schema": SCHEMA, "methods": [row.to_dict() for row in listed]}
        sys.stdout.write(json_format.dumps(data) + "\n")
        return 0
    rows = ((row.question, row.name, row.accepts, row.certifies, row.credit) for row in listed)
    show_table(("Question", "Method", "Accepts", "Certifies", "Source"), rows, labels=5)
    say()
    say("By default, the methods that suit a problem are tried in this order.")
    return 0
