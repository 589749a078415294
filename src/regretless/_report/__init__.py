"""Draw a `View` as a page, a figure or a notebook's table. Nothing here knows a question."""

import io
import os
from collections.abc import Iterator
from html import escape
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from regretless._core.errors import InputError, require_extra
from regretless._core.view import Span, Table, View
from regretless._io.display import visible
from regretless._io.writing import REPORTS, write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOTEBOOK_ROWS = 40
_SHADES = {"c0": "#2f7ad1", "c1": "#d2601f"}


def require() -> None:
    """Fail now if the libraries are missing, rather than after a long solve."""
    require_extra("report", "jinja2", "matplotlib")


def html(view: View) -> str:
    """Return the page: one document, with no script and nothing to fetch."""
    require()
    from regretless._report.page import page

    return page(view)


def figure(view: View) -> "Figure":
    """Return the charts as one Matplotlib figure."""
    require()
    from regretless._report.panels import drawn

    return drawn(view)


def write(view: View, path: str | os.PathLike[str]) -> None:
    """Write the page, or the figure, as the file's name says."""
    suffix = Path(path).suffix.lower()
    if suffix not in REPORTS:
        raise InputError(f"{os.fspath(path)}: the name must end in {' or '.join(REPORTS)}.")
    if suffix.startswith(".htm"):
        return write_whole(path, html(view))
    require()
    from regretless._report.panels import save

    save(figure(view), content := io.BytesIO(), suffix[1:])
    return write_whole(path, content.getvalue())


def notebook(view: View) -> str:
    """Return a fragment of HTML. It needs no extra, since a notebook asks for it unbidden."""
    parts = [f"<p><b>{_text(view.headline or view.title or view.about)}</b></p>"]
    about = [view.about] * bool(view.headline or view.title)
    for part in (*about, *view.notes, *view.body, *view.alarms, view.promise):
        if isinstance(part, Table):
            parts += [f"<p>{_text(part.intro)}</p>"] * bool(part.intro)
            parts += ["<table>", *_rows(part), "</table>"]
        elif part and part.rstrip(".") != view.headline and part != f"{view.about}.":
            parts.append(f"<p>{_text(part)}</p>")
    return "".join(parts)


def _rows(table: Table) -> Iterator[str]:
    rows = list(islice(table.rows, _NOTEBOOK_ROWS + 1))
    rows[_NOTEBOOK_ROWS:] = [["..."] * len(table.header)] * (len(rows) > _NOTEBOOK_ROWS)
    for tag, row in [("th", table.header), *(("td", row) for row in rows)]:
        yield "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in row) + "</tr>"


def span_svg(span: Span) -> str:
    """Draw an interval for a table's cell. A notebook lacks the page's colours."""
    low, point, high = (round(60 + 55 * end, 1) for end in span.ends)
    said = "holds" if span.shade == "muted" else "leaves out"
    shade = f"var(--{span.shade},{_SHADES.get(span.shade, 'gray')})"
    return (
        f'<svg width="120" viewBox="0 0 120 22" role="img" aria-label="{said} 0" '
        f'style="vertical-align:middle;max-width:100%;color:{shade}" '
        'stroke="currentColor" fill="currentColor"><path d="M60 0v22" stroke="gray"/>'
        f'<path d="M{low} 11H{high}" stroke-width="2.5"/><circle cx="{point}" cy="11" r="3"/></svg>'
    )


def _text(text: str) -> str:
    """A notebook would typeset what stands between two dollar signs in one element."""
    if isinstance(text, Span):
        return span_svg(text)
    return escape(visible(text)).replace("$", "<span>$</span>")
