"""A `View` as a page: the verdict, then its sections. Each kind of figure has a template."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from regretless import __version__
from regretless._core.view import HeatMap, Label, Remarks, Section, Span, Table, View
from regretless._io.display import shortened, told_apart, visible
from regretless._report import plots, span_svg

MOST_ROWS = 20_000
"""Of each table. A browser still opens and searches a page of this size at once."""

_MOST_SENTENCES = 8
_LONGEST_LABEL = 120
_LONGEST_TEXT = 1000
_GOOD, _BAD = ("solved", "passed"), ("failed", "error")
_BADGES = {"limit": "Stopped at a limit", "error": "Some tasks failed", "mixed": "Not all solved"}


class _Folded(NamedTuple):
    """A table's rows that show at once, those behind a fold, and how many are not on the page."""

    open: Sequence[Sequence[str]]
    folded: Sequence[Sequence[str]]
    beyond: int


def page(view: View) -> str:
    """Return the document. A reader who stops after the promise has the answer and its worth."""
    tone = "good" if view.status in _GOOD else "bad" if view.status in _BAD else "warning"
    tone = tone if view.status else "neutral"
    badge = _BADGES.get(view.status, view.status.capitalize())
    above = view.headline, view.about
    said = [part for part in view.body if isinstance(part, str) and part.rstrip(".") not in above]
    said = list(filter(None, said))
    sections = list(view.charts())
    if len(said) > _MOST_SENTENCES:
        rest = Table([""], [[line] for line in said[_MOST_SENTENCES:]])
        sections.insert(0, Section("Further findings", [rest]))
    tables = [part for part in view.body if isinstance(part, Table)]
    sections[:0] = [_section(table) for table in tables if table.leads]
    sections += [_section(table) for table in tables if not table.leads]
    sections += view.closing()
    if view.notes:
        sections.append(Section("How the input was read", [Remarks(view.notes)], place="half"))
    sentences = [*view.summary, *([line] for line in (*said[:_MOST_SENTENCES], *view.alarms))]
    template = _templates().get_template("page.html")
    parts = {"tone": tone, "badge": badge, "sentences": sentences, "sections": sections}
    cuts = _cuts([view.title, sentences, sections])
    return template.render(parts, view=view, cuts=cuts, version=__version__)


def _cuts(parts: object) -> dict[str, str]:
    """Shorten the long texts of a page, so that no two of them read the same."""
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for text in dict.fromkeys(_texts(parts)):
        if len(text) > _LONGEST_LABEL:
            alike[shortened(text, _LONGEST_LABEL)].append(text)
    pairs = (zip(own, told_apart(own, _LONGEST_LABEL), strict=True) for own in alike.values())
    return dict(chain.from_iterable(pairs))


def _texts(part: object) -> Iterator[str]:
    """Yield every text in a view's records. Tables, whose rows are lazy, show theirs whole."""
    if isinstance(part, str):
        yield part
    elif is_dataclass(part) and not isinstance(part, Table):
        yield from _texts(list(vars(part).values()))
    elif isinstance(part, list | tuple):
        yield from chain.from_iterable(map(_texts, part))


def _section(table: Table) -> Section:
    return Section(table.title, [table], [table.intro] * bool(table.intro))


def _folded(table: Table) -> _Folded:
    rows = iter(table.rows)
    kept = list(islice(rows, MOST_ROWS))
    beyond = sum(1 for _ in rows) if table.total is None else table.total - len(kept)
    return _Folded(kept[: table.brief], kept[table.brief :], beyond)


def _short_headings(chart: HeatMap) -> dict[str, str]:
    axes = chart.rows, chart.columns
    groups = [[text for head in axis.headings for text in head.labels] for axis in axes]
    groups += [list(axis.names) for axis in axes]
    return {a: b for own in groups for a, b in zip(own, told_apart(own, 40), strict=True)}


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("regretless._report"),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "shortened": shortened,
        "told_apart": told_apart,
        "short_headings": _short_headings,
        "folded": _folded,
        "template": lambda figure: f"{type(figure).__name__.lower()}.html",
        "lines": plots.line_chart,
        "convergence": plots.convergence_curve,
        "png": plots.heat_picture,
    }
    environment.tests["label"] = lambda piece: isinstance(piece, Label)
    return environment


def _printable(value: object) -> object:
    """Every value passes through here and is then escaped, so no template can forget either."""
    if isinstance(value, Span):
        return Markup(span_svg(value))
    if isinstance(value, float):
        return f"{round(value, 2):g}"
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return visible(shortened(value, _LONGEST_TEXT))
    return value
