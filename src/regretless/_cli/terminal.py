"""Text for people: tables, sentences and the progress bar. Users' labels are never markup."""

import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count, islice, zip_longest
from typing import NamedTuple, TypeVar

from regretless._core.certificate import format_bound
from regretless._core.run import Progress
from regretless._core.view import Span, Table, View
from regretless._io.display import visible

P = TypeVar("P", bound="Progress | _Count")

SEE_ALL = "--json or --output FILE gives everything."

_QUIET_SECONDS = 0.5


def say(text: str = "") -> None:
    """Print a paragraph, wrapped if it goes to a terminal."""
    text = visible(text)
    if sys.stdout.isatty():
        text = textwrap.fill(text, shutil.get_terminal_size().columns, break_on_hyphens=False)
    sys.stdout.write(text + "\n")


def show(view: View, source: str = "") -> None:
    """Print a view. `source` names the file that its notes are about."""
    if view.notes:
        title = f' ("{view.title}")' if view.title not in ("", source) else ""
        paragraph = " ".join([f"{source}{title}:"] * bool(source) + list(view.notes))
        # Notes on several files each name their own.
        for line in view.notes if view.notes[0].startswith(f"{source}:") else [paragraph]:
            say(line)
        say()
    after_words = False
    for part in view.body:
        if isinstance(part, Table):
            _show_brief(part, after_words)
        else:
            say(part)
        after_words = isinstance(part, str) and bool(part)
    for line in filter(None, (*view.alarms, view.promise)):
        say(line)


def _show_brief(table: Table, after_words: bool) -> None:
    rows = iter(table.rows)
    if not (shown := list(islice(rows, table.brief))):
        return
    if after_words:
        say()
    if table.intro:
        say(table.intro)
    show_table(table.header, shown, table.labels)
    if more := sum(1 for _ in rows) if table.total is None else table.total - len(shown):
        say(f"... and {more:,} more. {SEE_ALL}")
    say()


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int) -> None:
    """Print a table whose first `labels` columns are text and whose others are numbers."""
    from rich.cells import cell_len

    rows = list(rows)
    plots = {at for row in rows for at, cell in enumerate(row) if isinstance(cell, Span)}
    left = {*range(labels), *plots}
    lines = [list(map(visible, row)) for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip_longest(*lines, fillvalue="")]
    if sys.stdout.isatty() and sum(widths) + 2 * len(widths) - 2 > shutil.get_terminal_size()[0]:
        _show_folded(lines, left, plots)
        return
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=False))
        padded = (line[at] + gap if at in left else gap + line[at] for at, gap in enumerate(gaps))
        sys.stdout.write("  ".join(padded).rstrip() + "\n")


def _show_folded(lines: list[list[str]], left: set[int], plots: set[int]) -> None:
    """Rich takes longer to load and lay out than most problems to solve, so it gets only these."""
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    table, console = Grid(box=None, pad_edge=False, header_style=""), Console()
    for at, name in enumerate(lines[0]):
        table.add_column(
            Text(name),
            justify="left" if at in left else "right",
            overflow="fold",
            no_wrap=at in plots,
        )
    for line in lines[1:]:
        table.add_row(*map(Text, line))
    with console.capture() as captured:
        console.print(table)
    sys.stdout.writelines(line.rstrip() + "\n" for line in captured.get().splitlines())


@contextmanager
def progress_bar(
    measure: str | None, time_limit: float | None
) -> Iterator[Callable[[Progress], None] | None]:
    """Give a progress callback that draws a bar, on a terminal only and once a solve is slow."""

    def describe(progress: Progress) -> tuple[str, float, str]:
        bound = ""
        if measure and progress.bound is not None:
            bound = f"{measure} at most {format_bound(progress.bound)}"
        if progress.total:
            return progress.method, progress.done, f"{progress.done:,} of {progress.total:,}"
        return progress.method, progress.seconds, bound

    with bar_towards(time_limit, describe) as update:
        yield update


class _Count(NamedTuple):
    done: int
    seconds: float


@contextmanager
def counter_bar(what: str, wanted: bool = True) -> Iterator[Callable[[], None]]:
    """Likewise for work of unknown size. Call the result once for each piece that is done."""
    started, numbers = time.perf_counter(), count(1)

    def describe(progress: _Count) -> tuple[str, float, str]:
        return f"{progress.done:,} {what}", progress.done, ""

    with bar_towards(None, describe) as update:
        if update is None or not wanted:
            yield lambda: None
        else:
            yield lambda: update(_Count(next(numbers), time.perf_counter() - started))


@contextmanager
def bar_towards(
    total: float | None, describe: Callable[[P], tuple[str, float, str]]
) -> Iterator[Callable[[P], None] | None]:
    """Likewise for any goal. `describe` gives a title, the part of `total` done, and a remark."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    bar = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(20),
        bars.TextColumn("{task.fields[remark]}"),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("", total=total, remark="")

    def update(progress: P) -> None:
        title, done, remark = describe(progress)
        remark = f"{progress.seconds:.0f} s  {remark}"
        goal = getattr(progress, "total", None) or total
        bar.update(task, description=title, completed=done, total=goal, remark=remark)
        if progress.seconds >= _QUIET_SECONDS and not bar.live.is_started:
            shown.enter_context(bar)

    with ExitStack() as shown:
        yield update
