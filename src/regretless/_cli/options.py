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

QUESTION = Group("Question", sort_key=1)
SEARCH = Group("Search", sort_key=2)
_OUTPUT = Group("Output", sort_key=3)
_READING = Group("Reading the file (needed only if it is ambiguous)", sort_key=4)

File = Annotated[str, Parameter(allow_leading_hyphen=True)]
Concept = Annotated[Literal["nash", "pure"], Parameter(group=QUESTION)]
Flag = Annotated[bool, Parameter(group=QUESTION)]
Tolerance = Annotated[float | None, Parameter(group=QUESTION)]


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
        Raise the limit on the size of the file.
    """

    cells: Literal["single", "pair"] | None = None
    layout: Literal["matrix", "long"] | None = None
    labels: Literal["both", "rows", "columns", "none"] | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None
    max_cells: int | None = None

    def game(self, path: str) -> games.StrategicGame:
        """Read the game."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return games.read(path, **given)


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
    """

    json: bool = False
    output: Path | None = None

    def prepare(self, *inputs: str) -> None:
        """Fail now, not after a long solve, if the file cannot or must not be written."""
        if (path := self.output) is None:
            return
        if path.suffix.lower() not in (".json", ".csv"):
            raise InputError(f"--output {path}: the name must end in .json or .csv.")
        require_writable(path)
        if path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
            raise InputError(f"--output {path} would overwrite the input. Choose another name.")

    def deliver(
        self,
        data: Callable[[], dict[str, Any]],
        rows: Callable[[], Iterable[Row]],
        show: Callable[[], None],
    ) -> None:
        """Print the answer and write the file. Each form is built only if it is wanted."""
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


def introduce(path: str, game: games.StrategicGame) -> None:
    """Say how the file was read."""
    title = f' ("{game.title}")' if game.title else ""
    say(" ".join([f"{'Standard input' if path == '-' else path}{title}:", *game._notes]))
    say()
