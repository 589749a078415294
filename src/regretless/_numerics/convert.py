"""Turn what Python callers pass (arrays, nested lists, DataFrames) into `Numbers`."""

import math
import sys
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.errors import InputError
from regretless._numerics.exact import Numbers

_LARGEST_EXACT_INTEGER = 2**53
_LARGEST_EXPONENT = 1000

Labels = tuple[str, ...]


def as_numbers(values: Any, name: str) -> Numbers:
    """Copy `values` without losing a digit. NaN and infinity are left for the caller to judge."""
    if isinstance(values, Numbers):
        return values
    if hasattr(values, "toarray"):
        values = values.toarray()
    if np.ma.is_masked(values):
        raise InputError(f"{name}: some entries are masked. Fill them in.")
    # NumPy would round large integers in a list that also holds floats.
    array = _from_lists(values, name) if isinstance(values, list | tuple) else np.asarray(values)
    kind = array.dtype.kind
    if kind in "biu" or (kind == "f" and array.itemsize <= 8):
        floats = np.array(array, dtype=np.float64, order="C")
        rounded = kind in "iu" and np.abs(floats).max(initial=0) >= _LARGEST_EXACT_INTEGER
        return Numbers(floats, array.copy() if rounded else None)
    if kind not in "fOUST":
        raise InputError(f"{name}: the entries are of type {array.dtype}. Give real numbers.")
    return _from_items(array, name)


def _from_lists(values: Any, name: str) -> NDArray[Any]:
    try:
        array = np.array(values)
    except ValueError:
        raise InputError(f"{name}{_ragged_place(values)}. Make all rows equally long.") from None
    lossless = array.dtype.kind in "biu" or (
        array.dtype.kind == "f" and not (np.abs(array) >= _LARGEST_EXACT_INTEGER).any()
    )
    return array if lossless else np.array(values, dtype=object)


def _ragged_place(values: Any, place: str = "") -> str:
    shapes = []
    for position, row in enumerate(values):
        try:
            shapes.append(np.shape(row))
        except ValueError:
            return _ragged_place(row, f"{place}[{position}]")
        if shapes[-1] != shapes[0]:
            return f": row {place}[{position}] has shape {shapes[-1]}, the first has {shapes[0]}"
    return ": the rows differ in length"


def _from_items(array: NDArray[Any], name: str) -> Numbers:
    floats = np.empty(array.shape)
    source = np.empty(array.shape, dtype=object)
    for index, item in np.ndenumerate(array):
        try:
            source[index] = value = _exact(item)
            floats[index] = float(value)
        except (ArithmeticError, TypeError, ValueError):
            shown = "a huge number" if isinstance(item, Rational) else repr(item)[:40]
            raise InputError(
                f"{name}, entry {list(index)}: found {shown}, which is not a number that a "
                "float can approximate. Correct or rescale it."
            ) from None
    return Numbers(floats, source)


def _exact(item: Any) -> Fraction | float:
    if isinstance(item, np.generic) and not isinstance(item, np.floating):
        item = item.item()
    if isinstance(item, str):
        item = Fraction(item) if "/" in item else Decimal(item)
    if isinstance(item, Rational):
        return Fraction(int(item.numerator), int(item.denominator))
    if not math.isfinite(item):
        return float(item)
    if isinstance(item, Decimal) and abs(item.adjusted()) > _LARGEST_EXPONENT:
        raise OverflowError
    return Fraction(*item.as_integer_ratio())


def split_frame(values: Any) -> tuple[NDArray[Any], Labels | None, Labels | None] | None:
    """Return a DataFrame's cells, row labels and column labels; None for anything else.

    Row labels come from a pandas index, or else from a first column of text or a saved index.
    """
    if not hasattr(values, "columns"):
        return None
    import narwhals as nw

    try:
        frame = nw.from_native(values, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise InputError("The DataFrame repeats a column name. Rename one of them.") from None
    if not isinstance(frame, nw.DataFrame):
        return None
    rows = _given_labels(nw.maybe_get_index(frame))
    columns = [frame.get_column(name) for name in frame.columns]
    names = _given_labels(values.columns)
    saved_index = names is not None and names[:1] in (("",), ("Unnamed: 0",))
    if rows is None and len(columns) > 1 and (saved_index or _holds_labels(columns[0].to_list())):
        rows = tuple(str(label) for label in columns.pop(0).to_list())
        names = names and names[1:]
    arrays = [column.to_numpy() for column in columns]
    if len({array.dtype for array in arrays}) > 1:
        arrays = [array.astype(object) for array in arrays]
    return (np.column_stack(arrays) if arrays else np.empty((0, 0))), rows, names


def _given_labels(index: Any) -> Labels | None:
    pandas = sys.modules.get("pandas")
    if index is None:
        return None
    if pandas and isinstance(index, pandas.RangeIndex) and (index.start, index.step) == (0, 1):
        return None
    return tuple(str(label) for label in index)


def _holds_labels(items: list[Any]) -> bool:
    def is_word(item: Any) -> bool:
        try:
            _exact(item)
        except (ArithmeticError, ValueError):
            return True
        return False

    return all(isinstance(item, str) for item in items) and any(map(is_word, items))
