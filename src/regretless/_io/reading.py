"""From any kind of table file to a `Table`."""

import re
from typing import NamedTuple

from regretless._core.errors import InputError
from regretless._io.delimited import read_delimited
from regretless._io.json_tables import is_json, read_json
from regretless._io.margins import trimmed
from regretless._io.source import Source, unzipped
from regretless._io.table import Table

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06", b"\xd0\xcf\x11\xe0")
PREFLIB = r"(?:#[^\n]*\n)*?# (?:DATA TYPE|NUMBER ALTERNATIVES):"
_AS_CSV = "Save the table as CSV or Parquet."


class _Other(NamedTuple):
    """A format that is not read as a table, known by a pattern for its start or its extension."""

    name: str
    opening: str
    suffixes: str
    advice: str


_OTHERS = (
    _Other(
        "a web page or XML",
        r"(?i:<(?:!doctype|html|\?xml|table))",
        "",
        "If it was downloaded, fetch the raw file; otherwise open it in a spreadsheet and save it "
        "as CSV.",
    ),
    _Other(
        "Vowpal Wabbit text",
        r"(?:shared ?\|.*\n)?(?: ?\|.*\n)*\w+:-?[\d.e-]+:(?:1|[01]?\.\d+)\b[^|\n]*\|",
        ".vw",
        'Give a row for each decision, with the columns "arm", "cost" and "probability".',
    ),
    _Other(
        "a PrefLib file",
        PREFLIB,
        ".soc .soi .toc .toi .wmd",
        "The divide command reads complete orders (soc and toc). Otherwise give a table with a "
        "header.",
    ),
    _Other(
        "chess notation (PGN)",
        r'\[(?:Event|Site|White) "',
        ".pgn",
        'Give a row for each game, with the columns "white", "black" and "result".',
    ),
    _Other("a Gambit game", r"(?:NFG 1|EFG 2) [RD]", "", "The solve command reads it."),
    _Other("LIBSVM text", r"[+-]?[\d.]+(?: (?:qid|\d+):[-\d.e]+){2}", ".libsvm", _AS_CSV),
    _Other("a Weka file (ARFF)", r"(?:(?:%.*)?\n)*(?i:@relation)\s", ".arff", _AS_CSV),
    _Other("YAML or TOML", r"(?!)", ".yaml .yml .toml", _AS_CSV),
    _Other("a SQLite database", r"SQLite format 3", "", _AS_CSV),
    _Other("an Arrow (Feather) file", r"ARROW1", "", _AS_CSV),
    _Other("a Stata, SPSS or R file", r"<stata_dta>|\$FL[23]", ".dta .sav .rds .rdata", _AS_CSV),
    _Other("a pickle", r"(?!)", ".pkl .pickle", _AS_CSV),
)


def read_table(source: Source, *, sheet: str | None = None, delimiter: str | None = None) -> Table:
    """Read a table, without the blank space, titles and footnotes around it.

    The content decides the format, since exports often carry the wrong extension.
    `delimiter` overrides detection in a text file.
    """
    source = unzipped(source)
    if source.data.startswith(_WORKBOOK_SIGNATURES):
        from regretless._io.workbook import read_workbook

        return trimmed(read_workbook(source, sheet))
    if source.data.startswith((b"PAR1\x15", b"PAR1\x19")) or source.suffix == ".parquet":
        from regretless._io.parquet import read_parquet

        return trimmed(read_parquet(source))
    if is_json(source):
        return trimmed(read_json(source))
    opening = source.opening.replace("\r\n", "\n")
    for other in _OTHERS:
        if source.suffix in other.suffixes.split() or re.match(other.opening, opening):
            raise InputError(f"{source.name} is {other.name}, not a table. {other.advice}")
    return trimmed(read_delimited(source, delimiter))
