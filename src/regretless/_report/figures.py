"""OLD PATH: use `_core.view`."""

from collections.abc import Sequence

from regretless._core import view
from regretless._core.view import (
    Axis,
    Bar,
    BarCharts,
    Bars,
    Cell,
    Fact,
    Facts,
    Heading,
    HeatMap,
    HeatMaps,
    Remarks,
    Sentence,
)

__all__ = [
    "Axis",
    "Bar",
    "BarCharts",
    "Bars",
    "Cell",
    "Fact",
    "Facts",
    "Heading",
    "HeatMap",
    "HeatMaps",
    "Remarks",
    "Table",
]


def Table(header: Sequence[Sentence], rows: Sequence[Sequence[str]], labels: int) -> view.Table:
    return view.Table(["".join(head) for head in header], rows, labels, brief=len(rows))
