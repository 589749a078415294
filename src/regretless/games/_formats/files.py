"""`read` and `write`: choosing a game's format and layout. Built-in games and .npy are here too."""

import inspect
import io
import math
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import Names, key, listed, quoted
from regretless._io.moves import NEXT, STATE
from regretless._io.options import MAX_CELLS, flag, require_cells
from regretless._io.reading import read_table, table_of
from regretless._io.records import is_json, json_document
from regretless._io.source import PathName, Source, open_source, parsing, unzipped
from regretless._io.table import Table
from regretless._io.writing import write_whole
from regretless.games._formats.bayesian import is_bayesian, lacking_column, read_bayesian
from regretless.games._formats.cells import CELLS, Options, build, player_names, require_players
from regretless.games._formats.efg import efg_text, read_efg
from regretless.games._formats.long import find_columns, read_long, require_columns
from regretless.games._formats.matrix import read_matrix
from regretless.games._formats.nfg import nfg_text, read_nfg
from regretless.games._ranges.game import RangeGame
from regretless.games._strategic import StrategicGame
from regretless.games._trees.builtin import kuhn_poker, leduc_poker, liars_dice
from regretless.games._trees.draft import MAX_NODES, TooLarge, node_limit
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.openspiel import from_openspiel

_BUILT_IN: tuple[Callable[..., ExtensiveGame], ...] = (kuhn_poker, leduc_poker, liars_dice)
_SPOT = re.compile(r"^\s*\[holdem]", re.MULTILINE)
_CALL = re.compile(r"([^()]*)(?:\(([^()]*)\))?")
_ARGUMENT = re.compile(r"\s*(\w+)\s*=\s*([+-]?[0-9]{1,18})\s*")


def named_game(text: str, max_nodes: int | None) -> ExtensiveGame | RangeGame | None:
    """Return the game that a text names, or None if the text is not such a name."""
    scheme, colon, name = text.partition(":")
    limit = {} if max_nodes is None else {"max_nodes": max_nodes}
    if colon and scheme.lower() == "openspiel":
        return from_openspiel(name, **limit)
    if colon and scheme.lower() == "builtin":
        return _built_in(name.strip(), limit)
    return None


def _built_in(text: str, limit: dict[str, int]) -> ExtensiveGame | RangeGame:
    names = [build.__name__ for build in _BUILT_IN]
    call = _CALL.fullmatch(text)
    if call is None or (found := Names(names).find(call[1])) is None:
        raise InputError(
            f"There is no built-in game {quoted(text)}, only {listed(names)}. "
            "Parameters are written as in builtin:leduc_poker(ranks=5,raises=2)."
        )
    build = _BUILT_IN[found]
    known = [name for name in inspect.signature(build).parameters if name != "max_nodes"]
    arguments: dict[str, int] = {}
    for part in filter(str.strip, (call[2] or "").split(",")):
        argument = _ARGUMENT.fullmatch(part)
        if argument is None or argument[1] not in known or argument[1] in arguments:
            takes = f"{listed(known)}, once each, as in {known[0]}=2" if known else "no parameters"
            raise InputError(f"{names[found]} cannot use {quoted(part.strip())}. It takes {takes}.")
        arguments[argument[1]] = int(argument[2])
    try:
        return build(**arguments, **limit)
    except TooLarge as error:
        if limit or not error.instead:
            raise
        game: RangeGame = error.instead()
    game._notes = ("The tree is too large to list, so this is a range game.",)
    return game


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


_SEMICOLON_PAIRS = re.compile(r"(?:[^,;\d][^,;]*,)?[-+\d.]+;[-+\d.]+(?:,\d[\d.]*;[-+\d.]+)+")


def _read_table_file(source: Source, options: Options) -> StrategicGame | ExtensiveGame:
    """Read a matrix or a long table, which with types and a prior is a Bayesian game."""
    table = read_table(source, sheet=options.sheet)
    if _may_be_split_at_commas(table):
        if options.cells == "pair":
            table = read_table(source, delimiter=",")
        elif options.cells is None and options.decimal != "comma":
            raise InputError(
                f"{table.name}, {table.where(0, None)}: this could be numbers with decimal commas "
                f"between semicolons, or pairs such as 3;1 between commas. "
                f"Pass {flag('cells', *CELLS)}."
            )
    return _game_in(table, options)


