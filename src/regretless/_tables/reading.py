"""From any kind of table file to a `Table`."""

from regretless._core.errors import InputError
from regretless._tables.delimited import read_delimited
from regretless._tables.margins import trimmed
from regretless._tables.source import Source
from regretless._tables.table import Table

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06", b"\xd0\xcf\x11\xe0")


def read_table(source: Source, *, sheet: str | None = None, delimiter: str | None = None) -> Table:
    """Read a table, without the blank space, titles and footnotes around it.

    The content decides the format, since exports often carry the wrong extension.
    `delimiter` overrides detection in a text file.
    """
    if source.data.startswith(_WORKBOOK_SIGNATURES):
        from regretless._tables.workbook import read_workbook

        return trimmed(read_workbook(source, sheet))
    if source.data.startswith((b"PAR1\x15", b"PAR1\x19")) or source.suffix == ".parquet":
        from regretless._tables.parquet import read_parquet

        return trimmed(read_parquet(source))
    if source.opening.lower().startswith(("<!doctype", "<html", "<?xml", "<table")):
        raise InputError(
            f"{source.name} is a web page or XML, not a table. If it was downloaded, fetch the "
            "raw file; otherwise open it in a spreadsheet and save it as CSV."
        )
    return trimmed(read_delimited(source, delimiter))
