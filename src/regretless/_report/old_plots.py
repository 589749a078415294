"""OLD PATH: use `Lines` and `Picture` of `_core.view`."""

from regretless._core.view import Lines as line_chart
from regretless._core.view import Series
from regretless._report.plots import heat_picture

__all__ = ["Series", "heat_picture", "line_chart"]
