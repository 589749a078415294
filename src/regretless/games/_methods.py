"""The catalogue of every question about games."""

from typing import Any

from regretless._core.catalogue import Method
from regretless.games import _all_nash, _nash, _pure_nash
from regretless.games._tree_nash import catalogue as trees

METHODS: tuple[Method[Any, Any], ...] = (
    *_nash.METHODS,
    *trees.METHODS,
    *_all_nash.METHODS,
    *_pure_nash.METHODS,
)
