"""A small case of each question, for the shared tests. Each area has a module here."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

from regretless import _AREAS

LABEL = "=<i>$é$&"
"""Text that a spreadsheet, a browser or a typesetter would act on."""


@dataclass(frozen=True)
class Case:
    question: str
    ask: Callable
    """A `partial` of the public function. The tests add `time_limit` or `rng`."""
    check: Callable | None = None
    """A `partial` of the area's `check` that lacks only the answer."""
    wrong: object = None
    """An answer of the right shape that must fail."""
    labelled: bool = True
    """Whether the problem has labels. If so, `LABEL` is one that the answer shows."""


def cases():
    names = (f"{__name__}.{area}" for area in _AREAS)
    return [case for name in names if find_spec(name) for case in import_module(name).CASES]
