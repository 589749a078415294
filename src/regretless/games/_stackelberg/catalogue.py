"""The methods for `stackelberg`, in the order in which `auto` tries them."""

from collections.abc import Callable, Iterator
from typing import Any

from regretless._core.question import Method, Proposer, always
from regretless.games._stackelberg.branching import Task, exact_multiple_lps, multiple_lps
from regretless.games._stackelberg.mixed_integer import dobss
from regretless.games._stackelberg.origami import origami

_TABLES = "two-player tables, one per type of follower"
_SECURITY = "security games"
_TINY_CELLS = 64
_MOST_EXACT_CELLS = 100_000
_FEW_TYPES = 12
_MOST_ENTRIES = 5_000_000


def _row(
    propose: Callable[[Any, Any], Iterator[Any]],
    accepts: str,
    source: str,
    auto: Callable[[Task], bool] = always,
) -> Proposer[Any, Any]:
    return Method(
        name=propose.__name__,
        question="stackelberg",
        run=propose,
        source=source,
        follows="after",
        accepts=accepts,
        certifies="the leader's shortfall",
        applies=lambda task: isinstance(task, Task) == (accepts == _TABLES),
        auto=lambda task: not isinstance(task, Task) or auto(task),
    )


def _many_types(task: Task) -> bool:
    size, *counts = map(len, task.problem.actions)
    entries = size * sum(count**2 for count in counts)
    return len(counts) > _FEW_TYPES and entries <= _MOST_ENTRIES


def _not_tiny(task: Task) -> bool:
    return task.problem.cells > _TINY_CELLS


def _not_large(task: Task) -> bool:
    return task.problem.cells <= _MOST_EXACT_CELLS


METHODS = (
    _row(dobss, _TABLES, "Paruchuri et al. 2008", _many_types),
    _row(multiple_lps, _TABLES, "Conitzer and Sandholm 2006", _not_tiny),
    _row(exact_multiple_lps, _TABLES, "Conitzer and Sandholm 2006", _not_large),
    _row(origami, _SECURITY, "Kiekintveld et al. 2009"),
)
