"""Contexts and features as users give them, turned into checked arrays."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from regretless._core.errors import InputError, whole
from regretless._io.labels import counted
from regretless._numerics.arrays import Flags, Floats
from regretless.bandits._arms import LARGEST, Arms, shown

FeatureNames = int | Iterable[str]
"""The names of the features, or only their number."""

Needed = Flags | list[int] | slice
"""Picks out the arms whose features will be read."""

EVERY_ARM = slice(None)
MAX_FEATURES = 10_000


def _is_keyed(context: object) -> bool:
    """A mapping, or a pandas Series with names in its index, whose order must not matter."""
    if isinstance(context, Mapping):
        return True
    keys = getattr(context, "keys", None)
    return keys is not None and all(isinstance(key, str) for key in keys())


def _from_frame(context: Any) -> Any:
    """Turn a DataFrame with named columns into rows, keyed by its index if that is no range."""
    columns = list(getattr(context, "columns", ()))
    if not columns or not all(isinstance(column, str) for column in columns):
        return context
    rows = [dict(zip(columns, row, strict=True)) for row in np.asarray(context).tolist()]
    index = list(getattr(context, "index", range(len(rows))))
    return rows if index == list(range(len(rows))) else dict(zip(index, rows, strict=True))


def _only_row(context: Any) -> Any:
    """Unwrap a DataFrame, which is how one visitor comes out of a table."""
    if not hasattr(context, "columns"):
        return context
    if len(context) != 1:
        raise InputError(
            f"The context must be one row, not {len(context):,}. "
            "For a row of features per arm, pass shared=True."
        )
    rows = _from_frame(context)
    return next(iter(rows.values() if isinstance(rows, Mapping) else np.asarray(rows)))


class Features:
    """The features that a policy expects. Contexts are vectors, or mappings if there are names."""

    def __init__(self, features: FeatureNames) -> None:
        self.names: tuple[str, ...] | None = None
        if isinstance(features, Iterable) and not isinstance(features, Integral):
            self.names = () if isinstance(features, str) else tuple(features)
            texts = {name for name in self.names if isinstance(name, str)}
            if not 0 < len(texts) == len(self.names):
                raise InputError(
                    f"features must be a count or a list of distinct names, not {features!r:.60}."
                )
            features = len(self.names)
        self.count = whole("The number of features", features, 1, MAX_FEATURES)

    @classmethod
    def like(cls, context: Any, per_arm: bool) -> "Features":
        """Take the features from a first context."""
        try:
            if per_arm:
                rows = _from_frame(context)
                context = next(iter(rows.values() if isinstance(rows, Mapping) else rows))
            else:
                context = _only_row(context)
            if _is_keyed(context):
                return cls(list(context.keys()))
            count = np.size(context) if np.ndim(context) else len(context)
        except InputError:
            raise
        except (TypeError, ValueError, StopIteration):
            wanted = "a row of numbers for each arm" if per_arm else "a list of numbers"
            raise InputError(f"The context must be {wanted}, not {context!r:.60}.") from None
        return cls(count)

    @property
    def declared(self) -> int | list[str]:
        """The features as JSON-ready data."""
        return self.count if self.names is None else list(self.names)

    def one(self, context: Any) -> Floats:
        """Read a context that all arms share, as one row."""
        if type(context) is not np.ndarray and type(context) is not list:
            context = _only_row(context)
            context = self._in_order(context) if _is_keyed(context) else context
        return self._checked(context, 1)

    def per_arm(self, context: Any, arms: Arms, needed: Needed = EVERY_ARM) -> Floats:
        """Read a row per arm, in order or keyed. Keys may leave out the arms not `needed`."""
        context = _from_frame(context)
        if isinstance(context, Mapping):
            keyed = {arms.place(arm): row for arm, row in context.items()}
            if len(keyed) < len(arms):
                if missing := set(np.arange(len(arms))[needed].tolist()) - set(keyed):
                    arm = shown(arms.names[min(missing)])
                    raise InputError(f"The context has no features for arm {arm}.")
                keyed = dict.fromkeys(range(len(arms)), np.zeros(self.count)) | keyed
            context = [keyed[place] for place in range(len(arms))]
        if isinstance(context, list | tuple):
            context = [self._in_order(row) if _is_keyed(row) else row for row in context]
        return self._checked(context, len(arms))

    def _in_order(self, context: Any) -> list[Any]:
        if self.names is None:
            raise InputError("The context has names, but the features were given none.")
        if differing := set(context.keys()).symmetric_difference(self.names):
            name = min(differing, key=str)
            fault = "lacks the feature" if name in self.names else "has an unknown feature"
            raise InputError(f"The context {fault} {shown(name)}.")
        return [context[name] for name in self.names]

    def _checked(self, context: Any, rows: int) -> Floats:
        shape = (rows, self.count)
        try:
            if type(context) is not np.ndarray and isinstance(context, np.ma.MaskedArray):
                context = np.ma.filled(context.astype(float), np.nan)
            given = np.asarray(context)
            if given.dtype.kind == "O" and not any(isinstance(x, str) for x in given.flat):
                given = given.astype(float)
        except (TypeError, ValueError, OverflowError):
            given = np.array("")
        fits = given.shape == shape or (rows == 1 and given.shape == shape[1:])
        if not fits or given.dtype.kind not in "fiub":
            wanted = counted(self.count, "number") + f" for each of {rows:,} arms" * (rows > 1)
            found = f"shape {given.shape}" if given.ndim and not fits else f"{context!r:.60}"
            raise InputError(f"The context must be {wanted}, not {found}.")
        array = np.array(given, dtype=float, order="C", ndmin=2)
        if not np.vdot(array, array) <= LARGEST**2 and not (abs(array) <= LARGEST).all():
            row, column = np.argwhere(~(abs(array) <= LARGEST))[0]
            name = column if self.names is None else shown(self.names[column])
            raise InputError(
                f"Feature {name} of the context is {array[row, column]}. "
                f"Features must be finite numbers up to {LARGEST:g}."
            )
        return array


def finite_array(name: str, given: Any, dimensions: int) -> Floats:
    """Copy a list of numbers, or rows of them."""
    try:
        array = np.array(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        array = np.zeros(())
    if dimensions == 1 and array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != dimensions or not array.size:
        wanted = "a list of numbers" if dimensions == 1 else "rows of numbers of equal length"
        raise InputError(f"{name} must be {wanted}, not {given!r:.60}.")
    if (faults := np.argwhere(~(abs(array) <= LARGEST))).size:
        where = tuple(faults[0].tolist())
        raise InputError(
            f"{name}{list(where)} is {array[where]}. Give a finite number up to {LARGEST:g}, "
            "or drop that row."
        )
    return array