def _read_frame(frame: Any, options: Options, max_cells: int) -> StrategicGame | ExtensiveGame:
    """pandas keeps labels on its axes. Named columns make a matrix, and the names its players."""
    axes: Any = getattr(frame, "axes", ())
    if len(axes) == 2 and all(axis.nlevels == 1 for axis in axes):
        rows, columns = axes
        numbered = [list(axis) == list(range(len(axis))) for axis in axes]
        if rows.name is not None or columns.name is not None:
            names = zip((rows.name, columns.name), ("Row", "Column"), strict=True)
            first, second = (usual if own is None else str(own) for own, usual in names)
            if columns.name is not None or not player_names(first):
                options = replace(options, players=(first, second))
        # Whole numbers beside columns of words are what is left of a long table's row numbers.
        leftover = rows.dtype.kind in "iu" and (numbered[0] or not _all_numbers(frame))
        labels = "none" if rows.name is None and all(numbered) else None
        if columns.name is not None or (rows.name is None and not leftover):
            labels = "both" if columns.name is not None or _all_numbers(frame) else None
            frame = frame.rename_axis("")  # A named index becomes the first column.
        if options.labels is None and options.layout != "long":
            options = replace(options, labels=labels)
    return _game_in(table_of(frame, None, max_cells), options)


def _all_numbers(frame: Any) -> bool:
    """Whether nothing in a pandas frame is a word, not even a column's name."""
    return all(kind.kind in "iuf" for kind in (frame.columns.dtype, *frame.dtypes))


def _game_in(table: Table, options: Options) -> StrategicGame | ExtensiveGame:
    if options.layout != "matrix" and _has_states(table):
        raise InputError(
            f"{table.name} has a state and a next state, so it is a stochastic game. Solve it with "
            "--discount, what a unit is worth one step later, as in --discount 0.95 (in Python, "
            "stochastic_nash with discount=). For one player, use plan."
        )
    if options.layout == "matrix" or options.labels is not None:
        return _read_strategic(table, options)
    if is_bayesian(table):
        return read_bayesian(table, options.decimal)
    try:
        return _read_strategic(table, options)
    except InputError as error:
        if advice := lacking_column(table):
            raise InputError(f"{advice}\nOtherwise: {error}") from None
        raise


def _has_states(table: Table) -> bool:
    """Titles such as "from" and "to" alone may be a game's players or actions."""
    titles = set(map(key, table.row(0)))
    own, later = (titles.intersection(map(key, names)) for names in (STATE, NEXT))
    return bool(own and later) and any("state" in title for title in own | later)


def _read_strategic(table: Table, options: Options) -> StrategicGame:
    if options.layout == "long":
        return read_long(require_columns(table), options)
    if options.layout is None and options.labels is None:
        columns = find_columns(table)
        if columns is not None:
            return read_long(columns, options)
    return read_matrix(table, options)


def _may_be_split_at_commas(table: Table) -> bool:
    """Whether every line is like 3;1,0;5, which is both three numbers and two pairs."""
    return table.delimiter == ";" and all(
        _SEMICOLON_PAIRS.fullmatch(";".join(table.row(row))) for row in range(table.height)
    )


@dataclass(frozen=True)
class _Format:
    """A format other than a table, known by how it begins or else by its extension."""

    suffixes: tuple[str, ...]
    begins: Callable[[Source], bool]
    read: Callable[[Source, int], StrategicGame | ExtensiveGame]
    """Takes the file and the most nodes that a tree may have."""


def _opens_with(*words: str) -> Callable[[Source], bool]:
    return lambda source: " ".join(source.opening.split()).upper().startswith(words)


def _is_json_object(source: Source) -> bool:
    return is_json(source) and isinstance(json_document(source), dict)


def _refuse_json(source: Source, limit: int) -> NoReturn:
    if "solution" in json_document(source):
        raise InputError(
            f"{source.name} is an answer. To check it: regretless verify GAME {source.name}"
        )
    _unsupported("games in one JSON object")(source, limit)


def _unsupported(kind: str) -> Callable[[Source, int], NoReturn]:
    def refuse(source: Source, _: int) -> NoReturn:
        raise InputError(
            f"{source.name}: {kind} are not supported. Convert the game to a payoff table or "
            "an .nfg or .efg file, which Gambit can export."
        )

    return refuse


