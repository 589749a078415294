"""Arrays of numbers whose exact values are kept beside their nearest floats.

`as_numbers` makes them of what Python callers pass: arrays, nested lists and DataFrames.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats, Objects, row_blocks

_LARGEST_EXACT_INTEGER = 2**53
_LARGEST_EXPONENT = 1000
Labels = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Numbers:
    """An array of rationals. Exact values are worked out only for the cells that need them.

    Attributes
    ----------
    floats
        The nearest float to each value.
    source
        None if the floats are the values. Otherwise an array of the same shape whose items
        are integers, floats, Fractions, Decimals, or text (str or bytes) such as "-1.5e3" or "1/3".
    """

    floats: Floats
    source: NDArray[Any] | None = None

    def rearranged(self, move: Callable[[NDArray[Any]], NDArray[Any]]) -> "Numbers":
        """Apply an indexing, reshaping or transposing function."""
        return Numbers(move(self.floats), None if self.source is None else move(self.source))

    def __getitem__(self, index: Any) -> "Numbers":
        return self.rearranged(lambda array: np.asarray(array[index], dtype=array.dtype))

    def _ratios(self) -> list[tuple[int, int]]:
        items = (self.floats if self.source is None else self.source).ravel()
        ratios: list[tuple[int, int]] = []
        for block in row_blocks(items.size, 1, 1 << 14):
            checkpoint()
            ratios.extend(map(_ratio, items[block].tolist()))
        return ratios

    def fractions(self) -> Objects:
        """Return the exact values as Fractions."""
        values = [Fraction(*ratio) for ratio in self._ratios()]
        return np.array(values, dtype=object).reshape(self.floats.shape)

    def integers(self) -> tuple[Objects, int]:
        """Return the exact values as Python integers over one positive denominator."""
        ratios = self._ratios()
        common = math.lcm(*{denominator for _, denominator in ratios})
        values = [numerator * (common // denominator) for numerator, denominator in ratios]
        return np.array(values, dtype=object).reshape(self.floats.shape), common


def _ratio(item: Any) -> tuple[int, int]:
    if isinstance(item, bytes):
        item = item.decode()
    if isinstance(item, str):
        above, _, below = item.partition("/")
        item = Fraction(Decimal(above)) / Fraction(Decimal(below)) if below else Decimal(above)
    ratio: tuple[int, int] = item.as_integer_ratio()
    return ratio


def to_fraction(item: Any) -> Fraction:
    """Convert anything that `Numbers.source` may hold, however many digits it has."""
    return Fraction(*_ratio(item))


def from_fractions(values: Any) -> Numbers:
    """Wrap an array or nested list of Fractions or Python integers."""
    source = np.array(values, dtype=object)
    return Numbers(source.astype(np.float64), source)


def round_up(value: Fraction) -> float:
    """Return the smallest float that is not below `value`."""
    nearest = float(value)
    return nearest if nearest >= value else math.nextafter(nearest, math.inf)


def fraction_text(value: Fraction) -> str:
    """Write "1/3" or "2". Unlike `str`, this has no limit on the number of digits."""
    above = f"{Decimal(value.numerator):f}"
    return above if value.denominator == 1 else f"{above}/{Decimal(value.denominator):f}"


def short_fraction(value: Fraction, most: int = 60) -> str:
    """Write a fraction if it fits in a table."""
    text = fraction_text(value)
    return text if len(text) <= most else "(too long to show)"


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
