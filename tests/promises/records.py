"""What the product offers, a line for each thing, and which of those lines the manual shows."""

import re

from promises import flags, keys, manual, names, routes

RECORDS = {
    "names": names.lines,
    "command_line": flags.lines,
    "keys": keys.lines,
    "routes": routes.lines,
}
_WORD = re.compile(r"-*\w[\w-]*")
_OURS = re.compile(r"^\w+ \w+ \d+$|^method \w+| needs .*| may be .*|\(switch\)|argument \d|column ")
"""What the records themselves say about a thing, as opposed to its name."""


def shown(lines):
    """Keep the lines whose every name stands in the manual's examples or code spans."""
    words = set(_WORD.findall(" ".join(re.findall(r"```.*?```|`[^`]+`", manual(), re.S))))
    for line in dict.fromkeys(lines):
        if set(_WORD.findall(_OURS.sub("", line.rpartition(": ")[2]))) <= words:
            yield line
