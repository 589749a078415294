"""`regretless methods`."""

import json as json_format
import sys
from typing import Any

from regretless._cli.terminal import say, show_table
from regretless._core.index import INDEX
from regretless._core.question import Method
from regretless._core.result import SCHEMA


def catalogue() -> list[Method[Any]]:
    """Gather the rows of every question."""
    return [row for entry in INDEX for row in entry.load().methods]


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