_FORMATS = (
    _Format((".npy",), lambda _: False, lambda s, _: read_npy(s)),
    _Format((".nfg",), _opens_with("NFG 1 "), lambda s, _: read_nfg(s)),
    _Format((".efg",), _opens_with("EFG 2 "), read_efg),
    _Format((".agg", ".bagg"), _opens_with("#AGG", "#BAGG"), _unsupported("action-graph games")),
    _Format((), _is_json_object, _refuse_json),
)


def read(
    path: PathName | Any,
    *,
    cells: str | None = None,
    layout: str | None = None,
    labels: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
    max_nodes: int | None = None,
) -> StrategicGame | ExtensiveGame | RangeGame:
    """Read a game from a table (CSV, TSV, xlsx, xls, ods, Parquet), .nfg, .efg, .npy or .toml file.

    Decimals and fractions keep their exact values. The options are needed only where a table
    can be read in two ways; the error then names the one that settles it.

    Parameters
    ----------
    path
        The file, or "-" for standard input. A tree can also be named, as in
        "openspiel:leduc_poker" or "builtin:leduc_poker(ranks=5,raises=2)". A pandas or Polars
        DataFrame is read like a table, and the names of its axes are the players.
    cells
        "single" if each cell of a matrix is the row player's payoff in a zero-sum game,
        "pair" if it holds both players' payoffs, as in "3, 1".
    layout
        "matrix" for a row per action of the first player and a column per action of the
        second; "long" for a row per combination of actions, with an action column and a
        payoff column for each player.
    labels
        What a matrix names: "rows" (in its first column), "columns" (in its first row),
        "both" or "none".
    decimal
        The decimal mark, "point" or "comma".
    sheet
        The name of a workbook's sheet, or its number from 1.
    max_cells
        The most cells, or payoffs, to read.
    max_nodes
        The most nodes of a tree: by default 50 million, or 5 million from OpenSpiel. Without
        it, a built-in game that is larger becomes a `RangeGame`, as a hold'em spot always does.

    Raises
    ------
    InputError
        If the file is missing, malformed, ambiguous or too large. The message names the place.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "kicks.csv")
    ...     _ = path.write_text("Kicker/Keeper;left;right\\nleft;58,3;95\\nright;92,9;69,9")
    ...     game = read(path)
    >>> game
    <StrategicGame: Kicker (2 actions), Keeper (2 actions)>
    >>> game.payoffs[0].tolist()
    [[58.3, 95.0], [92.9, 69.9]]
    """
    options = Options(cells, layout, labels, decimal, sheet)
    limit = MAX_NODES if max_nodes is None else node_limit(max_nodes)
    if hasattr(path, "columns"):
        return _read_frame(path, options, max_cells)
    if isinstance(path, str) and (named := named_game(path, max_nodes)) is not None:
        return named
    source = unzipped(open_source(path, max_cells))
    if source.data.startswith(b"\x93NUMPY"):  # Do not spend long on looking for text in it.
        return read_npy(source)
    if source.suffix == ".toml" or _SPOT.search(source.opening):
        from regretless.games._ranges.holdem import read_spot

        return read_spot(source, max_nodes and limit)
    by_content = (known for known in _FORMATS if known.begins(source))
    by_name = (known for known in _FORMATS if source.suffix in known.suffixes)
    if found := next(by_content, None) or next(by_name, None):
        return found.read(source, limit)
    return _read_table_file(source, options)


def write(game: StrategicGame | ExtensiveGame, path: PathName) -> None:
    """Write a table as a Gambit .nfg file or a tree as an .efg file, whole or not at all.

    Reading the file gives back the same labels and exactly the same payoffs. A float is
    written with all the decimals of its binary value.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "game.nfg")
    ...     write(StrategicGame.zero_sum([["1/3", "0.1"]]), path)
    ...     print(path.read_text().splitlines()[-2:])
    ['1/3 -1/3', '0.1 -0.1']
    """
    if isinstance(game, RangeGame):
        raise InputError("Gambit's formats list every deal, so a range game cannot be written.")
    if not isinstance(game, StrategicGame | ExtensiveGame):
        raise InputError(f"write needs a game and then a path, not a {type(game).__name__} first.")
    if isinstance(game, StrategicGame):
        kind, suffix, text = "tables", ".nfg", nfg_text(game)
    else:
        kind, suffix, text = "trees", ".efg", efg_text(game._tree)
    if Path(path).suffix.lower() not in (suffix, ""):
        raise InputError(
            f"{path}: {kind} are written in Gambit's format. End the name in {suffix}."
        )
    write_whole(path, text)
