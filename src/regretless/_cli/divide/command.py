"""Divide items and print who gets what."""

from regretless import sharing
from regretless._cli import stopwatch
from regretless._cli.divide.flags import Reading, Rule, Seconds
from regretless._cli.exits import Exit
from regretless._cli.terminal import SEE_ALL, progress_bar, say, show_table
from regretless._core.result import Result
from regretless._core.run import Interrupted
from regretless._io import flags as options
from regretless._report.sharing import goods

_MOST_PEOPLE = 12


def divide(
    file: options.File,
    /,
    *,
    chores: options.Flag = False,
    rule: Rule = None,
    rankings: options.Flag = False,
    time_limit: Seconds = None,
    reading: Reading = Reading(),
    output: options.Output = options.Output(),
) -> int:
    """Divide goods or chores fairly, from the points that each person gives them.

    Parameters
    ----------
    file
        A row per person and a column per item, or rows of person,item,points.
    chores
        The points say how much each item is minded.
    rule
        maximin (the default): the best ratio of everyone's bundle to their maximin share.
        nash_welfare: the largest product of values. online: give items away in the file's order.
    rankings
        The cells are ranks, 1 for the most welcome item, or the items' names in that order.
    time_limit
        Seconds after which to print the best answer so far. Ctrl-C does so at any time.
    """
    options.require_amounts(time_limit=time_limit)
    output.prepare(file)
    points = reading.points(file, rankings, chores)
    limit = stopwatch.remaining(time_limit)
    result: Result[sharing.Division]
    try:
        with progress_bar(None, limit) as bar:
            result = sharing.divide(
                points, chores=chores, rule=rule or "maximin", time_limit=limit, progress=bar
            )
    except Interrupted as interrupt:
        result = interrupt.result
    output.deliver(
        lambda: {**result.to_dict(), "read_as": list(points._notes)},
        result.solution._rows,
        lambda: _show(points, result),
        lambda: goods.division_page(points, result),
    )
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED


def _show(points: sharing.Points, result: Result[sharing.Division]) -> None:
    found = result.solution
    for line in (goods.about(found), *points._notes, ""):
        say(line)
    show_table(*goods.bundle_table(found), labels=2)
    say()
    if not found.envy_free and len(found.people) <= _MOST_PEOPLE:
        say("Envy: the points that the row's person would gain with the column's bundle.")
        rows = zip(found.people, found.envy, strict=True)
        show_table(["", *found.people], ([p, *map(goods.written, row)] for p, row in rows), 1)
        say()
    elif not found.envy_free:
        say(f"The envy table is too large to print. {SEE_ALL}")
    for line in (*goods.remarks(found), goods.promise(result)):
        say(line)
