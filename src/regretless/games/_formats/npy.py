"""NumPy's .npy files."""

import io
import math
import warnings

import numpy as np

from regretless._core.errors import InputError
from regretless._io.options import require_cells
from regretless._io.source import Source, parsing
from regretless.games._formats.building import build, require_players
from regretless.games._strategic import StrategicGame


def read_npy(source: Source) -> StrategicGame:
    """Read a matrix as a zero-sum game, or an array of shape (N, n1, ..., nN) as N players."""
    stream = io.BytesIO(source.data)
    with parsing(source, "a NumPy array"), warnings.catch_warnings(action="ignore"):
        if np.lib.format.read_magic(stream) == (1, 0):
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
        else:
            shape, fortran, dtype = np.lib.format.read_array_header_2_0(stream)
    place = f"{source.name}, header"
    if dtype.kind not in "biuf":
        raise InputError(
            f"{place}: the entries are of type {dtype}. Save an array of floats or integers; "
            "pickled objects are never loaded."
        )
    _require_game_shape(place, shape)
    require_cells(place, math.prod(shape), source.max_cells)
    needed, found = math.prod(shape) * dtype.itemsize, len(source.data) - stream.tell()
    if found != needed:
        raise InputError(
            f"{place}: shape {shape} needs {needed:,} bytes of data, but {found:,} follow. "
            "The file is cut short or holds more than one array. Save it again."
        )
    array = np.frombuffer(source.data, dtype, offset=stream.tell())
    array = array.reshape(shape, order="F" if fortran else "C")
    if not np.isfinite(array).all():
        index = [int(i) for i in np.unravel_index(np.isfinite(array).argmin(), shape)]
        raise InputError(
            f"{source.name}, entry {index}: found {array[tuple(index)]} where a finite number "
            "is needed. Fill one in."
        )
    if array.ndim == 2:
        note = "Read a NumPy matrix as the row player's payoffs in a zero-sum game."
        return build(source.name, [array], [note], zero_sum=True)
    note = "Read a NumPy array whose first axis runs over the players."
    return build(source.name, list(array), [note], zero_sum=False)


def _require_game_shape(place: str, shape: tuple[int, ...]) -> None:
    if len(shape) < 2 or min(shape) < 1 or (len(shape) > 2 and shape[0] != len(shape) - 1):
        raise InputError(
            f"{place}: the shape is {shape}. Save a matrix for a zero-sum game, or an array of "
            "shape (N, n1, ..., nN) for N players with n1 to nN actions."
        )
    require_players(place, len(shape) - 1)
