"""Examples from a file of tensors or from a table."""

from pathlib import Path
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import key, listed, quoted
from regretless._io.numbers import read_numbers
from regretless._io.options import MAX_CELLS
from regretless._io.reading import read_table
from regretless._io.source import open_source
from regretless._io.table import Table, categories

Examples = tuple[Any, Any, tuple[str, ...]]

_INPUTS = ("inputs", "x", "images", "data", "features", "xtrain", "arr0", "0")
_TARGETS = ("targets", "target", "labels", "label", "class", "y", "ytrain")


def read_examples(
    path: str,
    label: str | None,
    max_bytes: int,
    *,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Examples:
    """Return inputs, class numbers if there are any, and notes on the reading."""
    from regretless.training._masks.files import SUFFIXES, read_tensors

    if Path(path).suffix.lower() not in (*SUFFIXES, ".npy"):
        return _from_table(read_table(open_source(path, max_cells), sheet=sheet), label, decimal)
    saved = read_tensors(path, max_bytes)
    tensors = {key(name): value for name, value in saved.items()}
    wanted = (*_TARGETS, "arr1", "1") if label is None else (key(label),)
    inputs, targets = (
        next((tensors[n] for n in ns if n in tensors), None) for ns in (_INPUTS, wanted)
    )
    if inputs is None or (targets is None and label is not None):
        missing = "inputs" if inputs is None else str(label)
        raise InputError(f"{path} has no array named {quoted(missing)}, only {listed(saved)}.")
    if str(inputs.dtype) == "torch.uint8":
        return inputs / 255, targets, ("The inputs are bytes, and were divided by 255.",)
    return inputs, targets, ()


def _from_table(table: Table, label: str | None, decimal: str | None) -> Examples:
    table = table.below_header()
    column = table.find(*_TARGETS) if label is None else table.find(label)
    if column is None and label is not None:
        raise InputError(f"{table.name} has no column named {quoted(label)}. Correct --label.")
    others = [place for place in range(table.width) if place != column]
    for place in [p for p in others if not any(map(str.isdigit, "".join(table.column(p))))]:
        table = table.noting(f"Left out {table.where(None, place)}, which holds no number.")
        others.remove(place)
    if not others:
        raise InputError(f"{table.name} has no numbers. Add a column for each input.")
    parts, notes = read_numbers([table[:, [place]] for place in others], decimal)
    inputs = np.hstack([part.floats for part in parts])
    if column is None:
        remark = "The first row is the header, and names no labels. If there are any, give --label."
        return inputs, None, (*table.notes, *notes, remark)
    names, codes = categories(table, column)
    if "" in names:
        raise table.error(int(np.argmax(codes == names.index(""))), column, "the label is missing.")
    keys = [key(name) for name in names]
    if all(text.isdecimal() and len(text) < 10 for text in keys) and "0" in keys:
        numbers = [int(text) for text in keys]
    else:
        ordered = sorted(set(keys), key=lambda text: text.zfill(20 * text.isdecimal()))
        numbers = [ordered.index(text) for text in keys]
        notes = (*notes, f"The classes are numbered from 0 in this order: {listed(ordered)}.")
    return inputs, np.array(numbers)[codes], (*table.notes, *notes)
