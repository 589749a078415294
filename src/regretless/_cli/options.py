"""Flags that several commands share."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from regretless import games
from regretless._cli.terminal import say
from regretless._core.errors import InputError, non_negative
from regretless._core.result import Row
from regretless._tables.writing import csv_text, require_writable, write_whole
from regretless.games._either import Game

QUESTION = Group("Question", sort_key=1)
SEARCH = Group("Search", sort_key=2)
_OUTPUT = Group("Output", sort_key=3)
_READING = Group("Reading the file (needed only if it is ambiguous)", sort_key=4)

File = Annotated[str, Parameter(allow_leading_hyphen=True)]
Concept = Annotated[Literal["nash", "pure"], Parameter(group=QUESTION)]
Flag = Annotated[bool, Parameter(group=QUESTION)]
Amount = Annotated[float | None, Parameter(group=QUESTION)]


def require_amounts(**flags: float | None) -> None:
    """Refuse negative or NaN values, naming the flag."""
    for name, value in flags.items():
        non_negative("--" + name.replace("_", "-"), value)


@Parameter(name="*", group=_READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a game.

    Parameters
    ----------
    cells
        Whether a cell such as 3,1 is a single number or a pair of payoffs.
    layout
        A matrix has a row per action of the first player; a long table has a row per outcome.
    labels
        Which edges of a matrix hold action names.
    decimal
        The decimal mark, as in 1.5 or 1,5.
    sheet
        The worksheet that holds the game.
    max_cells
        Raise the limit on the size of a table.
    max_nodes
        Raise the limit on the size of a tree.
    """

    cells: Literal["single", "pair"] | None = None
    layout: Literal["matrix", "long"] | None = None
    labels: Literal["both", "rows", "columns", "none"] | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None
    max_cells: int | None = None
    max_nodes: int | None = None

    def game(self, path: str, as_table: bool = False) -> Game:
        """Read the game. If a table is needed, a tree is converted to its reduced one."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        game = games.read(path, **given)
        if not (as_table and isinstance(game, games.ExtensiveGame)):
            return game
        return games.to_strategic(game, **({"max_cells": self.max_cells} if self.max_cells else {}))


@Parameter(name="*", group=_OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where the answer goes.

    Parameters
    ----------
    json
        Print JSON instead of a table.
    output
        Also write the whole answer to this .json or .csv file.
    report
        Also write a page with pictures to this .html file.
    """

    json: bool = False
    output: Path | None = None
    report: Path | None = None

    def prepare(self, *inputs: str) -> None:
        """Fail now, not after a long solve, if a file cannot or must not be written."""
        _require_target("--output", self.output, (".json", ".csv"), inputs)
        _require_target("--report", self.report, (".html", ".htm"), inputs)
        if self.report is not None:
            from regretless import _report

            _report.require()

    def deliver(
        self,
        data: Callable[[], dict[str, Any]],
        rows: Callable[[], Iterable[Row]],
        show: Callable[[], None],
        page: Callable[[], str],
    ) -> None:
        """Print the answer and write the files. Each form is built only if it is wanted."""
        path = self.output
        wants_csv = path is not None and path.suffix.lower() == ".csv"
        text = ""
        if self.json or (path is not None and not wants_csv):
            text = json.dumps(data(), allow_nan=False) + "\n"
        try:
            if path is not None:
                write_whole(path, csv_text(rows()) if wants_csv else text)
        finally:  # A full disk should not cost the answer as well.
            if self.json:
                sys.stdout.write(text)
            else:
                show()
        if self.report is not None:
            write_whole(self.report, page())


def _require_target(
    flag: str, path: Path | None, suffixes: tuple[str, ...], inputs: tuple[str, ...]
) -> None:
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{flag} {path}: the name must end in {' or '.join(suffixes)}.")
    require_writable(path)
    if path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise InputError(f"{flag} {path} would overwrite the input. Choose another name.")


def introduce(path: str, game: Game) -> None:
    """Say how the file was read."""
    title = f' ("{game.title}")' if game.title else ""
    say(" ".join([f"{'Standard input' if path == '-' else path}{title}:", *game._notes]))
    say()
