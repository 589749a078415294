"""Flags that several commands share. Nothing here may import an area."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from regretless._core.errors import InputError, non_negative
from regretless._core.result import Row
from regretless._io.writing import csv_text, require_writable, write_whole

QUESTION = Group("Question", sort_key=1)
SEARCH = Group("Search", sort_key=2)
_OUTPUT = Group("Output", sort_key=3)
READING = Group("Reading the file (needed only if it is ambiguous)", sort_key=4)

File = Annotated[str, Parameter(allow_leading_hyphen=True)]
Flag = Annotated[bool, Parameter(group=QUESTION)]
Amount = Annotated[float | None, Parameter(group=QUESTION)]
DecimalMark = Annotated[
    Literal["point", "comma"] | None, Parameter(help="The decimal mark, as in 1.5 or 1,5.")
]
MaxCells = Annotated[int | None, Parameter(help="Raise the limit on the size of a table.")]


def require_amounts(**flags: float | None) -> None:
    """Refuse negative or NaN values, naming the flag."""
    for name, value in flags.items():
        non_negative("--" + name.replace("_", "-"), value)


def given(flags: object) -> dict[str, Any]:
    """Return the flags of a group that were set, as keyword arguments."""
    return {name: value for name, value in vars(flags).items() if value is not None}


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a table of any kind.

    Parameters
    ----------
    sheet
        The worksheet that holds the table.
    """

    decimal: DecimalMark = None
    sheet: str | None = None
    max_cells: MaxCells = None


@Parameter(name="*", group=_OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where the answer goes.

    Parameters
    ----------
    json
        Print JSON instead of a table.
    output
        Also write the whole answer to this .json or .csv file (for a batch, also .jsonl).
    report
        Also write a page with pictures to this .html file.
    """

    json: bool = False
    output: Path | None = None
    report: Path | None = None

    def prepare(self, *inputs: str, suffixes: tuple[str, ...] = (".json", ".csv")) -> None:
        """Fail now, not after a long solve, if a file cannot or must not be written."""
        require_target("--output", self.output, suffixes, inputs)
        require_target("--report", self.report, (".html", ".htm"), inputs)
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


def require_target(
    flag: str, path: Path | None, suffixes: tuple[str, ...], inputs: tuple[str, ...]
) -> None:
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{flag} {path}: the name must end in {' or '.join(suffixes)}.")
    require_writable(path)
    if path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise InputError(f"{flag} {path} would overwrite the input. Choose another name.")
