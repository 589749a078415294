"""Reading and writing games, whatever the format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from regretless._core.errors import InputError
from regretless._io.options import MAX_CELLS
from regretless._io.records import is_json, json_document
from regretless._io.source import PathName, Source, open_source, unzipped
from regretless._io.writing import write_whole
from regretless.games._formats.building import Options
from regretless.games._formats.efg import read_efg
from regretless.games._formats.efg_writing import efg_text
from regretless.games._formats.named import named_game
from regretless.games._formats.nfg import nfg_text, read_nfg
from regretless.games._formats.npy import read_npy
from regretless.games._formats.tables import read_game_table
from regretless.games._strategic import StrategicGame
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.limits import MAX_NODES, node_limit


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


def _unsupported(kind: str) -> Callable[[Source, int], NoReturn]:
    def refuse(source: Source, _: int) -> NoReturn:
        raise InputError(
            f"{source.name}: {kind} are not supported. Convert the game to a payoff table or "
            "an .nfg or .efg file, which Gambit can export."
        )

    return refuse


_FORMATS = (
    _Format((".npy",), lambda s: s.data.startswith(b"\x93NUMPY"), lambda s, _: read_npy(s)),
    _Format((".nfg",), _opens_with("NFG 1 "), lambda s, _: read_nfg(s)),
    _Format((".efg",), _opens_with("EFG 2 "), read_efg),
    _Format((".agg", ".bagg"), _opens_with("#AGG", "#BAGG"), _unsupported("action-graph games")),
    _Format((), _is_json_object, _unsupported("games in one JSON object")),
)


def read(
    path: PathName,
    *,
    cells: str | None = None,
    layout: str | None = None,
    labels: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
    max_nodes: int | None = None,
) -> StrategicGame | ExtensiveGame:
    """Read a game from a table (CSV, TSV, xlsx, xls, ods, Parquet), .nfg, .efg or .npy file.

    Decimals and fractions keep their exact values. The options are needed only where a table
    can be read in two ways; the error then names the one that settles it.

    Parameters
    ----------
    path
        The file, or "-" for standard input. A tree can also be named, as in
        "openspiel:leduc_poker" or "builtin:leduc_poker(ranks=5,raises=2)".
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
        The most nodes of a tree: by default 50 million, or 5 million from OpenSpiel.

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
    if isinstance(path, str) and (named := named_game(path, max_nodes)) is not None:
        return named
    source = unzipped(open_source(path, max_cells))
    by_content = [known for known in _FORMATS if known.begins(source)]
    by_name = [known for known in _FORMATS if source.suffix in known.suffixes]
    if found := by_content or by_name:
        return found[0].read(source, limit)
    return read_game_table(source, options)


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
