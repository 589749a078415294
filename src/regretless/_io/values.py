"""Columns of things other than numbers: categories, and yes or no."""

import numpy as np

from regretless._io.labels import key, quoted
from regretless._io.table import Table
from regretless._numerics.arrays import Flags, Indices

TRUTH = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "on", "ja", "wahr", "oui", "vrai"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "off", "nein", "falsch", "non", "faux"), False),
}


def categories(table: Table, column: int) -> tuple[list[str], Indices]:
    """Return a column's distinct texts in order of appearance, and each row's place among them."""
    places: dict[str, int] = {}
    codes = np.empty(table.height, dtype=np.int64)
    for first, texts in table[:, column : column + 1].blocks():
        codes[first : first + len(texts)] = [places.setdefault(t, len(places)) for t in texts]
    return list(places), codes


def read_booleans(table: Table, column: int) -> Flags:
    """Read a column of yes and no, true and false, or 1 and 0."""
    texts, codes = categories(table, column)
    for code, text in enumerate(texts):
        if key(text) not in TRUTH:
            problem = f"found {quoted(text)}. Write yes or no, true or false, or 1 or 0."
            raise table.error(int(np.argmax(codes == code)), column, problem)
    return np.array([TRUTH[key(text)] for text in texts], dtype=bool)[codes]
