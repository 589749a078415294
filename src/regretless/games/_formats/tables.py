"""Payoff tables: choosing between the two layouts."""

import re

from regretless._core.errors import InputError
from regretless._io.options import flag
from regretless._io.reading import read_table
from regretless._io.source import Source
from regretless._io.table import Table
from regretless.games._bayesian.table import is_bayesian, lacking_column, read_bayesian
from regretless.games._formats.building import CELLS, Options
from regretless.games._formats.long import read_long
from regretless.games._formats.long_columns import find_columns, require_columns
from regretless.games._formats.matrix import read_matrix
from regretless.games._strategic import StrategicGame
from regretless.games._trees.game import ExtensiveGame

_SEMICOLON_PAIRS = re.compile(r"(?:[^,;\d][^,;]*,)?[-+\d.]+;[-+\d.]+(?:,\d[\d.]*;[-+\d.]+)+")


def read_game_table(source: Source, options: Options) -> StrategicGame | ExtensiveGame:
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
