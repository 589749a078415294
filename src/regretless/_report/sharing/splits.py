"""The page for a split of a cost or a gain."""

from collections.abc import Sequence
from typing import Any

from regretless._core.result import Result
from regretless._io.labels import counted
from regretless._report.figures import Bar, BarCharts, Bars, Table
from regretless._report.old_page import Badge, Page, Section, colour
from regretless._report.sections import certificate_section, reading_section
from regretless._report.sharing import words
from regretless._report.sharing.triangle import triangle
from regretless.sharing import CoalitionGame, Split

_MOST_PLAYERS = 60
_RULES = {
    "nucleolus": "The nucleolus: the largest complaint is as small as it can be",
    "prenucleolus": "The prenucleolus: the largest complaint is as small as it can be",
    "least_core": "A split that gives groups the least reason to leave",
    "shapley": "The Shapley value: what each adds, on average over all orders",
    "banzhaf": "Shares in proportion to Banzhaf's values",
    "expected_core": "A split found from noisy samples",
}


def split_page(
    source: str, game: Any, result: Result[Split], notes: Sequence[str], promise: str
) -> str:
    """Return the report. `game` is None if there are only samples."""
    split = result.solution
    total = words.money(split, float(split.shares.sum()))
    kind = "cost" if split.cost else "gain"
    about = f"A {kind} of {total}, shared by {counted(len(split.players), 'player')}"
    sections = [_shares(split), *_core(game, split)]
    if words.is_listable(split):
        header, rows = words.proof_table(split)
        sections.append(
            Section("The proof", [Table([[name] for name in header], rows, 1)], place="half")
        )
    sections += [
        certificate_section(result, words.MEANINGS[result.question]),
        *reading_section(notes),
    ]
    return Page(
        title=source,
        about=[about],
        badge=Badge.of_status(result.status),
        headline="Not certified: this is only the best split so far"
        if result.status == "limit"
        else _RULES[result.question],
        answer=[[sentence] for sentence in words.stability(split)],
        promise=promise,
        sections=sections,
    ).html()


def _shares(split: Split) -> Section:
    columns = {"Pays" if split.cost else "Gets": split.shares, "Alone": split.alone}
    known = {name: values for name, values in columns.items() if values is not None}
    longest = max(float(abs(values).max()) for values in known.values()) or 1.0
    charts = []
    for name, values in known.items():
        pairs = zip(split.players[:_MOST_PLAYERS], values.tolist(), strict=False)
        bars = [Bar(player, abs(x) / longest, words.money(split, x)) for player, x in pairs]
        total = f"{words.money(split, float(values.sum()))} in all"
        charts.append(Bars(name, total, colour(0), bars, faint=name == "Alone"))
    hidden = len(split.players) - _MOST_PLAYERS
    negative = any((values < 0).any() for values in known.values())
    intro = ["Bars show the size of an amount, whatever its sign."] * negative
    return Section(
        "Shares", [BarCharts(charts)], intro, f"{counted(hidden, 'more player')}." * (hidden > 0)
    )


def _core(game: Any, split: Split) -> list[Section]:
    if game is None or len(split.players) != 3:
        return []
    if not getattr(game, "_listable", True):
        return []
    whole = game if isinstance(game, CoalitionGame) else game._as_coalition_game()
    drawing = triangle(whole._table(), whole._sign * split.shares, split.players)
    if drawing is None:
        return [
            Section(
                "The core",
                intro=["Cooperating leaves nothing over, so there is nothing to draw."],
                place="half",
            )
        ]
    intro = [
        "Each point is a split that leaves nobody worse off than alone. At a corner, that player "
        "has the whole benefit of cooperating. Between a dashed line and its corner, the other two "
        "would leave. ",
        "The stable splits are green. " if drawing.core else "No point is stable. ",
        "The dot is this split." if drawing.point else "This split lies far outside.",
    ]
    return [Section("The core", [drawing], intro, place="half")]
