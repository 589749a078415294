"""Figures that the browser lays out, so that labels of any length and script wrap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from regretless._report.text import Sentence


@dataclass(frozen=True)
class Bar:
    """One bar. `length` runs from 0 to 1; `detail` stands beside the value, less prominently."""

    label: str
    length: float
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Bars:
    """A small bar chart. `rest` accounts for the bars that are not drawn."""

    title: str
    aside: str
    colour: str
    bars: Sequence[Bar]
    rest: str = ""
    faint: bool = False


@dataclass(frozen=True)
class BarCharts:
    """Bar charts side by side, under an optional heading."""

    template: ClassVar[str] = "bars.html"
    charts: Sequence[Bars]
    heading: Sentence = ()
    compact: bool = False


@dataclass(frozen=True)
class Cell:
    """One cell of a heat map. `heat` runs from 0 to 1."""

    text: str
    heat: float
    marked: bool = False


@dataclass(frozen=True)
class Heading:
    """The head of a row or column: one or more labels, and a remark under them."""

    labels: Sequence[str]
    remark: str = ""


@dataclass(frozen=True)
class Axis:
    """Whose choices run along one side of a heat map, and those choices."""

    names: Sequence[str]
    headings: Sequence[Heading]


@dataclass(frozen=True, kw_only=True)
class HeatMap:
    """A table of shaded numbers. `picture` shows all of a table that is too large to print."""

    title: Sentence
    colour: str
    rows: Axis
    columns: Axis
    cells: Sequence[Sequence[Cell]]
    scale: tuple[str, str]
    picture: str = ""
    picture_caption: str = ""


@dataclass(frozen=True)
class HeatMaps:
    """Heat maps side by side."""

    template: ClassVar[str] = "heat.html"
    maps: Sequence[HeatMap]


@dataclass(frozen=True)
class Table:
    """A plain table whose first `labels` columns are text and whose others are numbers."""

    template: ClassVar[str] = "table.html"
    header: Sequence[Sentence]
    rows: Sequence[Sequence[str]]
    labels: int


@dataclass(frozen=True)
class Fact:
    """A term, its value, and what that means."""

    term: str
    value: str
    meaning: str = ""


@dataclass(frozen=True)
class Facts:
    """A list of terms and values."""

    template: ClassVar[str] = "facts.html"
    facts: Sequence[Fact]


@dataclass(frozen=True)
class Remarks:
    """A list of sentences."""

    template: ClassVar[str] = "remarks.html"
    remarks: Sequence[str]
