"""`regretless methods`."""

import json as json_format
import sys

from regretless._cli.terminal import say, show_table
from regretless._core.result import SCHEMA
from regretless.games._methods import METHODS


def methods(*, json: bool = False) -> int:
    """List the methods that --method can name. You need none of them to get an answer.

    Parameters
    ----------
    json
        Print JSON instead of a table.
    """
    if json:
        data = {"schema": SCHEMA, "methods": [row.to_dict() for row in METHODS]}
        sys.stdout.write(json_format.dumps(data) + "\n")
        return 0
    rows = ((row.question, row.name, row.accepts, row.certifies, row.credit) for row in METHODS)
    show_table(("Question", "Method", "Accepts", "Certifies", "Source"), rows, labels=5)
    say()
    say("By default, the methods that suit a problem are tried in this order.")
    return 0
